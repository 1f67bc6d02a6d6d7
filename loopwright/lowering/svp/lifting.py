"""Thread lifting."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog, svp, withloop

_SMALLEST_FAMILY = 4
_COMBINERS = frozenset(["add", "mul", "min", "max"])


@dataclass(frozen=True)
class LiftThreadsPass(ModulePass):
    """Makes each axis of a WITH-loop a family, whose thread function is the loop's body.

    A loop of very few iterations stays, and so does a fold that accumulates in an array.
    """

    name = "svp-lift-threads"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        axes = [each for each in prog.statements_in(op) if isinstance(each, prog.LoopOp) and each.has(withloop.AXIS)]
        for number, loop in enumerate(axes):
            _declare_counters_inside(loop)
            if not _is_small(loop):
                _lift(loop, f"sac_cell_{number}", _captured_by(loop))


def _is_small(loop: prog.LoopOp) -> bool:
    first, last, step = map(prog.integer_value, loop.range)
    return first is not None and last is not None and (last - first) // (step or 1) + 1 < _SMALLEST_FAMILY


def _declare_counters_inside(loop: prog.LoopOp) -> None:
    for inner in prog.statements_in(loop):
        if isinstance(inner, prog.LoopOp) and isinstance(counter := inner.counter.owner, prog.VariableOp):
            if not loop.is_ancestor(counter):
                prog.Builder.at_start(loop.body).move(counter)


def _captured_by(loop: prog.LoopOp) -> list[prog.VariableOp]:
    used = dict.fromkeys(each.owner for op in prog.walk(loop.body) for each in op.operands if each is not loop.counter)
    return [each for each in used if isinstance(each, prog.VariableOp) and not loop.is_ancestor(each)]


def _is_array(variable: prog.VariableOp) -> bool:
    return isinstance(variable.content, prog.ArrayType | prog.BoxType)


def _is_written(place: SSAValue, loop: prog.LoopOp) -> bool:
    for use in place.uses:
        user = use.operation
        if not loop.is_ancestor(user) or isinstance(user, prog.LoadOp | prog.InquireOp):
            continue
        if isinstance(user, prog.PartOp):
            if _is_written(user.place, loop):
                return True
        elif not (isinstance(user, prog.CallOp) and user.words_of("intents")[use.index :][:1] == ("in",)):
            return True
    return False


def _combiner(variable: prog.VariableOp, loop: prog.LoopOp) -> str:
    """The function with which all statements of a fold add to this variable, if they do nothing else with it."""
    users = [use.operation for use in variable.place.uses if loop.is_ancestor(use.operation)]
    values = [op.value.owner for op in users if isinstance(op, prog.StoreOp)]
    steps = [op for op in values if isinstance(op, prog.ApplyOp) and any(each.owner in users for each in op.operands)]
    functions = {op.function.data for op in steps}
    may_reorder = loop.has("reassociate") and prog.settings_of(loop).fp_model != "strict"
    is_plain = len(users) == 2 * len(values) == 2 * len(steps) and len(functions) == 1
    return functions.pop() if may_reorder and is_plain and functions <= _COMBINERS else "none"


def _lift(loop: prog.LoopOp, symbol: str, captured: list[prog.VariableOp]) -> None:
    by_value = [each for each in captured if not _is_array(each) and not _is_written(each.place, loop)]
    combiners = [_combiner(each, loop) for each in captured]
    thread = prog.Builder(prog.module_of(loop).body.block, loop.location).add(prog.ProcedureOp(symbol))
    inside, builder = prog.Builder.at_end(thread.body), prog.Builder.before(loop)
    counter = loop.counter.owner
    assert isinstance(counter, prog.VariableOp)
    copies: dict[SSAValue, SSAValue] = {}
    for position, variable in enumerate([counter, *captured]):
        passing = prog.Passing.VALUE if variable is counter or variable in by_value else prog.Passing.REFERENCE
        argument = inside.move(variable.clone(copies))
        argument.set(storage=prog.Storage.ARGUMENT, position=position, passing=passing, symbol=None)
        argument.set(flags=prog.words(flag for flag in variable.words_of("flags") if flag == "zero_based"))
    for op in list(loop.body.block.ops):
        inside.move(op)
    for op in prog.walk(thread):
        op.operands = [copies.get(each, each) for each in op.operands]
    with builder.statement():
        first, last, step = map(builder.copy, loop.range)
        channels = [builder.load(each.place) if each in by_value else each.place for each in captured]
        create = builder.add(svp.CreateOp(symbol, (first, builder.apply("add", last, 1), step), channels))
        create.set(combiners=prog.words(combiners) if any(each != "none" for each in combiners) else None)
        builder.add(svp.SyncOp())
    prog.erase(loop)
