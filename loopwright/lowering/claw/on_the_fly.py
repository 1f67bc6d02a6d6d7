"""`call`."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from loopwright.analysis.effects import Callees, effects_of
from loopwright.analysis.linear import structure_of
from loopwright.analysis.places import path_of, root_of
from loopwright.dialects import claw, prog
from loopwright.lowering.claw import editing
from loopwright.lowering.claw.editing import refusal, spelling_of
from loopwright.lowering.claw.references import mentions


@dataclass(frozen=True)
class OnTheFlyPass(ModulePass):
    """Calls a function in place of reading an array, whose elements the user asserts to be its results.

    call a = f(i); b(i) = a(i)  ->  b(i) = f(i)
    """

    name = "claw-on-the-fly"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        callees = Callees()
        for request in editing.requests(op, claw.OnTheFlyOp):
            loads = [
                inner
                for later in editing.following(request)
                if not isinstance(later, prog.ProcedureOp)
                for inner in prog.walk(later)
                if isinstance(inner, prog.LoadOp) and isinstance(inner.place.owner, prog.ElementOp)
                if root_of(inner.place) is request.array and _is_own_element(inner)
            ]
            _check(request, loads, callees)
            for load in loads:
                holder = load.parent_op()
                prog.replace_value(load.result, prog.Builder.before(load).copy(prog.yielded(request)[0]))
                assert holder is not None
                prog.erase_unused(holder)
            prog.erase(request)


def _is_own_element(load: prog.LoadOp) -> bool:
    return all(isinstance(step, prog.DerefOp) for step in path_of(load.place).steps[:-1])


def _check(request: claw.OnTheFlyOp, loads: list[prog.LoadOp], callees: Callees) -> None:
    name, call = spelling_of(request.array), effects_of(request.value.block.ops, callees)
    if not loads:
        prog.remark(request, "warning", f"no element of `{name}` is read after this directive, in its block")
        return
    if loads[0].result.type != prog.yielded(request)[0].type:
        raise refusal("bad-call", request, f"the function's result does not have the type of `{name}`")
    if call.has("input", "output", "stop") or (call.writes and not call.has("unknown")):
        raise refusal("bad-call", request, "the function has side effects, which the directive would repeat")
    rest = effects_of([each for each in editing.following(request) if not isinstance(each, claw.OnTheFlyOp)], callees)
    for write in rest.writes:
        if root_of(write.place) is request.array and any(not _precedes(load, write.op) for load in loads):
            raise refusal(
                "bad-call", request, f"`{name}` is changed before it is read", (write.op, "it is written here")
            )
    arguments = {root_of(each.place) for each in call.reads}
    elements = [op for load in loads if isinstance(op := load.place.owner, prog.ElementOp)]
    keys = [[structure_of(each) for each in op.subscripts if mentions(each, arguments)] for op in elements]
    for load, key in zip(loads, keys, strict=True):
        if key != keys[0]:
            text = f"one call cannot stand for different elements of `{name}`"
            raise refusal("bad-call", request, text, (loads[0], "this is one"), (load, "this is another"))


def _precedes(one: Operation, other: Operation) -> bool:
    """Whether the first op always comes before the second, within one run of the block that has both."""
    around = one
    while not (parent := around.parent_op()) or not parent.is_ancestor(other):
        assert parent is not None
        around = parent
    assert around.parent is not None
    theirs = around.parent.find_ancestor_op_in_block(other)
    return theirs is not None and around.is_before_in_block(theirs)
