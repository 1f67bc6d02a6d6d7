"""Runs through a nest once, and finds each subscript, bound and condition as a function of counters and parameters."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerType, i1, i64
from xdsl.ir import Block, Operation, Region, SSAValue

from loopwright.analysis.linear import is_exact, linear_form
from loopwright.analysis.places import is_exposed, variable_of
from loopwright.analysis.polyhedral import expressions as forms
from loopwright.analysis.polyhedral.control import Jumps
from loopwright.analysis.polyhedral.expressions import FALSE, TRUE, ZERO, Condition, Expr, at_least, at_most, symbol
from loopwright.analysis.polyhedral.invariants import Invariants
from loopwright.analysis.polyhedral.sets import implies
from loopwright.analysis.polyhedral.sums import exact_quotient, sum_below
from loopwright.dialects import prog

Values = dict[SSAValue, Expr | None]
_LONGEST_FORM = 600
"""In characters. Forms can double with each assignment that they are substituted through."""


class Context(NamedTuple):
    depth: int = 0
    """The number of loops around, affine or not."""
    domain: Condition = TRUE
    is_certain: bool = True
    """The code runs at every point of the domain."""
    is_bounded: bool = True
    """No loop around it has unknown bounds."""


class Bounds(NamedTuple):
    first: Expr
    last: Expr
    step: int


class Variables:
    """The integer variables of a nest whose every change can be seen."""

    def __init__(self, ops: Sequence[Operation], invariants: Invariants) -> None:
        by_variable = defaultdict(list)
        for write in invariants.writes:
            by_variable[variable_of(write.place)].append(write)
        self.written_in: dict[Operation, set[SSAValue]] = defaultdict(set)
        self.tracked: set[SSAValue] = set()
        self.stepped: set[SSAValue] = set()
        """Those that are added to somewhere."""
        self.rising: dict[SSAValue, list[SSAValue]] = {}
        """The unsigned ones that only ever grow by constants, with those sums, which are taken not to wrap."""
        for variable, writes in by_variable.items():
            if variable is None or not is_number(variable) or is_exposed(variable):
                continue
            if all(isinstance(each.op, prog.StoreOp | prog.AssignOp) for each in writes):
                self._track(variable, [each.op for each in writes], ops[0].parent_op())
                sums = [each.op.operands[0] for each in writes]
                if invariants.is_hopeful and all(_is_unsigned_step(each, variable) for each in sums):
                    self.stepped.add(variable)
                    self.rising[variable] = sums

    def _track(self, variable: SSAValue, stores: list[Operation], outside: Operation | None) -> None:
        self.tracked.add(variable)
        for store in stores:
            if _is_step(store.operands[0], variable):
                self.stepped.add(variable)
            op = store.parent_op()
            while op is not None and op is not outside:
                self.written_in[op].add(variable)
                op = op.parent_op()


def _is_step(value: SSAValue, variable: SSAValue) -> bool:
    return linear_form(value).coefficient(variable) == 1


def _is_unsigned_step(value: SSAValue, variable: SSAValue) -> bool:
    op = value.owner
    if (
        not prog.is_unsigned(value.type)
        or not isinstance(op, prog.ApplyOp)
        or op.function.data != "add"
        or is_exact(op)
    ):
        return False
    return _is_step(op.operands[0], variable) and 0 < (prog.integer_value(op.operands[1]) or 0) < 1 << 16


def is_number(value: SSAValue) -> bool:
    kind = prog.content_of(value)
    return isinstance(kind, IntegerType) and kind != i1 and not prog.is_wide(kind)


class Symbolic:
    def __init__(self, invariants: Invariants, variables: Variables, jumps: Jumps) -> None:
        self.invariants, self.variables, self.jumps = invariants, variables, jumps
        self.forms: Values = {}
        """Of subscripts, and of the loads of counters and tracked variables."""
        self.bounds: dict[Operation, Bounds] = {}
        self.conditions: dict[Operation, Condition] = {}
        self.contexts: dict[Block | None, Context] = {}
        self.entry_values: dict[Operation, Values] = {}
        """What the stepped variables hold before a statement."""
        self.values: Values = {}
        """What the variables hold now, and in the end, after the nest."""
        self.first_op: Operation | None = None
        self._context = Context()
        self._frozen: set[SSAValue] = set()

    def run(self, ops: Sequence[Operation]) -> None:
        self.values = dict.fromkeys(self.variables.tracked)
        for write in self.invariants.writes:
            variable = variable_of(write.place)
            if (
                variable is not None
                and variable in self.variables.stepped
                and not self.invariants.is_inside(variable.owner)
            ):
                self.values[variable] = self.invariants.snapshot(variable)
        self.first_op = next((op for op in ops if op.regions and not isinstance(op, prog.Declaration)), None)
        self.contexts[ops[0].parent] = self._context
        self._run(ops)

    def evaluate(self, region: Region, counters: Sequence[SSAValue]) -> list[Expr | None]:
        """What a region from elsewhere would yield inside loops over these variables."""
        outsider = Symbolic(self.invariants, self.variables, self.jumps)
        outsider.values = {variable: forms.counter(depth) for depth, variable in enumerate(counters)}
        outsider._region(region)
        assert region.block.last_op is not None
        return [self.invariants.affine(outsider.form(each)) for each in region.block.last_op.operands]

    def _run(self, ops: Iterable[Operation]) -> None:
        for op in ops:
            if op.regions:
                self._construct(op)
            elif isinstance(op, prog.LoadOp):
                if (variable := variable_of(op.place)) in self.values:
                    self.forms[op.result] = self.values[variable]
            elif isinstance(op, (prog.ElementOp, prog.SectionOp)):
                for subscript in op.operands[1:]:
                    self.form(subscript)
            elif isinstance(op, (prog.StoreOp, prog.AssignOp)):
                if (variable := variable_of(op.place)) in self.variables.tracked:
                    self.values[variable] = None if variable in self._frozen else self.form(op.value)

    def _region(self, region: Region, context: Context | None = None) -> None:
        outside = self._context
        self._context = self.contexts[region.block] = context or outside
        self._run(region.block.ops)
        self._context = outside

    def _forget(self, op: Operation) -> None:
        self.values.update(dict.fromkeys(self.variables.written_in.get(op, ())))

    def _construct(self, op: Operation) -> None:
        if self.variables.stepped:
            self.entry_values[op] = {each: self.values[each] for each in self.variables.stepped}
        frozen, unsure = self._frozen, self._context._replace(is_certain=False)
        if op in self.jumps.disturbed:
            self._frozen = frozen | self.variables.written_in.get(op, set())
            self._forget(op)
        if isinstance(op, prog.LoopOp):
            self._loop(op)
        elif isinstance(op, prog.IfOp):
            self._branch(op)
        elif isinstance(op, prog.ConditionalOp) and (condition := self._test_of_choice(op)) is not None:
            for region, taken in zip(op.regions, (condition, ~condition), strict=True):
                self._region(region, self._context._replace(domain=self._context.domain & taken))
        elif isinstance(op, prog.StatementOp | prog.BlockOp | prog.Declaration):
            for region in op.regions:
                self._region(region, unsure if op in self.jumps.disturbed else None)
            if isinstance(op, prog.VariableOp) and op.place in self.values:
                self.values[op.place] = None
        elif not isinstance(op, prog.ProcedureOp):
            for region in op.regions:
                self._forget(op)
                self._region(region, unsure)
            self._forget(op)
        self._frozen = frozen

    def _test_of_choice(self, op: prog.ConditionalOp) -> Condition | None:
        """If it only chooses between two values, and by the counters."""
        condition = None if any(map(_stores_in, op.regions)) else self.condition(op.condition)
        return condition if condition is not None and condition.counters else None

    def _branch(self, op: prog.IfOp) -> None:
        self._region(op.test)
        context, before = self._context, dict(self.values)
        condition = None if self.variables.written_in.get(op) and _stores_in(op.test) else self.condition(op.condition)
        if condition is None:
            inside = [context._replace(is_certain=False)] * 2
        else:
            self.conditions[op] = condition
            context = context._replace(is_certain=context.is_certain and op not in self.jumps.disturbed)
            inside = [context._replace(domain=context.domain & each) for each in (condition, ~condition)]
        self._region(op.then, inside[0])
        after_then, self.values = self.values, before
        self._region(op.otherwise, inside[1])
        self.values = {key: _merged(condition, after_then.get(key), value) for key, value in self.values.items()}

    def _loop(self, op: prog.LoopOp) -> None:
        self._region(op.bounds)
        context, variable = self._context, variable_of(op.counter) or op.counter
        counter, bounds = forms.counter(context.depth), self._bounds_of(op)
        inside = Context(context.depth + 1, context.domain, False, False)
        if bounds:
            self.bounds[op] = bounds
            is_certain = context.is_certain and op not in self.jumps.disturbed
            inside = Context(
                inside.depth, inside.domain & forms.in_range(counter, *bounds), is_certain, context.is_bounded
            )
        before = dict(self.values)
        steps = self._steps_of(op, variable, inside) if bounds else {}
        self._forget(op)
        self.values[variable] = counter
        if bounds:
            self.values.update(self._advanced(before, steps, bounds, (counter - bounds.first) // bounds.step))
        self._region(op.body, inside)
        self._forget(op)
        self.values[variable] = None
        if bounds and steps:
            trips = (bounds.last - bounds.first) // bounds.step + 1
            if not implies(context.domain, at_least(trips, 0)):
                trips = forms.extreme("max", [trips, ZERO])
            self.values.update(self._advanced(before, steps, bounds, trips))

    def _bounds_of(self, op: prog.LoopOp) -> Bounds | None:
        first, last, step = (self.invariants.affine(self.form(each)) for each in op.range)
        if op is self.first_op and not _stores_in(op.bounds):
            # These are read once, before anything changes.
            first = first or self.invariants.snapshot(op.range[0])
            last = last or self.invariants.snapshot(op.range[1])
        if first is None or last is None or step is None or not step.number or _stores_in(op.bounds):
            return None
        return Bounds(first, last, step.number)

    def _steps_of(self, op: prog.LoopOp, counter: SSAValue, inside: Context) -> dict[SSAValue, Expr]:
        """By how much one iteration moves each induction variable."""
        candidates = [each for each in self.variables.written_in.get(op, ()) if each in self.variables.stepped]
        starts = {each: symbol(f"x{n}") for n, each in enumerate(candidates) if self.values[each] is not None}
        if not starts or op in self.jumps.disturbed:
            return {}
        probe = Symbolic(self.invariants, self.variables, self.jumps)
        probe.values = dict.fromkeys(self.values) | {
            key: value for key, value in self.values.items() if value is not None and not value.numbers_of("x")
        }
        probe._forget(op)
        probe.values |= {**starts, counter: forms.counter(inside.depth - 1)}
        probe._region(op.body, inside._replace(is_certain=False))
        steps = {each: end - start for each, start in starts.items() if (end := probe.values[each]) is not None}
        return {each: step for each, step in steps.items() if not step.numbers_of("x")}

    def _advanced(self, before: Values, steps: dict[SSAValue, Expr], bounds: Bounds, iterations: Expr) -> Values:
        at = {f"c{self._context.depth}": bounds.first + symbol("t0") * bounds.step}
        moved = {each: sum_below(step.substitute(at), "t0", iterations) for each, step in steps.items()}
        return {each: start + by if by and (start := before[each]) else None for each, by in moved.items()}

    def form(self, value: SSAValue) -> Expr | None:
        if value not in self.forms:
            found = self._arithmetic(value) if is_number(value) else None
            if found is None and is_number(value) and not isinstance(value.type, prog.RefType):
                found = self._parameter(value)
            self.forms[value] = found if found and len(found.text) < _LONGEST_FORM else None
        return self.forms[value]

    def _parameter(self, value: SSAValue) -> Expr | None:
        is_wide = prog.is_unsigned(value.type) and prog.size_of(value.type) == prog.WORD
        if is_wide or not self.invariants.is_invariant(value):
            return None
        return self.invariants.parameter(value, self._context.depth, self._context.domain, self._context.is_certain)

    def _arithmetic(self, value: SSAValue) -> Expr | None:
        op = value.owner
        if (number := prog.integer_value(value)) is not None:
            return forms.constant(number)
        if isinstance(op, prog.ConditionalOp) and not any(map(_stores_in, op.regions)):
            return self._chosen(op.condition, prog.yielded(op, 0)[0], prog.yielded(op, 1)[0])
        if not isinstance(op, prog.ApplyOp):
            return None
        function = op.function.data
        if function == "select":
            return self._chosen(*op.operands)
        # A value that has a form is far from the ends of 64 bits.
        is_kept = function == "convert" and value.type == i64 and is_number(op.operands[0])
        is_rising = any(value in sums for sums in self.variables.rising.values())
        if function not in _FUNCTIONS or not (is_exact(op) or is_kept or is_rising) or op.operands[0].type == i1:
            return None
        operands = [form for each in op.operands if (form := self.form(each)) is not None]
        return self._applied(function, operands[0], operands[-1]) if len(operands) == len(op.operands) else None

    def _applied(self, function: str, left: Expr, right: Expr) -> Expr | None:
        match function:
            case "convert" | "paren" | "neg":
                return -left if function == "neg" else left
            case "add" | "sub":
                return left + right if function == "add" else left - right
            case "mul":
                return left * right
            case "min" | "max" | "abs":
                return (
                    forms.extreme("max", [left, -left]) if function == "abs" else forms.extreme(function, [left, right])
                )
            case "shl" | "shr" if right.number in range(62):
                return left * (1 << right.constant) if function == "shl" else left // (1 << right.constant)
            case "floordiv" | "mod" if right.number:
                return left // right.constant if function == "floordiv" else left % right.constant
            case "div" | "rem" if right.number:
                quotient = self._truncated(left, right.constant)
                return quotient if function == "div" or quotient is None else left - quotient * right
            case "rem" | "mod" if left.counters and not right.counters and left.is_affine and right.is_affine:
                return self._wrapped(left, right, is_truncated=function == "rem")
        return None

    def _wrapped(self, index: Expr, period: Expr, is_truncated: bool) -> Expr | None:
        """A periodic subscript, which is never more than a period or two away from its range."""
        domain = self._context.domain
        if not implies(domain, at_least(period, 1) & at_least(index + period, 0) & at_most(index, period * 3 - 1)):
            return None
        result = index
        for turns in (1, 2):
            if not implies(domain, at_most(index, period * turns - 1)):
                result = forms.choice(at_least(index, period * turns), index - period * turns, result)
        if implies(domain, at_least(index, 0)):
            return result
        return forms.choice(at_most(index, -period if is_truncated else -1), index + period, result)

    def _truncated(self, dividend: Expr, divisor: int) -> Expr | None:
        sign, size = (1 if divisor > 0 else -1), abs(divisor)
        if not dividend.is_affine:
            return exact_quotient(dividend, divisor)
        if implies(self._context.domain, at_least(dividend, 0)):
            return forms.floor(dividend, size) * sign
        if not dividend.counters and dividend.number is None:
            return None
        above, below = (forms.extreme("max", [each, ZERO]) // size for each in (dividend, -dividend))
        return (above - below) * sign

    def _chosen(self, test: SSAValue, then: SSAValue, otherwise: SSAValue) -> Expr | None:
        condition, first, second = self.condition(test), self.form(then), self.form(otherwise)
        chosen = forms.choice(condition, first, second) if condition and first and second else None
        return chosen if chosen and (chosen.is_affine or (chosen.counters and forms.cases_of(chosen))) else None

    def condition(self, value: SSAValue) -> Condition | None:
        op = value.owner
        if isinstance(op, prog.ConstantOp):
            return TRUE if op.number else FALSE
        found = None
        if isinstance(op, prog.ConditionalOp):
            test, then, otherwise = map(self.condition, (op.condition, *prog.yielded(op, 0), *prog.yielded(op, 1)))
            if test and then and otherwise:
                found = test | otherwise if then == TRUE else (test & then) | (~test & otherwise)
        elif isinstance(op, prog.ApplyOp):
            found = self._test(op)
        if found is None and (flag := self._parameter(value)):
            return at_least(flag, 1)
        return found if found and len(found.text) < _LONGEST_FORM else None

    def _test(self, op: prog.ApplyOp) -> Condition | None:
        function = op.function.data
        if function in prog.COMPARISONS:
            left, right = (self.invariants.affine(self.form(each)) for each in op.operands)
            return _compared(function, left - right) if left and right else None
        if function not in ("and", "or", "not", "paren") or op.result.type != i1:
            return None
        parts = [part for each in op.operands if (part := self.condition(each)) is not None]
        if len(parts) < len(op.operands):
            return None
        return ~parts[0] if function == "not" else forms.any_of(parts) if function == "or" else forms.all_of(parts)


_FUNCTIONS = frozenset("convert paren neg add sub mul min max abs shl shr floordiv mod div rem".split())  # noqa: SIM905


def _merged(condition: Condition | None, then: Expr | None, otherwise: Expr | None) -> Expr | None:
    """What a variable holds after a branch. After one such as `if (next > n) next = 1`, it is a choice."""
    if then is None or otherwise is None or then == otherwise:
        return then and otherwise
    if condition is None or then.numbers_of("x") or otherwise.numbers_of("x"):
        return None
    chosen = forms.choice(condition, then, otherwise)
    return chosen if forms.cases_of(chosen) and len(chosen.text) < _LONGEST_FORM else None


def _compared(function: str, margin: Expr) -> Condition:
    if function in ("eq", "ne"):
        return forms.equal(margin, 0) if function == "eq" else ~forms.equal(margin, 0)
    return at_least(margin, int(function == "gt")) if function[0] == "g" else at_most(margin, -int(function == "lt"))


def _stores_in(region: Region) -> bool:
    """Whether an expression may have a side effect."""
    return any(
        isinstance(op, prog.StoreOp | prog.AssignOp | prog.AccessOp | prog.EffectOp)
        or (isinstance(op, prog.CallOp) and not op.has("pure") and not op.has("const"))
        for op in prog.walk(region)
    )
