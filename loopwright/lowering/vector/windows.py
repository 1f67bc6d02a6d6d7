"""Finds scattered accesses that take neighbouring elements, such as `x(1,i)`, `x(2,i)` and `x(3,i)` for lanes `i`.

Each lane can then move its piece in one go, and shuffles do the rest: far quicker than a gather for each element.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

from xdsl.dialects.builtin import AnyFloat, IntegerType
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import Access, Effects, effects_of, effects_of_value
from loopwright.analysis.linear import difference, linear_form, row_and_position, structure_of
from loopwright.analysis.places import root_of
from loopwright.dialects import prog
from loopwright.lowering.vector.disjoint import are_apart
from loopwright.lowering.vector.shapes import Shapes

_LONGEST_WOVEN = 3
"""Longer rows are quicker as squares."""


@dataclass
class Window:
    """Loads and stores, in order, by their distance in elements from `place`."""

    place: SSAValue
    step: int | None
    """In elements from lane to lane, if that is known and small."""
    accesses: dict[Operation, int] = field(default_factory=dict)

    @property
    def loaded(self) -> list[int]:
        """What is read before it is written."""
        first = {distance: op for op, distance in reversed(self.accesses.items())}
        return sorted(distance for distance, op in first.items() if isinstance(op, prog.LoadOp))

    @property
    def stored(self) -> list[int]:
        return sorted({distance for op, distance in self.accesses.items() if isinstance(op, prog.StoreOp)})

    def fills_its_step(self, distances: list[int]) -> bool:
        """Whether these elements of all lanes are one stretch of memory, as `x(2*i)` and `x(2*i + 1)` are."""
        return bool(distances) and len(distances) == distances[-1] - distances[0] + 1 == self.step


def windows_in(statements: Sequence[Operation], shapes: Shapes, is_dense: Callable[[SSAValue], bool]) -> list[Window]:
    """Those that may be loaded before these simple statements, and stored after them."""
    groups: dict[Hashable, tuple[int, Window]] = {}
    for op in (op for each in statements if isinstance(each, prog.StatementOp) for op in each.body.ops):
        if isinstance(op, prog.LoadOp | prog.StoreOp) and (found := _position(op.place, shapes, is_dense)):
            start, window = groups.setdefault(found[0], (found[1], Window(op.place, _step(op.place, shapes, is_dense))))
            window.accesses[op] = found[1] - start
    # Along a row, each access alone is as quick, unless stores would have to leave gaps.
    windows = [
        each
        for _, each in groups.values()
        if each.fills_its_step(each.stored) or not shapes.step_along_a_row(each.place)
    ]
    if all(len(set(window.accesses.values())) < 2 for window in windows):
        return []
    effects = effects_of(statements)
    by_array: dict[SSAValue, list[Window]] = defaultdict(list)
    for window in windows:
        if not effects.may_change(effects_of_value(window.place)):
            by_array[root_of(window.place)].append(window)
    return [
        window
        for siblings in by_array.values()
        if any(len(set(each.accesses.values())) > 1 for each in siblings) and _can_be_held(siblings, effects, shapes)
        for window in siblings
    ]


def _position(place: SSAValue, shapes: Shapes, is_dense: Callable[[SSAValue], bool]) -> tuple[Hashable, int] | None:
    """What the accesses of one window have in common, and the number of elements by which they differ."""
    op, kind = place.owner, prog.content_of(place)
    if shapes.stride(place) is not None or shapes.private_root(place) or not isinstance(kind, IntegerType | AnyFloat):
        return None
    record, offset = _in_a_record(place)
    if record is not place:
        size = prog.size_of(kind) or 1
        return (structure_of(record), kind, offset % size), offset // size
    is_row = isinstance(op, prog.ElementOp) and is_dense(op.base) and (shapes.step_along_a_row(place) or 2) > 1
    return row_and_position(op) if is_row and isinstance(op, prog.ElementOp) else None


def _step(place: SSAValue, shapes: Shapes, is_dense: Callable[[SSAValue], bool]) -> int | None:
    if step := shapes.step_along_a_row(place):
        return step
    record = _in_a_record(place)[0]
    if not isinstance(element := record.owner, prog.ElementOp):
        return None
    if record is not place:
        size, whole = (prog.size_of(prog.content_of(each)) or 1 for each in (place, record))
        is_row = shapes.step_along_a_row(record) == 1 and is_dense(element.base) and whole % size == 0
        step = whole // size if is_row else None
    else:
        (along, *across), content = map(shapes.stride, element.subscripts), prog.content_of(element.base)
        is_next_row = along == 0 and across[:1] == [1] and all(each == 0 for each in across[1:])
        is_fixed = is_next_row and _has_fixed_rows(element.base)
        step = content.shape[0] if is_fixed and isinstance(content, prog.ArrayType) else None
    return step if step and step <= _LONGEST_WOVEN else None


def _has_fixed_rows(array: SSAValue) -> bool:
    variable = array.owner
    return isinstance(variable, prog.VariableOp) and (
        not variable.passing or variable.passing.data != prog.Passing.DESCRIPTOR
    )


def _in_a_record(place: SSAValue) -> tuple[SSAValue, int]:
    """The record in which a place lies at a constant number of bytes, and that number; else the place itself."""
    op, bytes_on = place.owner, 0
    if isinstance(op, prog.ElementOp) and isinstance(field := op.base.owner, prog.ComponentOp):
        if (position := _position_in(field, op.subscripts)) is None:
            return place, 0
        op, bytes_on = field, position * (prog.size_of(prog.content_of(place)) or 0)
    if not isinstance(op, prog.ComponentOp) or prog.rank_of(prog.content_of(op.base)):
        return place, 0
    record, offset = _in_a_record(op.base)
    return record, offset + op.offset.data + bytes_on


def _position_in(field: prog.ComponentOp, subscripts: Sequence[SSAValue]) -> int | None:
    """Of an element of an array that lies in a record, if it is constant."""
    content, position, stride = prog.content_of(field.place), 0, 1
    assert isinstance(content, prog.ArrayType)
    lowers = field.numbers_of("lowers") or [1] * len(subscripts)
    for subscript, lower, extent in zip(subscripts, lowers, content.shape, strict=True):
        if (index := linear_form(subscript).number) is None or extent is None:
            return None
        position, stride = position + (index - lower) * stride, stride * extent
    return position


def _can_be_held(windows: list[Window], effects: Effects, shapes: Shapes) -> bool:
    """No other access, and no other lane, may see that the stores come late or the loads early."""
    members = {op: op.operands[-1] for window in windows for op in window.accesses}
    is_written = any(window.stored for window in windows)
    own = [Access(op, place, is_written) for op, place in members.items()]
    for other in effects.accesses:
        if other.op not in members and (is_written or other.writes):
            if any(each.overlaps(other) and not are_apart(each, other) for each in own):
                return False
    return all(_lanes_stay_apart(one, other, shapes) for one in windows if one.stored for other in windows)


def _lanes_stay_apart(one: Window, other: Window, shapes: Shapes) -> bool:
    first, second = one.place.owner, other.place.owner
    (record, _), (other_record, _) = _in_a_record(one.place), _in_a_record(other.place)
    if record is not one.place or other_record is not other.place:
        is_same = structure_of(record) == structure_of(other_record) and (
            one is other or _bytes_of(one).isdisjoint(_bytes_of(other))
        )
        return is_same and isinstance(record.owner, prog.ElementOp) and _is_regular(record.owner, shapes)
    if not isinstance(first, prog.ElementOp) or not isinstance(second, prog.ElementOp):
        return False
    gaps = [gap for gap in map(difference, second.subscripts, first.subscripts) if gap is not None]
    is_comparable = structure_of(first.base) == structure_of(second.base) and len(gaps) == len(first.subscripts)
    if not is_comparable or not _is_regular(first, shapes):
        return False
    along, *across = (shapes.stride(each) or 0 for each in first.subscripts)
    touched = set(other.accesses.values())
    width = shapes.loop.width.data if shapes.loop.width else 1
    for lanes in range(1 - width, width):
        is_same_row = all(gap + lanes * stride == 0 for gap, stride in zip(gaps[1:], across, strict=True))
        if is_same_row and (lanes or one is not other):
            if any(stored - gaps[0] - lanes * along in touched for stored in one.stored):
                return False
    return True


def _bytes_of(window: Window) -> set[int]:
    size, start = prog.size_of(prog.content_of(window.place)) or 0, _in_a_record(window.place)[1]
    return {start + distance * size + byte for distance in window.accesses.values() for byte in range(size)}


def _is_regular(element: prog.ElementOp, shapes: Shapes) -> bool:
    strides = [shapes.stride(each) for each in element.subscripts]
    return shapes.stride(element.base) == 0 and None not in strides and any(strides)
