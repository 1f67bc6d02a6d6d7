"""Intrinsic functions as procedures that can be passed and pointed at."""

from __future__ import annotations

from typing import TYPE_CHECKING

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import datatypes, intrinsic_modules, own_variables, units
from loopwright.frontends.fortran.semantics.builtin import Invocation
from loopwright.frontends.fortran.semantics.datatypes import Type
from loopwright.frontends.fortran.semantics.scopes import Kind, Scope
from loopwright.frontends.fortran.semantics.symbols import Procedure, Variable, made_name
from loopwright.frontends.fortran.semantics.typed import Argument, Expression
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_OF_REALS = "abs acos aint anint asin atan atan2 cos cosh dim dprod exp nint sign sin sinh sqrt tan tanh"
_OWN_NAMES = {
    **dict.fromkeys(_OF_REALS.split(), datatypes.REAL),
    **dict.fromkeys(["aimag", "conjg"], datatypes.complex_()),
    "mod": datatypes.INTEGER,
}
"""The generic names that are also specific, with the type of their arguments."""
_BINARY = ("atan2", "dim", "dprod", "mod", "sign")


def _arguments(name: str) -> list[Type]:
    from loopwright.frontends.fortran.intrinsics.table import SPECIFICS

    generic, kind = SPECIFICS[name][:2] if name in SPECIFICS else (name, _OWN_NAMES.get(name))
    return [] if kind is None or generic in ("max", "min") else [kind] * (1 + (generic in _BINARY))


def exists(name: str) -> bool:
    return bool(_arguments(name))


def _variable(name: str, kind: Type, mention: nodes.Node, attribute: str) -> Variable:
    variable = Variable(made_name(name, mention))
    variable.type, variable.attributes = kind, (attribute,)
    variable.intent = "in" if attribute == "dummy" else None
    return variable


def _value(lifter: Lifter, name: str, dummies: list[Variable], mention: nodes.Node) -> Expression:
    intrinsic = intrinsic_modules.procedure(name)
    arguments = [Argument(None, lifter.variable(dummy, dummy.node)) for dummy in dummies]
    value = intrinsic.lift(Invocation(lifter, mention, name, arguments)) if intrinsic else None
    assert value is not None
    return value


def signature(lifter: Lifter, name: str, mention: nodes.Node) -> Procedure:
    if not exists(name):
        lifter.not_covered(mention, f"the intrinsic '{name}' as a procedure")
    procedure = Procedure(made_name(name, mention))
    procedure.symbol, interface = f"intrinsic.{name}", procedure.interface
    interface.dummies = [
        _variable(each, lifter.promoted(kind), mention, "dummy")
        for each, kind in zip("xy", _arguments(name), strict=False)
    ]
    interface.result = _variable(name, _value(lifter, name, interface.dummies, mention).type, mention, "result")
    interface.attributes = ("pure",)
    return procedure


def wrapper(lifter: Lifter, name: str, mention: nodes.Node) -> Procedure:
    """A function of this file that calls the intrinsic."""
    procedure = signature(lifter, name, mention)
    dummies, result = procedure.interface.dummies, procedure.interface.result
    assert dummies is not None and result is not None
    if not lifter.is_source and procedure.symbol not in lifter.defined:
        lifter.defined.add(procedure.symbol)
        op = prog.ProcedureOp(procedure.symbol, name, ["pure", "private"])
        lifter.define(op)
        with units.frame_of(lifter, op, Scope(Kind.PROCEDURE, None)):
            own_variables.declare_arguments(lifter, procedure.interface)
            with lifter.statement(mention):
                lifter.assign(lifter.variable(result, result.node), _value(lifter, name, dummies, mention))
    return procedure
