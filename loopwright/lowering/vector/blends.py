"""Finds the stores under a branch that need no mask: before AVX-512, a masked store costs as much as ten others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import takewhile
from typing import NamedTuple

from xdsl.dialects.builtin import AnyFloat, IntegerType
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.callers import may_meet_foreign_threads
from loopwright.analysis.effects import Access, effects_of
from loopwright.analysis.linear import structure_of
from loopwright.analysis.places import has_flag, is_indirect, path_of, root_of
from loopwright.dialects import prog
from loopwright.lowering.vector.context import Lockstep
from loopwright.lowering.vector.disjoint import are_apart, in_other_rows


class Blend(NamedTuple):
    """An element that is loaded before a branch, changed in a variable, and stored whole afterwards."""

    place: SSAValue
    accesses: list[Operation]
    is_always_written: bool
    """Otherwise it is only known to be readable, and is stored only if some lane has changed it."""


def blends_in(branch: prog.IfOp, context: Lockstep) -> list[Blend]:
    loop, effects = context.shapes.loop, effects_of(branch)
    if (
        effects.others
        or branch.parent_op() is not loop
        or any(isinstance(op, prog.JumpOp) for op in prog.statements_in(loop))
    ):
        return []
    groups: dict[Hashable, list[Access]] = defaultdict(list)
    for access in effects.accesses:
        groups[structure_of(access.place)].append(access)
    found, has_loops = [], any(isinstance(op, prog.LoopOp | prog.WhileOp) for op in prog.walk(branch))
    for key, own in groups.items():
        write = next((each for each in own if each.writes), None)
        if write is None or not _is_plain_row(write.place, context):
            continue
        # What is read before the first store cannot miss it.
        earlier = [] if has_loops else list(takewhile(lambda each: not each.writes, effects.accesses))
        others = (each for each in effects.accesses[len(earlier) :] if structure_of(each.place) != key)
        if any(
            write.overlaps(each) and not are_apart(write, each) and not in_other_rows(write, each) for each in others
        ):
            continue
        if _may_rewrite(branch, write.place) or _always(loop.body.ops, key, (prog.LoadOp, prog.StoreOp)):
            found.append(Blend(write.place, [each.op for each in own], _always(loop.body.ops, key, (prog.StoreOp,))))
    return found


def _may_rewrite(branch: prog.IfOp, place: SSAValue) -> bool:
    """What a mask leaves out. A target may be a coarray, whose other elements another image is setting."""
    is_shared = has_flag(root_of(place), "target") or is_indirect(path_of(place)) or may_meet_foreign_threads(place)
    return branch.has("masking") and not is_shared


def _is_plain_row(place: SSAValue, context: Lockstep) -> bool:
    """Whether the lanes are neighbours, and the place is the same throughout an iteration."""
    element, shapes = place.owner, context.shapes
    if not isinstance(element, prog.ElementOp) or not isinstance(prog.content_of(place), IntegerType | AnyFloat):
        return False
    return shapes.is_fixed_row(place) and context.is_dense(element.base) and not has_flag(root_of(place), "volatile")


def _always(ops: Iterable[Operation], key: Hashable, kinds: tuple[type[Operation], ...]) -> bool:
    """Whether every path through the ops has such an access to the place."""
    for op in ops:
        if isinstance(op, kinds) and structure_of(op.operands[-1]) == key:
            return True
        if isinstance(op, prog.StatementOp | prog.BlockOp | prog.IfOp) and _always(op.regions[0].ops, key, kinds):
            return True
        if isinstance(op, prog.IfOp) and all(_always(region.ops, key, kinds) for region in (op.then, op.otherwise)):
            return True
    return False
