"""Bounds on the integers in a nest, as polynomials in what the nest does not change."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass
from itertools import product

from xdsl.dialects.builtin import f64, i64
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import expression_ops
from loopwright.dialects import prog
from loopwright.frontends.cxx.lifting.interface import Interface
from loopwright.frontends.cxx.syntax.kinds import is_integer, value_range

_MOST_TERMS = 24
_LARGEST_LENGTH = 1 << 62


@dataclass(frozen=True)
class Polynomial:
    terms: tuple[tuple[tuple[int, ...], int], ...] = ()
    """Each is the numbers of some atoms, and their product's coefficient."""

    @classmethod
    def of(cls, terms: Mapping[tuple[int, ...], int]) -> Polynomial:
        return cls(tuple(sorted(term for term in terms.items() if term[1])))

    @classmethod
    def number(cls, value: int) -> Polynomial:
        return cls.of({(): value})

    def __add__(self, other: Polynomial | int) -> Polynomial:
        terms = dict(self.terms)
        for atoms, coefficient in _polynomial(other).terms:
            terms[atoms] = terms.get(atoms, 0) + coefficient
        return Polynomial.of(terms)

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        terms: dict[tuple[int, ...], int] = {}
        for (left, one), (right, another) in product(self.terms, _polynomial(other).terms):
            atoms = tuple(sorted(left + right))
            terms[atoms] = terms.get(atoms, 0) + one * another
        return Polynomial.of(terms)

    def __neg__(self) -> Polynomial:
        return self * -1

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + -_polynomial(other)

    @property
    def constant(self) -> int | None:
        return None if any(atoms for atoms, _ in self.terms) else sum(number for _, number in self.terms)

    @property
    def leading(self) -> tuple[tuple[int, ...], int]:
        return max(self.terms, key=lambda term: (len(term[0]), term[0][::-1]))

    def divided_by(self, divisor: Polynomial) -> Polynomial | None:
        """None unless nothing remains."""
        quotient, rest, (lead, size) = Polynomial(), self, divisor.leading
        while rest.terms:
            atoms, coefficient = rest.leading
            if coefficient % size or not Counter(lead) <= Counter(atoms):
                return None
            part = Polynomial.of({tuple(sorted((Counter(atoms) - Counter(lead)).elements())): coefficient // size})
            quotient, rest = quotient + part, rest - part * divisor
        return quotient


def _polynomial(value: Polynomial | int) -> Polynomial:
    return Polynomial.number(value) if isinstance(value, int) else value


@dataclass(frozen=True)
class _Atom:
    """An integer that is not looked into. One that varies has bounds in earlier atoms."""

    value: SSAValue
    is_fixed: bool
    lower: Polynomial
    upper: Polynomial


class Ranges:
    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self._atoms: list[_Atom] = []
        self._known: dict[object, Polynomial] = {}
        self.required: dict[Polynomial, None] = {}
        """What must not be negative when the nest begins."""

    # From the IR

    def polynomial(self, value: SSAValue) -> Polynomial:
        """Of an integer, taking it that signed arithmetic does not overflow."""
        if value not in self._known:
            found = self._expanded(value)
            self._known[value] = found if found and len(found.terms) <= _MOST_TERMS else self._atom(value)
        return self._known[value]

    def _expanded(self, value: SSAValue) -> Polynomial | None:
        op = value.owner
        if (number := prog.integer_value(value)) is not None:
            return Polynomial.number(number)
        if isinstance(op, prog.LoadOp) and (loop := counting_loop(op)) is not None:
            return self._counter(value, loop)
        if isinstance(op, prog.LoadOp) and self.is_fixed(value):
            if op.place not in self._known:
                self._known[op.place] = self._atom(value)
            return self._known[op.place]
        if not isinstance(op, prog.ApplyOp) or op.has("wraps") or not all(is_integer(a.type) for a in op.operands):
            return None
        if op.function.data == "convert":
            return self.polynomial(op.operands[0]) if holds_all(value, op.operands[0]) else None
        if prog.is_unsigned(value.type) or op.function.data not in ("add", "sub", "mul", "neg"):
            return None
        first, last = self.polynomial(op.operands[0]), self.polynomial(op.operands[-1])
        if op.function.data == "mul":
            return first * last
        return {"add": first + last, "sub": first - last, "neg": -first}[op.function.data]

    def _counter(self, value: SSAValue, loop: prog.LoopOp) -> Polynomial:
        if loop not in self._known:
            first, last = self._ends(loop)
            self._known[loop] = self._new(_Atom(value, False, first, last))
        return self._known[loop]

    def _ends(self, loop: prog.LoopOp) -> tuple[Polynomial, Polynomial]:
        """The least and the greatest value of the counter. A step that is not constant is positive."""
        first, last = map(self.polynomial, loop.range[:2])
        return (last, first) if (prog.integer_value(loop.range[2]) or 1) < 0 else (first, last)

    def _atom(self, value: SSAValue) -> Polynomial:
        lower, upper = map(Polynomial.number, value_range(value.type))
        op = value.owner
        argument = self._interface.arguments.get(op.place) if isinstance(op, prog.LoadOp) else None
        if argument is not None and argument.is_natural:
            lower, upper = Polynomial(), Polynomial.number(_LARGEST_LENGTH)
            if is_integer(declared := argument.outside.kind.content):
                upper = Polynomial.number(value_range(declared)[1])
        is_fixed = self.is_fixed(value)
        if isinstance(op, prog.ApplyOp) and len(op.operands) == 2 and is_integer(op.operands[0].type):
            lower, upper = self._refined(op, lower, upper, is_fixed)
        return self._new(_Atom(value, is_fixed, lower, upper))

    def at_entry(self, variable: SSAValue) -> Polynomial:
        """What an argument that the nest changes holds when it begins."""
        load = next(use.operation for use in variable.uses if isinstance(use.operation, prog.LoadOp)).results[0]
        lower, upper = map(Polynomial.number, value_range(load.type))
        return self._new(_Atom(load, True, lower, upper))

    def _refined(
        self, op: prog.ApplyOp, lower: Polynomial, upper: Polynomial, is_fixed: bool
    ) -> tuple[Polynomial, Polynomial]:
        function, (left, right) = op.function.data, op.operands
        number = prog.integer_value(right)
        if function in ("min", "max"):
            bound = self.polynomial(right if self.is_fixed(right) else left)
            return (lower, bound) if function == "min" else (bound, upper)
        if number is None or number <= 0 or function not in ("and", "rem", "div", "shr"):
            return lower, upper
        is_natural = self.interval(self.polynomial(left))[0] >= 0
        if function == "and" or (function == "rem" and is_natural):
            return Polynomial(), Polynomial.number(number - (function == "rem"))
        return (Polynomial(), self.polynomial(left)) if is_natural else (lower, upper)

    def _new(self, atom: _Atom) -> Polynomial:
        self._atoms.append(atom)
        return Polynomial.of({(len(self._atoms) - 1,): 1})

    def is_fixed(self, value: SSAValue, or_counted: bool = False, through: Container[SSAValue] = ()) -> bool:
        """Whether it can be computed before the nest; or, with `or_counted`, from counters and `through` too."""
        ops = list(expression_ops(value))
        loads = [op for op in ops if isinstance(op, prog.LoadOp) and not (or_counted and counting_loop(op))]
        arguments = [self._interface.arguments.get(op.place) for op in loads if op.place not in through]
        if not all(isinstance(op, prog.LoadOp) or cannot_trap(op) for op in ops):
            return False
        if any(each is None or each.outside.key in self._interface.lessons.varying for each in arguments):
            return False
        return all(each is not None and self._interface.assume_fixed(each.outside) for each in arguments)

    def coefficients(self, polynomial: Polynomial) -> list[Polynomial] | None:
        """What each atom that varies is multiplied by. None if two are multiplied with each other."""
        found: dict[int, Polynomial] = defaultdict(Polynomial)
        for atoms, coefficient in polynomial.terms:
            varying = [each for each in atoms if not self._atoms[each].is_fixed]
            if len(varying) > 1:
                return None
            for atom in varying:
                found[atom] += Polynomial.of({tuple(each for each in atoms if each != atom): coefficient})
        return list(found.values())

    # Bounds

    def interval(self, polynomial: Polynomial) -> tuple[int, int]:
        """Numbers between which it lies."""
        least = greatest = 0
        for atoms, coefficient in polynomial.terms:
            ends = [coefficient]
            for atom in (self._atoms[number] for number in atoms):
                bounds = self.interval(atom.lower)[0], self.interval(atom.upper)[1]
                corners = [end * bound for end in ends for bound in bounds]
                ends = [min(corners), max(corners)]
            least, greatest = least + min(ends), greatest + max(ends)
        return least, greatest

    def least(self, polynomial: Polynomial, needs: list[Polynomial]) -> Polynomial | None:
        """A lower bound in fixed atoms. It holds if nothing that is added to `needs` is negative."""
        while varying := [
            number for atoms, _ in polynomial.terms for number in atoms if not self._atoms[number].is_fixed
        ]:
            number, result = max(varying), Polynomial()
            for atoms, coefficient in polynomial.terms:
                term = Polynomial.of({tuple(each for each in atoms if each != number): coefficient})
                if number in atoms and len(atoms) > 1 and not all(self._need_natural(each, needs) for each in atoms):
                    return None
                for _ in range(atoms.count(number)):
                    term *= self._atoms[number].lower if coefficient > 0 else self._atoms[number].upper
                result += term
            if len(result.terms) > _MOST_TERMS:
                return None
            polynomial = result
        return polynomial

    def greatest(self, polynomial: Polynomial, needs: list[Polynomial]) -> Polynomial | None:
        negated = self.least(-polynomial, needs)
        return None if negated is None else -negated

    def _need_natural(self, number: int, needs: list[Polynomial]) -> bool:
        bound = self.least(Polynomial.of({(number,): 1}), needs)
        if bound is None or self.interval(bound)[1] < 0:
            return False
        needs.append(bound)
        return True

    def require(self, *polynomials: Polynomial, at_run_time: bool = True) -> bool:
        """Sees to it that none is ever negative, if need be by a test before the nest. False if it cannot."""
        needs: list[Polynomial] = []
        bounds = [self.least(each, needs) for each in polynomials if self.interval(each)[0] < 0]
        return None not in bounds and self.require_fixed([*needs, *filter(None, bounds)], at_run_time)

    def require_fixed(self, needs: list[Polynomial], at_run_time: bool = True) -> bool:
        tests = [each for each in needs if self.interval(each)[0] < 0 and not self._is_implied(each)]
        if tests and not (at_run_time and all(self._is_plausible(each) for each in tests)):
            return False
        for test in tests:
            self.required = {each: None for each in self.required if self.interval(each - test)[0] < 0}
            self.required.update({} if self._is_implied(test) else {test: None})
        return True

    def _is_implied(self, test: Polynomial) -> bool:
        return any(self.interval(test - each)[0] >= 0 for each in self.required)

    def _is_plausible(self, test: Polynomial) -> bool:
        """A bound that was only the limit of some type gives a test that hardly any run would pass."""
        constant = dict(test.terms).get((), 0)
        is_tight = abs(constant) < 1 << 20 or constant > (1 << 31) - (1 << 20)
        return self.interval(test)[1] >= 0 and is_tight and all(abs(c) < 1 << 24 for atoms, c in test.terms if atoms)

    def most_trips(self, loop: prog.LoopOp) -> Polynomial | None:
        """Roughly, and times the step."""
        first, last = self._ends(loop)
        trips = self.greatest(last - first + 1, [])
        return None if trips is None or any(abs(number) >= 1 << 30 for _, number in trips.terms) else trips

    # To the IR

    def build(self, builder: prog.Builder, polynomial: Polynomial, as_real: bool = False) -> SSAValue:
        """Of fixed atoms. Reals cannot overflow."""
        kind, total = f64 if as_real else i64, None
        for atoms, coefficient in sorted(polynomial.terms, key=lambda term: (term[1] < 0, not term[0])):
            factors = [builder.convert(copy_unspelled(builder, self._atoms[each].value), kind) for each in atoms]
            magnitude = coefficient if total is None else abs(coefficient)
            term = factors.pop(0) if factors and magnitude == 1 else builder.constant(magnitude, kind)
            for factor in factors:
                term = builder.apply("mul", term, factor)
            total = term if total is None else builder.apply("add" if coefficient > 0 else "sub", total, term)
        return builder.constant(0, kind) if total is None else total

    def build_test(self, builder: prog.Builder, test: Polynomial) -> SSAValue:
        """Whether it is not negative."""
        sides = [Polynomial.of({atoms: c * sign for atoms, c in test.terms if c * sign > 0}) for sign in (1, -1)]
        as_real = any(len(atoms) > 1 for atoms, _ in test.terms)
        greater, lesser = (self.build(builder, side, as_real) for side in sides)
        is_reversed = sides[0].constant is not None
        return builder.apply("le", lesser, greater) if is_reversed else builder.apply("ge", greater, lesser)


def holds_all(wide: SSAValue, narrow: SSAValue) -> bool:
    (least, greatest), (lower, upper) = value_range(wide.type), value_range(narrow.type)
    return least <= lower and upper <= greatest


def counting_loop(load: prog.LoadOp) -> prog.LoopOp | None:
    """The loop around a load of its counter."""
    region = load.parent_region()
    while region is not None and (op := region.parent) is not None:
        if isinstance(op, prog.LoopOp) and op.counter is load.place and region is op.body:
            return op
        region = op.parent_region()
    return None


def values_of(loop: prog.LoopOp) -> range | None:
    """Of its counter, if its bounds are constants."""
    first, last, step = map(prog.integer_value, loop.range)
    if first is None or last is None or not step or abs(last - first) > 1 << 32:
        return None
    return range(first, last + (1 if step > 0 else -1), step)


def cannot_trap(op: Operation) -> bool:
    """Whether it is cheap and safe to compute even where the program would not."""
    if not isinstance(op, prog.ApplyOp):
        return isinstance(op, prog.ConstantOp)
    if op.function.data in ("div", "rem"):
        return (prog.integer_value(op.operands[1]) or 0) > 0
    return op.function.data not in (*prog.LIBRARY_MATHS, "sqrt", "pow", "atan2", "hypot")


def copy_unspelled(builder: prog.Builder, value: SSAValue, copies: dict[SSAValue, SSAValue] | None = None) -> SSAValue:
    """Builds an expression again, away from its text."""
    copied = builder.copy(value, copies)
    for op in expression_ops(copied):
        op.attributes.pop("span", None)
    return copied
