"""Applies the requests about one nest in turn, checks the outcome, and writes it."""

from __future__ import annotations

from dataclasses import replace

from loopwright.analysis.polyhedral.dependences import Dependence, Kind
from loopwright.analysis.polyhedral.expressions import TRUE, Condition, Expr, between
from loopwright.analysis.polyhedral.legality import Verdict, check
from loopwright.analysis.polyhedral.model import Nest
from loopwright.analysis.polyhedral.schedule import Band, Schedule, original_schedule
from loopwright.analysis.polyhedral.sets import TooHard
from loopwright.dialects import prog
from loopwright.dialects.looptransform import CHAIN
from loopwright.lowering.looptransform.gathering import Task, folded, unknown_name
from loopwright.lowering.looptransform.generation.commit import commit
from loopwright.lowering.looptransform.generation.privatising import CannotPrivatise
from loopwright.lowering.looptransform.naming import candidates, resolve, with_inner_loops
from loopwright.lowering.looptransform.refusals import refusal_for
from loopwright.lowering.looptransform.transformations import transform
from loopwright.lowering.looptransform.transformations.shapes import misshapen, node_at
from loopwright.support.diagnostics import Note, Refusal

_LARGEST_BOUND = 1 << 60


def _far_from_wrapping(nest: Nest) -> Condition:
    """New bounds are computed in 64 bits. A loop can come near the end of those only if both its own ends are wide."""

    def is_wide(end: Expr) -> bool:
        values = [nest.invariants.parameters[name].value for name in end.symbols if name[0] == "p"]
        variables = [each for each in values if each is not None and not isinstance(each.owner, prog.InquireOp)]
        return abs(end.constant) > _LARGEST_BOUND or any(
            prog.size_of(prog.content_of(each)) == prog.WORD for each in variables
        )

    condition = TRUE
    for ends in ((loop.first, loop.last) for loop in nest.loops):
        for end in (each for each in ends if not each.counters and all(map(is_wide, ends))):
            condition &= between(-_LARGEST_BOUND, end, _LARGEST_BOUND)
    return condition


