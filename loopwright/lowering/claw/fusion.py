"""`loop-fusion`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import effects_of
from loopwright.analysis.linear import Linear, linear_form
from loopwright.analysis.places import may_overlap, root_of
from loopwright.dialects import claw, looptransform, prog
from loopwright.lowering.claw import editing, loop_core
from loopwright.lowering.claw.editing import refusal
from loopwright.lowering.claw.texts import Texts
from loopwright.support.diagnostics import Refusal

_MANY = 3


@dataclass(frozen=True)
class FusionPass(ModulePass):
    """Has the loop core join the loops of each group in a block.

    do i { A }; do i { B }  ->  do i { A; B }
    """

    name = "claw-fusion"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        while pending := editing.requests(op, claw.FusionOp):
            groups: dict[object, list[claw.FusionOp]] = defaultdict(list)
            for request in pending:
                groups[request.parent, request.group].append(request)
            # Joining loops brings inner ones together and copies what is between, so those are looked for again.
            spoiled: set[Block | None] = set()
            for members in groups.values():
                blocks = {each.parent for each in (members[0], *prog.ancestors(members[0]))}
                if op.is_ancestor(members[0]) and spoiled.isdisjoint(blocks):
                    spoiled.add(members[0].parent)
                    _fuse(members)


def _fuse(members: list[claw.FusionOp]) -> None:
    first, *others = members
    loop = editing.loop_after(first, "loop-fusion")
    joining = [(request, editing.loop_after(request, "loop-fusion")) for request in others]
    joining = [(request, other) for request, other in joining if other is not loop]
    if not joining:
        prog.remark(first, "warning", "no other loop of this group is in the same block, so nothing is fused")
    previous = loop
    for request, other in joining:
        _check(first, loop, request, other)
        if request.has("direct") and editing.next_statement(previous) is not other:
            raise refusal("bad-fusion", request, "`constraint(direct)` allows no statement between the loops")
        previous = other
    for request in members:
        editing.set_aside(request)
    if len(joining) >= _MANY and _join_at_once([loop, *(other for _, other in joining)], first):
        return
    for request, other in joining:
        loop = join(loop, other, first.depth.data, request, ["across"])


def _join_at_once(loops: list[prog.LoopOp], first: claw.FusionOp) -> bool:
    """One by one, the time would grow with the cube of their number; but that finds the loop to blame."""
    if any(editing.next_statement(one) is not other for one, other in pairwise(loops)):
        return False
    ops = list(editing.following(loops[0]))
    Texts(loops[0]).require_balanced(ops[: ops.index(loops[-1])], first)
    request = looptransform.FuseOp(loop_core.named(loops), flags=["by_value", "across"], depth=first.depth.data)
    try:
        loop_core.transform(request, loops, first)
    except Refusal as refused:
        if refused.code == "limit":
            raise
        return False
    return True


def _check(first: claw.FusionOp, loop: prog.LoopOp, request: claw.FusionOp, other: prog.LoopOp) -> None:
    depth = first.depth.data
    if request.depth != first.depth:
        raise refusal("bad-fusion", request, "the loops of a group must have the same `collapse`", (first, "the first"))
    for marker, outermost in ((first, loop), (request, other)):
        if len(editing.nest_of(outermost)) < depth:
            raise refusal("bad-fusion", marker, f"`collapse({depth})` needs as many tightly nested loops")
    for gap in _gaps(loop, other, depth):
        # The sizes of two arrays may well be equal. If they are not, the loop core guards each body.
        if (
            gap.constant
            if not gap.terms
            else not all(isinstance(term.value.owner, prog.InquireOp) for term in gap.terms)
        ):
            raise refusal(
                "bad-fusion", request, "the loops of a group must have the same range", (loop, "the first loop")
            )


def _gaps(loop: prog.LoopOp, other: prog.LoopOp, depth: int) -> list[Linear]:
    """The differences between the bounds of two nests, where counters of the same depth are the same."""
    pairs = list(zip(editing.nest_of(loop)[:depth], editing.nest_of(other)[:depth], strict=False))
    twins = {root_of(theirs.counter): root_of(ours.counter) for ours, theirs in pairs}

    def gap(ours: SSAValue, theirs: SSAValue) -> Linear:
        own, found = linear_form(ours), linear_form(theirs)
        terms = {term.variable: term for term in own.terms if term.variable}
        renamed = {
            terms.get(twins.get(term.variable or theirs, theirs), term): factor for term, factor in found.terms.items()
        }
        return own - Linear(renamed, found.constant)

    return [gap(*bounds) for ours, theirs in pairs for bounds in zip(ours.range, theirs.range, strict=True)]


def join(
    loop: prog.LoopOp, other: prog.LoopOp, depth: int, origin: Operation, flags: Sequence[str] = ()
) -> prog.LoopOp:
    if loop.parent is not other.parent:
        text = "the loops before this one are joined only behind a run-time test, so it cannot join them"
        raise refusal("bad-fusion", origin, text)
    ops = list(editing.following(loop))
    Texts(loop).require_balanced(ops[: ops.index(other)], origin)
    request = looptransform.FuseOp(loop_core.named([loop, other]), flags=["by_value", *flags], depth=depth)
    return loop_core.transform(request, [loop, other], origin)


def join_where_possible(loops: Sequence[prog.LoopOp], apart: Collection[prog.LoopOp]) -> list[prog.LoopOp]:
    """Joins neighbouring nests that have the same ranges, unless that would change a value or one is `apart`."""
    joined = [loops[0]]
    for other in loops[1:]:
        last, depth = joined[-1], len(editing.nest_of(other))
        is_alike = len(editing.nest_of(last)) == depth and all(each.number == 0 for each in _gaps(last, other, depth))
        try:
            if (
                is_alike
                and other not in apart
                and editing.next_statement(last) is other
                and _needs_no_test(last, other)
            ):
                joined[-1] = join(last, other, depth, other)
                continue
        except Refusal:
            pass
        joined.append(other)
    return joined


def _needs_no_test(loop: prog.LoopOp, other: prog.LoopOp) -> bool:
    """Not if only the running program knows whether their arrays overlap."""
    effects = effects_of([loop, other])
    pairs = ((write.place, access.place) for write in effects.writes for access in effects.accesses)
    return not any(root_of(one) is not root_of(another) and may_overlap(one, another) for one, another in pairs)
