"""A layer of the lifter: places, pointers, and how they are read and written."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce

from xdsl.dialects.builtin import i64
from xdsl.ir import Attribute, Block, Operation, SSAValue

from loopwright.analysis.places import has_flag, root_of
from loopwright.dialects import prog
from loopwright.frontends.cxx.callers.provenance import Provenance
from loopwright.frontends.cxx.lifting.interface import Interface, member_text, unbounded_array
from loopwright.frontends.cxx.lifting.numbers import Numbers, are_same
from loopwright.frontends.cxx.lifting.objects import (
    AddressOf,
    Bundle,
    Cell,
    Closure,
    Frame,
    Lessons,
    Meaning,
    NeedsStatements,
    Origin,
    Outside,
    Place,
    Pointer,
    Register,
    Root,
    Row,
    Unliftable,
    Value,
)
from loopwright.frontends.cxx.lifting.ranges import Ranges, copy_unspelled
from loopwright.frontends.cxx.lifting.widening import Widening
from loopwright.frontends.cxx.syntax.kinds import CType
from loopwright.frontends.cxx.syntax.libclang import clang
from loopwright.frontends.cxx.syntax.tree import CASTS, Kind, Node

ELEMENTS = "data()"
"""The name of the field in which a container has its elements, or their address."""


@dataclass(frozen=True)
class Rules:
    """What the flags and the directives make of the language."""

    keeps_text: bool = False
    """The nest will be written back as source, so it has spans and may have opaque statements."""
    signed_wraps: bool = False
    strict_aliasing: bool = True
    may_reassociate: bool = False
    may_round_otherwise: bool = False
    """A formula may stand for a function of the library, although its last bits differ."""
    has_limited_range: bool = False
    """A product of complex numbers need not recover infinities."""
    follows_parallel: bool = False
    """The system's compiler may follow OpenMP and OpenACC lines."""
    likely_value: Callable[[Node, Node], int | None] = lambda variable, function: None
    """Of an integer variable of a function."""
    directives: Sequence[int] = ()
    """Their offsets."""
    provenance: Provenance | None = None
    may_guess: bool = False
    """The nest is only ever compiled, and may rest on what is merely usual: no directive is lost if that fails."""
    may_compile: bool = True
    """No flag asks for what only the system's compiler does."""
    keeps_arrays: bool = False
    """Arrays stay on a device while the nest runs, so it should take in as much as it can."""
    is_trusted: bool = False
    """The user vouches that unknown code does not change the bounds."""


