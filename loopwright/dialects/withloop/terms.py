"""Scalar expressions as immutable trees, which simplify as they are made, and the way to and from ops."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from ctypes import c_float
from functools import reduce
from typing import Any, NamedTuple

from xdsl.dialects.builtin import IntegerType, Signedness, f32, f64, i1, i8, i16, i32, i64
from xdsl.ir import Attribute, SSAValue

from loopwright.dialects import prog
from loopwright.dialects.withloop.ops import SelectOp, WrapOp

UNSIGNED = {"ubyte": 8, "ushort": 16, "uint": 32, "ulong": 64}
BITS = {"char": 8, "short": 16, "int": 32, "long": 64, **UNSIGNED}
TYPES: dict[str, Attribute] = {
    **{"bool": i1, "char": i8, "short": i16, "int": i32, "long": i64, "float": f32, "double": f64},
    **{kind: IntegerType(bits, Signedness.UNSIGNED) for kind, bits in UNSIGNED.items()},
    "address": prog.ADDRESS,
}
_KINDS = {attribute: kind for kind, attribute in TYPES.items()}


def range_of(kind: str) -> tuple[int, int]:
    """The integers that a kind holds without a gap."""
    if kind in BITS and kind not in UNSIGNED:
        return -(1 << BITS[kind] - 1), (1 << BITS[kind] - 1) - 1
    most = (1 << {"bool": 1, "float": 24, "double": 53, **UNSIGNED}[kind]) - 1
    return -most * (kind in ("float", "double")), most


def fits_in(kind: str, wider: str) -> bool:
    """Whether a conversion keeps every value."""
    if kind in ("float", "double"):
        return wider in (kind, "double")
    return range_of(wider)[0] <= range_of(kind)[0] and range_of(kind)[1] <= range_of(wider)[1]


class Term(NamedTuple):
    """`function` is one of `prog.apply`'s, `wrap`, or has a `leaf`: `constant`, `load`, `element`, `address`."""

    function: str
    kind: str
    arguments: tuple[Term, ...] = ()
    leaf: Any = None

    @property
    def known(self) -> int | None:
        """The value of a constant that is not a real."""
        return self.leaf if self.function == "constant" and isinstance(self.leaf, int) else None


def constant(number: float, kind: str = "int") -> Term:
    if kind in BITS:
        least = 0 if kind in UNSIGNED else -(1 << BITS[kind] - 1)
        number = (int(number) - least) % (1 << BITS[kind]) + least
    elif kind in ("float", "double"):
        number = c_float(number).value if kind == "float" else float(number)
    return Term("constant", kind, (), int(bool(number)) if kind == "bool" else number)


ZERO, ONE, TRUE, FALSE = constant(0), constant(1), constant(1, "bool"), constant(0, "bool")


class Range(NamedTuple):
    """One axis of a generator. The limit is not part of it."""

    first: Term
    limit: Term
    step: Term = ONE
    width: Term = ONE

    def holds(self, position: Term) -> Term:
        inside = apply("and", apply("ge", position, self.first), apply("lt", position, self.limit))
        if self.step == self.width:
            return inside
        offset = apply("sub", position, self.first)
        phase = apply("sub", offset, apply("mul", self.step, apply("floordiv", offset, self.step)))
        return apply("and", inside, apply("lt", phase, self.width))

    @property
    def last(self) -> Term:
        """The highest index, if there is any."""
        end = plus(self.limit, -1)
        if self.step == ONE:
            return end
        start = apply(
            "add", self.first, apply("mul", self.step, apply("div", apply("sub", end, self.first), self.step))
        )
        return start if self.width == ONE else apply("min", end, plus(apply("add", start, self.width), -1))


def membership(index: Sequence[Term], ranges: Sequence[Range]) -> Term:
    return all_of(axis.holds(position) for position, axis in zip(index, ranges, strict=True))


def load(variable: SSAValue) -> Term:
    return Term("load", _KINDS[prog.content_of(variable)], (), variable)


def _quotient(left: Any, right: Any) -> Any:
    if isinstance(left, float):
        return left / right
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _remainder(left: Any, right: Any) -> Any:
    return math.fmod(left, right) if isinstance(left, float) else left - right * _quotient(left, right)


