"""Which accesses of a nest may touch the same memory, by C's rules, and tests that they do not."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from xdsl.dialects.builtin import AnyFloat, IntegerType, i1, i8, i64
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.analysis.effects import expression_ops
from loopwright.dialects import prog
from loopwright.frontends.cxx.lifting.interface import Argument
from loopwright.frontends.cxx.lifting.memory import MemoryLifter
from loopwright.frontends.cxx.lifting.objects import Origin, Outside
from loopwright.frontends.cxx.lifting.ranges import Polynomial

Test = Callable[[prog.Builder], SSAValue]
_Bytes = tuple[SSAValue, Polynomial, Polynomial]
"""An argument, and the offsets from it between which some accesses fall."""
_ROWS_MISS = (
    "({{ int loopwright_misses = 1; if ({4} < {5} && {0} > 4096) "
    "for (long loopwright_at = {0}; loopwright_at < {1}; loopwright_at += 8) {{ "
    "long loopwright_row = (long)*(void *const *)loopwright_at; "
    "loopwright_misses &= (loopwright_row + ({4}) >= {3}) | (loopwright_row + ({5}) <= {2}); }} loopwright_misses; }})"
)
"""Its operands are the ends of a table, which may be null; of some object; and of what is written of each row."""
_NAMED = (Origin.LOCAL, Origin.GLOBAL)
_MAY_MEET = {
    Origin.LOCAL: (Origin.UNKNOWN,),
    Origin.GLOBAL: (Origin.PARAMETER, Origin.UNKNOWN),
    Origin.PARAMETER: (Origin.GLOBAL, Origin.PARAMETER, Origin.UNKNOWN),
    Origin.UNIQUE: (Origin.UNKNOWN,),
    Origin.SOLE: (),
    Origin.UNKNOWN: (*_NAMED, Origin.PARAMETER, Origin.UNIQUE, Origin.UNKNOWN),
}


@dataclass(frozen=True)
class Touch:
    """Accesses that are alike as far as overlap goes."""

    variable: SSAValue | None
    """None for a view, and for an object that has no variable."""
    kind: Attribute
    origin: Origin | None
    """None if nothing but its name reaches it."""
    member: tuple[object, int] | None = None
    """The record and the offset, for a member that is not an array."""
    part: tuple[str, int, int] | None = None
    """The root and the range of its bytes, for an outside object."""
    pointer: object = None
    """The key of the outside pointer that leads to it."""
    is_in_a_row: bool = False
    """It is a number in a vector of vectors, where no variable, member or pointer lies."""


@dataclass(frozen=True)
class Access:
    touch: Touch
    place: SSAValue | None
    outside: Outside | None = None


class Overlap:
    def __init__(self, lifter: MemoryLifter) -> None:
        self._interface, self._ranges = lifter.interface, lifter.ranges
        self._is_typed = lifter.is_typed
        self._provenance = None if lifter.rules.keeps_text else lifter.rules.provenance
        self.addressed = {_base_of(place) for place in lifter.addressed if _is_live(place)}
        self.tests: dict[object, Test] = {}

    # Accesses

    def access(self, place: SSAValue) -> Access:
        base, op = _base_of(place), place.owner
        kind = prog.element_of(prog.content_of(place))
        member = (prog.content_of(op.base), op.offset.data) if isinstance(op, prog.ComponentOp) else None
        if isinstance(base.owner, prog.ViewOp):
            element = prog.element_of(prog.content_of(base))
            is_in_a_row = base.owner.has("owned") and isinstance(element, IntegerType | AnyFloat)
            return Access(Touch(None, kind, Origin.UNKNOWN, member, is_in_a_row=is_in_a_row), place)
        argument = self._interface.arguments.get(base)
        if argument is None:
            return Access(Touch(base, kind, Origin.LOCAL if base in self.addressed else None, member), place)
        if argument.is_behind:
            return Access(Touch(base, kind, argument.origin, member, None, argument.outside.key), place)
        if argument.is_derived or base is place:
            whole = self.outside_access(argument.outside)
            if argument.is_derived or not argument.outside.kind.is_array:
                return Access(replace(whole.touch, variable=base), place, argument.outside)
        return Access(
            Touch(base, kind, argument.origin, member, *_whereabouts(argument.outside)), place, argument.outside
        )

    def outside_access(self, outside: Outside) -> Access:
        """Of a scalar or record, or of the ends of a vector."""
        declaration = outside.root.declaration
        is_unreachable = declaration and self._provenance and self._provenance.is_only_named(declaration)
        origin = None if outside.root.is_private or is_unreachable else outside.root.origin
        owner = outside.member.scope if outside.member else None
        member = (owner.type.content, outside.member.field_offset) if owner and outside.member else None
        kind = prog.ADDRESS if outside.key in self._interface.vectors else outside.kind.content
        return Access(Touch(None, prog.element_of(kind), origin, member, *_whereabouts(outside)), None, outside)

    def accesses(self, ops: Iterable[Operation], writes: bool) -> list[Access]:
        return [self.access(place) for op in ops if (place := _touched(op, writes)) is not None]

    def may_meet(self, one: Touch, other: Touch) -> bool:
        if one.part and other.part and one.part[0] == other.part[0]:
            return one.part[1] < other.part[2] and other.part[1] < one.part[2]
        if one.variable is not None and one.variable is other.variable:
            return not (one.member and other.member and one.member != other.member and self._are_scalars(one, other))
        if one.origin is None or other.origin is None:
            return False
        for row, each in ((one, other), (other, one)):
            if row.is_in_a_row and (each.origin in _NAMED or each.member or each.kind == prog.ADDRESS):
                return False
        if other.origin not in _MAY_MEET[one.origin] and (one.pointer is None or one.pointer != other.pointer):
            return False
        return not (self._is_typed and self._types_differ(one, other)) and not self._objects_differ(one, other)

    def _types_differ(self, one: Touch, other: Touch) -> bool:
        if one.member and other.member and one.member != other.member and self._are_scalars(one, other):
            return True
        families = {_family(one.kind), _family(other.kind)}
        return None not in families and len(families) == 2

    def _objects_differ(self, *touches: Touch) -> bool:
        arguments = (self._interface.arguments.get(each.variable) if each.variable else None for each in touches)
        one, other = (each and each.array_name for each in arguments)
        provenance, function = self._provenance, self._interface.usage.function
        return bool(one and other and provenance and provenance.are_apart(one, other, function))

    @staticmethod
    def _are_scalars(*touches: Touch) -> bool:
        return not any(isinstance(each.kind, prog.RecordType) for each in touches)

    # Tests

    def keep_apart(self, read: Access, write: Access) -> bool:
        """Sees to it that a write does not reach what is read, if need be by a test. False if it cannot."""
        if not self.may_meet(read.touch, write.touch):
            return True
        if write.place is not None and isinstance(view := _base_of(write.place).owner, prog.ViewOp):
            return self._provenance is not None and self._by_rows(read, write.place, view)
        written = self._interface.arguments.get(write.touch.variable) if write.touch.variable else None
        if written is None or write.place is None:
            return False
        if read.touch.part and write.touch.part and read.touch.part[0] == write.touch.part[0]:
            return self._by_range(read, write)
        is_named = read.touch.origin in _NAMED
        if is_named and self._by_object(read, written):
            return True
        is_member = read.outside is not None and read.outside.root.kind.is_record
        return self._by_range(read, write) or (is_member and write.touch.kind != i8 and self._by_object(read, written))

    def _by_object(self, read: Access, written: Argument) -> bool:
        """A pointer never leaves the object that it points into."""
        size = read.outside.root.kind.size if read.outside else None
        if read.outside is None or size is None:
            return False
        whole, target = self._interface.bytes_of(read.outside.root), written.variable.place

        def test(builder: prog.Builder) -> SSAValue:
            begin, pointer = (_address(builder, each) for each in (whole, target))
            end = builder.apply("add", begin, size)
            return builder.apply("or", builder.apply("lt", pointer, begin), builder.apply("ge", pointer, end))

        self.tests[whole, target] = test
        return True

    def _by_range(self, read: Access, write: Access) -> bool:
        needs: list[Polynomial] = []
        one, other = self._bytes(read, needs), self._bytes(write, needs)
        if one is None or other is None:
            return False
        if one[0] is other[0]:
            gaps = [other[1] - one[2], one[1] - other[2]]
            return any(self._ranges.require_fixed([*needs, gap], at_run_time=False) for gap in gaps)
        if not self._ranges.require_fixed(needs):
            return False
        self.tests[one, other] = partial(self._test_apart, one, other)
        return True

    def _by_rows(self, read: Access, written: SSAValue, view: prog.ViewOp) -> bool:
        """For a write to one of the rows that a table of pointers leads to."""
        pointer, needs = view.address.owner, list[Polynomial]()
        if not isinstance(pointer, prog.LoadOp) or not self._is_always_read(pointer):
            return False
        table, other = self._bytes(self.access(pointer.place), needs), self._bytes(read, needs)
        row = self._offsets(_outermost_part(written), view.bounds, needs)
        if table is None or other is None or row is None or not self._ranges.require_fixed(needs):
            return False
        # The test reads the table beforehand, so the rows must not lead into that either.
        for kept in (other, table):
            self.tests[table, row, kept] = partial(self._test_rows, table, row, kept)
        return True

    def _is_always_read(self, pointer: prog.LoadOp) -> bool:
        """Whether it is an element of a table that nothing assigns, and some statement reads it under no condition."""
        element = pointer.place.owner
        if not isinstance(element, prog.ElementOp) or len(element.subscripts) != 1:
            return False
        ops = list(prog.walk(self._interface.procedure))
        stores = (op for op in ops if isinstance(op, prog.StoreOp) and not isinstance(op.place.owner, prog.VariableOp))
        if any(_family(op.value.type) == prog.ADDRESS or isinstance(op.value.type, prog.RecordType) for op in stores):
            return False
        if any(isinstance(op, prog.JumpOp) for op in ops):
            return False
        wanted, users = self._ranges.polynomial(element.subscripts[0]), (use.operation for use in element.base.uses)
        alike = (op for op in users if isinstance(op, prog.ElementOp) and self._interface.procedure.is_ancestor(op))
        return any(self._ranges.polynomial(op.subscripts[0]) == wanted and self._sweeps(op) for op in alike)

    def _sweeps(self, element: prog.ElementOp) -> bool:
        """Whether the nest surely comes to both ends of its subscript's range."""
        for op in prog.ancestors(element):
            if isinstance(op, prog.IfOp | prog.WhileOp | prog.ConditionalOp):
                return False
            if isinstance(op, prog.LoopOp):
                if prog.integer_value(op.range[2]) not in (1, -1) or not all(map(self._ranges.is_fixed, op.range)):
                    return False
        functions = {op.function.data for op in expression_ops(element.subscripts[0]) if isinstance(op, prog.ApplyOp)}
        return functions <= {"add", "sub", "convert"} and self._ranges.is_fixed(element.subscripts[0], or_counted=True)

    def _test_rows(
        self, table: _Bytes, row: tuple[Polynomial, Polynomial], other: _Bytes, builder: prog.Builder
    ) -> SSAValue:
        ends = [self._edge(builder, each[0], offset) for each in (table, other) for offset in each[1:]]
        offsets = [self._ranges.build(builder, each) for each in row]
        return builder.value(prog.UnknownOp([*ends, *offsets], i1, _ROWS_MISS))

    def _edge(self, builder: prog.Builder, base: SSAValue, offset: Polynomial) -> SSAValue:
        start = _address(builder, base)
        return start if offset.constant == 0 else builder.apply("add", start, self._ranges.build(builder, offset))

    def _test_apart(self, one: _Bytes, other: _Bytes, builder: prog.Builder) -> SSAValue:
        edge = partial(self._edge, builder)
        before = builder.apply("le", edge(one[0], one[2]), edge(other[0], other[1]))
        return builder.apply("or", before, builder.apply("le", edge(other[0], other[2]), edge(one[0], one[1])))

    def _bytes(self, access: Access, needs: list[Polynomial]) -> _Bytes | None:
        place, outside = access.place, access.outside
        if outside is not None and not outside.kind.is_array and (place is None or _base_of(place) is place):
            # One test then serves all the members of an object.
            size = outside.root.kind.size or outside.offset + (outside.kind.size or 0)
            return self._interface.bytes_of(outside.root), Polynomial(), Polynomial.number(size)
        argument = None if place is None else self._interface.arguments.get(_base_of(place))
        if place is None or argument is None:
            return None
        offsets = self._offsets(_outermost_part(place), argument.variable.bound_values, needs)
        return offsets and (argument.variable.place, *offsets)

    def _offsets(
        self, place: SSAValue, bounds: Sequence[SSAValue], needs: list[Polynomial]
    ) -> tuple[Polynomial, Polynomial] | None:
        if not isinstance(element := place.owner, prog.ElementOp):
            return None
        size = prog.size_of(prog.content_of(place)) or 0
        offset, stride = Polynomial(), Polynomial.number(size)
        for subscript, last in zip(element.subscripts, [*bounds[1::2], None], strict=False):
            offset += self._ranges.polynomial(subscript) * stride
            stride = stride if last is None else stride * (self._ranges.polynomial(last) + 1)
        least, greatest = self._ranges.least(offset, needs), self._ranges.greatest(offset, needs)
        if (
            least is None
            or greatest is None
            or any(abs(c) >= 1 << 30 for end in (least, greatest) for _, c in end.terms)
        ):
            return None
        return least, greatest + size


