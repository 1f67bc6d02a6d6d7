"""Which variables a construct names, and which of them can have private copies."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.analysis.places import has_flag
from loopwright.dialects import prog

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


def from_outside(code: Operation) -> Iterator[SSAValue]:
    named = dict.fromkeys(each for op in prog.walk(code) for each in op.operands)
    return (each for each in named if isinstance(each.owner, prog.Declaration) and not code.is_ancestor(each.owner))


def counts_in(code: Operation, variable: SSAValue) -> bool:
    users = (use.operation for use in variable.uses if use.index == 0)
    return any(isinstance(user, prog.LoopOp) and code.is_ancestor(user) for user in users)


def is_always_shared(variable: SSAValue) -> bool:
    return has_flag(variable, "constant", "thread_local", "unseen", "assumed_size")


def follows_default(variable: SSAValue) -> bool:
    return isinstance(variable.owner, prog.VariableOp) and prog.content_of(variable) != prog.PROCEDURE


def has_allocatables(lifter: Lifter, content: Attribute) -> bool:
    """Among its components."""
    kind = prog.element_of(content.target if isinstance(content, prog.AllocatableType) else content)
    fields = [
        field for op in lifter.definitions if isinstance(op, prog.RecordOp) and op.kind == kind for field in op.fields
    ]
    return any(
        isinstance(each.content, prog.AllocatableType) or has_allocatables(lifter, each.content) for each in fields
    )


def can_be_copied(place: SSAValue) -> bool:
    op, content = place.owner, prog.content_of(place)
    if not isinstance(op, prog.VariableOp) or op.has("assumed_size") or op.has("optional"):
        return False
    held = content.target if isinstance(content, prog.BoxType) else content
    return not isinstance(prog.element_of(content), prog.ClassType) and not isinstance(held, prog.AssumedRankType)
