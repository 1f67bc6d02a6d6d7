"""Checks the requests of each procedure and carries them out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import islpy as isl
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from loopwright.analysis.effects import Callees
from loopwright.analysis.polyhedral.extraction import model_nest
from loopwright.analysis.polyhedral.model import Nest
from loopwright.analysis.polyhedral.sets import TooHard
from loopwright.dialects import looptransform, prog
from loopwright.dialects.looptransform import RequestOp
from loopwright.lowering.looptransform.counting import count_iterations
from loopwright.lowering.looptransform.gathering import Task, components, extent_of, gather
from loopwright.lowering.looptransform.session import Session
from loopwright.support.diagnostics import Refusal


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


def apply_requests(
    requests: Sequence[RequestOp], callees: Callees | None = None, among: Iterable[Operation] | None = None
) -> None:
    """Carries out some requests that stand in one procedure, and erases them.

    The loops that they concern are replaced by new ops; those that still exist keep their `names`. They are
    looked for `among` some statements, or else in the whole procedure.
    """
    module = prog.module_of(requests[0])
    procedure = prog.procedure_of(requests[0]) or module
    tasks = gather(procedure, requests, among or prog.statements_in(procedure))
    for request in requests:
        # Here they are out of the way, and still find their file.
        prog.Builder(module.body.block, request.location).move(request)
    callees = callees or Callees()
    for task in (each for each in tasks if not each.request.has("hint") and each.request.verb not in ("name", "split")):
        takes_inner = task.request.verb in ("tile", "stripe", "interchange", "skew")
        inner = [op for loop in task.anchors for op in prog.statements_in(loop) if isinstance(op, prog.LoopOp)]
        for loop in (*task.anchors, *(inner if takes_inner else ())):
            count_iterations(loop, callees)
    # From the top down, the first error comes first, and each loop still sees the next one overwrite its counter.
    places = {request: place for place, request in enumerate(requests)}
    groups = sorted(components(tasks), key=lambda group: min(places[task.request] for task in group))
    try:
        _apply_all(groups, {task: rank for rank, task in enumerate(tasks)}, callees)
    finally:
        for request in requests:
            module.body.block.detach_op(request).drop_all_references()


def _apply_all(groups: list[list[Task]], ranks: dict[Task, int], callees: Callees) -> None:
    pending = _clusters(groups)
    doubted: dict[Task, Refusal] = {}
    while pending:
        cluster = pending.pop(0)
        tasks = sorted((task for group in cluster for task in group), key=ranks.__getitem__)
        try:
            nest = _model(tasks, callees)
            if inner := _hidden_groups(nest, cluster, doubted):
                pending[:0] = [*_clusters(inner), *_clusters([group for group in cluster if group not in inner])]
            else:
                Session(nest, list(tasks)).run()
        except (TooHard, isl.Error):
            if wanted := [task.request for task in tasks if not task.request.has("hint")]:
                text = "this nest and its directives are too intricate to analyse"
                raise Refusal(
                    "limit", prog.position_of(wanted[-1]), text, help="ask for fewer transformations"
                ) from None
        except Refusal as refusal:
            # The bounds of the loops around may rule the dependence out.
            refusal = doubted.setdefault(tasks[0], refusal)
            tasks[0].context = _loop_around(extent_of(tasks)[0])
            if refusal.code != "broken-dependence" or tasks[0].context is None:
                raise refusal from None
            pending = _clusters([group for each in (cluster, *pending) for group in each])


def _hidden_groups(nest: Nest, cluster: list[list[Task]], doubted: dict[Task, Refusal]) -> list[list[Task]]:
    """Those that must go first, as nests of their own, since they are inside a statement that is not taken apart."""
    modelled = {loop.op for loop in nest.loops}
    hidden = [group for group in cluster if not any(task.anchors & modelled for task in group)]
    for task in (each for group in hidden for each in group if each in doubted):
        raise doubted[task]
    return hidden if len(hidden) < len(cluster) else sorted(cluster, key=_depth_of)[1:][-1:]


def _loop_around(op: Operation) -> prog.LoopOp | None:
    outer = op.parent_op()
    while isinstance(outer, prog.IfOp | prog.BlockOp):
        outer = outer.parent_op()
    return outer if isinstance(outer, prog.LoopOp) else None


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
