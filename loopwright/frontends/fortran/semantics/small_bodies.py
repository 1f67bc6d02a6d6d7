"""Small pure procedures travel in their module's summary, so that loops in other files can take them in."""

from __future__ import annotations

from collections.abc import Mapping
from io import StringIO
from typing import TYPE_CHECKING

from xdsl.context import Context
from xdsl.dialects.builtin import Builtin, StringAttr
from xdsl.ir import Attribute, Operation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics.symbols import Body, Procedure
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_MOST_OPS = 300
_PLAIN_OPS = (
    prog.VariableOp,
    prog.StatementOp,
    prog.IfOp,
    prog.LoopOp,
    prog.BlockOp,
    prog.JumpOp,
    prog.YieldOp,
    prog.ConstantOp,
    prog.ApplyOp,
    prog.LoadOp,
    prog.StoreOp,
    prog.ElementOp,
    prog.ComponentOp,
    prog.DerefOp,
    prog.InquireOp,
    prog.CallOp,
)


def attach(lifter: Lifter, procedure: Procedure, op: prog.ProcedureOp, callees: Mapping[str, Procedure]) -> None:
    """Gives a module procedure its `body`, if that is scalar arithmetic which needs nothing private to this file."""
    ops = list(prog.walk(op))
    if len(ops) <= _MOST_OPS and all(_is_portable(lifter, each) for each in ops):
        text = StringIO()
        Printer(text).print_op(op)
        procedure.body = Body(text.getvalue(), dict(callees))


def _is_portable(lifter: Lifter, op: Operation) -> bool:
    if not isinstance(op, _PLAIN_OPS) or (isinstance(op, prog.CallOp) and op.has("indirect")):
        return False
    if isinstance(op, prog.VariableOp):
        if op.symbol is not None:
            return not lifter.statics.is_private(op.symbol.data)
        return op.has("intent_in") or _is_number(prog.element_of(op.content))
    return all(isinstance(kind, prog.RefType) or _is_number(kind) for kind in op.result_types)


def _is_number(kind: Attribute) -> bool:
    return not kind.name.startswith("prog.") or isinstance(kind, prog.LogicalType)


def copy_of(lifter: Lifter, procedure: Procedure, mention: nodes.Node) -> str:
    """The symbol of this file's own copy. A pointer to the procedure still points at the original."""
    symbol = f"{procedure.symbol}.copy"
    if symbol in lifter.defined or procedure.body is None:
        return symbol if procedure.body else procedure.symbol
    lifter.defined.add(symbol)
    context = Context()
    for dialect in (Builtin, prog.DIALECT):
        context.load_dialect(dialect)
    try:
        op = Parser(context, procedure.body.text).parse_op()
    except ParseError:
        op = None
    if not isinstance(op, prog.ProcedureOp):
        lifter.refuse(mention, "stale-summary", "this procedure's summary is damaged", "rebuild its module's file")
    op.set(symbol=symbol)
    op.add_flags("private")
    lifter.define(op)
    for inner in prog.walk(op):
        inner.location = op.location
        if isinstance(inner, prog.CallOp) and (callee := procedure.body.callees.get(inner.symbol.data)):
            inner.set(symbol=StringAttr(copy_of(lifter, callee, mention)))
    return symbol
