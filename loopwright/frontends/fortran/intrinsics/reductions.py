"""Functions that combine the elements of arrays, or search them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from loopwright.frontends.fortran.intrinsics.calls import Call
from loopwright.frontends.fortran.intrinsics.kinds import huge_of
from loopwright.frontends.fortran.intrinsics.positions import Position, element_at, inserted, positions, without
from loopwright.frontends.fortran.intrinsics.signatures import function
from loopwright.frontends.fortran.semantics.datatypes import Category, Type, common_type, logical
from loopwright.frontends.fortran.semantics.typed import Expression, Shape


def _reduced_shape(call: Call) -> Shape:
    array = call.first
    if "mask" in call.arguments:
        call.lifter.conform(call.node, array, call["mask"])
    if not call.get("dim"):
        return ()
    dimension = call.dimension(array.rank)
    return (None,) * (array.rank - 1) if dimension is None else without(array.shape, dimension)


def _groups(call: Call, shape: Shape) -> Iterable[list[Position]]:
    """For each element of the result, where the elements that the mask lets into it are."""
    array, dimension = call.first, call.dimension(call.first.rank)
    mask = call.get("mask") if call.first is not call.get("mask") else None
    for outer in positions(() if dimension is None else shape):
        if dimension is None:
            group = list(positions(array.shape))
        else:
            group = [inserted(outer, dimension, index) for index in range(array.shape[dimension] or 0)]
        yield [position for position in group if mask is None or element_at(mask, position)]


def _reduction(call: Call, kind: Type, combine: Callable[[list[Any]], Any]) -> Expression:
    shape = _reduced_shape(call)
    if not call.can_fold():
        return call.as_written(kind, shape)
    groups = ([element_at(call.first, position) for position in group] for group in _groups(call, shape))
    return call.constant_array(kind, shape, map(combine, groups))


def _accumulated(call: Call, kind: Type, step: Callable[[Any, Any], Any], values: Iterable[Any], start: Any) -> Any:
    """Rounds after each step, as the running program would."""
    if kind.category is Category.INTEGER or kind.kind == 8:
        return reduce(step, values, start)
    return reduce(lambda total, value: call.constant(kind, step(total, value)).scalar, values, start)


_STEPS = {
    "sum": (operator.add, 0),
    "product": (operator.mul, 1),
    "iall": (operator.and_, -1),
    "iany": (operator.or_, 0),
    "iparity": (operator.xor, 0),
}


@function("sum product", "array:irz+ dim?:i0 mask?:l | array:irz+ mask:l")
@function("iall iany iparity", "array:i+ dim?:i0 mask?:l | array:i+ mask:l")
def _arithmetic(call: Call) -> Expression:
    kind, (step, start) = call.first.type, _STEPS[call.name]
    return _reduction(call, kind, lambda values: _accumulated(call, kind, step, values, start))


@function("maxval minval", "array:irs+ dim?:i0 mask?:l | array:irs+ mask:l")
def _extreme(call: Call) -> Expression:
    kind, is_max = call.first.type, call.name == "maxval"

    def of_nothing() -> Any:
        if kind.category is Category.CHARACTER:
            return (b"\0" if is_max else b"\xff") * (kind.length or 0)
        return -huge_of(kind) - (kind.category is Category.INTEGER) if is_max else huge_of(kind)

    return _reduction(call, kind, lambda values: (max if is_max else min)(values) if values else of_nothing())


@function("all any parity", "mask:l+ dim?:i0")
def _logical(call: Call) -> Expression:
    combine = {"all": all, "any": any}.get(call.name, lambda values: sum(values) % 2 == 1)
    return _reduction(call, call.first.type, combine)


@function("count", "mask:l+ dim?:i0 kind?:i")
def _count(call: Call) -> Expression:
    return _reduction(call, call.kind(Category.INTEGER), sum)


@function("norm2", "x:r+ dim?:i0")
def _norm2(call: Call) -> Expression:
    return _reduction(call, call.first.type, lambda values: math.hypot(*values))


@function("maxloc minloc", "array:irs+ dim?:i0 mask?:l kind?:i back?:l0 | array:irs+ mask:l kind?:i back?:l0")
@function(
    "findloc",
    "array:irzls+ value:irzls0 dim?:i0 mask?:l kind?:i back?:l0 | array:irzls+ value:irzls0 mask:l kind?:i back?:l0",
)
def _location(call: Call) -> Expression:
    kind, array, shape = call.kind(Category.INTEGER), call.first, _reduced_shape(call)
    if value := call.get("value"):
        if array.type.is_numeric and value.type.is_numeric:
            call = call.converted(common_type(array.type, value.type), "array", "value")
        elif array.type.category is not value.type.category:
            call.refuse("value", f"be comparable with {array.type}")
    shape = shape if call.get("dim") else (array.rank,)
    if not call.can_fold():
        return call.as_written(kind, shape)
    found = [_located(call, group) or (-1,) * array.rank for group in _groups(call, shape)]
    dimension = call.dimension(array.rank)
    indices = found[0] if dimension is None else [position[dimension] for position in found]
    return call.constant_array(kind, shape, [index + 1 for index in indices])


def _located(call: Call, group: list[Position]) -> Position | None:
    def at(position: Position) -> Any:
        return element_at(call.first, position)

    def plain(value: Any) -> Any:
        return value.rstrip(b" ") if isinstance(value, bytes) else value

    ordered = group[::-1] if call.known("back") else group
    if call.name == "findloc":
        return next((each for each in ordered if plain(at(each)) == plain(call.known("value"))), None)
    return (max if call.name == "maxloc" else min)(ordered, key=at, default=None)


# Products


def _factors(call: Call) -> tuple[Call, Type]:
    (_, left), (name, right) = call.arguments.items()
    if left.type.is_numeric != right.type.is_numeric:
        call.refuse(name, "be numeric like the first" if left.type.is_numeric else "be logical like the first")
    inner, other = left.shape[-1], right.shape[0]
    if inner is not None and other is not None and inner != other:
        call.refuse(name, f"have {inner} elements in its first dimension, not {other}")
    if not left.type.is_numeric:
        return call, logical(max(left.type.kind, right.type.kind))
    kind = common_type(left.type, right.type)
    return call.converted(kind, *call.arguments), kind


def _inner_product(call: Call, kind: Type, row: Position, column: Position, conjugates: bool = False) -> Any:
    left, right = call.data
    pairs = [(element_at(left, (*row, k)), element_at(right, (k, *column))) for k in range(right.shape[0] or 0)]
    if not kind.is_numeric:
        return any(one and other for one, other in pairs)
    products = [(one.conjugate() if conjugates else one) * other for one, other in pairs]
    return _accumulated(call, kind, operator.add, call.constant_array(kind, (len(pairs),), products).elements, 0)


@function("dot_product", "vector_a:irzl1 vector_b:irzl1")
def _dot_product(call: Call) -> Expression:
    call, kind = _factors(call)
    return (
        call.constant(kind, _inner_product(call, kind, (), (), True)) if call.can_fold() else call.as_written(kind, ())
    )


@function("matmul", "matrix_a:irzl+ matrix_b:irzl+")
def _matmul(call: Call) -> Expression:
    for name, matrix in call.arguments.items():
        if matrix.rank > 2:
            call.refuse(name, f"be of rank 1 or 2, not {matrix.rank}")
    if all(matrix.rank == 1 for matrix in call.data):
        call.refuse("matrix_b", "be of rank 2, since the first is of rank 1")
    call, kind = _factors(call)
    left, right = call.data
    shape, rows = left.shape[:-1] + right.shape[1:], left.rank - 1
    if not call.can_fold(left.shape + right.shape[1:]):
        return call.as_written(kind, shape)
    return call.constant_array(
        kind, shape, [_inner_product(call, kind, at[:rows], at[rows:]) for at in positions(shape)]
    )


_AFTER_MASK = "identity?:=array0 ordered?:l0"


@function("reduce", f"array:*+ operation:p dim?:i0 mask?:l {_AFTER_MASK} | array:*+ operation:p mask:l {_AFTER_MASK}")
def _reduce(call: Call) -> Expression:
    if not call.lifter.is_source:
        from loopwright.frontends.fortran.intrinsics.general_reduction import reduced

        return reduced(call, len(_reduced_shape(call)))
    return call.as_written(call.first.type, _reduced_shape(call), ["inquiry", "impure"])
