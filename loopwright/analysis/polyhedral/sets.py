"""The way between expressions and isl, and a limit on isl's work."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, reduce
from typing import Any

import islpy as isl

from loopwright.analysis.polyhedral.expressions import (
    FALSE,
    TRUE,
    Condition,
    Expr,
    all_of,
    any_of,
    at_least,
    at_most,
    choice,
    constant,
    equal,
    extreme,
    floor,
    symbol,
    symbols_in,
)

OPERATIONS = 3_000_000
"""What one question may cost, in isl's own unit; about two seconds."""


class TooHard(Exception):
    """isl ran out of its budget, or met a case that it cannot handle."""


@contextmanager
def budget(operations: int = OPERATIONS) -> Iterator[None]:
    """Raises `TooHard` when isl has done that much. Inside another budget, that one goes on."""
    context = isl.DEFAULT_CONTEXT
    is_outermost = context.get_max_operations() == 0
    if is_outermost:
        context.reset_operations()
        context.set_max_operations(operations)
    try:
        yield
    except isl.Error as error:
        raise TooHard from error
    finally:
        if is_outermost:
            context.set_max_operations(0)


def names(letter: str, count: int) -> tuple[str, ...]:
    return tuple(f"{letter}{index}" for index in range(count))


def other_side(text: str) -> str:
    """Renames the counters `c0, ...` to `d0, ...`, for the second statement of a pair."""
    return text.replace("c", "d")


def with_parameters(body: str, dimensions: Iterable[str]) -> str:
    """Every symbol that is not a dimension is a parameter."""
    return f"[{', '.join(sorted(symbols_in(body).difference(dimensions)))}] -> {body}"


@lru_cache(maxsize=1 << 12)
def set_of(dimensions: tuple[str, ...], condition: Condition) -> isl.Set:
    return isl.Set(with_parameters(f"{{ [{', '.join(dimensions)}] : {condition} }}", dimensions))


@lru_cache(maxsize=1 << 12)
def pairs_of(source_depth: int, target_depth: int, condition: str) -> isl.Map:
    """The map from counters `c0, ...` to counters `d0, ...`."""
    source, target = names("c", source_depth), names("d", target_depth)
    return isl.Map(
        with_parameters(f"{{ [{', '.join(source)}] -> [{', '.join(target)}] : {condition} }}", source + target)
    )


@lru_cache(maxsize=1 << 12)
def map_of(depth: int, values: tuple[Expr, ...]) -> isl.Map:
    """The map from counters to these functions of them."""
    equalities = " and ".join(f"d{index} = {value}" for index, value in enumerate(values))
    return pairs_of(depth, len(values), equalities or TRUE.text)


def image(depth: int, domain: Condition, values: Sequence[Expr]) -> isl.Set:
    return set_of(names("c", depth), domain).apply(map_of(depth, tuple(values)))


def union(sets: Iterable[isl.Set]) -> isl.Set:
    return reduce(isl.Set.union, sets).coalesce()


def is_possible(condition: Condition) -> bool:
    return condition != FALSE and (condition == TRUE or not set_of((), condition).is_empty())


def implies(facts: Condition, claim: Condition) -> bool:
    """False also when the claim is not affine."""
    return claim == TRUE or (claim.is_affine and not is_possible(facts & ~claim))


def as_parameters(points: isl.Set, dimensions: Sequence[str]) -> isl.Set:
    """Turns the first dimensions into parameters of these names."""
    for index, name in enumerate(dimensions):
        points = points.set_dim_name(isl.dim_type.set, index, name)
    return points.move_dims(isl.dim_type.param, points.dim(isl.dim_type.param), isl.dim_type.set, 0, len(dimensions))


def condition_of(points: isl.Set, dimensions: Sequence[str] = (), given: isl.Set | None = None) -> Condition:
    """When the first dimensions, under these names, have a point. What `given` says already is left out."""
    wanted = as_parameters(points, dimensions).params()
    known = isl.Set.universe(wanted.get_space()) if given is None else as_parameters(given, dimensions).params()
    if known.is_subset(wanted):
        return TRUE
    if wanted.intersect(known).is_empty():
        return FALSE
    wanted = wanted.compute_divs().coalesce().gist(known.compute_divs()).coalesce()
    return read_condition(isl.AstBuild.from_context(isl.Set.universe(wanted.get_space())).expr_from_set(wanted))


