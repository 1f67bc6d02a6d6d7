"""Makes one statement of a deep loop's body that updates one element, so that it can be seen to be a contraction."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import AnyFloat, IntegerType, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.linear import structure_of
from loopwright.analysis.liveness import is_temporary_of
from loopwright.analysis.places import takes_any_store, variable_of
from loopwright.dialects import prog

_LEAST_DEPTH = 3
_LONGEST_BODY = 12
_PLAIN = (prog.ConstantOp, prog.ApplyOp, prog.LoadOp, prog.ElementOp, prog.DerefOp, prog.ViewOp, prog.InquireOp)
_HARMLESS = frozenset(["add", "sub", "mul", "fma", "neg", "abs", "convert", "paren"])


@dataclass(frozen=True)
class MergeUpdatesPass(ModulePass):
    """Folds the temporaries of an innermost loop, and a test on the element that it updates, into that update.

    v = a(i,k) + b(k,j); if (v < c(i,j)) c(i,j) = v  ->  c(i,j) = select(v < c(i,j), v, c(i,j))
    """

    name = "merge-updates"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if prog.settings_of(op).auto:
            for loop in [each for each in prog.statements_in(op) if isinstance(each, prog.LoopOp)]:
                if _depth_of(loop) >= _LEAST_DEPTH:
                    _merge(loop)


def _depth_of(op: Operation | None) -> int:
    return 0 if op is None else isinstance(op, prog.LoopOp) + _depth_of(op.parent_op())


def _store_of(statement: Operation | None) -> prog.StoreOp | None:
    """The end of a statement that only computes a number and stores it."""
    if not isinstance(statement, prog.StatementOp) or not isinstance(
        store := statement.body.block.last_op, prog.StoreOp
    ):
        return None
    is_plain = all(op is store or isinstance(op, _PLAIN) for op in statement.body.block.ops)
    return store if is_plain and isinstance(store.value.type, IntegerType | AnyFloat) else None


def _merge(loop: prog.LoopOp) -> None:
    *setting, last = [op for op in loop.body.block.ops if not isinstance(op, prog.VariableOp)] or [loop]
    stores = [store for each in setting if (store := _store_of(each)) is not None]
    final = _guarded_store(last, stores) if isinstance(last, prog.IfOp) else _store_of(last)
    if final is None or len(stores) < len(setting) or len(stores) > _LONGEST_BODY:
        return
    if (not stores and not isinstance(last, prog.IfOp)) or not all(
        is_temporary_of(each.place, loop) for each in stores
    ):
        return
    sources = [*setting, last]
    if not any(structure_of(final.place) == place for op in sources for place in _loaded(op)):
        return
    if any(final.place is each.place for each in stores):
        return
    builder = prog.Builder.before(last)
    with builder.statement() as merged:
        ops = [op for source in sources for op in prog.walk(source) if isinstance(op, (*_PLAIN, prog.StoreOp))]
        for op in ops:
            builder.move(op)
        if isinstance(last, prog.IfOp):
            before = prog.Builder.before(final)
            final.operands[0] = before.apply("select", last.condition, final.value, before.load(final.place))
    for source in sources:
        prog.erase(source)
    _forward(merged, stores)


def _loaded(op: Operation) -> list[object]:
    return [structure_of(each.place) for each in prog.walk(op) if isinstance(each, prog.LoadOp)]


def _guarded_store(branch: prog.IfOp, temporaries: list[prog.StoreOp]) -> prog.StoreOp | None:
    """The one store of a branch that reads no element but those that its test reads, the stored one among them."""
    store = _store_of(branch.then.block.first_op)
    if store is None or len(branch.then.block.ops) > 1 or not branch.otherwise.block.is_empty:
        return None
    if variable_of(store.place) and not takes_any_store(store.place):
        return None
    test = list(branch.test.block.ops)[:-1]
    known = {structure_of(op.place) for op in test if isinstance(op, prog.LoadOp)}
    for op in prog.walk(branch.then):
        if (
            isinstance(op, prog.LoadOp)
            and structure_of(op.place) not in known
            and not any(op.place is each.place for each in temporaries)
        ):
            return None
        if isinstance(op, prog.ApplyOp) and op.function.data not in _HARMLESS:
            return None
    is_plain = all(isinstance(op, _PLAIN) for op in test)
    return store if is_plain and structure_of(store.place) in known else None


def _forward(statement: prog.StatementOp, stores: list[prog.StoreOp]) -> None:
    values: dict[SSAValue, SSAValue] = {}
    for op in list(statement.body.block.ops):
        if isinstance(op, prog.StoreOp) and op in stores:
            values[op.place] = op.value
            prog.erase(op)
        elif isinstance(op, prog.LoadOp) and op.place in values:
            prog.replace_op(op, values[op.place])
    prog.erase_unused(statement)
