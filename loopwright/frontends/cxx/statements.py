"""A layer of the lifter: declarations, branches, jumps, and loops that do not count."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from xdsl.dialects.builtin import i1, i64
from xdsl.ir import Operation, SSAValue

from loopwright.dialects import prog
from loopwright.frontends.cxx.calls import parts_of_if, runs_once
from loopwright.frontends.cxx.checks import is_check, lift_check
from loopwright.frontends.cxx.construction import ConstructionLifter
from loopwright.frontends.cxx.headers import Header
from loopwright.frontends.cxx.kinds import CType, is_integer
from loopwright.frontends.cxx.memory import Frame, Rules
from loopwright.frontends.cxx.objects import (
    Alias,
    Bundle,
    Cell,
    Lessons,
    Meaning,
    Outside,
    Pointer,
    Register,
    Row,
    Unliftable,
)
from loopwright.frontends.cxx.switches import lift_switch
from loopwright.frontends.cxx.tree import LOOPS, Kind, Node
from loopwright.frontends.cxx.usage import assigned_in
from loopwright.support.diagnostics import Refusal
from loopwright.support.limits import DEEPEST_CONSTRUCT

_MOST_LISTED = 64
_DESCRIPTIONS: dict[int, str] = {
    Kind.RETURN: "a `return`",
    Kind.GOTO: "a `goto`",
    Kind.LABEL: "a label",
    Kind.TRY: "a `try` block",
}
_NOT_OF_THE_TYPE = re.compile(r"\b(?:const|constexpr|register)\b")


@dataclass
class Target:
    """A construct that jumps may name."""

    op: prog.Op
    label: str


@dataclass(frozen=True)
class AliasScope:
    """An alias stands for the same thing only if what comes after `definition` changes nothing that it reads."""

    declaration: Node
    definition: prog.StatementOp


class StatementLifter(ConstructionLifter):
    def __init__(
        self, procedure: prog.ProcedureOp, function: Node, statements: Sequence[Node], rules: Rules, lessons: Lessons
    ) -> None:
        super().__init__(procedure, function, statements, rules, lessons)
        self.aliases: list[AliasScope] = []
        self._loop: Target | None = None
        self._switch: Target | None = None
        self._labels = 0
        self._depth = 0

    def for_loop(self, node: Node) -> None:
        raise NotImplementedError

    def expand_calls(self, expression: Node) -> bool:
        """Builds the calls in it that need statements of their own. True if nothing else is left of it."""
        raise NotImplementedError

    def return_from(self, node: Node) -> None:
        raise NotImplementedError

    def block(self, statements: Sequence[Node]) -> None:
        for index, statement in enumerate(statements):
            if self.takes_rest(statement, statements[index + 1 :]):
                return
            self.statement(statement)

    def body(self, node: Node) -> None:
        """The statement under a loop or branch, whose region is a scope already."""
        self.block(node.children if node.kind == Kind.COMPOUND else [node])

    def takes_rest(self, statement: Node, rest: Sequence[Node]) -> bool:
        """Lifts a statement together with those after it, if it bears on how they are lifted."""
        return bool(rest) and (self._skips_rest(statement, rest) or self._points_for_rest(statement, rest))

    def _points_for_rest(self, statement: Node, rest: Sequence[Node]) -> bool:
        """Takes `row = a + i * n; rest` as if it declared `row`, when nothing else reads that value."""
        pointer = statement.children[0].variable if statement.is_binary("=") else None
        if pointer is None or not pointer.type.is_pointer or pointer in self.lessons.unstable:
            return False
        usage, value = self.frame.usage, statement.children[1]
        if not usage.is_private(pointer) or usage.is_read_after(pointer, [statement, *rest]):
            return False
        if any(pointer in assigned_in(each) for each in (value, *rest)):
            return False
        outer = self.frame.bindings.get(pointer)
        self.alias(pointer, lambda: self.as_type(self.value(value), pointer.type, value), self.frame)
        try:
            self.block(rest)
        finally:
            del self.frame.bindings[pointer]
            self.frame.bindings.update({} if outer is None else {pointer: outer})
        return True

    def _skips_rest(self, statement: Node, rest: Sequence[Node]) -> bool:
        """Lifts `if (c) continue; rest` as `if (!c) rest`."""
        is_loop_body = self._loop is not None and self.builder.block.parent_op() is self._loop.op
        if not is_loop_body or statement.kind != Kind.IF or len(statement.children) != 2:
            return False
        test, then = statement.children
        if not test.is_expression or [each.kind for each in then.walk() if each.kind != Kind.COMPOUND] != [
            Kind.CONTINUE
        ]:
            return False
        self.expand_calls(test)
        with self.builder.if_(lambda: self.numbers.negation(self.condition(test))) as choice, self.conditionally():
            assert self._loop is not None
            loop, self._loop = self._loop, _Through(choice, self._loop)
            try:
                self.block(rest)
            finally:
                self._loop = loop
        return True

    def statement(self, node: Node) -> None:
        if self.frame is self.own_frame:
            self.builder.location = prog.location_at(self.unit.text.file, node.offset)
        if node.is_expression:
            self._expression_statement(node)
        elif node.kind == Kind.DECLARATIONS:
            for each in node.children:
                self.declare(each)
        elif node.kind in (Kind.BREAK, Kind.CONTINUE, Kind.RETURN):
            self._jump(node)
        elif node.kind != Kind.EMPTY:
            with self._deeper(node):
                self._construct(node)

    @contextmanager
    def _deeper(self, node: Node) -> Iterator[None]:
        step = not _is_else_if(node)
        if self._depth >= DEEPEST_CONSTRUCT:
            position = self.unit.text.file.position(node.offset)
            raise Refusal("limit", position, f"constructs are nested more than {DEEPEST_CONSTRUCT} deep")
        self._depth += step
        try:
            yield
        finally:
            self._depth -= step

    def _construct(self, node: Node) -> None:
        if node.kind == Kind.COMPOUND and any(each.kind == Kind.DECLARATIONS for each in node.children):
            with self.builder.scope():
                self.block(node.children)
        elif node.kind == Kind.COMPOUND:
            self.block(node.children)
        elif node.kind == Kind.IF and is_check(node) and not self.rules.keeps_text:
            with self.builder.statement():
                lift_check(self, node)
        elif node.kind == Kind.IF:
            self._if(node)
        elif node.kind == Kind.SWITCH:
            lift_switch(self, node)
        elif node.kind in (Kind.FOR, Kind.RANGE_FOR):
            self.for_loop(node)
        elif node.kind == Kind.WHILE and len(node.children) == 2:
            self.while_loop(Header(None, node.children[0], None, node.children[1]))
        elif node.kind == Kind.DO:
            self._do(node)
        else:
            raise Unliftable(node, _DESCRIPTIONS.get(node.kind, "this kind of statement"))

    def _expression_statement(self, node: Node) -> None:
        if self.expand_calls(node):
            return
        parts = node.joined_by(",")
        for part in parts:
            with self.builder.statement() as statement:
                self.evaluate(part)
            is_whole = len(parts) == 1 and node.parent is not None and node.parent.kind != Kind.FOR
            is_body = node.parent is not None and node is node.parent.children[-1] and len(parts) == 1
            if self.is_spelling and (is_whole or is_body) and (span := node.statement_span) is not None:
                prog.set_span(statement, span)

    # Control flow

    def _if(self, node: Node) -> None:
        test, then, otherwise = parts_of_if(node)
        self.expand_calls(test)
        with self.builder.if_(lambda: self.condition(test), ["chained"] if _is_else_if(node) else []) as choice:
            with self.conditionally():
                self.body(then)
        if otherwise is not None:
            with self.builder.inside(choice.otherwise), self.conditionally():
                self.body(otherwise)

    def target(self, op: prog.Op) -> Target:
        self._labels += 1
        return Target(op, f"construct_{self._labels}")

    @contextmanager
    def looping(self, op: prog.Op | None) -> Iterator[None]:
        outer = self._loop, self._switch
        self._loop, self._switch = None if op is None else self.target(op), None
        try:
            yield
        finally:
            self._loop, self._switch = outer

    @contextmanager
    def switching(self, op: prog.Op) -> Iterator[None]:
        outer, self._switch = self._switch, self.target(op)
        try:
            yield
        finally:
            self._switch = outer

    def while_loop(self, header: Header) -> None:
        test = header.test
        with self.builder.while_(lambda: self.condition(test) if test else self.builder.constant(1, i1)) as loop:
            with self.looping(loop), self.conditionally():
                self.body(header.body)
        if header.advance is not None:
            with self.builder.inside(loop.advance), self.conditionally():
                self._expression_statement(header.advance)

    def _do(self, node: Node) -> None:
        body, test = node.children
        if runs_once(node):
            self.statement(body)
            return
        with self.builder.while_(lambda: self.builder.constant(1, i1)) as loop, self.looping(loop):
            self.body(body)
            with (
                self.builder.inside(loop.advance),
                self.builder.if_(lambda: self.numbers.negation(self.condition(test))),
            ):
                self.jump_to(prog.Jump.EXIT, self._loop, node)

    def _jump(self, node: Node) -> None:
        if node.kind == Kind.BREAK:
            self.jump_to(prog.Jump.EXIT, self._switch or self._loop, node)
        elif node.kind == Kind.CONTINUE:
            self.jump_to(prog.Jump.CYCLE, self._loop, node)
        else:
            self.return_from(node)

    def jump_to(self, kind: prog.Jump, target: Target | None, node: Node) -> None:
        while isinstance(target, _Through):
            target = target.loop
        if target is None:
            raise Unliftable(node, "a jump out of the nest")
        target.op.set(label=target.label)
        self.builder.add(prog.JumpOp(kind, target.label))

    # Declarations

    def declare(self, declaration: Node) -> None:
        if declaration.is_expression:
            self._expression_statement(declaration)
        elif declaration.kind != Kind.VARIABLE or declaration.is_static_storage or declaration.has_attributes:
            raise Unliftable(declaration, "this declaration")
        else:
            if declaration.initializer is not None:
                self.expand_calls(declaration.initializer)
            self.introduce(declaration.declared, declaration.initializer, self.frame)

    def introduce(self, declaration: Node, initial: Node | None, frame: Frame) -> None:
        kind = declaration.type
        if initial is not None and declaration not in self.lessons.unstable:
            if kind.is_reference and not _is_temporary(initial):
                return self.alias(declaration, partial(self._object, initial), frame)
            if self._is_view(kind) and declaration not in self.lessons.in_memory:
                return self.alias(declaration, partial(self._frozen, declaration, initial), frame)
            is_given_number = declaration.kind == Kind.PARAMETER and is_integer(kind.content)
            if (kind.is_pointer or is_given_number) and frame.usage.is_fixed(declaration):
                return self.alias(declaration, lambda: self.as_type(self.value(initial), kind, initial), frame)
        if kind.is_reference and (initial is None or not _is_temporary(initial)):
            raise Unliftable(declaration, f"the reference `{declaration.spelling}`")
        place = self.local(declaration, kind.referent)
        if declaration.kind == Kind.VARIABLE:
            frame.bindings[declaration] = place
        if initial is not None:
            self._initialise(place, initial, frame.usage.is_fixed(declaration))
        frame.bindings[declaration] = place

    def _is_view(self, kind: CType) -> bool:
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
        if not isinstance(meaning, Outside | Cell | Row) and not (isinstance(meaning, Bundle) and meaning.variable):
            raise Unliftable(initial, "a reference to one of two objects")
        return meaning

    def alias(self, declaration: Node, define: Callable[[], Meaning], frame: Frame) -> None:
        with self.builder.statement() as definition:
            frame.bindings[declaration] = Alias(define())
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

    def _initialise(self, place: Cell | Row | Bundle, initial: Node, is_fixed: bool) -> None:
        bare = initial.bare
        if (
            bare.kind == Kind.CALL
            and not bare.arguments
            and bare.referenced
            and bare.referenced.kind == Kind.CONSTRUCTOR
        ):
            if place.kind.levels[-1].is_plain_data and bare.extent == (bare.parent and bare.parent.name_span):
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


class _Through(Target):
    """A branch that runs to the end of a loop's body."""

    def __init__(self, op: prog.Op, loop: Target) -> None:
        super().__init__(op, loop.label)
        self.loop = loop


def _is_else_if(node: Node) -> bool:
    outer = node.parent
    return node.kind == Kind.IF and outer is not None and outer.kind == Kind.IF and node is not outer.children[1]


def _is_temporary(initial: Node) -> bool:
    """Whether a reference that is given this expression gets an object of its own."""
    bare = initial.bare
    if bare.type.key != initial.type.key:
        return not initial.type.is_record
    if bare.kind == Kind.CALL:
        return bare.referenced is None or not bare.referenced.result_type.is_reference
    return bare.kind in (Kind.INTEGER, Kind.REAL) or bare.is_binary("+", "-", "*", "/") or bare.is_unary("-")


def jumps_out(statement: Node) -> Iterator[Node]:
    """The `break` and `continue` statements in it that act on a loop around it."""
    if statement.kind in (Kind.BREAK, Kind.CONTINUE):
        yield statement
    elif statement.kind not in (*LOOPS, Kind.LAMBDA):
        for child in statement.children:
            yield from (each for each in jumps_out(child) if statement.kind != Kind.SWITCH or each.kind != Kind.BREAK)


def continues_in(body: Node) -> bool:
    return any(each.kind == Kind.CONTINUE for each in jumps_out(body))
