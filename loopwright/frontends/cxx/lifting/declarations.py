"""A layer of the lifter: the variables that a nest declares, which become places, bundles or aliases."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce

from xdsl.dialects.builtin import i64
from xdsl.ir import Operation, SSAValue

from loopwright.dialects import prog
from loopwright.frontends.cxx.lifting.checks import require_order
from loopwright.frontends.cxx.lifting.construction import ConstructionLifter
from loopwright.frontends.cxx.lifting.interface import allocation_in
from loopwright.frontends.cxx.lifting.memory import Rules
from loopwright.frontends.cxx.lifting.objects import (
    Alias,
    Bundle,
    Cell,
    Closure,
    Frame,
    Lessons,
    Meaning,
    Outside,
    Pointer,
    Register,
    Row,
    Unliftable,
)
from loopwright.frontends.cxx.lifting.ranges import copy_unspelled
from loopwright.frontends.cxx.syntax.kinds import CType, is_integer
from loopwright.frontends.cxx.syntax.tree import Kind, Node

_MOST_LISTED = 64
_LONGEST_WORK_ARRAY = 1 << 31
_NEW_ARRAY = re.compile(r"new [\w: ]+\[[^\]]*\]")
_NOT_OF_THE_TYPE = re.compile(r"\b(?:const|constexpr|register)\b")


@dataclass(frozen=True)
class AliasScope:
    """An alias stands for the same thing only if what comes after `definition` changes nothing that it reads."""

    declaration: Node
    definition: prog.StatementOp


class DeclarationLifter(ConstructionLifter):
    def __init__(
        self, procedure: prog.ProcedureOp, function: Node, statements: Sequence[Node], rules: Rules, lessons: Lessons
    ) -> None:
        super().__init__(procedure, function, statements, rules, lessons)
        self.aliases: list[AliasScope] = []
        self.adopted: dict[SSAValue, Node] = {}
        """The arrays that stand for variables of the function, which only the nest names."""

    def introduce(self, declaration: Node, initial: Node | None, frame: Frame) -> None:
        kind = declaration.type
        if (made := self._block_for(declaration, initial, frame)) is not None:
            frame.bindings[declaration] = Alias(Pointer(self._allocated(declaration, made), kind.inner))
            return None
        if initial is not None and declaration not in self.lessons.unstable:
            if kind.referent.is_closure or kind.referent.is_function:
                return self.alias(declaration, lambda: self.as_type(self.value(initial), kind.referent, initial), frame)
            if kind.is_reference and not _is_temporary(initial):
                return self.alias(declaration, partial(self._object, initial), frame)
            if self.is_view(kind) and declaration not in self.lessons.in_memory:
                return self.alias(declaration, partial(self._frozen, declaration, initial), frame)
            is_given_number = declaration.kind == Kind.PARAMETER and is_integer(kind.content)
            if (kind.is_pointer or is_given_number) and frame.usage.is_fixed(declaration):
                return self.alias(declaration, lambda: self.as_type(self.value(initial), kind, initial), frame)
        if kind.is_reference and (initial is None or not _is_temporary(initial)):
            raise Unliftable(declaration, f"the reference `{declaration.spelling}`")
        if initial is not None and self.is_work_array(declaration, initial):
            frame.bindings[declaration] = self._work_array(declaration, initial.bare)
            return None
        place = self.local(declaration, kind.referent)
        if declaration.kind == Kind.VARIABLE:
            frame.bindings[declaration] = place
        if initial is not None:
            self.initialise(place, initial, frame.usage.is_fixed(declaration))
        frame.bindings[declaration] = place

    def unpack(self, declaration: Node) -> None:
        """Binds the names of a structured binding, once its whole has been introduced."""
        whole = self.frame.bindings.get(declaration)
        if declaration.bindings and whole is not None:
            with self.defining(declaration):
                parts = self.unpacked(declaration, self.copied(whole.meaning) if isinstance(whole, Alias) else whole)
            self.frame.bindings.update((name, Alias(part)) for name, part in parts.items())

    def is_work_array(self, declaration: Node, initial: Node) -> bool:
        kind, callee = declaration.type, initial.bare.referenced if initial.bare.kind == Kind.CALL else None
        if self.rules.keeps_text or callee is None or callee.kind != Kind.CONSTRUCTOR or not self.is_container(kind):
            return False
        if callee.spelling != "vector" or not self.unit.record_of(kind.template_argument(1)).is_from_system:
            return False
        return kind.template_argument(0).is_number and bool(callee.arguments) and callee.arguments[0].type.is_number

    def _work_array(self, declaration: Node, made: Node) -> Row:
        """`std::vector<double> t(n)`, whose size nothing that can be lifted changes."""
        element, (count, *others) = declaration.type.template_argument(0), made.arguments
        row = self._local_row(declaration, element, [count])
        initial = next((each for each in others if each.type.is_number), None)
        value = self.builder.temporary("initial", partial(self.scalar, initial, element.content)) if initial else None
        self.fill_with(row.base, value)
        return row

    def _block_for(self, pointer: Node, initial: Node | None, frame: Frame) -> Node | None:
        """The `malloc` or `new` that gives a pointer its numbers, unless an attempt found that those outlive it."""
        if self.rules.keeps_text or initial is None or pointer in self.lessons.shared or not pointer.type.is_pointer:
            return None
        is_new = initial.bare.kind == Kind.NEW and [is_integer(k.type.content) for k in initial.bare.children] == [True]
        is_new = (
            is_new and _NEW_ARRAY.fullmatch(self.unit.text.code_in(initial.bare.span or prog.Span(0, 0))) is not None
        )
        made = initial.bare if is_new else allocation_in(initial)
        return made if pointer.type.inner.is_number and frame.usage.is_fixed(pointer) else None

    def _allocated(self, pointer: Node, made: Node) -> Row:
        element = pointer.type.inner
        if made.kind == Kind.NEW:
            row = self._local_row(pointer, element, made.children)
        else:
            row = self._local_row(pointer, element, made.arguments[made.spelling == "aligned_alloc" :], element.size)
        if made.spelling == "calloc":
            self.fill_with(row.base, None)
        self.adopted[row.base] = pointer
        return row

    def frees_its_own(self, statement: Node) -> bool:
        """Whether it is `free` or `delete` of a block that has become a local array."""
        callee = statement.referenced if statement.kind == Kind.CALL else None
        if statement.kind != Kind.DELETE and (callee is None or not callee.is_from_system or callee.spelling != "free"):
            return False
        return statement.children[-1].variable in self.adopted.values()

    def _local_row(self, declaration: Node, element: CType, factors: Sequence[Node], unit: int | None = 1) -> Row:
        """With as many elements as the `factors` make, over `unit`."""
        stores = self.stores

        def bounds() -> list[prog.Operand]:
            sizes = [self.widening.exact(self.scalar(each)) for each in factors]
            known = [each for each in sizes if each is not None and self.ranges.is_fixed(each)]
            if len(known) < len(sizes) or self.stores != stores or element.scalar is None:
                raise Unliftable(declaration, "an array whose size is not known before the nest")
            length = reduce(partial(self.numbers.apply, "mul"), known)
            if not require_order(self, length, self.builder.constant(_LONGEST_WORK_ARRAY), 0):
                raise Unliftable(declaration, "an array that is too long")
            return [0, self.widening.plus(length if unit == 1 else self.numbers.apply("div", length, unit or 1), -1)]

        name = prog.ascii_text(declaration.spelling)
        return Row(self.builder.variable(name, prog.array([None], element.content), bounds), (), declaration.type)

    def fill_with(self, array: SSAValue, value: SSAValue | None) -> None:
        """Sets each element of a local array to what a variable holds, or to zero."""
        builder, variable = self.builder, array.owner
        assert isinstance(variable, prog.VariableOp)

        def up_to(last: SSAValue) -> list[prog.Operand]:
            return [0, copy_unspelled(builder, last), 1]

        counters = []
        with ExitStack() as loops:
            for last in reversed(variable.bound_values[1::2]):
                counters.append(self.interface.declare(prog.VariableOp("element", i64)))
                loops.enter_context(builder.loop(counters[-1], partial(up_to, last)))
            with builder.statement():
                element = builder.element(array, *map(builder.load, reversed(counters)))
                builder.store(0 if value is None else builder.load(value), element)

    def is_view(self, kind: CType) -> bool:
        """Whether it is a small class with a pointer, which only an alias lets the loop core see through."""
        return self.is_bundle(kind) and any(each.is_pointer for each in self.part_kinds(kind))

    def _frozen(self, declaration: Node, initial: Node) -> Bundle:
        made = self.as_type(self.value(initial), declaration.type, initial)
        assert isinstance(made, Bundle)
        for scalar in made.scalars:
            assert isinstance(scalar, Register)
            scalar.block = declaration
        return replace(made, variable=declaration)

    def _object(self, initial: Node) -> Meaning:
        meaning = self.evaluate(initial)
        if not isinstance(meaning, Outside | Cell | Row | Closure) and not (
            isinstance(meaning, Bundle) and meaning.variable
        ):
            raise Unliftable(initial, "a reference to one of two objects")
        return meaning

    def alias(self, declaration: Node, define: Callable[[], Meaning], frame: Frame) -> None:
        with self.defining(declaration):
            frame.bindings[declaration] = Alias(define())

    @contextmanager
    def defining(self, declaration: Node) -> Iterator[None]:
        """What is computed in here must stay the same for the rest of the block, or `declaration` becomes unstable."""
        outer, self.is_defining = self.is_defining, True
        try:
            with self.builder.statement() as definition:
                yield
        finally:
            self.is_defining = outer
        if any(isinstance(op, prog.StoreOp) for op in prog.walk(definition)):
            self.lessons.unstable[declaration] = "its value has side effects"
        self.aliases.append(AliasScope(declaration, definition))

    def local(self, declaration: Node, kind: CType) -> Cell | Row | Bundle:
        if self.is_bundle(kind) and declaration not in self.lessons.in_memory:
            return self._in_scalars(declaration, kind)
        *rows, element = kind.levels
        is_plain = element.scalar is not None or (element.is_record and element.is_plain_data) or self.is_bundle(kind)
        if not is_plain or kind.is_volatile or any(row.count is None for row in rows[1:]):
            raise Unliftable(declaration, f"a variable of type `{kind.qualified_spelling}`")
        if kind.is_pointer and any(level.is_variable_array for level in kind.inner.levels) and declaration.initializer:
            self._inherit_extents(kind.inner, declaration.initializer)

        def bounds() -> list[prog.Operand]:
            extents = [self.builder.constant(row.count) if row.count else self._length(declaration) for row in rows]
            return [bound for extent in reversed(extents) for bound in (0, self.numbers.apply("sub", extent, 1))]

        spelling = self.type_spelling(declaration, element) if self.rules.keeps_text else None
        name = prog.ascii_text(declaration.spelling or "unnamed")
        place = self.builder.variable(name, kind.content, bounds if rows else None, type_spelling=spelling)
        if self.is_spelling and declaration.name_span is not None and isinstance(place.owner, Operation):
            prog.set_span(place.owner, declaration.name_span)
        return Row(place, (), kind) if rows else Cell(place, kind)

    def _in_scalars(self, declaration: Node, kind: CType) -> Bundle:
        name, places = prog.ascii_text(declaration.spelling or "unnamed"), list[SSAValue]()

        def scalar(part: CType) -> Cell:
            places.append(self.builder.variable(f"{name}.{len(places)}", part.content))
            return Cell(places[-1], part)

        bundle = self.new_bundle(kind, scalar, declaration)
        self.bundled.update(dict.fromkeys(places, bundle))
        return bundle

    def _inherit_extents(self, row: CType, initial: Node) -> None:
        """A pointer to rows that is given another has the same extents."""
        source = initial.variable
        model = source.type.inner if source is not None and not source.type.is_number else None
        for own, known in zip(row.levels, model.levels if model else (), strict=False):
            self.extents.setdefault(own.key, partial(self._extent_of, known, initial))

    def _extent_of(self, array: CType, node: Node, builder: prog.Builder) -> SSAValue:
        return self.extent(array, builder, node)

    def _length(self, declaration: Node) -> SSAValue:
        written = [each for each in declaration.children if each.is_expression]
        if len(written) != len(declaration.type.levels) - 1:
            raise Unliftable(declaration, f"a variable of type `{declaration.type.spelling}`")
        return self.numbers.convert(self.widening.subscript(self.scalar(written[-1]), is_guarded=False), i64)

    def type_spelling(self, declaration: Node, element: CType) -> str:
        """As it is written, if that is plain; it then suits every instantiation of a template."""
        extent, name = declaration.extent, declaration.name_span
        written = self.unit.text.code_in(prog.Span(extent.start, name.start)) if extent and name else ""
        words = " ".join(_NOT_OF_THE_TYPE.sub("", written).split())
        is_plain = re.fullmatch(r"[\w:<> ]+", words) and "auto" not in words.split() and not element.is_pointer
        is_plain = is_plain and not {"static", "extern"} & set(words.split())
        is_only = declaration.type.is_array or not declaration.type.is_const or "const" in written
        is_array_type = any(each.type.is_array for each in declaration.all_children if each.kind == Kind.TYPE_REFERENCE)
        return prog.ascii_text(words if is_plain and is_only and not is_array_type else element.spelling)

    def initialise(self, place: Cell | Row | Bundle, initial: Node, is_fixed: bool) -> None:
        bare = initial.bare
        if (
            bare.kind == Kind.CALL
            and not bare.arguments
            and bare.referenced
            and bare.referenced.kind == Kind.CONSTRUCTOR
        ):
            if place.kind.levels[-1].is_plain_data and bare.extent == (bare.parent and bare.parent.name_span):
                return
        if isinstance(place, Row) and _is_cleared(place.kind, bare) and not self.rules.keeps_text:
            self.fill_with(place.base, None)
            return
        is_listed = place.kind.is_record and bare.kind == Kind.LIST
        if isinstance(place, Row) or (is_listed and not self.is_bundle(place.kind)):
            self._initialise_parts(lambda: place, place.kind, bare)
            return
        with self.builder.statement():
            value = self.write(place, self.value(initial), initial)
        if is_fixed and isinstance(place, Cell) and isinstance(value, SSAValue) and is_integer(value.type):
            if self.ranges.is_fixed(value, or_counted=True, through=self.widening.definitions):
                self.widening.definitions[place.place] = value

    def _initialise_parts(self, part: Callable[[], Meaning], kind: CType, listed: Node | None) -> None:
        """From braces without designators. What they leave out is zero."""
        if kind.scalar is not None:
            with self.builder.statement():
                value = self.builder.constant(0, kind.scalar) if listed is None else self.scalar(listed)
                self.write(part(), value, listed or self.frame.function)
            return
        node = listed or self.frame.function
        fields = self.unit.fields_of(kind) if kind.is_record else []
        count = len(fields) if kind.is_record else kind.count
        is_braced = listed is None or listed.kind == Kind.LIST
        if not is_braced or count is None or (kind.size or 0) > _MOST_LISTED * prog.WORD or not kind.is_plain_data:
            raise Unliftable(node, "this initialiser")
        if kind.is_record and self.unit.bases_of(kind):
            raise Unliftable(node, "this initialiser")
        items = [each.bare if each.bare.kind == Kind.LIST else each for each in listed.children] if listed else []

        def item(index: int) -> Meaning:
            if fields:
                return self.member(part(), fields[index], node)
            pointer = self.read(part(), node)
            assert isinstance(pointer, Pointer)
            return self.dereference(self.advanced(pointer, self.builder.constant(index), node), node)

        for index in range(count):
            inner = fields[index].type if fields else kind.inner
            self._initialise_parts(partial(item, index), inner, items[index] if index < len(items) else None)


def _is_cleared(array: CType, initial: Node) -> bool:
    """Whether it is a long array of numbers, and its braces hold only zeros."""
    is_long = array.levels[-1].is_number and (array.size or 0) > _MOST_LISTED * prog.WORD
    parts = (each for each in initial.walk() if each.kind != Kind.LIST and not each.is_implicit)
    return is_long and all(each.kind in (Kind.INTEGER, Kind.REAL) and each.constant == 0 for each in parts)


def _is_temporary(initial: Node) -> bool:
    """Whether a reference that is given this expression gets an object of its own."""
    bare = initial.bare
    if bare.type.key != initial.type.key:
        return not initial.type.is_record
    if bare.kind == Kind.CALL:
        return bare.referenced is None or not bare.referenced.result_type.is_reference
    return bare.kind in (Kind.INTEGER, Kind.REAL) or bare.is_binary("+", "-", "*", "/") or bare.is_unary("-")
