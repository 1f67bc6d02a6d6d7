"""Removes the scopes that inlining and array statements leave, so that their loops become neighbours."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from loopwright.dialects import prog

_LARGEST_VARIABLE = 4096
"""In bytes. A larger one should end with its block."""


@dataclass(frozen=True)
class OpenBlocksPass(ModulePass):
    """Puts a block's statements in its place, if nothing leaves or ends with it, and gives each global one name.

    block { global g; local t; t = g }  ->  local t; t = g
    """

    name = "open-blocks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for procedure in prog.procedures_in(op) if prog.settings_of(op).auto else ():
            own = [each for each in prog.statements_in(procedure) if isinstance(each, prog.BlockOp)]
            if blocks := [each for each in own if prog.procedure_of(each) is procedure]:
                _merge_globals(procedure)
                _open_all(procedure, blocks)


def _merge_globals(procedure: prog.ProcedureOp) -> None:
    known: dict[Hashable, prog.VariableOp] = {}
    for op in list(prog.statements_in(procedure)):
        if not isinstance(op, prog.VariableOp) or op.symbol is None or op.has("thread_local"):
            continue
        bounds = tuple(map(prog.integer_value, op.bound_values))
        if None in bounds or prog.procedure_of(op) is not procedure:
            continue
        first = known.setdefault((op.symbol, op.offset, op.content, bounds), op)
        if first is not op and any(
            isinstance(use.operation, prog.LoopOp) for use in (*op.place.uses, *first.place.uses)
        ):
            continue  # A loop may have given its iterations their own under one of the names.
        if first is not op:
            first.add_flags(*op.words_of("flags"))
            prog.replace_op(op, first.place)
        elif op.parent_op() is not procedure:
            prog.Builder.at_start(procedure.body).move(op)


def _open_all(procedure: prog.ProcedureOp, blocks: list[prog.BlockOp]) -> None:
    jumps = [op for op in prog.walk(procedure) if isinstance(op, prog.JumpOp)]
    if any(jump.kind.data == prog.Jump.GOTO for jump in jumps):
        return
    left = {jump.target for jump in jumps if jump.target is not None}
    for block in reversed(blocks):
        if block.flags is None and block.label not in left and all(map(_can_outlast_its_block, block.body.ops)):
            prog.open_block(block)


def _can_outlast_its_block(op: Operation) -> bool:
    if isinstance(op, prog.VariableOp) and op.symbol is None:
        size = prog.size_of(op.content)
        return size is not None and size <= _LARGEST_VARIABLE
    return not isinstance(op, prog.DeferOp | prog.LabelOp)