class MemoryLifter:
    def __init__(
        self, procedure: prog.ProcedureOp, function: Node, statements: Sequence[Node], rules: Rules, lessons: Lessons
    ) -> None:
        self.unit = function.unit
        self.rules = rules
        self.lessons = lessons
        self.frame = Frame(function)
        self.builder = prog.Builder.at_end(procedure.body)
        self.interface = Interface(procedure, self.frame.usage, statements, lessons)
        self.numbers = Numbers(self.builder, rules.signed_wraps)
        self.ranges = Ranges(self.interface)
        self.widening = Widening(self.numbers, self.ranges, self.interface, rules.keeps_text)
        self.guesses: dict[Node, tuple[Outside, int]] = {}
        """The variables that are taken for constants."""
        self.is_typed = rules.strict_aliasing
        """Whether objects of different types are taken not to overlap. A cast of a pointer ends that trust."""
        self.never_null: set[object] = set()
        """The keys of the pointers that the nest follows whatever happens."""
        self._followed: set[object] = set()
        self.stores = 0
        """How many have been built."""
        self.conditions = 0
        """How many enclose what is being built."""
        self.addressed: set[SSAValue] = set()
        """The places whose address was computed."""
        self.bundled: dict[SSAValue, Bundle] = {}
        """The bundle that each of these variables is a part of."""
        self.loops: dict[prog.LoopOp, Node] = {}
        """What each stands for."""
        self.extents: dict[int, Callable[[prog.Builder], SSAValue]] = {}
        """For each type of variable-length array, what builds its extent."""

    @contextmanager
    def conditionally(self) -> Iterator[None]:
        self.conditions += 1
        try:
            yield
        finally:
            self.conditions -= 1

    # Reading and writing

    def place_of(self, meaning: Meaning, node: Node) -> SSAValue:
        """Of a scalar or record."""
        if isinstance(meaning, Outside | Cell) and (meaning.kind.is_volatile or node.type.is_volatile):
            raise Unliftable(node, "a volatile object")
        if isinstance(meaning, Cell):
            return meaning.place
        if isinstance(meaning, Outside) and not meaning.kind.is_array:
            return self.interface.scalar(meaning)
        raise Unliftable(node, "this use of a value as an object")

    def read(self, meaning: Meaning, node: Node) -> Value:
        """What a place holds, or a pointer to an array's first element; a value as it is."""
        if isinstance(meaning, Register):
            if meaning.value is None:
                raise NeedsStatements(node, "a variable without a value")
            return meaning.value
        if not isinstance(meaning, Outside | Cell | Row):
            return meaning
        kind = meaning.kind
        if kind.is_array:
            return Pointer(self.row_of(meaning, node), kind.inner)
        if kind.scalar is None and not (kind.is_record and kind.is_plain_data):
            raise Unliftable(node, f"a value of type `{kind.spelling}`")
        if not kind.is_pointer:
            return self.builder.load(self.place_of(meaning, node))
        if isinstance(meaning, Outside) and not kind.is_volatile and self.interface.assume_fixed(meaning):
            return Pointer(meaning, kind.inner)
        return Pointer(self.builder.load(self.place_of(meaning, node)), kind.inner)

    def write(self, meaning: Meaning, value: Value, node: Node) -> Value:
        """Gives what the place then holds."""
        self.stores += 1
        if isinstance(meaning, Register):
            if isinstance(meaning.block, Node):
                self.lessons.unstable[meaning.block] = "it is changed"
            if meaning.block is not self.builder.block:
                raise NeedsStatements(node, "a conditional assignment in an inlined function")
            meaning.value = self.as_type(value, meaning.kind, node)
            return meaning.value
        place = self.place_of(meaning, node)
        stored = self.number(value, prog.content_of(place), node)
        self.builder.store(stored, place)
        return stored if isinstance(value, SSAValue) else value

    def number(self, value: Value, kind: Attribute, node: Node) -> SSAValue:
        """A value as one of the IR, of this type."""
        if isinstance(value, Bundle):
            raise Unliftable(node, f"this use of a `{value.kind.spelling}`")
        if isinstance(value, Closure):
            raise Unliftable(node, "this use of a function")
        plain = value if isinstance(value, SSAValue) else self.address(value, node)
        if plain.type != kind and any(
            isinstance(each, prog.RecordType | prog.OpaqueType) for each in (kind, plain.type)
        ):
            raise Unliftable(node, f"a value of type `{node.type.spelling}`")
        return self.numbers.convert(plain, kind)

    def as_type(self, value: Value, kind: CType, node: Node) -> Value:
        if isinstance(value, Closure) and (kind.is_closure or (kind.is_pointer and kind.inner.is_function)):
            return value
        if not kind.is_pointer:
            return self.number(value, kind.content, node)
        if isinstance(value, AddressOf) and value.target.kind.key == kind.inner.key:
            return value
        # Without a cast, C requires the extents of variable-length arrays to agree.
        may_differ = node.kind in CASTS and any(level.is_variable_array for level in kind.inner.levels)
        if isinstance(value, Pointer) and _are_alike(value.pointee, kind.inner) and not may_differ:
            return value
        self.is_typed &= (
            not isinstance(value, Pointer)
            or value.pointee.is_void
            or value.pointee.levels[-1].key == kind.inner.levels[-1].key
        )
        return Pointer(self.number(value, prog.ADDRESS, node), kind.inner)

    # Pointers

    def address_of(self, meaning: Meaning, node: Node) -> Value:
        if isinstance(meaning, Cell | Row) and meaning.via is not None:
            return meaning.via
        if not isinstance(meaning, Place):
            raise Unliftable(node, "the address of a temporary")
        return AddressOf(meaning)

    def address(self, pointer: Pointer | AddressOf, node: Node) -> SSAValue:
        """The pointer as a machine address."""
        if isinstance(pointer, Pointer) and not isinstance(pointer.start, Row | Bundle):
            start = pointer.start
            base = self.builder.load(self.interface.scalar(start)) if isinstance(start, Outside) else start
            if pointer.offset is None:
                return base
            steps = self.numbers.convert(pointer.offset, i64)
            return self.builder.apply(
                "offset", base, self.numbers.apply("mul", steps, self.size_of(pointer.pointee, node))
            )
        if isinstance(pointer, Pointer) and isinstance(pointer.start, Bundle):
            pointer = AddressOf(pointer.start)
        target = self.dereference(pointer, node)
        while not isinstance(target, Register | Bundle) and target.kind.is_array:
            target = self.dereference(self.read(target, node), node)
        place = self.place_of(target, node)
        self.addressed.add(place)
        return self.builder.inquire(prog.Inquiry.ADDRESS, place)

    def size_of(self, kind: CType, node: Node) -> SSAValue:
        if kind.is_array and kind.size is None:
            return self.numbers.apply("mul", self.extent(kind, self.builder, node), self.size_of(kind.inner, node))
        if kind.size is None and not kind.is_void:
            raise Unliftable(node, f"the size of `{kind.spelling}`")
        return self.builder.constant(kind.size or 1)

    def advanced(self, pointer: Value, steps: SSAValue, node: Node, backwards: bool = False) -> Pointer:
        if isinstance(pointer, AddressOf):
            pointer = Pointer(self.address(pointer, node), pointer.target.kind)
        if not isinstance(pointer, Pointer):
            raise Unliftable(node, f"a subscript of a value of type `{node.children[0].type.spelling}`")
        steps = self.widening.subscript(steps, is_guarded=self.conditions > 0)
        if pointer.offset is None and not backwards:
            return replace(pointer, offset=steps)
        offset = self.numbers.apply(
            "sub" if backwards else "add", self.offset_of(pointer), self.numbers.convert(steps, i64)
        )
        return replace(pointer, offset=offset)

    def distance(self, first: Pointer, end: Pointer, node: Node) -> SSAValue:
        """In elements. No store may lie between the two."""
        if is_same_start(first.start, end.start):
            past = self.offset_of(end)
            return past if first.offset is None else self.numbers.apply("sub", past, self.offset_of(first))
        ends = (self.number(each, i64, node) for each in (end, first))
        return self.numbers.apply("div", self.numbers.apply("sub", *ends), self.size_of(first.pointee, node))

    def offset_of(self, pointer: Pointer) -> SSAValue:
        return self.builder.constant(0) if pointer.offset is None else self.numbers.convert(pointer.offset, i64)

    def dereference(self, pointer: Value, node: Node) -> Place:
        if isinstance(pointer, AddressOf):
            return pointer.target
        if not isinstance(pointer, Pointer) or pointer.pointee.levels[-1].size is None:
            raise Unliftable(node, "a pointer to what has no size")
        start, kind = pointer.start, pointer.pointee
        if isinstance(start, Outside) and pointer.offset is None and self._may_follow_early(start):
            return self.interface.pointee(start)
        if kind.is_volatile:
            raise Unliftable(node, "a volatile object")
        row = self.row_behind(pointer, node)
        subscripts = (*row.subscripts, self.builder.constant(0) if pointer.offset is None else pointer.offset)
        if row.base in self.interface.flat:
            lengths = (self.extent(level, self.builder, node) for level in kind.levels[:-1])
            steps = reduce(partial(self.numbers.apply, "mul"), lengths, self.offset_of(pointer))
            subscripts = (reduce(partial(self.numbers.apply, "add"), row.subscripts, steps),)
        if kind.is_array:
            return Row(row.base, subscripts, kind, pointer)
        return Cell(self.builder.element(row.base, *reversed(subscripts)), kind, pointer)

    def follow(self, pointer: Value, node: Node) -> Place:
        """As `dereference`, for a plain pointer. Programs let one run on into the next row, whatever C says."""
        if not isinstance(pointer, Pointer) or not isinstance(pointer.start, Row):
            return self.dereference(pointer, node)
        argument = self.interface.arguments.get(pointer.start.base)
        may_flatten = argument is not None and not argument.outside.kind.is_record
        if not self._stays_in_its_row(pointer, node, may_test=not may_flatten and not self.conditions):
            if argument is not None and may_flatten:
                self.lessons.flat.add(argument.outside.key)
            else:
                pointer = Pointer(self.address(replace(pointer, offset=None), node), pointer.pointee, pointer.offset)
        return self.dereference(pointer, node)

    def _stays_in_its_row(self, pointer: Pointer, node: Node, may_test: bool) -> bool:
        """Sees to it, because the loop core takes the next row or member to lie apart."""
        row = pointer.start
        if not isinstance(row, Row) or row.base in self.interface.flat:
            return True
        content = prog.content_of(row.base)
        if row.subscripts:
            length = self.extent(row.kind, self.builder, node)
        elif isinstance(row.base.owner, prog.ComponentOp) and isinstance(content, prog.ArrayType):
            length = self.builder.constant(content.shape[-1] or 0)
        else:
            return True
        index, end = (self.ranges.polynomial(each) for each in (self.offset_of(pointer), length))
        return self.ranges.require(index, end - index - 1, at_run_time=may_test)

    def _may_follow_early(self, pointer: Outside) -> bool:
        """Whether what it points at may be read before the nest. Under a condition it may be garbage."""
        loop = self.builder.block.parent_op()
        is_limit = isinstance(loop, prog.LoopOp) and loop.bounds.block is self.builder.block
        if not self.conditions and (pointer.kind.inner.is_record or (is_limit and pointer.kind.inner.is_number)):
            self._followed.add(pointer.key)
        if is_limit and loop is not None and loop.parent_op() is self.interface.procedure:
            self.never_null.add(pointer.key)
        return pointer.key in self._followed and (is_limit or pointer.kind.inner.is_record)

    def row_behind(self, pointer: Pointer, node: Node) -> Row:
        start, kind = pointer.start, pointer.pointee
        if isinstance(start, Row):
            return start
        assert not isinstance(start, Bundle)
        if isinstance(start, Outside):
            return Row(self.interface.behind(start, lambda builder: self.bounds_of(kind, builder, node)), (), kind)
        bounds = [self.builder.operand(each, i64) for each in self.bounds_of(kind, self.builder, node)]
        flags = ["assumed_size", *["typed"] * self.is_typed, *["owned"] * (self.is_typed and self._is_owned(start))]
        return Row(self.builder.value(prog.ViewOp(start, unbounded_array(kind), bounds, flags)), (), kind)

    def _is_owned(self, address: SSAValue) -> bool:
        """Whether it is where the elements of a vector start, and that is inside a vector."""
        field = address.owner.place.owner if isinstance(address.owner, prog.LoadOp) else None
        if not isinstance(field, prog.ComponentOp) or field.field.data != ELEMENTS:
            return False
        argument = self.interface.arguments.get(root := root_of(field.place))
        return has_flag(root, "owned") or (argument is not None and argument.outside.key in self.interface.vectors)

    def row_of(self, array: Outside | Cell | Row, node: Node) -> Row:
        if array.kind.is_volatile:
            raise Unliftable(node, "a volatile object")
        if isinstance(array, Outside):
            place = self.interface.array(array, lambda builder: self.bounds_of(array.kind.inner, builder, node))
            return Row(place, (), array.kind)
        return array if isinstance(array, Row) else Row(array.place, (), array.kind)

    def bounds_of(self, row: CType, builder: prog.Builder, node: Node) -> list[prog.Operand]:
        """Of an array of any number of such rows."""
        numbers = Numbers(builder, signed_wraps=False)
        lasts = [numbers.apply("sub", self.extent(level, builder, node), 1) for level in reversed(row.levels[:-1])]
        return [*(bound for last in lasts for bound in (0, last)), 0]

    def extent(self, array: CType, builder: prog.Builder, node: Node) -> SSAValue:
        if array.count is not None:
            return builder.constant(array.count)
        if array.key not in self.extents:
            raise Unliftable(node, f"an array of type `{array.spelling}`")
        return self.extents[array.key](builder)

    # Members

    def member(self, record: Meaning, declaration: Node, node: Node) -> Place:
        owner, offset = declaration.scope, declaration.field_offset
        if owner is None or owner.kind == Kind.UNION or clang.Cursor_isAnonymousRecordDecl(owner.cursor):
            raise Unliftable(node, "a member of a union or of an unnamed structure")
        if declaration.is_bit_field or offset < 0:
            raise Unliftable(node, "a bit-field")
        if not isinstance(record, Outside | Cell) or record.kind.is_volatile or record.kind.key != owner.type.key:
            raise Unliftable(node, "a member of a temporary or volatile object")
        kind, name = declaration.type, declaration.spelling
        alignment = prog.alignment_of(kind.content)
        if offset % alignment or prog.alignment_of(record.kind.content) < alignment:
            raise Unliftable(node, "a member of a packed structure")
        may_name = declaration.is_public or owner is self.interface.usage.function.scope
        if kind.is_reference:
            return self._referred_by(record, name if may_name else None, kind.inner, node)
        if isinstance(record, Cell):
            return self.component(record, name if may_name else "", offset, kind)
        text = member_text(record.text, name) if record.text and may_name and name not in record.hiding else None
        return Outside(record.root, text, kind, record.offset + offset, declaration)

    def _referred_by(self, record: Outside | Cell, name: str | None, kind: CType, node: Node) -> Outside:
        """A reference refers to one object for as long as it lasts."""
        if not isinstance(record, Outside) or not record.text or not name or name in record.hiding:
            raise Unliftable(node, "a member that is a reference")
        text = member_text(record.text, name)
        return Outside(Root(text, kind, Origin.UNKNOWN, pointer=record.root.pointer), text, kind)

    def component(self, record: Cell, name: str, offset: int, kind: CType) -> Cell | Row:
        """An empty name stands for a member that cannot be named."""
        content = kind.content
        if kind.is_array and kind.count is None:
            content = prog.array([*(level.count for level in reversed(kind.levels[1:-1])), 1], kind.levels[-1].content)
        lowers = [0] * prog.rank_of(content)
        place = self.builder.value(prog.ComponentOp(record.place, prog.ascii_text(name), offset, content, lowers))
        return Row(place, (), kind) if kind.is_array else Cell(place, kind)

    def base_class(self, record: Meaning, wanted: CType, node: Node) -> Place:
        if isinstance(record, Place) and record.kind.key == wanted.key:
            return record
        if not isinstance(record, Outside | Cell):
            raise Unliftable(node, "a temporary object")
        bases = [base for base in self.unit.bases_of(record.kind) if self._derives(base.type, wanted)]
        if len(bases) != 1 or clang.isVirtualBase(bases[0].cursor):
            raise Unliftable(node, "this conversion between classes")
        offset = clang.getOffsetOfBase(self.unit.record_of(record.kind).cursor, bases[0].cursor) // 8
        if isinstance(record, Cell):
            return self.base_class(self.component(record, "", offset, bases[0].type), wanted, node)
        members = [*self.unit.fields_of(record.kind), *self.unit.methods_of(record.kind)]
        is_plain = bases[0].is_public and len(self.unit.bases_of(record.kind)) == 1
        hiding = record.hiding | {each.spelling for each in members}
        text = record.text if is_plain and not hiding & {"data", "size", "operator[]"} else None
        return self.base_class(
            Outside(record.root, text, bases[0].type, record.offset + offset, None, hiding), wanted, node
        )

    def _derives(self, kind: CType, wanted: CType) -> bool:
        return kind.key == wanted.key or any(self._derives(base.type, wanted) for base in self.unit.bases_of(kind))

    # Aliases

    def copied(self, meaning: Meaning) -> Meaning:
        """The same meaning, computed again in the statement at hand."""
        copies: dict[SSAValue, SSAValue] = {}

        def again(part: object) -> object:
            if isinstance(part, SSAValue):
                return copy_unspelled(self.builder, part, copies)
            if isinstance(part, tuple):
                return tuple(map(again, part))
            if isinstance(part, Row | Cell | Pointer | AddressOf | Register | Bundle):
                return replace(part, **{name: again(value) for name, value in vars(part).items()})  # type: ignore[arg-type]
            return part

        return again(meaning)  # type: ignore[return-value]

    @property
    def expression_block(self) -> Block:
        """The statement, bounds or test that is being built."""
        return _outside_choices(self.builder.block)


