"""Tells `explain` the steps that led to a schedule, each spelled as a user's directive."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from xdsl.ir import Attribute

from loopwright.analysis.polyhedral.legality import Verdict
from loopwright.analysis.polyhedral.model import spelling_of
from loopwright.analysis.polyhedral.pictures import picture_of
from loopwright.analysis.polyhedral.schedule import Schedule
from loopwright.analysis.polyhedral.wording import outline
from loopwright.dialects import prog
from loopwright.dialects.base import NumbersAttr, WordsAttr
from loopwright.dialects.looptransform import PackOp, RequestOp, TileOp, UnrollOp
from loopwright.support.stories import Step, Story

_SPELLINGS = {"parallelize": "parallelize_thread", "unroll": "unrolling"}
_ONLY_MARKING = ("vectorize", "parallelize", "unroll", "pack")


def as_directive(request: RequestOp) -> str:
    """What follows `#pragma clang`. The scheduler also has requests and clauses that no user can write."""
    verb = "unrollingandjam" if request.has("jam") else _SPELLINGS.get(request.verb, request.verb)
    clauses = {key: _shown(value) for key, value in request.properties.items() if key not in ("loops", "flags", "ids")}
    ids, loops = request.words_of("ids"), request.words_of("loops")
    if isinstance(request, TileOp):
        count = len(request.numbers_of("sizes"))
        halves = {"floor_ids": ids[:count], "tile_ids": ids[count:]}
        clauses |= {key: ",".join(half) for key, half in halves.items() if any(half)}
    elif ids and all(ids):
        clauses["ids"] = ",".join(ids)
    if isinstance(request, PackOp):
        # The scheduler's requests are not in the IR, so they let go of their operands.
        clauses = {"array": spelling_of(request.array) if request.operands else _shown(request.attributes["spelling"])}
    words = [f"{key}({value})" for key, value in clauses.items()]
    is_full = isinstance(request, UnrollOp) and request.factor is None
    return " ".join(
        [
            f"loop({','.join(loops)})" if loops else "loop",
            verb,
            *words,
            *["full"] * is_full,
            *["relay"] * request.has("relay"),
        ]
    )


def _shown(value: Attribute) -> str:
    if isinstance(value, WordsAttr | NumbersAttr):
        return ",".join(map(str, value.data))
    return str(getattr(value, "data", value))


def summary(verdict: Verdict, deed: str) -> str:
    tested = sorted({array.spelling for pair in verdict.apart for array in pair})
    guard = f", if a run-time test shows that {', '.join(tested)} do not overlap" if tested else ""
    requests = [each for each in verdict.order.schedule.requests if each.verb != "name"]
    return f"{deed}{guard}:" + "".join(f"\n    {as_directive(each)}" for each in requests)


def story_of(schedule: Schedule, findings: Sequence[str] = ()) -> Story:
    """A row of fusions makes one step, and so does a row of requests that only say how loops run."""
    history, nest = [schedule], schedule.nest
    while history[0].previous is not None:
        history.insert(0, history[0].previous)
    steps, last_kind = [Step([], outline(history[0]))], ""
    for before, each in pairwise(history):
        if each.request is not None and each.request.verb != "name":
            is_marking = len(each.bands) == len(before.bands) and each.request.verb in _ONLY_MARKING
            kind = "marking" if is_marking else each.request.verb
            earlier = steps.pop().directives if kind == last_kind in ("marking", "fuse") else []
            steps.append(Step([*earlier, as_directive(each.request)], outline(each)))
            last_kind = kind
    steps[-1] = steps[-1]._replace(rows=outline(schedule))
    vectors = [f"{band.key} ({band.width} lanes)" for band in schedule.bands if (band.width or 1) > 1]
    threads = [band.key for band in schedule.bands if band.parallel]
    spread = "parallel" if schedule.nest.settings.target == "gpu" else "threaded"
    done = [f"{what}: {', '.join(loops)}" for what, loops in (("vectorised", vectors), (spread, threads)) if loops]
    picture, procedure = picture_of(schedule) if nest.settings.illustrate else None, prog.procedure_of(nest.ops[0])
    name = procedure.spelling.data if procedure and procedure.spelling else ""
    return Story(steps, [*done, *findings], picture, name)
