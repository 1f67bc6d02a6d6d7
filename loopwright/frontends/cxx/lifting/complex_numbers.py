"""A layer of the lifter, for native code: arithmetic on complex numbers, as gcc does it."""

from __future__ import annotations

from typing import NamedTuple

from xdsl.ir import SSAValue

from loopwright.frontends.cxx.lifting import library
from loopwright.frontends.cxx.lifting.complex_formulas import ComplexFormulas
from loopwright.frontends.cxx.lifting.expressions import ExpressionLifter
from loopwright.frontends.cxx.lifting.objects import Bundle, Meaning, Register, Unliftable
from loopwright.frontends.cxx.syntax.kinds import CType
from loopwright.frontends.cxx.syntax.tree import CASTS, STEPS, Kind, Node

_FUNCTIONS = {
    name + suffix: name
    for name in ("creal", "cimag", "conj", "cabs", "carg", "cexp", "complex")
    for suffix in ("", "f")
}


class _Number(NamedTuple):
    """A real operand has no imaginary part, which is not the same as zero: `x * inf` would show that."""

    real: SSAValue
    imaginary: SSAValue | None


class ComplexLifter(ExpressionLifter):
    def _evaluate(self, node: Node) -> Meaning:
        operands = node.arguments if node.kind == Kind.CALL else node.children
        if not any(each.type.is_complex and self.is_bundle(each.type) for each in (node, *operands)):
            return super()._evaluate(node)
        return self._on_complex(node, operands) or super()._evaluate(node)

    def _on_complex(self, node: Node, operands: list[Node]) -> Meaning | None:
        kind = node.type
        if node.kind == Kind.IMAGINARY:
            return self._made(kind, _Number(self._zero(kind), self.scalar(operands[0], kind.inner.content)))
        if node.kind == Kind.LIST and kind.is_complex and len(operands) == 2:
            return self._made(kind, _Number(*(self.scalar(each, kind.inner.content) for each in operands)))
        is_conversion = node.is_implicit or node.kind in CASTS or (node.kind == Kind.LIST and len(operands) == 1)
        if is_conversion and kind.is_complex and not node.is_reference_cast:
            if operands[-1].type.key == kind.key:
                return self.evaluate(operands[-1]) if node.is_implicit else self.value(operands[-1])
            return self._made(kind, self._number(operands[-1], kind))
        if is_conversion and kind.is_real:
            return self.numbers.convert(self._number(operands[-1], operands[-1].type).real, kind.content)
        if node.is_unary(*STEPS):
            raise Unliftable(node, "a step of a complex number")
        if node.is_unary("real", "imag"):
            return self.parts_of(self.evaluate(operands[0]), node)[node.operator == "imag"]
        if node.is_unary("-", "~"):
            real, imaginary = self._both(operands[0], kind)
            real = self.numbers.apply("neg", real) if node.operator == "-" else real
            return self._made(kind, _Number(real, self.numbers.apply("neg", imaginary)))
        if node.is_binary("+", "-", "*", "/") and kind.is_complex:
            return self._made(kind, self._computed(node, *(self._number(each, kind) for each in operands)))
        if node.kind == Kind.UPDATE:
            return self._updated(node)
        return self._function(node, operands) if node.kind == Kind.CALL else None

    def _updated(self, node: Node) -> Meaning:
        target, change = node.children
        precision = change.type.inner if change.type.is_complex else change.type
        if not target.type.is_complex or (precision.is_real and (precision.size or 0) > (target.type.inner.size or 0)):
            raise Unliftable(node, "an update in another precision")
        amount, place = self._number(change, target.type), self.evaluate(target)
        old = _Number(*self._scalars(place, target))
        self.write(place, self._made(target.type, self._computed(node, old, amount)), node)
        return place

    def _function(self, call: Node, operands: list[Node]) -> Meaning | None:
        name = _FUNCTIONS.get(library.library_name(call.referenced) or "") if call.referenced else None
        if name == "complex" and len(operands) == 2 and all(each.type.is_real for each in operands):
            return self._made(call.type, _Number(*map(self.scalar, operands)))
        if name is None or len(operands) != 1 or not operands[0].type.is_complex:
            return None
        real, imaginary = self._both(operands[0], operands[0].type)
        if name == "conj":
            return self._made(call.type, _Number(real, self.numbers.apply("neg", imaginary)))
        if name == "cexp":
            is_free = self.rules.may_round_otherwise
            return (
                self._made(call.type, _Number(*self._formulas(real).exponential(real, imaginary))) if is_free else None
            )
        if name in ("creal", "cimag"):
            return real if name == "creal" else imaginary
        return self.numbers.apply(*(("hypot", real, imaginary) if name == "cabs" else ("atan2", imaginary, real)))

    # Operands and results

    def _scalars(self, number: Meaning, node: Node) -> list[SSAValue]:
        return [self.number(self.read(part, node), part.kind.content, node) for part in self.parts_of(number, node)]

    def _both(self, node: Node, kind: CType) -> list[SSAValue]:
        return [self.numbers.convert(each, kind.inner.content) for each in self._scalars(self.evaluate(node), node)]

    def _number(self, node: Node, kind: CType) -> _Number:
        if not self.is_bundle(kind):
            raise Unliftable(node, f"a value of type `{kind.spelling}`")
        # clang makes a complex number of an integer operand, and gcc does not.
        while node.is_implicit and node.type.is_complex and not node.bare.type.is_complex:
            node = node.children[0]
        if node.type.is_complex:
            return _Number(*self._both(node, kind))
        return _Number(self.scalar(node, kind.inner.content), None)

    def _zero(self, kind: CType) -> SSAValue:
        return self.builder.constant(0, kind.inner.content)

    def _made(self, kind: CType, number: _Number) -> Bundle:
        parts = number.real, number.imaginary or self._zero(kind)
        return Bundle(kind, tuple(Register(kind.inner, each, self.builder.block) for each in parts))

    # Arithmetic

    def _computed(self, node: Node, left: _Number, right: _Number) -> _Number:
        (a, b), (c, d), apply = left, right, self.numbers.apply
        match node.operator[0]:
            case "+":
                return _Number(apply("add", a, c), apply("add", b, d) if b and d else b or d)
            case "-":
                return _Number(apply("sub", a, c), apply("sub", b, d) if b and d else b or (d and apply("neg", d)))
            case "*" if b and d:
                return _Number(*self._formulas(a).product(a, b, c, d))
            case "*":
                return _Number(apply("mul", a, c), apply("mul", b, c) if b else d and apply("mul", a, d))
            case "/" if d is None:
                return _Number(apply("div", a, c), b and apply("div", b, c))
        if not self.rules.may_round_otherwise or d is None:
            raise Unliftable(node, "a division by a complex number, whose last bits the library decides")
        return _Number(*self._formulas(a).quotient(a, b or self.builder.constant(0, a.type), c, d))

    def _formulas(self, part: SSAValue) -> ComplexFormulas:
        return ComplexFormulas(self.builder, part.type, self.rules.has_limited_range)
