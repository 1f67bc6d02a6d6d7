"""Tells `explain` what the scheduler did to a nest, and why not more."""

from __future__ import annotations

from typing import NamedTuple

from xdsl.ir import Operation

from loopwright.analysis.polyhedral.expressions import TRUE
from loopwright.analysis.polyhedral.legality import Verdict, check
from loopwright.analysis.polyhedral.schedule import Band, Schedule
from loopwright.dialects.looptransform import ParallelizeOp, RequestOp, VectorizeOp
from loopwright.lowering.schedule.trials import bands_in, inner_bands, shaped
from loopwright.support.stories import Story


class Decision(NamedTuple):
    about: Operation
    text: str
    story: Story | None = None


def describe(original: Schedule, verdict: Verdict, may_thread: bool) -> list[Decision]:
    if not original.nest.settings.explain or not original.nest.loops:
        return []
    from loopwright.lowering.looptransform.story import story_of, summary

    schedule = verdict.order.schedule
    reasons = [
        f"{band.key} is not threaded: {_obstacle(schedule, ParallelizeOp([band.key])) or 'there is too little work'}"
        for band in schedule.body
        if may_thread and isinstance(band, Band) and not any(each.parallel for each in bands_in(band))
    ]
    text = "left in its order" if schedule is original else summary(verdict, "scheduled")
    story, first = story_of(schedule, reasons), original.nest.loops[0].op
    is_told = schedule is original and first.has("transformed")
    decisions = [] if is_told else [Decision(first, text, story._replace(is_for_large_sizes=schedule.pays_if != TRUE))]
    for band in schedule.bands:
        if original.nest.settings.target == "gpu":
            if band.origin and not any(each.parallel for each in (*schedule.paths[band], band)):
                reason = _obstacle(schedule, ParallelizeOp([band.key])) or "it has too few iterations for a grid"
                decisions.append(Decision(band.origin.op, f"this loop stays on the host: {reason}"))
        elif band.origin and not inner_bands(band) and not any(each.width for each in (*schedule.paths[band], band)):
            reason = _obstacle(schedule, VectorizeOp([band.key])) or "that is not expected to pay"
            decisions.append(Decision(band.origin.op, f"not vectorised: {reason}"))
    hidden = (each for each in original.nest.statements if each.obstacle and each.op.name == "prog.loop")
    return decisions + [Decision(each.op, f"this loop is not reordered: {each.obstacle}") for each in hidden]


def _obstacle(schedule: Schedule, request: RequestOp) -> str | None:
    trial = shaped(schedule, request)
    violations = check(trial, thorough=False).violations if trial else []
    if not violations:
        return None
    references = violations[0].dependence.references
    if references is None:
        return "its iterations must keep their order"
    if references[0].update and references[0].update.rounds:
        return f"the sum in `{references[0].array.spelling}` would be reordered, which -ffast-math allows"
    return f"an iteration may depend on an earlier one through `{references[0].array.spelling}`"