def expression_of(function: isl.PwAff) -> Expr:
    """Outside the function's domain the expression has any value."""
    function = function.coalesce()
    if function.n_piece() == 0:
        return constant(0)
    where = function.domain().params()
    return read_expression(isl.AstBuild.from_context(where).expr_from_pw_aff(function.project_domain_on_params()))


def range_of(points: isl.Set, dimension: int) -> tuple[Expr, Expr] | None:
    """The least and the greatest value in a dimension, if it is bounded."""
    count = points.dim(isl.dim_type.set)
    line = points.project_out(isl.dim_type.set, dimension + 1, count - dimension - 1)
    line = line.project_out(isl.dim_type.set, 0, dimension).remove_divs().coalesce()
    return (expression_of(line.dim_min(0)), expression_of(line.dim_max(0))) if line.is_bounded() else None


def constant_range(points: isl.Set, dimension: int) -> tuple[int | None, int | None]:
    """The same for all parameters; None where there is no bound."""
    points = points.project_out(isl.dim_type.param, 0, points.dim(isl.dim_type.param))
    low, high = points.dim_min_val(dimension), points.dim_max_val(dimension)
    return low.to_python() if low.is_int() else None, high.to_python() if high.is_int() else None


# islpy's stubs give these enumerations other types and names than they have.
_OP: Any = isl.ast_expr_op_type
_KIND: Any = isl.ast_expr_type


def _divisor(divisor: Expr) -> int:
    assert divisor.number is not None
    return divisor.number


_ARITHMETIC: dict[Any, Callable[..., Expr]] = {
    _OP.add: operator.add,
    _OP.sub: operator.sub,
    _OP.mul: operator.mul,
    _OP.minus: operator.neg,
    _OP.min: lambda *arguments: extreme("min", arguments),
    _OP.max: lambda *arguments: extreme("max", arguments),
    **dict.fromkeys([_OP.fdiv_q, _OP.div, _OP.pdiv_q], lambda left, right: floor(left, _divisor(right))),
    **dict.fromkeys([_OP.pdiv_r, _OP.zdiv_r], lambda left, right: left % _divisor(right)),
}
_COMPARISONS: dict[Any, Callable[[Expr, Expr], Condition]] = {
    _OP.eq: equal,
    _OP.le: at_most,
    _OP.ge: at_least,
    _OP.lt: lambda left, right: at_most(left, right - 1),
    _OP.gt: lambda left, right: at_least(left, right + 1),
}


def is_strict(comparison: isl.AstExpr) -> bool:
    return bool(comparison.get_op_type() == _OP.lt)


def operands_of(expression: isl.AstExpr) -> list[isl.AstExpr]:
    return [expression.get_op_arg(index) for index in range(expression.get_op_n_arg())]


def read_expression(expression: isl.AstExpr) -> Expr:
    kind = expression.get_type()
    if kind == _KIND.int:
        return constant(expression.get_val().to_python())
    if kind == _KIND.id:
        return symbol(expression.get_id().get_name())
    function, operands = expression.get_op_type(), operands_of(expression)
    if function in (_OP.select, _OP.cond):
        return choice(read_condition(operands[0]), *map(read_expression, operands[1:]))
    return _ARITHMETIC[function](*map(read_expression, operands))


def read_condition(expression: isl.AstExpr) -> Condition:
    if expression.get_type() == _KIND.int:
        return FALSE if expression.get_val().is_zero() else TRUE
    function, operands = expression.get_op_type(), operands_of(expression)
    if function in _COMPARISONS:
        return _COMPARISONS[function](*map(read_expression, operands))
    return (all_of if function in (_OP.and_, _OP.and_then) else any_of)(map(read_condition, operands))