FOLDS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs", "xor", "mod", *prog.COMPARISONS)},
    "and": operator.and_,
    "or": operator.or_,
    "min": min,
    "max": max,
    "div": _quotient,
    "rem": _remainder,
    "floordiv": operator.floordiv,
    "wrap": lambda index, extent: index % max(extent, 1),
    "convert": lambda number: number,
}
SCRAMBLING = ("rem", "mod", "and", "or", "xor", "shl", "shr", "select", "convert", "bitcast")
_OPPOSITES = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "le": "gt", "gt": "le"}
_DIVISIONS = ("div", "rem", "mod", "floordiv")


def apply(function: str, *arguments: Term, kind: str | None = None) -> Term:
    kind = kind or ("bool" if function in prog.COMPARISONS else arguments[-1].kind)
    first, last = arguments[0], arguments[-1]
    is_constant = all(each.function == "constant" and math.isfinite(each.leaf) for each in arguments)
    if is_constant and function in FOLDS and (last.leaf or function not in _DIVISIONS):
        return constant(FOLDS[function](*(each.leaf for each in arguments)), kind)
    made = Term(function, kind, arguments)
    if function == "select" and first.known is not None:
        return arguments[1 if first.known else 2]
    if function == "convert" and first.kind == kind:
        return first
    if function == first.function == "convert" and first.arguments[0].kind == kind and fits_in(kind, first.kind):
        return first.arguments[0]
    if kind == "bool" and function == "not" and first.known is not None:
        return constant(not first.known, kind)
    if function == "not" and first.function in _OPPOSITES and first.arguments[0].kind in BITS:
        return first._replace(function=_OPPOSITES[first.function])
    if kind == "bool" and function in ("and", "or"):
        for one, other in ((first, last), (last, first)):
            if one.known is not None:
                return other if one.known == (function == "and") else one
    return _simplified_integers(made) if last.kind == "int" else made


def _simplified_integers(term: Term) -> Term:
    function, first, last = term.function, term.arguments[0], term.arguments[-1]
    if function in ("add", "sub", "neg", "mul"):
        return from_linear(*linear(term))
    if function in ("div", "floordiv") and last == ONE:
        return first
    if function in ("min", "max", *prog.COMPARISONS) and (gap := apply("sub", first, last).known) is not None:
        if function in prog.COMPARISONS:
            # A sum may wrap round, so only equality is certain.
            return constant(FOLDS[function](gap, 0), "bool") if gap == 0 or function in ("eq", "ne") else term
        return first if gap == 0 else term
    return term


def linear(term: Term) -> tuple[dict[Term, int], int]:
    """An integer as multiples of other terms, and a constant."""
    factors: dict[Term, int] = {}

    def gather(part: Term, scale: int) -> int:
        function, arguments = part.function, part.arguments
        if part.known is not None:
            return scale * part.known
        if function in ("add", "sub"):
            return gather(arguments[0], scale) + gather(arguments[1], scale if function == "add" else -scale)
        if function == "neg":
            return gather(arguments[0], -scale)
        for one, other in (arguments, arguments[::-1]) if function == "mul" else ():
            if one.known is not None:
                return gather(other, scale * one.known)
        factors[part] = factors.get(part, 0) + scale
        return 0

    offset = gather(term, 1)
    return {part: factor for part, factor in factors.items() if factor}, offset


def from_linear(factors: Mapping[Term, int], offset: int) -> Term:
    parts = [part if factor == 1 else Term("mul", "int", (constant(factor), part)) for part, factor in factors.items()]
    if offset or not parts:
        parts.append(constant(offset))
    return reduce(lambda total, part: Term("add", "int", (total, part)), parts)


def plus(term: Term, number: int) -> Term:
    return apply("add", term, constant(number, term.kind))


def converted(term: Term, kind: str) -> Term:
    if kind == "bool" and term.kind != kind:
        return apply("ne", term, constant(0, term.kind))
    return apply("convert", term, kind=kind)


def all_of(conditions: Iterable[Term]) -> Term:
    return reduce(lambda left, right: apply("and", left, right), conditions, TRUE)


def any_of(conditions: Iterable[Term]) -> Term:
    return reduce(lambda left, right: apply("or", left, right), conditions, FALSE)


def conjuncts(condition: Term) -> list[Term]:
    if condition.function == "and":
        return [part for each in condition.arguments for part in conjuncts(each)]
    return [] if condition == TRUE else [condition]


