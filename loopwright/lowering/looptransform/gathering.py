"""Finds the loops that each request of a procedure is about, and the order in which the requests apply."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Operation

from loopwright.analysis.polyhedral.model import spelling_of
from loopwright.dialects import looptransform, prog
from loopwright.dialects.looptransform import CHAIN, FuseOp, RequestOp
from loopwright.lowering.looptransform.generation.site import is_fortran
from loopwright.lowering.looptransform.transformations.shapes import malformed
from loopwright.support.diagnostics import Refusal


@dataclass(eq=False)
class Task:
    request: RequestOp
    targets: list[prog.LoopOp | Task] = field(default_factory=list)
    """For a request that names no loop: the loops that follow it, or the requests whose results do."""
    anchors: set[prog.LoopOp] = field(default_factory=set)
    """The loops of the source that it may concern."""
    context: prog.LoopOp | None = None
    """A loop around them that is modelled too, for what its bounds tell."""


def gather(procedure: Operation, requests: Sequence[RequestOp], statements: Iterable[Operation]) -> list[Task]:
    """The tasks in the order in which they are to be tried."""
    ops = [op for op in statements if isinstance(op, prog.LoopOp | RequestOp)]
    ranks = {op: rank for rank, op in enumerate(ops)}
    tasks = {request: Task(request) for request in requests}
    for task in list(tasks.values()):
        if not task.request.loops:
            task.targets = _implicit_targets(task.request, tasks)
    names = _Names(procedure, [op for op in ops if isinstance(op, prog.LoopOp)], list(tasks.values()))
    for task in tasks.values():
        task.anchors = names.anchors_of(task, set())

    def turn(task: Task) -> tuple[bool, int]:
        rank = ranks[task.request]
        is_below = any(ranks[loop] < rank for loop in task.anchors)
        return is_below, rank if is_below else -rank

    return sorted((task for task in tasks.values() if task.anchors), key=turn)


def _implicit_targets(request: RequestOp, tasks: dict[RequestOp, Task]) -> list[prog.LoopOp | Task]:
    following = list(_sequence_from(request.next_op, tasks, isinstance(request, FuseOp)))
    if not following and not request.has("hint"):
        raise Refusal("no-loop", prog.position_of(request), "this directive is not followed by a counted loop")
    if not isinstance(request, FuseOp):
        return following
    first = 1 if request.first is None else request.first.data
    count = len(following) - first + 1 if request.count is None else request.count.data
    if first < 1 or count < 1 or first + count - 1 > len(following):
        raise malformed(request, f"only {len(following)} loops follow")
    return following[first - 1 : first - 1 + count]


def _sequence_from(op: Operation | None, tasks: dict[RequestOp, Task], wants_all: bool) -> Iterator[prog.LoopOp | Task]:
    """The next loop, or all that follow; in the place of one that has requests above it, the topmost of those."""
    above: Task | None = None
    is_first = True
    while op is not None:
        if op in tasks and isinstance(op, RequestOp):
            above = above or tasks[op]
        elif isinstance(op, prog.BlockOp) and not above and is_first:
            yield from _sequence_from(op.body.block.first_op, tasks, wants_all)
            return
        elif isinstance(op, prog.LoopOp) or (above and isinstance(op, prog.BlockOp)):
            yield from [above] if above else [op] if isinstance(op, prog.LoopOp) else []
            above, is_first = None, False
            if not wants_all:
                return
        elif not isinstance(
            op, prog.TextOp | prog.DirectiveOp | prog.Declaration | looptransform.SectionOp | RequestOp
        ):
            if not (isinstance(op, prog.StatementOp) and op.has("precondition")):
                return
        op = op.next_op


def folded(procedure: Operation, name: str) -> str:
    """Fortran's names are the same in any case."""
    return name.lower() if is_fortran(procedure) else name


class _Names:
    def __init__(self, procedure: Operation, loops: Sequence[prog.LoopOp], tasks: Sequence[Task]) -> None:
        self.given: dict[str, list[prog.LoopOp | Task]] = defaultdict(list)
        self.counted: dict[str, list[prog.LoopOp | Task]] = defaultdict(list)
        is_folded = is_fortran(procedure)
        for loop in loops:
            spelling = spelling_of(loop.counter)
            self.counted[spelling.lower() if is_folded else spelling].append(loop)
            for name in loop.words_of("names"):
                self.given[name].append(loop)
        for task in tasks:
            for name in task.request.words_of("ids"):
                self.given[name].append(task)

    def anchors_of(self, task: Task, visiting: set[Task]) -> set[prog.LoopOp]:
        sources = list(task.targets)
        for name in (each for each in task.request.words_of("loops") if each != CHAIN):
            found = [each for each in self.given.get(name, ()) if each is not task and each not in visiting]
            if not found and name not in self.counted and not visiting:
                raise unknown_name(task.request, name, [*self.given, *self.counted])
            sources += found or self.counted.get(name, [])
        anchors = set()
        for source in sources:
            anchors |= self.anchors_of(source, visiting | {task}) if isinstance(source, Task) else {source}
        if not anchors and not visiting and not task.request.has("hint"):
            raise Refusal(
                "no-loop", prog.position_of(task.request), "no loop of the source is behind the names in this directive"
            )
        return anchors


def unknown_name(request: RequestOp, name: str, known: Sequence[str]) -> Refusal:
    listed = ", ".join(f"`{each}`" for each in sorted({each for each in known if each.isidentifier()})[:20])
    return Refusal(
        "unknown-loop",
        prog.position_of(request),
        f"no loop is named `{name}`",
        help=listed and f"the names here are {listed}",
    )


def components(tasks: Sequence[Task]) -> list[list[Task]]:
    """Groups the tasks that share a loop."""
    groups: list[tuple[set[prog.LoopOp], list[Task]]] = []
    owners: dict[prog.LoopOp, int] = {}
    for task in tasks:
        anchors, members = set(task.anchors), [task]
        for index in {owners[loop] for loop in task.anchors if loop in owners}:
            anchors |= groups[index][0]
            members += groups[index][1]
            groups[index] = (set(), [])
        owners.update(dict.fromkeys(anchors, len(groups)))
        groups.append((anchors, members))
    return [members for _, members in groups if members]


def extent_of(tasks: Sequence[Task]) -> list[Operation]:
    """The fewest consecutive statements that hold all the loops."""
    lineages = []
    for loop in {loop for task in tasks for loop in (*task.anchors, task.context) if loop}:
        lineage: list[Operation] = [loop]
        while (parent := lineage[0].parent_op()) is not None:
            lineage.insert(0, parent)
        lineages.append(lineage)
    level = set[Operation]()
    for ops in zip(*lineages, strict=False):
        if len({op.parent for op in ops}) > 1:
            break
        level = set(ops)
        if len(level) > 1:
            break
    op: Operation | None = next(iter(level))
    if len(level) == 1:
        return list(level)
    assert op is not None and op.parent is not None
    siblings = list(op.parent.ops)
    places = [index for index, each in enumerate(siblings) if each in level]
    return siblings[places[0] : places[-1] + 1]
