"""C's arithmetic in the IR, with constants folded and simple choices made branch-free."""

from __future__ import annotations

import operator
from collections.abc import Callable

from xdsl.dialects.builtin import AnyFloat, i1, i64
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.analysis.effects import expression_ops
from loopwright.dialects import prog
from loopwright.frontends.cxx.lifting.ranges import cannot_trap
from loopwright.frontends.cxx.syntax.kinds import is_integer

FUNCTIONS = {
    **{"+": "add", "-": "sub", "*": "mul", "/": "div", "%": "rem", "<<": "shl", ">>": "shr"},
    **{"&": "and", "|": "or", "^": "xor", "==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"},
}
_OVERFLOWING = ("add", "sub", "mul", "neg")


def _divided(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_FOLDED: dict[str, Callable[..., int]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "xor", *prog.COMPARISONS)},
    **{"and": operator.and_, "or": operator.or_, "shl": operator.lshift, "shr": operator.rshift},
    **{"div": _divided, "rem": lambda left, right: left - right * _divided(left, right), "min": min, "max": max},
}


def folded(operator: str, left: int, right: int) -> int | None:
    function = FUNCTIONS[operator]
    return _FOLDED[function](left, right) if _is_defined(function, right) else None


class Numbers:
    def __init__(self, builder: prog.Builder, signed_wraps: bool) -> None:
        self.builder = builder
        self.signed_wraps = signed_wraps

    def apply(self, function: str, *operands: SSAValue | int) -> SSAValue:
        kind = next(each.type for each in operands if isinstance(each, SSAValue))
        known = [each if isinstance(each, int) else prog.integer_value(each) for each in operands]
        if is_integer(kind) and function in _FOLDED and None not in known and _is_defined(function, known[-1] or 0):
            return self.builder.constant(_FOLDED[function](*known), i1 if function in prog.COMPARISONS else kind)
        result = self.builder.apply(function, *operands)
        may_wrap = function == "shl" or (self.signed_wraps and function in _OVERFLOWING)
        if may_wrap and is_integer(kind) and not prog.is_unsigned(kind) and isinstance(result.owner, prog.ApplyOp):
            result.owner.add_flags("wraps")
        return result

    def wrapping(self, function: str, left: SSAValue, right: SSAValue) -> SSAValue:
        return Numbers(self.builder, signed_wraps=True).apply(function, left, right)

    def convert(self, value: SSAValue, kind: Attribute) -> SSAValue:
        builder = self.builder
        if value.type == kind:
            return value
        if isinstance(kind, prog.LogicalType):
            return builder.convert(self.truth(value), kind)
        if isinstance(value.type, prog.LogicalType) or value.type == i1:
            return self.select(self.truth(value), builder.constant(1, kind), builder.constant(0, kind))
        number = prog.integer_value(value)
        if number is not None and isinstance(kind, AnyFloat) and abs(number) < 1 << 24:
            return builder.constant(number, kind)
        if prog.ADDRESS in (value.type, kind):
            value = builder.convert(value, i64)
        return builder.convert(value, kind)

    def truth(self, value: SSAValue) -> SSAValue:
        op = value.owner
        if value.type == i1:
            return value
        if isinstance(value.type, prog.LogicalType):
            is_stored = isinstance(op, prog.ApplyOp) and op.operands[0].type == i1 and op.function.data == "convert"
            return op.operands[0] if is_stored and isinstance(op, prog.ApplyOp) else self.builder.convert(value, i1)
        if isinstance(op, prog.ApplyOp) and op.function.data == "select":
            if [prog.integer_value(each) for each in op.operands[1:]] == [1, 0]:
                return op.operands[0]
        return self.apply("ne", self.convert(value, i64) if value.type == prog.ADDRESS else value, 0)

    def negation(self, condition: SSAValue) -> SSAValue:
        known = prog.integer_value(condition)
        return self.builder.apply("not", condition) if known is None else self.builder.constant(not known, i1)

    def select(self, condition: SSAValue, then: SSAValue, otherwise: SSAValue) -> SSAValue:
        if (known := prog.integer_value(condition)) is not None:
            return then if known else otherwise
        if then.type == i1 and prog.integer_value(otherwise) == 0:
            return self.builder.apply("and", condition, then)
        if then.type == i1 and prog.integer_value(then) == 1:
            return self.builder.apply("or", condition, otherwise)
        return self.builder.apply("select", condition, then, otherwise)

    def extreme(self, function: str, best: SSAValue, other: SSAValue) -> SSAValue:
        """`min` or `max` as C++ has them: the first of equals wins, and a NaN only if it comes first."""
        if is_integer(best.type):
            return self.apply(function, best, other)
        return self.select(self.apply("lt" if function == "min" else "gt", other, best), other, best)

    def choose(
        self, condition: SSAValue, kind: Attribute, then: Callable[[], SSAValue], otherwise: Callable[[], SSAValue]
    ) -> SSAValue:
        """Evaluates just one of two expressions, unless nothing can tell that both were."""
        if (known := prog.integer_value(condition)) is not None:
            return then() if known else otherwise()
        choice = self.builder.add(prog.ConditionalOp(condition, kind))
        self.builder.fill(choice.then, lambda: [then()])
        self.builder.fill(choice.otherwise, lambda: [otherwise()])
        (first,), (second,) = prog.yielded(choice, 0), prog.yielded(choice, 1)
        inside = [op for region in choice.regions for op in region.block.ops if not isinstance(op, prog.YieldOp)]
        tested = _unconditional_ops(condition)
        if not all(_is_safe(op, tested) for op in inside) or not _follows_closely(choice, tested):
            return choice.result
        for op in inside:
            self.builder.move(op)
        prog.erase(choice)
        return self._extremum(condition, first, second) or self.select(condition, first, second)

    def _extremum(self, condition: SSAValue, first: SSAValue, second: SSAValue) -> SSAValue | None:
        test = condition.owner
        if not isinstance(test, prog.ApplyOp) or test.function.data not in ("lt", "le", "gt", "ge"):
            return None
        left, right = test.operands
        is_straight = are_same(first, left) and are_same(second, right)
        if not is_straight and not (are_same(first, right) and are_same(second, left)):
            return None
        if not is_integer(left.type):
            return self.select(condition, *((left, right) if is_straight else (right, left)))
        return self.apply("min" if (test.function.data in ("lt", "le")) == is_straight else "max", left, right)