def same(left: Term, right: Term) -> bool:
    return left == right or apply("sub", left, right) == ZERO


def parts_of(term: Term) -> Iterator[Term]:
    pending = [term]
    while pending:
        yield (part := pending.pop())
        pending += part.arguments


def variables_of(term: Term) -> set[SSAValue]:
    return {part.leaf for part in parts_of(term) if part.function in ("load", "element")}


def reads_memory(term: Term) -> bool:
    return any(part.function == "element" for part in parts_of(term))


def is_harmless(term: Term) -> bool:
    """Whether it may be computed where the program would not."""
    return not any(
        part.function == "element"
        or (part.function in _DIVISIONS and part.kind in BITS and not _is_positive(part.arguments[1]))
        for part in parts_of(term)
    )


def _is_positive(term: Term) -> bool:
    return any(map(_is_positive, term.arguments)) if term.function == "max" else (term.known or 0) > 0


def substituted(term: Term, replacements: Mapping[Term, Term]) -> Term:
    """Replaces loads. Gives the very same term if it has none of them."""
    if not term.arguments:
        return replacements.get(term, term)
    return with_arguments(term, [substituted(each, replacements) for each in term.arguments])


def renamed(term: Term, names: Mapping[Any, Any]) -> Term:
    """With other variables, arrays among them."""
    if term.function == "constant":
        return term
    return Term(
        term.function,
        term.kind,
        tuple(renamed(each, names) for each in term.arguments),
        names.get(term.leaf, term.leaf),
    )


def with_arguments(term: Term, arguments: Sequence[Term]) -> Term:
    if all(map(operator.is_, arguments, term.arguments)):
        return term
    if term.function == "element":
        return term._replace(arguments=tuple(arguments))
    return apply(term.function, *arguments, kind=term.kind)


def emit(builder: prog.Builder, term: Term, *, is_index: bool = False) -> SSAValue:
    """Integers wrap round, except in indices and bounds, where that would hide them from the scheduler."""
    function, kind = term.function, TYPES[term.kind]
    if function == "constant":
        return builder.constant(term.leaf, kind)
    if function == "load":
        return builder.load(term.leaf)
    if function == "address":
        return builder.inquire(prog.Inquiry.ADDRESS, term.leaf)
    # What is scrambled before it becomes an index, as by a hash, is expected to wrap.
    is_inner_index = function == "element" or (is_index and (function not in SCRAMBLING or term.kind == "bool"))
    values = [emit(builder, each, is_index=is_inner_index) for each in term.arguments]
    if function == "element":
        return builder.value(SelectOp(term.leaf, values, kind))
    if function == "wrap":
        return builder.value(WrapOp(*values))
    op = builder.add(prog.ApplyOp(function, values, kind))
    is_signed = term.kind in BITS and term.kind not in UNSIGNED
    if is_signed and not (is_index and term.kind == "int") and function in ("add", "sub", "mul", "neg", "shl"):
        op.add_flags("wraps")
    return op.result


def emit_indices(builder: prog.Builder, indices: Iterable[Term]) -> list[SSAValue]:
    return [emit(builder, each, is_index=True) for each in indices]


def require(builder: prog.Builder, condition: Term, message: str, *shown: Term) -> None:
    """Stops the program unless the condition holds. Each `{}` in the message shows a value."""
    if not condition.known:
        with builder.if_(lambda: emit(builder, apply("not", condition)), ["unlikely"]), builder.statement():
            builder.add(prog.FailOp(message, [builder.convert(emit(builder, each), i64) for each in shown]))


def term_of(value: SSAValue) -> Term:
    """The inverse of `emit`."""
    op, kind = value.owner, _KINDS[value.type]
    if isinstance(op, prog.ConstantOp):
        return Term("constant", kind, (), op.number)
    if isinstance(op, prog.LoadOp):
        return Term("load", kind, (), op.place)
    if isinstance(op, prog.InquireOp):
        return Term("address", kind, (), op.base)
    if isinstance(op, SelectOp):
        return Term("element", kind, tuple(map(term_of, op.indices)), op.array)
    assert isinstance(op, (prog.ApplyOp, WrapOp))
    return Term(op.function.data if isinstance(op, prog.ApplyOp) else "wrap", kind, tuple(map(term_of, op.operands)))
