"""Turns a local pointer that is only another name into an association."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.passes import ModulePass

from loopwright.analysis.effects import Callees, Effects, effects_of
from loopwright.analysis.extents import is_dense
from loopwright.analysis.places import has_flag
from loopwright.dialects import prog


@dataclass(frozen=True)
class ResolvePointersPass(ModulePass):
    """Replaces a pointer that is set once, before all its uses, so that analyses see what it stands for.

    t => state%t; t(i) = 0  ->  associate t => state%t; t(i) = 0
    """

    name = "resolve-pointers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        callees, scopes = Callees(), dict[Block | None, Effects]()
        for each in list(prog.statements_in(op)) if prog.settings_of(op).auto else ():
            point = each.body.block.last_op if isinstance(each, prog.StatementOp) else None
            if not isinstance(point, prog.PointOp) or not _only_names(point):
                continue
            later = prog.ops_after(each)
            if each.parent not in scopes:
                scopes[each.parent] = effects_of(later, callees)
            # After `move_alloc` the pointer would follow the memory, and no longer stand for its first name.
            needed = effects_of(list(each.regions[0].ops)[:-1], callees)
            if needed.is_pure and not scopes[each.parent].may_change(needed) and _is_used_only_in(later, point):
                _associate(point, each)


def _only_names(point: prog.PointOp) -> bool:
    pointer, target = point.box.owner, point.named.get("target")
    if not isinstance(pointer, prog.VariableOp) or not isinstance(pointer.content, prog.PointerType) or target is None:
        return False
    if pointer.storage.data != prog.Storage.LOCAL or has_flag(
        point.box, "volatile", "live_out", "temporary", "elsewhere"
    ):
        return False
    wanted, given = pointer.content.target, prog.content_of(target)
    is_alike = prog.element_of(wanted) == prog.element_of(given) and prog.rank_of(wanted) == prog.rank_of(given)
    if not is_alike or prog.size_of(prog.element_of(given)) is None or isinstance(target.owner, prog.AbsentOp):
        return False
    keeps_its_promise = not pointer.has("contiguous") or is_dense(target)
    is_only_followed = all(use.operation is point or isinstance(use.operation, prog.DerefOp) for use in point.box.uses)
    return keeps_its_promise and is_only_followed and not point.has("remap")


def _is_used_only_in(later: list[Operation], point: prog.PointOp) -> bool:
    """Whether every use of the pointer is in these statements, which no jump enters."""
    if not later or any(isinstance(op, prog.LabelOp) for op in later):
        return False
    block, statements = later[0].parent, {op for op in later if not isinstance(op, prog.ProcedureOp)}
    assert block is not None
    users = (use.operation for use in point.box.uses if use.operation is not point)
    return all(block.find_ancestor_op_in_block(op) in statements for op in users)


def _associate(point: prog.PointOp, statement: Operation) -> None:
    builder, pointer = prog.Builder.before(statement), point.box.owner
    assert isinstance(pointer, prog.VariableOp)
    name = builder.associate(pointer.spelling.data, partial(builder.copy, point.named["target"]))
    if point.bounds:
        assert isinstance(name.owner, prog.AssociateOp)
        builder.fill(name.owner.lowers, lambda: [builder.copy(each) for each in point.bounds])
    prog.erase(statement)
    for use in list(pointer.place.uses):
        prog.replace_op(use.operation, name)
    prog.erase(pointer)