def is_same_start(one: object, other: object) -> bool:
    if isinstance(one, Outside) and isinstance(other, Outside):
        return one.key == other.key
    if isinstance(one, Bundle) and isinstance(other, Bundle):
        return one.kind.key == other.kind.key and bool(one.scalars) and one.scalars == other.scalars
    if isinstance(one, Row) and isinstance(other, Row) and len(one.subscripts) == len(other.subscripts):
        return all(map(_is_repeated, (one.base, *one.subscripts), (other.base, *other.subscripts)))
    return isinstance(one, SSAValue) and isinstance(other, SSAValue) and _is_repeated(one, other)


def _is_repeated(one: SSAValue, other: SSAValue) -> bool:
    """Whether they are the same expression, in a statement that has stored nothing so far."""
    if one is other or not are_same(one, other):
        return one is other
    assert isinstance(one.owner, Operation) and one.owner.parent is not None
    return not any(isinstance(op, prog.StoreOp) for op in _outside_choices(one.owner.parent).walk())


def _outside_choices(block: Block) -> Block:
    while isinstance(op := block.parent_op(), prog.ConditionalOp) and op.parent is not None:
        block = op.parent
    return block


def _are_alike(one: CType, other: CType) -> bool:
    if one.is_array and other.is_array:
        return one.count == other.count and _are_alike(one.inner, other.inner)
    return one.key == other.key or (one.is_pointer and other.is_pointer and _are_alike(one.inner, other.inner))
