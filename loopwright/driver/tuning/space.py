"""The schedules that directives can give a chain of loops: where a search starts, and its steps."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, permutations, zip_longest
from typing import NamedTuple

from loopwright.analysis.polyhedral.schedule import Schedule
from loopwright.analysis.speed.estimate import estimate, lanes_for
from loopwright.dialects.looptransform import (
    InterchangeOp,
    PackOp,
    ParallelizeOp,
    RequestOp,
    TileOp,
    UnrollOp,
    VectorizeOp,
)
from loopwright.driver.tuning.targets import Target
from loopwright.lowering.schedule.trials import legal, shaped

_LARGEST_UNROLLED = 8
_LARGEST_TILE = 2048
_USUAL_TILE = 64
_CACHE_TILE = 256
_ROWS_IN_REGISTERS = 6
_MOST_REGISTERS = 8


class Choice(NamedTuple):
    order: tuple[str, ...]
    sizes: tuple[int, ...] = ()
    """Of the tiles of the innermost loops. A last size of at most 8 is unrolled, unless that loop is the vector."""
    vector: str = ""
    registers: int = 1
    """How many one vector fills."""
    jam: tuple[str, int] = ("", 1)
    packed: str = ""
    """An array that is copied tile by tile."""
    has_threads: bool = True

    def __str__(self) -> str:
        parts = [
            f"order {','.join(self.order)}",
            self.sizes and f"tiles {'x'.join(map(str, self.sizes))}",
            self.vector and f"{self.vector} in {self.registers} vector{'s' * (self.registers > 1)}",
            self.jam[0] not in ("", self.vector, self.order[-1]) and f"{self.jam[0]} jammed by {self.jam[1]}",
            self.sizes and self.packed and f"{self.packed} packed",
            not self.has_threads and "no threads",
        ]
        return ", ".join(each for each in parts if isinstance(each, str) and each)


def schedule_for(target: Target, choice: Choice) -> Schedule | None:
    """None if it is not legal. The threads go to the outermost loop that can take them."""
    schedule = legal(target.schedule, *_requests(target, choice))
    if schedule is None or not choice.has_threads:
        return schedule
    leaf = next(each for each in schedule.leaves if each.statement is target.statement)
    outer = [band for band in schedule.paths[leaf] if band.names and not band.unrolled][:3]
    # The threads share one packed copy, so they come inside it or at it.
    first = next((index for index, band in enumerate(outer) if band.packings), 0)
    threaded = (legal(schedule, ParallelizeOp([band.key])) for band in outer[first:])
    return next(filter(None, threaded), schedule)


def _requests(target: Target, choice: Choice) -> Iterator[RequestOp]:
    order, sizes, vector, line = choice.order, choice.sizes, choice.vector, target.lines[0]
    if moved := [index for index, name in enumerate(order) if name != target.names[index]]:
        yield InterchangeOp(target.names[moved[0] :], permutation=order[moved[0] :])
    tiled = order[len(order) - len(sizes) :]
    if sizes:
        yield TileOp(tiled, [*(f"{name}_tile{line}" for name in tiled), *[""] * len(sizes)], sizes=sizes)
    is_unrolled = bool(sizes) and sizes[-1] <= _LARGEST_UNROLLED and vector != order[-1]
    if vector:
        width = choice.registers * lanes_for(target.schedule, target.schedule.band(vector))
        if is_unrolled:  # A vector loop that is one tile wide keeps its results in registers.
            yield TileOp([vector], [f"{vector}_panel{line}", ""], sizes=[width])
        yield VectorizeOp([vector], width=width)
    if is_unrolled:
        yield UnrollOp(order[-1:])
    elif choice.jam[0] not in ("", vector, order[-1]):
        yield UnrollOp(choice.jam[:1], flags=["jam"], factor=choice.jam[1])
    for array in (each for each in target.schedule.nest.arrays if sizes and each.spelling == choice.packed):
        yield PackOp([f"{tiled[-1]}_tile{line}"], operands=[array.root])


def starts(target: Target) -> list[Choice]:
    """The usual tilings, and for each loop in vectors, innermost and not, the order that the cost model likes best.

    The scheduler has taken the model's favourite already. The others win where the model misjudges a length.
    """
    plain = [Choice(order, vector=name, registers=2) for order in permutations(target.names) for name in order[-2:]]
    priced = [
        (estimate(made, made.body), each)
        for each in plain
        if (made := shaped(target.schedule, *_requests(target, each)))
    ]
    found: dict[tuple[str, bool], Choice] = {}
    for _, each in sorted(priced):
        kind = each.vector, each.vector == each.order[-1]
        if kind not in found and legal(target.schedule, *_requests(target, each)):
            found[kind] = each
    best = list(found.values()) or [Choice(tuple(target.names))]
    tiled = [best[0]._replace(sizes=(_USUAL_TILE,) * len(target.names))] if target.names[1:] else []
    return [*_register_tiles(target), *best, *tiled]


def _register_tiles(target: Target) -> Iterator[Choice]:
    """For a sum into a matrix: lanes along its rows, the sum, and a few rows, as BLAS libraries do it."""
    references = [each for each in target.statement.references if len(each.subscripts) > 1]
    chain = target.statement.loops
    around = (each for each in target.schedule.nest.statements if each.loops == chain[: each.depth])
    # The sum may be kept in a scalar, and stored after its loop.
    for written in [each for statement in around for each in statement.references if each.writes][-1:]:
        axes = [min(value.counters) for value in written.subscripts[:2] if value is not None and value.counters]
        sums = [depth for depth in range(len(target.names)) if depth not in axes]
        if len(set(axes)) == 2 and sums:
            order = tuple(target.names[depth] for depth in (*sums[:-1], axes[0], sums[-1], axes[1]))
            shared = (each for each in references if not any(v and axes[1] in v.counters for v in each.subscripts))
            packed = next((each.array.spelling for each in shared), "")
            yield Choice(order, (_CACHE_TILE, _CACHE_TILE, _ROWS_IN_REGISTERS), order[-3], 2, packed=packed)


def neighbours(target: Target, choice: Choice) -> list[Choice]:
    """Each differs in one thing. The kinds of change take turns."""
    order, sizes, count = choice.order, choice.sizes, len(choice.order)
    resized = [
        (*sizes[:index], new, *sizes[index + 1 :])
        for change in (_larger, _smaller)
        for index, size in enumerate(sizes)
        if 2 <= (new := change(size)) <= _LARGEST_TILE
    ]
    retiled = [(_USUAL_TILE,) * depth for depth in (0, *range(count, 1, -1)) if depth != len(sizes)]
    read = [each.spelling for each in target.schedule.nest.arrays if not each.is_written and not each.is_scalar]
    widths = [each for each in (choice.registers * 2, choice.registers // 2) if 1 <= each <= _MOST_REGISTERS]
    jams = [(name, factor) for factor in (4, 2, 8) for name in reversed(order[:-1])]
    kinds = [
        [choice._replace(sizes=each) for each in (*resized, *retiled)],
        [choice._replace(registers=each) for each in widths],
        [choice._replace(jam=each) for each in (*jams, ("", 1))],
        [choice._replace(order=_swapped(order, *pair)) for pair in combinations(reversed(range(count)), 2)],
        [choice._replace(vector=name) for name in (*reversed(order), "")],
        [choice._replace(has_threads=not choice.has_threads), *(choice._replace(packed=each) for each in (*read, ""))],
    ]
    return [each for turn in zip_longest(*kinds) for each in turn if each is not None and each != choice]


def _larger(size: int) -> int:
    return size + 2 if size < _LARGEST_UNROLLED else size * 2


def _smaller(size: int) -> int:
    return size - 2 if size <= _LARGEST_UNROLLED else size // 2


def _swapped(order: tuple[str, ...], one: int, other: int) -> tuple[str, ...]:
    return tuple(order[{one: other, other: one}.get(index, index)] for index in range(len(order)))
