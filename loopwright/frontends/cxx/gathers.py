"""For native code: arrays whose subscripts come from data, so that no test can tell beforehand what a nest touches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import AnyFloat
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import expression_ops
from loopwright.dialects import prog
from loopwright.frontends.cxx.interface import Argument, Interface
from loopwright.frontends.cxx.provenance import Provenance
from loopwright.frontends.cxx.tree import Node


class Gathers:
    def __init__(self, interface: Interface, provenance: Provenance, ops: Sequence[Operation]) -> None:
        self._interface, self._provenance = interface, provenance
        self._arrays = dict.fromkeys(each for each in _gathered_from(ops) if each in interface.arguments)

    def bound_vectors(self) -> None:
        """A vector's size says how far such a subscript may reach."""
        for argument in (self._interface.arguments[each] for each in self._arrays):
            vector, variable = argument.outside, argument.variable
            if vector.key in self._interface.vectors and argument.is_behind and len(variable.bound_values) == 1:
                self._interface.close(variable, self._interface.length(vector, vector.kind.template_argument(0)))

    def are_apart(self, *arrays: SSAValue | None) -> bool:
        """Whether one of two arrays is such, and the rest of the file shows that they are different objects."""
        if not any(each in self._arrays for each in arrays):
            return False
        one, other = (_name_of(self._interface.arguments.get(each)) if each else None for each in arrays)
        return bool(one and other and self._provenance.are_apart(one, other, self._interface.usage.function))


def _name_of(array: Argument | None) -> Node | None:
    """The variable that it is, or that points into it."""
    if array is None or not isinstance(array.variable.content, prog.ArrayType):
        return None
    declaration, kind = array.outside.root.declaration, array.outside.kind
    is_whole = declaration is not None and declaration.type is kind and (kind.is_array or array.is_behind)
    return declaration if is_whole else None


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
