"""Code that bounds, before a construct runs, every value that an integer expression in it can take."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerType, i64
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.linear import integer_range, is_exact, structure_of
from loopwright.dialects import prog
from loopwright.lowering.gpu.uses import guarded, has_no_size, is_inside, presence_tests

_FARTHEST = 1 << 36
"""Stands for no bound, and can still be multiplied by a stride."""
_NARROW = 16
"""Bits of a number whose type bounds it well enough."""


class Interval(NamedTuple):
    low: SSAValue
    high: SSAValue


class Unbounded(Exception):
    pass


class Intervals:
    """Writes into one statement. The ends are right whenever the expression is evaluated, but need not be reached."""

    def __init__(self, builder: prog.Builder, root: Operation, may_change: Callable[[SSAValue], bool]) -> None:
        self.builder, self.root, self.may_change = builder, root, may_change
        self._known: dict[Hashable, Interval] = {}
        self._open: set[SSAValue] = set()

    def of(self, value: SSAValue) -> Interval:
        if value not in self._known:
            if value in self._open or not isinstance(value.type, IntegerType):
                raise Unbounded
            self._open.add(value)
            try:
                self._known[value] = self._compute(value)
            finally:
                self._open.discard(value)
        return self._known[value]

    def hull(self, intervals: Iterable[Interval]) -> Interval:
        listed = list(intervals)
        if not listed:
            raise Unbounded
        return Interval(self._fold("min", (e.low for e in listed)), self._fold("max", (e.high for e in listed)))

    def trips(self, loop: prog.LoopOp) -> SSAValue:
        """The most that a loop has."""
        low, high = self._of_counter(loop)
        distance = self._apply("sub", high, low)
        step = abs(prog.integer_value(loop.range[2]) or 1)
        return self._count(self._apply("floordiv", distance, self._number(step)) if step > 1 else distance)

    def extent(self, array: SSAValue, dimension: int) -> SSAValue:
        """The most."""
        return self._inquiry(prog.Inquiry.EXTENT, array, dimension).high

    def section(self, array: SSAValue, elements: Sequence[prog.ElementOp]) -> SSAValue:
        """The part of an array that holds these elements, with all but the last dimension whole."""
        last = prog.rank_of(prog.content_of(array)) - 1
        low, high = self.hull(self.of(each.subscripts[last]) for each in elements)
        if has_no_size(array):
            least, most = self._number(-_FARTHEST), self._number(_FARTHEST)
        else:
            least, most = (self.builder.inquire(end, array, last) for end in (prog.Inquiry.LOWER, prog.Inquiry.UPPER))
        ends = prog.Range(self._apply("max", low, least), self._apply("min", high, most))
        return self.builder.value(prog.SectionOp(array, [*[prog.Range()] * last, ends]))

    # Arithmetic, each value of which is made once

    def _number(self, number: int) -> SSAValue:
        if number not in self._known:
            self._known[number] = Interval(*[self.builder.constant(number)] * 2)
        return self._known[number].low

    def _apply(self, function: str, *operands: SSAValue) -> SSAValue:
        if (key := (function, *operands)) not in self._known:
            value = self.builder.apply(function, *operands)
            if isinstance(value.owner, prog.ApplyOp) and function in ("add", "sub", "mul"):
                value.owner.add_flags("wraps")
            self._known[key] = Interval(value, value)
        return self._known[key].low

    def _fold(self, function: str, values: Iterable[SSAValue]) -> SSAValue:
        return reduce(lambda one, other: self._apply(function, one, other), dict.fromkeys(values))

    def _count(self, distance: SSAValue) -> SSAValue:
        return self._apply("max", self._apply("add", distance, self._number(1)), self._number(0))

    def _corners(self, function: str, left: Interval, right: Interval) -> Interval:
        corners = [self._apply(function, one, other) for one in left for other in right]
        return Interval(self._fold("min", corners), self._fold("max", corners))

    def _choice(self, holds: SSAValue, then: Interval, otherwise: Interval) -> Interval:
        return Interval(*(self._apply("select", holds, *pair) for pair in zip(then, otherwise, strict=True)))

    def _of_type(self, value: SSAValue) -> Interval:
        least, most = integer_range(value.type)
        return Interval(self._number(max(least, -_FARTHEST)), self._number(min(most, _FARTHEST)))

    def _point(self, key: Hashable, place: SSAValue, value: Callable[[], SSAValue]) -> Interval:
        """Zero if the place does not exist, and so is not used either."""
        if ("point", key) not in self._known:
            tests = presence_tests(self.builder, place)
            found = guarded(self.builder, tests, i64, lambda: [self.builder.convert(value(), i64)])
            self._known["point", key] = Interval(found, found)
        return self._known["point", key]

    # Expressions

    def _compute(self, value: SSAValue) -> Interval:
        op = value.owner
        assert isinstance(value.type, IntegerType)
        if (number := prog.integer_value(value)) is not None:
            is_wrapped = prog.is_unsigned(value.type) and value.type.bitwidth < 64
            return Interval(*[self._number(number % (1 << value.type.bitwidth) if is_wrapped else number)] * 2)
        try:
            match op:
                case prog.ApplyOp():
                    return self._of_function(op)
                case prog.LoadOp():
                    return self._of_content(op.place, op)
                case prog.ConditionalOp():
                    return self.hull(self.of(prog.yielded(op, branch)[0]) for branch in (0, 1))
                case prog.InquireOp() if op.dimension is not None:
                    return self._inquiry(op.what.data, op.base, op.dimension.data)
            raise Unbounded
        except Unbounded:
            if value.type.bitwidth > _NARROW:
                raise
            return self._of_type(value)

    def _of_function(self, op: prog.ApplyOp) -> Interval:
        function = op.function.data
        if function == "select":
            return self.hull(map(self.of, op.operands[1:]))
        if function in ("mod", "rem", "and"):
            return self._of_remainder(op)
        found = self._mathematical(function, [self.of(each) for each in op.operands])
        if is_exact(op) or function in ("min", "max", "div"):
            return found
        whole = self._of_type(op.result)
        fits = self._apply("and", self._apply("ge", found.low, whole.low), self._apply("le", found.high, whole.high))
        return self._choice(fits, found, whole)

    def _mathematical(self, function: str, operands: list[Interval]) -> Interval:
        left, right, zero = operands[0], operands[-1], self._number(0)
        match function:
            case "convert" | "paren":
                return left
            case "add" | "min" | "max":
                return Interval(*(self._apply(function, *pair) for pair in zip(left, right, strict=True)))
            case "sub":
                return Interval(self._apply("sub", left.low, right.high), self._apply("sub", left.high, right.low))
            case "neg":
                return self._mathematical("sub", [Interval(zero, zero), left])
            case "abs":
                return Interval(zero, self._apply("max", left.high, self._apply("sub", zero, left.low)))
            case "mul" | "shl" | "shr":
                return self._corners(function, left, right)
            case "div" | "floordiv":
                divisor = Interval(*(self._apply("max", each, self._number(1)) for each in right))
                largest = self._mathematical("abs", [left]).high
                any_sign = Interval(self._apply("sub", zero, largest), largest)
                return self._choice(
                    self._apply("gt", right.low, zero), self._corners(function, left, divisor), any_sign
                )
        raise Unbounded

    def _of_remainder(self, op: prog.ApplyOp) -> Interval:
        function, divisor, zero = op.function.data, self.of(op.operands[1]), self._number(0)
        if function == "and":
            is_natural = self._apply("ge", divisor.low, zero)
            return self._choice(is_natural, Interval(zero, divisor.high), self._of_type(op.result))
        most = self._apply("sub", self._mathematical("abs", [divisor]).high, self._number(1))
        any_sign, natural = Interval(self._apply("sub", zero, most), most), Interval(zero, most)
        if prog.is_unsigned(op.result.type):
            return natural
        try:
            signed_like = divisor if function == "mod" else self.of(op.operands[0])
        except Unbounded:
            return any_sign
        return self._choice(self._apply("ge", signed_like.low, zero), natural, any_sign)

    def _of_content(self, place: SSAValue, reader: Operation) -> Interval:
        """What a load or a call finds in a place."""
        op = reader.parent_op()
        while op is not None and self.root.is_ancestor(op):
            if isinstance(op, prog.LoopOp) and op.counter is place and op.body.is_ancestor(reader):
                return self._of_counter(op)
            op = op.parent_op()
        if self._is_at_hand(place) and not self.may_change(place):
            return self._point(structure_of(place), place, lambda: self.builder.load(self.builder.copy(place)))
        variable = place.owner
        if not isinstance(variable, prog.VariableOp) or not (is_inside(place, self.root) or self._is_private(place)):
            raise Unbounded
        found = [
            self._of_content(actual, call) if isinstance(actual.type, prog.RefType) else self.of(actual)
            for call, actual in self._actuals(variable)
        ]
        for op in (use.operation for use in place.uses if self.root.is_ancestor(use.operation)):
            is_listed = isinstance(op, prog.LoopOp) and op.counter is not place
            is_read = isinstance(op, prog.LoadOp) or (isinstance(op, prog.CallOp) and _only_reads(op, place))
            if isinstance(op, prog.StoreOp):
                found.append(self.of(op.value))
            elif not is_listed and not is_read:
                raise Unbounded
        return self.hull(found)

    def _of_counter(self, loop: prog.LoopOp) -> Interval:
        first, last, step = self.of(loop.range[0]), self.of(loop.range[1]), prog.integer_value(loop.range[2])
        if not step:
            return self.hull([first, last])
        return Interval(first.low, last.high) if step > 0 else Interval(last.low, first.high)

    def _is_private(self, place: SSAValue) -> bool:
        loops = (op for op in (self.root, *self.root.regions[-1].block.ops) if isinstance(op, prog.LoopOp))
        return any(loop.sharings.get(place) is prog.Sharing.PRIVATE for loop in loops)

    def _is_at_hand(self, place: SSAValue) -> bool:
        """Whether it is the same place throughout, and can be looked at beforehand."""
        op = place.owner
        if isinstance(op, prog.ComponentOp | prog.NameOp) and len(op.operands) == 1:
            return self._is_at_hand(op.base)
        if isinstance(op, prog.ElementOp) and isinstance(prog.content_of(place), prog.RecordType):
            return not has_no_size(op.base) and self._is_at_hand(op.base) and all(map(self._is_steady, op.subscripts))
        is_outside = isinstance(op, prog.Declaration) and not is_inside(place, self.root)
        return is_outside and not presence_tests(self.builder, place)

    def _is_steady(self, subscript: SSAValue) -> bool:
        op = subscript.owner
        if isinstance(op, prog.LoadOp):
            is_variable = isinstance(op.place.owner, prog.VariableOp)
            return is_variable and self._is_at_hand(op.place) and not self.may_change(op.place)
        if isinstance(op, prog.ApplyOp):
            return op.function.data in ("convert", "add", "sub") and all(map(self._is_steady, op.operands))
        return isinstance(op, prog.ConstantOp)

    def _actuals(self, variable: prog.VariableOp) -> list[tuple[prog.CallOp, SSAValue]]:
        """For a dummy argument of a procedure within the construct."""
        procedure = variable.parent_op()
        if variable.position is None or not isinstance(procedure, prog.ProcedureOp):
            return []
        calls = (op for op in prog.walk(self.root) if isinstance(op, prog.CallOp) and op.symbol == procedure.symbol)
        return [(call, call.arguments[variable.position.data]) for call in calls]

    def _inquiry(self, what: str, array: SSAValue, dimension: int) -> Interval:
        op, builder = array.owner, self.builder
        box = op.base if isinstance(op, prog.DerefOp) else array
        if self._is_at_hand(box) and not (isinstance(prog.content_of(box), prog.BoxType) and self.may_change(box)):
            key = (what, structure_of(box), dimension)
            return self._point(key, box, lambda: builder.inquire(prog.Inquiry(what), builder.copy(array), dimension))
        if what != prog.Inquiry.EXTENT or not is_inside(array, self.root):
            raise Unbounded
        most: Iterable[SSAValue] = ()
        if isinstance(op, prog.SectionOp):
            ranges = [index for index, each in enumerate(op.subscripts) if isinstance(each, prog.Range)]
            most = [] if has_no_size(op.base) else [self.extent(op.base, ranges[dimension])]
        elif isinstance(op, prog.AssociateOp):
            most = [self.extent(op.selected, dimension)]
        elif isinstance(op, prog.VariableOp) and op.passing and op.passing.data == prog.Passing.DESCRIPTOR:
            most = [self.extent(each, dimension) for _, each in self._actuals(op)]
        elif isinstance(op, prog.VariableOp) and len(op.bound_values) > 2 * dimension + 1:
            lower, upper = map(self.of, op.bound_values[2 * dimension : 2 * dimension + 2])
            most = [self._count(self._apply("sub", upper.high, lower.low))]
        return self.hull(Interval(self._number(0), each) for each in most)


def _only_reads(call: prog.CallOp, place: SSAValue) -> bool:
    intents = call.words_of("intents")
    return all(intents[index : index + 1] == ("in",) for index, each in enumerate(call.values) if each is place)