def _address(builder: prog.Builder, variable: SSAValue) -> SSAValue:
    return builder.convert(builder.inquire(prog.Inquiry.ADDRESS, variable), i64)


def _whereabouts(outside: Outside) -> tuple[tuple[str, int, int], object]:
    part = outside.root.text, outside.offset, outside.offset + (outside.kind.size or 1 << 62)
    return part, outside.root.pointer and outside.root.pointer.key


def _family(kind: Attribute) -> object:
    """Objects of different families never overlap. None may overlap anything."""
    if isinstance(kind, IntegerType):
        return None if kind.bitwidth == 8 else kind.bitwidth
    return None if isinstance(kind, prog.RecordType) else kind


def _base_of(place: SSAValue) -> SSAValue:
    while isinstance(place.owner, prog.PartOp):
        place = place.owner.base
    return place


def _outermost_part(place: SSAValue) -> SSAValue:
    while isinstance(part := place.owner, prog.PartOp) and isinstance(part.base.owner, prog.PartOp):
        place = part.base
    return place


def _is_live(place: SSAValue) -> bool:
    return isinstance(place.owner, Operation) and place.owner.parent is not None


def _touched(op: Operation, writes: bool) -> SSAValue | None:
    if isinstance(op, prog.AccessOp):
        return op.place if (op.mode.data != "read") == writes else None
    if writes and isinstance(op, prog.LoopOp):
        return op.counter
    return op.place if isinstance(op, prog.StoreOp if writes else prog.LoadOp) else None
