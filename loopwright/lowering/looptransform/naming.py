"""Turns the names in a request into the loops of a schedule."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice, pairwise, product

from loopwright.analysis.polyhedral.schedule import Band, Schedule
from loopwright.dialects import looptransform, prog
from loopwright.dialects.looptransform import CHAIN, RequestOp
from loopwright.lowering.looptransform.transformations.shapes import counted, malformed, misshapen
from loopwright.support.diagnostics import Note, Refusal

_MOST_COMBINATIONS = 10_000


def candidates(schedule: Schedule, name: str) -> list[Band]:
    """A name that was given hides a counter's."""
    bands = [band for band in schedule.bands if name in band.names]
    return [band for band in bands if name in band.names[:-1]] or bands


def resolve(schedule: Schedule, request: RequestOp, names: Sequence[str]) -> list[Band]:
    """Where loops share names, the list means those that belong together."""
    if CHAIN in (names[0], names[-1]):
        raise malformed(request, "`..` must stand between two names")
    listed = [name for name in names if name != CHAIN]
    combinations = list(islice(product(*(candidates(schedule, name) for name in listed)), _MOST_COMBINATIONS))
    fitting = [each for each in combinations if _belong_together(schedule, request, each)]
    if len(fitting) > 1 or (not fitting and len(combinations) > 1):
        name = next(name for name in listed if len(candidates(schedule, name)) > 1)
        raise Refusal(
            "ambiguous-loop",
            prog.position_of(request),
            f"more than one loop is named `{name}`",
            help="give the loop a name of its own with `id`",
        )
    chosen = dict(zip(listed, (fitting or combinations)[0], strict=True))
    bands: list[Band] = []
    for before, name in pairwise(["", *names]):
        if before == CHAIN and name != CHAIN:
            path = schedule.paths[chosen[name]]
            if bands[-1] not in path:
                raise misshapen(request, f"loop `{name}` is not inside loop `{bands[-1].key}`")
            bands += path[path.index(bands[-1]) + 1 :]
        bands += [] if name == CHAIN else [chosen[name]]
    if len(set(bands)) < len(bands):
        raise malformed(request, "a loop is listed twice")
    return sorted(bands, key=schedule.depth) if request.verb == "pack" else bands


def _belong_together(schedule: Schedule, request: RequestOp, bands: Sequence[Band]) -> bool:
    if isinstance(request, looptransform.FuseOp):
        return all(one is not other and schedule.paths[one] == schedule.paths[other] for one, other in pairwise(bands))
    return all(outer in schedule.paths[inner] for outer, inner in pairwise(sorted(bands, key=schedule.depth)))


def with_inner_loops(request: RequestOp, outer: Band) -> list[Band]:
    """The loop, and as many inside it as the request needs."""
    lists = (request.numbers_of("sizes"), request.numbers_of("depths"), request.words_of("permutation"))
    needed = max(*map(len, lists), 2 if request.verb in ("interchange", "skew") else 1)
    bands = [outer]
    while len(bands) < needed:
        inner = [node for node in bands[-1].body if isinstance(node, Band) and not node.unrolled]
        if len(inner) != 1:
            blocked = [
                each
                for each in bands[-1].statements
                if any(isinstance(op, prog.LoopOp) for top in each.core for op in (top, *prog.statements_in(top)))
            ]
            notes = [
                Note(prog.position_of(each.op), f"this cannot be taken apart: {each.obstacle}") for each in blocked[:1]
            ]
            reason = "holds more than one loop" if inner else "holds no loop that can be transformed"
            text = (
                f"cannot {request.verb}: it needs {counted(needed, 'nested loop')}, but loop `{bands[-1].key}` {reason}"
            )
            raise Refusal("loop-shape", prog.position_of(request), text, notes)
        bands.append(inner[0])
    return bands
