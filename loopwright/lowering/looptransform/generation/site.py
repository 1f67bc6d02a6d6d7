"""A point in the code being written, with what each symbol means there."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import IntegerType, i1, i32, i64
from xdsl.ir import Attribute, Block, Operation, SSAValue

from loopwright.analysis.linear import integer_range
from loopwright.analysis.places import is_exposed, variable_of
from loopwright.analysis.polyhedral.expressions import TRUE, Condition, Expr, all_of, at_least, between, symbol
from loopwright.analysis.polyhedral.model import Array, Nest, spelling_of
from loopwright.analysis.polyhedral.sets import implies
from loopwright.dialects import prog
from loopwright.lowering.looptransform.generation.arithmetic import Step, choice_in, sides_of, steps_of

if TYPE_CHECKING:
    from loopwright.lowering.looptransform.generation.buffers import Buffer

Subscript = Callable[[SSAValue, int], SSAValue]
"""Builds a subscript, given the array and the dimension."""

_LONGEST_CLAIM = 400
"""In characters. Proofs only make source output neater, so they must be cheap."""


class Parameters:
    """Reads a nest's parameters. Native code reads each once, beforehand, so that no store seems to change it."""

    def __init__(self, nest: Nest) -> None:
        self.nest, self.known = nest, nest.invariants.parameters
        self.is_native = nest.settings.output == "native"
        self.outset = prog.Builder(Block(), nest.ops[0].location)
        """Before the run-time tests."""
        self.prologue = prog.Builder(Block(), nest.ops[0].location)
        """After they have passed."""
        self.used: set[str] = set()
        self._steady: dict[str, bool] = {}
        self._held: dict[str, SSAValue] = {}

    def type_of(self, name: str) -> Attribute:
        value = self.known[name].value
        return i64 if value is None else prog.content_of(value)

    def facts(self) -> Condition:
        """The ranges of the types, and that the loops' own bounds do not overflow."""
        if self.is_native:
            return TRUE
        facts = [_in_type(symbol(name), self.type_of(name)) for name in self.known if self.known[name].value]
        for loop in self.nest.loops:
            ends = (loop.first, loop.last, loop.last + loop.step)
            facts += [_in_type(end, prog.content_of(loop.op.counter)) for end in ends if not end.counters]
        return all_of(facts)

    def _is_steady(self, name: str, op: Operation | Block) -> bool:
        """Whether it is a variable that no store can reach."""
        if name not in self._steady:
            self._steady[name] = (
                isinstance(op, prog.LoadOp) and bool(variable_of(op.place)) and not is_exposed(op.place)
            )
        return self._steady[name]

    def read(self, name: str, site: Site) -> SSAValue:
        parameter = self.known[name]
        self.used.add(name)
        if parameter.value is None:
            assert parameter.formula is not None
            return site.integer(parameter.formula)
        value, op = parameter.value, parameter.value.owner
        if not parameter.changes and (not self.is_native or site.is_before_tests or self._is_steady(name, op)):
            return site.builder.copy(value)
        if name not in self._held:
            builder = self.outset if parameter.changes else self.prologue
            is_variable = isinstance(value.type, prog.RefType)
            spelling = f"{spelling_of(value)}_start" if is_variable else "bound"
            self._held[name] = builder.temporary(
                spelling, lambda: builder.load(value) if is_variable else builder.copy(value)
            )
        return site.builder.load(self._held[name])


def _in_type(value: Expr, kind: Attribute) -> Condition:
    """Of 64 bits, a few are taken to be spare."""
    low, high = integer_range(kind)
    return between(max(low, -(1 << 62)), value, min(high, 1 << 62))


