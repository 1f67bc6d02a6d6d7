"""Restates unsigned and narrow integers as signed ones of the same value, which the loop core can reason about."""

from __future__ import annotations

from xdsl.dialects.builtin import i64
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import expression_ops
from loopwright.dialects import cxx, prog
from loopwright.frontends.cxx.lifting.interface import Interface
from loopwright.frontends.cxx.lifting.numbers import Numbers
from loopwright.frontends.cxx.lifting.ranges import Polynomial, Ranges, copy_unspelled, holds_all
from loopwright.frontends.cxx.syntax.kinds import is_integer, value_range

_RING = ("add", "sub", "mul", "neg")
_SMALL = 1 << 16
_LONGEST_PERIOD = 1 << 61


class Widening:
    def __init__(self, numbers: Numbers, ranges: Ranges, interface: Interface, keeps_text: bool) -> None:
        self._builder = numbers.builder
        self._numbers = Numbers(numbers.builder, signed_wraps=False)
        self._ranges = ranges
        self._interface = interface
        self._keeps_text = keeps_text
        self.definitions: dict[SSAValue, SSAValue] = {}
        """Variables of the nest that keep one value, which follows from counters and what is fixed."""
        self._may_test = True
        self._is_guarded = False

    def subscript(self, value: SSAValue, is_guarded: bool) -> SSAValue:
        """A signed integer that reaches the same element. `is_guarded` says that only some iterations compute it."""
        self._may_test, self._is_guarded = True, is_guarded
        return value if self.is_plain(value) else self._exact(value)

    def exact(self, value: SSAValue, may_test: bool = True) -> SSAValue | None:
        """An `i64` of the same value, if need be and if `may_test` behind a test before the nest."""
        wide = self.with_same_bits(value, may_test)
        is_sure = value_range(value.type)[1] < 1 << 63
        return wide if is_sure or self._ranges.require(self._ranges.polynomial(wide), at_run_time=may_test) else None

    def with_same_bits(self, value: SSAValue, may_test: bool) -> SSAValue:
        """Like `exact`, but the largest values of an unsigned 64-bit type come out negative."""
        self._may_test, self._is_guarded = may_test, False
        return self._exact(value)

    def plus(self, value: SSAValue, number: int) -> SSAValue:
        return self._numbers.apply("add" if number > 0 else "sub", value, abs(number))

    def is_plain(self, value: SSAValue) -> bool:
        """Whether it is signed arithmetic already, as far as a loop core would look."""
        op = value.owner
        if prog.is_unsigned(value.type):
            return False
        if isinstance(op, prog.LoadOp):
            return op.place not in self.definitions and not _is_wide_counter(op)
        if isinstance(op, prog.ApplyOp) and op.function.data == "convert" and is_integer(op.operands[0].type):
            return holds_all(value, op.operands[0]) and self.is_plain(op.operands[0])
        if isinstance(op, prog.ApplyOp) and op.function.data in (*_RING, "div", "rem", "min", "max"):
            return not op.has("wraps") and all(not is_integer(a.type) or self.is_plain(a) for a in op.operands)
        return True

    def are_worth_widening(self, *compared: SSAValue) -> bool:
        """Whether a comparison is of counters, and so may bound a loop's iterations."""
        loads = [op for each in compared for op in expression_ops(each) if isinstance(op, prog.LoadOp)]
        if not all(isinstance(op.place.owner, prog.VariableOp) for op in loads):
            return False
        return any(_is_wide_counter(op) or op.place in self.definitions for op in loads)

    def _exact(self, value: SSAValue) -> SSAValue:
        """Of a 64-bit type only the bits are the same."""
        op = value.owner
        if isinstance(op, prog.LoadOp):
            return self._loaded(op)
        if self.is_plain(value) or not isinstance(op, prog.ApplyOp):
            return self._numbers.convert(value, i64)
        function, operands = op.function.data, op.operands
        if function == "select" and prog.size_of(value.type) == prog.WORD:
            return self._builder.apply("select", operands[0], *map(self._exact, operands[1:]))
        if not all(is_integer(each.type) for each in operands):
            return self._numbers.convert(value, i64)
        is_full = prog.size_of(value.type) == prog.WORD
        if function == "convert":
            source = operands[0].owner
            is_mention = isinstance(source, prog.LoadOp) and source.attributes.get("declared") == value.type
            if is_mention or is_full or holds_all(value, operands[0]):
                return self._exact(operands[0])
            return self._if_in_range(self._exact(operands[0]), value)
        if function in _RING and (is_full or not (prog.is_unsigned(value.type) or op.has("wraps"))):
            return self._numbers.apply(function, *map(self._exact, operands))
        if function in _RING:
            return self._if_in_range(self._congruent(value), value)
        if function in ("div", "rem", "min", "max"):
            wide = [self._exact(each) for each in operands]
            polynomials = [self._ranges.polynomial(each) for each in wide] if prog.is_unsigned(value.type) else []
            is_periodic = function == "rem" and bool(polynomials) and self._is_a_turn_on(*polynomials)
            polynomials += [-each + _LONGEST_PERIOD for each in polynomials[1:] if is_periodic]
            if self._ranges.require(*polynomials, at_run_time=self._may_test and (is_periodic or function != "rem")):
                return self._numbers.apply(function, *wide)
        return self._numbers.convert(value, i64)

    def _is_a_turn_on(self, dividend: Polynomial, period: Polynomial) -> bool:
        """As `i + n - 1` is, unlike a hash, which would fail a test of its sign."""
        rest = dividend - period
        factors = self._ranges.coefficients(rest) or []
        return len(factors) == sum(bool(atoms) for atoms, _ in rest.terms) == 1 and factors[0].constant == 1

    def _loaded(self, load: prog.LoadOp) -> SSAValue:
        if load.place in self.definitions:
            if self._keeps_text:
                self._builder.add(prog.AccessOp("read", load.place))
            return self._exact(copy_unspelled(self._builder, self.definitions[load.place]))
        argument = self._interface.arguments.get(load.place)
        if argument is None or not prog.is_unsigned(load.result.type) or not self._ranges.is_fixed(load.result):
            return self._numbers.convert(load.result, i64)
        text = cxx.text_of(argument.variable, "host_value") or self._interface.lvalue(argument.outside)
        is_natural = prog.size_of(load.result.type) != prog.WORD
        return self._builder.load(self._interface.derived(argument.outside, text, is_natural, argument.outside.name))

    def _congruent(self, value: SSAValue) -> SSAValue:
        """Differs from the value by a multiple of its type's modulus."""
        op = value.owner
        if isinstance(op, prog.ApplyOp) and op.function.data in _RING:
            return self._numbers.apply(op.function.data, *map(self._congruent, op.operands))
        is_reinterpreted = isinstance(op, prog.ApplyOp) and op.function.data == "convert"
        if is_reinterpreted and isinstance(op, Operation) and is_integer(op.operands[0].type):
            return self._exact(op.operands[0])
        number, (_, greatest) = prog.integer_value(value), value_range(value.type)
        if number is not None and prog.is_unsigned(value.type) and number > greatest - _SMALL:
            return self._builder.constant(number - greatest - 1)
        return self._exact(value)

    def _if_in_range(self, candidate: SSAValue, value: SSAValue) -> SSAValue:
        least, greatest = value_range(value.type)
        polynomial = self._ranges.polynomial(candidate)
        tests = [-polynomial + greatest, polynomial - least]
        # Under `if (i > 0)`, `a[i - 1]` does not reach the far end of an array of 2^32 elements.
        if self._is_guarded and greatest > _SMALL and self._ranges.interval(tests[1])[0] > -_SMALL:
            tests.pop()
        fits = self._ranges.require(*tests, at_run_time=self._may_test and greatest > _SMALL)
        return candidate if fits else self._numbers.convert(value, i64)


def _is_wide_counter(load: prog.LoadOp) -> bool:
    return "declared" in load.attributes