def _is_defined(function: str, right: int) -> bool:
    return right != 0 if function in ("div", "rem") else 0 <= right < 64 if function in ("shl", "shr") else True


def _unconditional_ops(condition: SSAValue) -> list[Operation]:
    assert isinstance(condition.owner, Operation)
    return [op for op in expression_ops(condition) if op.parent is condition.owner.parent]


def _follows_closely(choice: Operation, tested: list[Operation]) -> bool:
    """Whether nothing was stored since the condition's loads."""
    waiting = {op for op in tested if isinstance(op, prog.LoadOp)}
    op = choice.prev_op
    while waiting and op is not None:
        if any(isinstance(each, prog.StoreOp) for each in (op, *prog.walk(op))):
            return False
        waiting.discard(op)
        op = op.prev_op
    return True


def _is_safe(op: Operation, tested: list[Operation]) -> bool:
    if cannot_trap(op) or isinstance(op, prog.PartOp | prog.ViewOp):
        return True
    if isinstance(op, prog.LoadOp) and isinstance(op.place.owner, prog.VariableOp):
        return True
    return bool(op.results) and any(are_same(op.results[0], each.results[0]) for each in tested)


def are_same(one: SSAValue, other: SSAValue) -> bool:
    """Whether they are the same expression."""
    first, second = one.owner, other.owner
    if one is other or not isinstance(first, Operation) or not isinstance(second, Operation):
        return one is other
    if type(first) is not type(second) or first.regions or one.type != other.type:
        return False
    if first.properties != second.properties or len(first.operands) != len(second.operands):
        return False
    return all(map(are_same, first.operands, second.operands))