class Session:
    """The requests about one nest. Only the final schedule must be legal."""

    def __init__(self, nest: Nest, tasks: list[Task]) -> None:
        self.nest, self.pending = nest, tasks
        self.tags: dict[prog.LoopOp | Task, str] = {}
        """Names that no user can write, for the loops that requests mean without naming them."""
        self.broken: dict[Schedule, set[Dependence]] = {}
        self.schedule = original_schedule(nest)
        for key in [band.key for band in self.schedule.bands]:
            band = self.schedule.band(key)
            assert band.origin is not None
            self._tag(
                replace(band, names=(*band.names[:-1], folded(nest.ops[0], band.names[-1]))), band, band.origin.op
            )

    def _tag(self, band: Band, old: Band, source: prog.LoopOp | Task) -> None:
        self.tags[source] = f"#{len(self.tags)}"
        self.schedule = self.schedule.replaced([old], [replace(band, names=(self.tags[source], *band.names))])

    def run(self) -> None:
        while self.pending:
            task = next(filter(self._is_ready, self.pending), self.pending[0])
            self.pending.remove(task)
            if task.request.has("hint"):
                self._try(task)
            else:
                self._apply(task)
        self.schedule = replace(self.schedule, pays_if=_far_from_wrapping(self.nest))
        verdict = self._checked()
        if any(request.verb != "name" for request in self.schedule.requests):
            self._commit(verdict)

    def _names_of(self, task: Task) -> list[str]:
        return [self.tags.get(target, "") for target in task.targets] or list(task.request.words_of("loops"))

    def _is_ready(self, task: Task) -> bool:
        return all(name == CHAIN or candidates(self.schedule, name) for name in self._names_of(task))

    def _apply(self, task: Task) -> None:
        request, names, before = task.request, self._names_of(task), self.schedule
        for name in names:
            if name != CHAIN and not candidates(before, name):
                raise self._missing(task, name)
        bands = resolve(before, request, names)
        if len(bands) == 1 and (task.targets or not request.numbers_of("sizes")):
            bands = with_inner_loops(request, bands[0])
        self.schedule = transform(before, request, bands)
        result = node_at(self.schedule, before, bands[0])
        if isinstance(result, Band) and not result.unrolled:
            self._tag(result, result, task)

    def _try(self, task: Task) -> None:
        before = self.schedule
        try:
            self._apply(task)
            self._checked(is_hint=True)
        except (Refusal, TooHard) as reason:
            self.schedule = before
            self.tags[task] = self._names_of(task)[0]
            prog.remark(
                task.request,
                "decision",
                f"the hint is not followed: {getattr(reason, 'text', 'the nest is too intricate')}",
            )

    def _missing(self, task: Task, name: str) -> Refusal:
        request, modelled = task.request, {loop.op for loop in self.nest.loops}
        for loop in task.anchors - modelled:
            statement = next(each for each in self.nest.statements if any(op.is_ancestor(loop) for op in each.core))
            subject = "the loop" if statement.core == [loop] else "the code around the loop"
            note = Note(prog.position_of(statement.op), f"{subject} cannot be taken apart: {statement.obstacle}")
            return Refusal("not-affine", prog.position_of(request), f"cannot {request.verb} this loop", [note])
        if task.targets:
            return misshapen(request, "the directive below leaves no loop")
        return unknown_name(request, name, [each for band in self.schedule.bands for each in band.names])

    def _checked(self, is_hint: bool = False) -> Verdict:
        """Raises the refusal of a request since which some dependence has been broken; of a hint, only the last."""
        verdict = check(self.schedule)
        problems = []
        for violation in verdict.violations:
            step = self._step_that_broke(violation.dependence)
            request, kind = step.request, violation.dependence.kind
            assert request is not None
            is_asserted = kind is Kind.UNKNOWN and (request.has("assume_safety") or self.nest.settings.assume_safety)
            is_noted = kind is Kind.OUTPUT and not request.has("hint") and violation.band is None
            if not is_asserted and not is_noted and (step.request is self.schedule.request or not is_hint):
                problems.append((kind is Kind.UNKNOWN, len(step.requests), request, violation))
        if problems:
            *_, request, violation = min(problems, key=lambda problem: problem[:2])
            raise refusal_for(self.nest, request, violation)
        return verdict

    def _step_that_broke(self, dependence: Dependence) -> Schedule:
        step = self.schedule
        while (earlier := step.previous) is not None and earlier.request is not None:
            if earlier not in self.broken:
                self.broken[earlier] = {each.dependence for each in check(earlier).violations}
            if dependence not in self.broken[earlier]:
                break
            step = earlier
        return step

    def _commit(self, verdict: Verdict) -> None:
        requests = [each for each in self.schedule.requests if each.verb != "name"]
        if any(each.dependence.kind is Kind.OUTPUT for each in verdict.violations):
            prog.remark(requests[-1], "note", "this changes the order of the output")
        if self.nest.settings.explain:
            self._explain(verdict)
        try:
            commit(verdict)
        except CannotPrivatise as problem:
            reference = problem.reference
            note = Note(
                prog.position_of(reference.access.op),
                f"`{reference.array.spelling}` is used here in a way that cannot be given a copy",
            )
            text = f"cannot {requests[-1].verb}: iterations that now overlap would share `{reference.array.spelling}`"
            raise Refusal("cannot-tell", prog.position_of(requests[-1]), text, [note]) from None

    def _explain(self, verdict: Verdict) -> None:
        from loopwright.lowering.looptransform.story import story_of, summary

        text = summary(verdict, "transformed as its directives ask")
        prog.remark(self.nest.loops[0].op, "decision", text, story=story_of(self.schedule))
