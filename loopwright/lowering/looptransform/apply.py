"""Checks the requests of each procedure and carries them out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from loopwright.analysis.effects import Callees
from loopwright.analysis.polyhedral.dependences import Dependence, Kind
from loopwright.analysis.polyhedral.extraction import model_nest
from loopwright.analysis.polyhedral.legality import Verdict, check
from loopwright.analysis.polyhedral.model import Nest
from loopwright.analysis.polyhedral.schedule import Band, Schedule, original_schedule
from loopwright.analysis.polyhedral.sets import TooHard
from loopwright.dialects import looptransform, prog
from loopwright.dialects.looptransform import CHAIN, RequestOp
from loopwright.lowering.looptransform.gathering import Task, components, extent_of, folded, gather, unknown_name
from loopwright.lowering.looptransform.generation.commit import commit
from loopwright.lowering.looptransform.generation.privatising import CannotPrivatise
from loopwright.lowering.looptransform.naming import candidates, resolve, with_inner_loops
from loopwright.lowering.looptransform.refusals import refusal_for
from loopwright.lowering.looptransform.transformations import transform
from loopwright.lowering.looptransform.transformations.shapes import misshapen, node_at
from loopwright.support.diagnostics import Note, Refusal


@dataclass(frozen=True)
class ApplyLoopRequests(ModulePass):
    """Transforms loops as their directives ask, or refuses if that could change a result."""

    name = "apply-loop-requests"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        requests = defaultdict(list)
        for each in prog.statements_in(op):
            if isinstance(each, RequestOp):
                requests[prog.procedure_of(each)].append(each)
        callees = Callees()
        for own in requests.values():
            apply_requests(own, callees)
        for each in prog.statements_in(op):
            if isinstance(each, looptransform.SectionOp):
                prog.erase(each)


def apply_requests(requests: Sequence[RequestOp], callees: Callees | None = None) -> None:
    """Carries out some requests that stand in one procedure, and erases them.

    The loops that they concern are replaced by new ops; those that still exist keep their `names`.
    """
    module = prog.module_of(requests[0])
    tasks = gather(prog.procedure_of(requests[0]) or module, requests)
    for request in requests:
        # Here they are out of the way, and still find their file.
        request.detach()
        module.body.block.add_op(request)
    try:
        _apply_all(components(tasks), {task: rank for rank, task in enumerate(tasks)}, callees or Callees())
    finally:
        for request in requests:
            request.detach()
            request.drop_all_references()


def apply_request(request: RequestOp) -> None:
    apply_requests([request])


def _apply_all(groups: list[list[Task]], ranks: dict[Task, int], callees: Callees) -> None:
    for cluster in _clusters(groups):
        tasks = sorted((task for group in cluster for task in group), key=ranks.__getitem__)
        try:
            nest = _model(tasks, callees)
            modelled = {loop.op for loop in nest.loops}
            hidden = [group for group in cluster if not any(task.anchors & modelled for task in group)]
            if hidden and len(cluster) > 1:
                # Loops inside a statement that cannot be taken apart are nests of their own.
                inner = hidden if len(hidden) < len(cluster) else sorted(cluster, key=_depth_of)[-1:]
                _apply_all(inner, ranks, callees)
                _apply_all([group for group in cluster if group not in inner], ranks, callees)
            else:
                _Session(nest, tasks).run()
        except TooHard:
            if wanted := [task.request for task in tasks if not task.request.has("hint")]:
                text = "this nest and its directives are too intricate to analyse"
                raise Refusal(
                    "limit", prog.position_of(wanted[-1]), text, help="ask for fewer transformations"
                ) from None


def _model(tasks: Sequence[Task], callees: Callees) -> Nest:
    ops = extent_of(tasks)
    settings = prog.settings_of(ops[0])
    is_trusting = settings.assume_safety or any(task.request.has("assume_safety") for task in tasks)
    return model_nest(ops, settings, callees, is_trusting)


def _depth_of(group: list[Task]) -> int:
    op: Operation | None = extent_of(group)[0]
    depth = 0
    while op is not None:
        op, depth = op.parent_op(), depth + 1
    return depth


def _clusters(groups: list[list[Task]]) -> list[list[list[Task]]]:
    """Joins the groups whose statements overlap."""
    extents = [extent_of(group) for group in groups]
    owners: dict[Operation, int] = {}
    leaders = list(range(len(groups)))

    def leader(index: int) -> int:
        return index if leaders[index] == index else leader(leaders[index])

    for index, ops in enumerate(extents):
        for op in ops:
            leaders[leader(index)] = leader(owners.setdefault(op, index))
    for index, ops in enumerate(extents):
        outer = ops[0].parent_op()
        while outer is not None:
            leaders[leader(index)] = leader(owners.get(outer, index))
            outer = outer.parent_op()
    clusters = defaultdict(list)
    for index, group in enumerate(groups):
        clusters[leader(index)].append(group)
    return list(clusters.values())


class _Session:
    """The requests about one nest. Only the final schedule must be legal."""

    def __init__(self, nest: Nest, tasks: list[Task]) -> None:
        self.nest, self.pending = nest, tasks
        self.tags: dict[prog.LoopOp | Task, str] = {}
        """Names that no user can write, for the loops that requests mean without naming them."""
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
        verdict = self._checked(self.schedule, self.schedule)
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
            self._checked(self.schedule, before)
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

    def _checked(self, schedule: Schedule, accepted: Schedule) -> Verdict:
        """Raises the refusal of the request since which some dependence has been broken."""
        verdict = check(schedule)
        history: dict[Schedule, set[Dependence]] = {}
        problems = []
        for violation in verdict.violations:
            step = schedule
            while step.previous is not None and step.previous.request is not None:
                if step.previous not in history:
                    history[step.previous] = {each.dependence for each in check(step.previous).violations}
                if violation.dependence not in history[step.previous]:
                    break
                step = step.previous
            assert step.request is not None
            is_asserted = step.request.has("assume_safety") or self.nest.settings.assume_safety
            kind = violation.dependence.kind
            if accepted is not schedule and step is not schedule:
                continue
            if (kind is not Kind.OUTPUT or step.request.has("hint") or violation.band) and not (
                kind is Kind.UNKNOWN and is_asserted
            ):
                problems.append((kind is Kind.UNKNOWN, len(step.requests), step.request, violation))
        if problems:
            *_, request, violation = min(problems, key=lambda problem: problem[:2])
            raise refusal_for(self.nest, request, violation)
        return verdict

    def _commit(self, verdict: Verdict) -> None:
        requests = [each for each in self.schedule.requests if each.verb != "name"]
        if any(each.dependence.kind is Kind.OUTPUT for each in verdict.violations):
            prog.remark(requests[-1], "note", "this changes the order of the output")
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
        for request in requests:
            prog.remark(request, "decision", f"{request.verb}: done as the directive asks")
