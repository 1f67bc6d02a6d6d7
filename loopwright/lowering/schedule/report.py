"""Tells `explain` what the scheduler did to a nest, and why not more."""

from __future__ import annotations

from xdsl.ir import Attribute, Operation

from loopwright.analysis.polyhedral.legality import Verdict, check
from loopwright.analysis.polyhedral.schedule import Band, Schedule
from loopwright.dialects.base import NumbersAttr, WordsAttr
from loopwright.dialects.looptransform import RequestOp, VectorizeOp
from loopwright.lowering.schedule.trials import inner_bands, shaped

_SPELLINGS = {"parallelize": "parallelize_thread", "unroll": "unrolling"}


def describe(original: Schedule, verdict: Verdict) -> list[tuple[Operation, str]]:
    """Remarks, each with the op that it is about."""
    schedule = verdict.order.schedule
    if not original.nest.settings.explain:
        return []
    remarks: list[tuple[Operation, str]] = []
    if schedule is not original:
        tested = sorted({array.spelling for pair in verdict.apart for array in pair})
        guard = f", if a run-time test shows that {', '.join(tested)} do not overlap" if tested else ""
        steps = "".join(f"\n    {_as_directive(request)}" for request in schedule.requests)
        remarks.append((original.nest.loops[0].op, f"scheduled{guard}:{steps}"))
    for band in schedule.bands:
        if band.origin and not inner_bands(band) and not any(each.width for each in (*schedule.paths[band], band)):
            remarks.append((band.origin.op, f"not vectorised: {_why_scalar(schedule, band)}"))
    hidden = (each for each in original.nest.statements if each.obstacle and each.op.name == "prog.loop")
    return remarks + [(each.op, f"this loop is not reordered: {each.obstacle}") for each in hidden]


def _as_directive(request: RequestOp) -> str:
    verb = "unrollingandjam" if request.has("jam") else _SPELLINGS.get(request.verb, request.verb)
    clauses = [f"{key}({_shown(value)})" for key, value in request.properties.items() if key not in ("loops", "flags")]
    return " ".join([f"loop({','.join(request.words_of('loops'))})", verb, *clauses])


def _shown(value: Attribute) -> str:
    return (
        ",".join(map(str, value.data))
        if isinstance(value, WordsAttr | NumbersAttr)
        else str(getattr(value, "data", value))
    )


def _why_scalar(schedule: Schedule, band: Band) -> str:
    trial = shaped(schedule, VectorizeOp([band.key]))
    violations = check(trial, thorough=False).violations if trial else []
    if not violations:
        return "that is not expected to pay"
    references = violations[0].dependence.references
    if references is None:
        return "its iterations must keep their order"
    if references[0].update and references[0].update.rounds:
        return f"the sum in `{references[0].array.spelling}` would be reordered, which -ffast-math allows"
    return f"an iteration may depend on an earlier one through `{references[0].array.spelling}`"
