"""For native code: arrays whose subscripts come from data, so that no test can tell beforehand what a nest touches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import AnyFloat
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import expression_ops
from loopwright.analysis.places import root_of
from loopwright.dialects import prog
from loopwright.frontends.cxx.lifting.interface import Interface
from loopwright.frontends.cxx.lifting.memory import ELEMENTS


def bound_vectors(interface: Interface, ops: Sequence[Operation]) -> None:
    """A vector's size says how far such a subscript may reach, and how many rows a test may look at."""
    tables = (root_of(op.base) for op in ops if isinstance(op, prog.ComponentOp) and op.field.data == ELEMENTS)
    for argument in filter(None, map(interface.arguments.get, dict.fromkeys([*_gathered_from(ops), *tables]))):
        vector, variable = argument.outside, argument.variable
        if vector.key in interface.vectors and argument.is_behind and len(variable.bound_values) == 1:
            interface.close(variable, interface.length(vector, vector.kind.template_argument(0)))


def _gathered_from(ops: Sequence[Operation]) -> Iterator[SSAValue]:
    sources = [
        (op.place, op.value)
        for op in ops
        if isinstance(op, prog.StoreOp) and isinstance(op.place.owner, prog.VariableOp)
    ]
    sources += [(op.counter, bound) for op in ops if isinstance(op, prog.LoopOp) for bound in op.range]
    from_data: set[SSAValue] = set()

    def is_data(value: SSAValue) -> bool:
        return any(
            isinstance(op, prog.ElementOp)
            or (isinstance(op, prog.LoadOp) and op.place in from_data)
            or (isinstance(op, prog.ApplyOp) and isinstance(op.operands[0].type, AnyFloat))
            for op in expression_ops(value)
        )

    elements = [op for op in ops if isinstance(op, prog.ElementOp)]
    while more := {place for place, value in sources if place not in from_data and is_data(value)}:
        from_data |= more
    return (op.base for op in elements if any(map(is_data, op.subscripts)))
