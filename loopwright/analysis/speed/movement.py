"""How an access moves through memory from one iteration of a loop to the next."""

from __future__ import annotations

from enum import Enum, auto
from fractions import Fraction
from functools import lru_cache
from weakref import WeakKeyDictionary

from xdsl.ir import SSAValue

from loopwright.analysis.cost import NEAR_ELEMENTS
from loopwright.analysis.effects import expression_ops
from loopwright.analysis.linear import linear_form
from loopwright.analysis.polyhedral.expressions import Expr
from loopwright.analysis.polyhedral.model import Array, Reference
from loopwright.analysis.polyhedral.schedule import Band, Leaf, Schedule
from loopwright.analysis.speed.following import mostly_follows
from loopwright.dialects import prog

Direction = tuple[Fraction | int, ...]
"""By how much each of a statement's original counters changes."""


class Movement(Enum):
    STILL = auto()
    UNIT = auto()
    """To a neighbouring element."""
    NEAR = auto()
    """By a few elements."""
    FAR = auto()
    """To another row, or anywhere."""


_MOVEMENTS: WeakKeyDictionary[Reference, dict[Direction, Movement]] = WeakKeyDictionary()


def direction_of(leaf: Leaf, depth: int, step: int) -> Direction:
    """One step of the loop at this depth, while the leaf's other loops stand. A loop over tiles has no direction."""
    return _solve(leaf.values, leaf.statement.depth, depth, step)


@lru_cache(maxsize=4096)
def _solve(values: tuple[Expr, ...], counters: int, depth: int, step: int) -> Direction:
    rows = [
        [
            *(Fraction(value.coefficient(f"c{index}").constant) for index in range(counters)),
            Fraction(step * (at == depth)),
        ]
        for at, value in enumerate(values)
    ]
    # The loop's own equation comes first, so that it holds even where the others contradict it.
    rows.insert(0, rows.pop(depth))
    solved: dict[int, list[Fraction]] = {}
    for row in rows:
        for column, pivot in solved.items():
            row = [mine - row[column] * theirs for mine, theirs in zip(row, pivot, strict=True)]
        column = next((index for index in reversed(range(counters)) if row[index]), -1)
        if column >= 0:
            row = [each / row[column] for each in row]
            solved = {key: [a - old[column] * b for a, b in zip(old, row, strict=True)] for key, old in solved.items()}
            solved[column] = row
    changes = (solved[index][-1] if index in solved else Fraction(0) for index in range(counters))
    return tuple(int(each) if each.denominator == 1 else each for each in changes)


def changes_of(reference: Reference, direction: Direction) -> list[Fraction | int | None]:
    """For each subscript. None is by no fixed amount."""
    if not any(direction):
        return [0] * len(reference.subscripts)
    changes: list[Fraction | int | None] = []
    element = reference.access.place.owner
    values = element.subscripts if isinstance(element, prog.ElementOp) else ()
    for position, subscript in enumerate(reference.subscripts, len(values) - len(reference.subscripts)):
        if subscript is None:
            changes.append(_change_in(values[position], reference, direction) if position >= 0 else None)
        else:
            changes.append(_affine_change(subscript, direction))
    return changes


@lru_cache(maxsize=4096)
def _affine_change(subscript: Expr, direction: Direction) -> Fraction | int | None:
    moving = {index for index, change in enumerate(direction) if change}
    plain = {index: subscript.terms.get((f"c{index}",), 0) for index in moving}
    rest = Expr({atoms: by for atoms, by in subscript.terms.items() if atoms not in [(f"c{i}",) for i in moving]})
    return None if rest.counters & moving else sum((direction[i] * plain[i] for i in moving), Fraction(0))


def _change_in(subscript: SSAValue, reference: Reference, direction: Direction) -> Fraction | None:
    """Of a subscript that is not affine, but may be a counter plus something that does not follow it."""
    steps = {
        loop.op.counter: change for loop, change in zip(reference.statement.loops, direction, strict=False) if change
    }
    total = Fraction(0)
    for term, factor in linear_form(subscript).terms.items():
        if term.variable in steps:
            total += factor * steps[term.variable]
        elif _may_follow(term.value, reference, direction):
            return None
    return total


def _may_follow(value: SSAValue, reference: Reference, direction: Direction) -> bool:
    """Whether an expression uses a counter that moves, or a variable that is set inside such a loop."""
    loops = [loop.op for loop, change in zip(reference.statement.loops, direction, strict=False) if change]
    variables = (
        each for op in expression_ops(value) for each in op.operands if isinstance(each.owner, prog.Declaration)
    )
    return any(
        loop.counter is variable
        or any(isinstance(use.operation, prog.StoreOp) and loop.is_ancestor(use.operation) for use in variable.uses)
        for variable in variables
        for loop in loops
    )


def fastest_subscript(array: Array) -> int | None:
    """The subscript along which elements are neighbours, if there is one."""
    last = array.steps[-1] if array.steps else None
    if not isinstance(last, int) or array.is_packed or (array.strides and array.strides[0].number != 1):
        return None
    return len(array.references[0].subscripts) - (len(array.strides) or last)


def movement_of(reference: Reference, direction: Direction) -> Movement:
    known = _MOVEMENTS.setdefault(reference, {})
    if direction not in known:
        known[direction] = _movement(reference, direction)
    return known[direction]


def _movement(reference: Reference, direction: Direction) -> Movement:
    if reference.array.is_opaque:
        return Movement.FAR if _may_follow(reference.access.place, reference, direction) else Movement.STILL
    changes = changes_of(reference, direction)
    moving = [index for index, change in enumerate(changes) if change != 0]
    if not moving:
        return Movement.STILL
    change, fastest = changes[moving[0]], fastest_subscript(reference.array)
    if change is None and moving == [fastest] and not reference.writes and _mostly_steps(reference, direction):
        return Movement.NEAR
    if (
        len(moving) > 1
        or change is None
        or not -NEAR_ELEMENTS <= change <= NEAR_ELEMENTS
        or moving[0] != (fastest or 0)
    ):
        return Movement.FAR
    return Movement.FAR if fastest is None else Movement.UNIT if abs(change) == 1 else Movement.NEAR


def _mostly_steps(reference: Reference, direction: Direction) -> bool:
    element, loops = reference.access.place.owner, reference.statement.loops
    moving = [loop.op for loop, change in zip(loops, direction, strict=False) if change]
    return isinstance(element, prog.ElementOp) and len(moving) == 1 and mostly_follows(element.subscripts[0], moving[0])


def movements(schedule: Schedule, band: Band) -> list[tuple[Reference, Movement]]:
    """Of each element that the loop touches."""
    depth = schedule.depth(band)
    return [
        (reference, movement_of(reference, direction_of(leaf, depth, band.step)))
        for leaf in band.leaves
        for reference in leaf.statement.references
        if not reference.array.is_scalar
    ]