@dataclass(frozen=True)
class Site:
    builder: prog.Builder
    parameters: Parameters
    facts: Condition = TRUE
    """What holds here. Only source output looks, to compute in 32 bits where that cannot overflow."""
    variables: Mapping[str, SSAValue] = field(default_factory=dict)
    """The counters of the loops around, by symbol."""
    meanings: Mapping[str, Expr] = field(default_factory=dict)
    """Other symbols, in terms of those."""
    buffers: Mapping[Buffer, SSAValue] = field(default_factory=dict)
    stand_ins: Mapping[SSAValue, SSAValue] = field(default_factory=dict)
    """For each counter that a copied loop header declares, the one that the source declared."""
    run_values: Sequence[Expr] = ()
    """What `v0, ...` are in terms of the counters of the statement being written."""
    is_before_tests: bool = False

    def at(self, builder: prog.Builder) -> Site:
        return replace(self, builder=builder)

    def where(self, meanings: Mapping[str, Expr]) -> Site:
        return replace(self, meanings={**self.meanings, **meanings})

    def given(self, condition: Condition) -> Site:
        is_wanted = not self.parameters.is_native and condition.is_affine
        return replace(self, facts=self.facts & condition) if is_wanted else self

    def counting(self, name: str, variable: SSAValue) -> Site:
        return replace(self, variables={**self.variables, name: variable})

    def fits(self, value: Expr, kind: Attribute) -> bool:
        if value.number is not None or kind == i64:
            low, high = integer_range(kind)
            return kind == i64 or low <= value.constant <= high
        return not self.parameters.is_native and self._proves(_in_type(value, kind))

    def _proves(self, claim: Condition) -> bool:
        """From the simple facts that touch the claim, directly or through others."""
        if len(claim.text) > _LONGEST_CLAIM:
            return False
        parts = self.facts.parts if self.facts.kind == "and" else (self.facts,)
        facts = [each for each in parts if each.kind == ">=" and each.text.count("floor") <= 1 and "," not in each.text]
        symbols, count = set(claim.symbols), 0
        while count < len(symbols):
            count = len(symbols)
            symbols.update(*(fact.symbols for fact in facts if fact.symbols & symbols))
        return implies(all_of(fact for fact in facts if fact.symbols & symbols), claim)

    def _type_of(self, name: str) -> Attribute:
        return prog.content_of(self.variables[name]) if name in self.variables else self.parameters.type_of(name)

    def _working_type(self, steps: Sequence[Step], result_fits: bool) -> Attribute:
        names = {name for step in steps for name in step.value.symbols}
        if self.parameters.is_native or any(self._type_of(name) != i32 for name in names):
            return i64
        parts = [each for step in steps for each in step.all() if not (result_fits and each is step)]
        return i32 if all(self.fits(each.value, i32) for each in parts if each.operands or each.value.number) else i64

    def integer(self, value: Expr, kind: Attribute | None = None) -> SSAValue:
        """The value must fit `kind`. Without one, it is in whichever type it was computed in."""
        step = steps_of(value.substitute(self.meanings))
        if step.value.number is not None and kind is not None:
            return self.builder.constant(step.value.constant, kind)
        if not step.operands and not choice_in(step) and step.value.number is None:
            computed = self._symbol(*step.value.symbols)
        else:
            computed = self._build(step, i64 if kind == i64 else self._working_type([step], kind == i32))
        return self._converted(computed, kind or (i64 if self.parameters.is_native else computed.type))

    def _converted(self, value: SSAValue, kind: Attribute) -> SSAValue:
        result = self.builder.convert(value, kind)
        is_narrower = isinstance(kind, IntegerType) and (prog.size_of(kind) or 0) < (prog.size_of(value.type) or 0)
        if isinstance(result.owner, prog.ApplyOp) and result is not value and is_narrower:
            result.owner.add_flags("exact")
        return result

    def _symbol(self, name: str) -> SSAValue:
        return self.builder.load(self.variables[name]) if name in self.variables else self.parameters.read(name, self)

    def _build(self, step: Step, kind: Attribute) -> SSAValue:
        function = step.function
        if choice := choice_in(step):
            then, otherwise = (self._build(steps_of(each), i64) for each in choice.arguments)
            return self._converted(
                self.builder.apply("select", self.condition(choice.condition), then, otherwise), kind
            )
        if function == "atom":
            if step.value.number is not None:
                return self.builder.constant(step.value.constant, kind)
            return self._converted(self._symbol(*step.value.symbols), kind)
        if (
            function == "floordiv"
            and not self.parameters.is_native
            and self._proves(at_least(step.operands[0].value, 0))
        ):
            function = "div"
        return self.builder.apply(function, *(self._build(each, kind) for each in step.operands))

    def condition(self, condition: Condition) -> SSAValue:
        condition = condition.substitute(self.meanings)
        if condition.kind in ("and", "or"):
            parts = [self.condition(part) for part in condition.parts] or [self.builder.constant(condition == TRUE, i1)]
            return reduce(lambda left, right: self.builder.apply(condition.kind, left, right), parts)
        margin = condition.expression
        if len(margin.terms) <= 2 and len(margin.symbols) == 1 and self._type_of(*margin.symbols) == i1:
            (name,) = margin.symbols
            truths = [condition.substitute({name: Expr({(): each})}) == TRUE for each in (0, 1)]
            if truths[0] != truths[1]:
                return self._symbol(name) if truths[1] else self.builder.apply("not", self._symbol(name))
        left, right = sides_of(margin)
        function = "eq" if condition.kind == "=" else "ge"
        if function == "ge" and right.terms and right.number is None and right.constant == 1:
            function, right = "gt", right - 1
        if left.number is not None:
            left, right, function = right, left, {"ge": "le", "gt": "lt"}.get(function, function)
        steps = [steps_of(left), steps_of(right)]
        kind = self._working_type(steps, False)
        return self.builder.apply(function, *(self._build(step, kind) for step in steps))

    def subscript(self, value: Expr) -> Subscript:
        return lambda _array, _dimension: self.integer(value)

    def place_in(self, array: Array, subscripts: Sequence[Subscript]) -> SSAValue:
        """The element with these subscripts, as the source has them."""
        builder, remaining = self.builder, iter(subscripts)
        place = without_text(builder.copy(array.root))
        for step in array.steps:
            if isinstance(step, int):
                place = builder.element(place, *(next(remaining)(place, dimension) for dimension in range(step)))
            elif isinstance(step, prog.ViewOp):
                bounds = [builder.copy(each) for each in step.bounds]
                place = builder.value(
                    prog.ViewOp(builder.load(place), prog.content_of(step.place), bounds, step.words_of("flags"))
                )
            elif isinstance(step, prog.ComponentOp):
                content = prog.content_of(step.place)
                content = prog.element_of(content) if prog.rank_of(prog.content_of(step.base)) else content
                place = builder.value(
                    prog.ComponentOp(place, step.field.data, step.offset.data, content, step.numbers_of("lowers"))
                )
            else:
                place = builder.target(place)
        return place

    def element_of(self, array: Array, subscripts: Sequence[Expr]) -> SSAValue:
        """The element with these subscripts, as the model has them."""
        return self.place_in(array, [self.subscript(each) for each in linearised(array, subscripts)])


def is_fortran(op: Operation) -> bool:
    return any(source.language.data == "fortran" for source in prog.sources_of(op)[:1])


def linearised(array: Array, subscripts: Sequence[Expr]) -> list[Expr]:
    count = len(subscripts) - len(array.strides)
    terms = [digit * stride for digit, stride in zip(subscripts[count:], array.strides, strict=True)]
    return [*subscripts[:count], *([reduce(Expr.__add__, terms)] if terms else [])]


def without_text(value: SSAValue) -> SSAValue:
    """A copied place is printed from its ops, since its text may be only a part of an expression."""
    op = value.owner
    if isinstance(op, Operation) and not isinstance(op, prog.Declaration):
        prog.drop_spelling(op)
    return value
