"""`sum` and the other functions that combine elements, over a whole array or along one dimension."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType, f32, i1
from xdsl.ir import Attribute

from loopwright.dialects import prog
from loopwright.lowering.arrays import terms
from loopwright.lowering.arrays.dimensions import along
from loopwright.lowering.arrays.elements import (
    Elements,
    Filled,
    Position,
    Source,
    broadcast,
    common_shape,
    size_of,
    without,
)
from loopwright.lowering.arrays.searches import SHORT, search
from loopwright.lowering.arrays.terms import FALSE, TRUE, Index, Literal, Term, apply
from loopwright.lowering.arrays.writer import Writer

if TYPE_CHECKING:
    from loopwright.lowering.arrays.evaluator import Evaluator, Lowering

_LARGEST = {32: math.ldexp(2 - 2**-23, 127), 64: sys.float_info.max, 128: prog.LARGEST_QUADRUPLE}
"""By the bits of a real."""


@dataclass
class Fold:
    start: Term
    step: Callable[[Term, Term], Term]
    finish: Callable[[Term], Term] | None = None
    decided: Callable[[Term], Term] | None = None
    """Whether an element settles the result, which is then the opposite of `start`."""
    doubt: Callable[[Term], Term] | None = None
    careful: Fold | None = None
    """Takes over in the rare case that there is `doubt` about a result."""
    of_nothing: Term | None = None
    """For a fold that skips NaNs: its result when there are no elements."""


@dataclass
class Masked:
    """The elements that are reduced."""

    values: Elements
    mask: Elements | None

    @classmethod
    def of(cls, evaluator: Evaluator, op: prog.IntrinsicOp) -> Masked:
        values = evaluator.operand(op.operands[0])
        if "mask" not in op.words_of("keywords")[1:]:
            return cls(values, None)
        return cls(values, Elements(values.shape, evaluator.spread_over(op.arguments["mask"])))

    def guards(self, position: Position) -> list[Term]:
        return [terms.convert(self.mask.at(position), i1)] if self.mask else []

    def where(self, test: Callable[[Term], Term]) -> Elements:
        """Which elements the mask lets through and pass a test."""
        values = self.values
        return Elements(values.shape, lambda at: terms.all_of([*self.guards(at), test(values.at(at))]), values.starts)

    def line(self, dimension: int, others: Position) -> Masked:
        return Masked(self.values.line(dimension, others), self.mask and self.mask.line(dimension, others))


def fold_by(function: str, start: Term) -> Fold:
    return Fold(start, lambda total, value: apply(function, total, terms.convert(value, total.type)))


def extreme_start(is_max: bool, kind: Attribute, length: Index | None) -> Term:
    """A value that no element falls short of."""
    if isinstance(kind, IntegerType):
        return Literal(-(1 << kind.bitwidth - 1) if is_max else (1 << kind.bitwidth - 1) - 1, kind)
    if isinstance(kind, AnyFloat):
        return Literal(-math.inf if is_max else math.inf, kind)
    letter = terms.intrinsic("char", prog.character(1), i=Index(0 if is_max else 255))
    return terms.intrinsic("repeat", kind, string=letter, ncopies=length or Index(prog.size_of(kind) or 0))


def _extreme(name: str, kind: Attribute, length: Index | None) -> Fold:
    """Reals skip NaNs. With nothing else the result is NaN, and with no elements at all the largest finite number."""
    fold = fold_by(name[:3], start := extreme_start(name == "maxval", kind, length))
    if isinstance(start, Literal) and isinstance(kind, AnyFloat):
        largest = Literal((-1 if name == "maxval" else 1) * _LARGEST[kind.bitwidth], kind)

        def step(total: Term, value: Term) -> Term:
            has_number = terms.any_of([apply("eq", total, start), apply("eq", value, value)])
            return terms.select(has_number, start, value)

        fold.doubt, fold.careful = lambda total: apply("eq", total, start), Fold(largest, step)
        fold.of_nothing = largest
    return fold


def _norm(kind: Attribute) -> Fold:
    """Squares that overflow, or that lose digits to underflow, are done again without squaring."""
    zero, small = Literal(0.0, kind), Literal(1e-14 if kind == f32 else 1e-140, kind)
    return Fold(
        zero,
        lambda total, value: apply("add", total, apply("mul", value, value)),
        finish=lambda total: apply("sqrt", total),
        doubt=lambda norm: terms.any_of([apply("lt", norm, small), apply("eq", norm, Literal(math.inf, kind))]),
        careful=fold_by("hypot", zero),
    )


def _fold_for(name: str, kind: Attribute, length: Index | None) -> Fold:
    if name in ("maxval", "minval"):
        return _extreme(name, kind, length)
    if name == "norm2":
        return _norm(kind)
    if name == "count":
        return Fold(
            Literal(0, kind),
            lambda total, value: apply("add", total, terms.select(value, Literal(1, kind), Literal(0, kind))),
        )
    function, start = {
        "product": ("mul", 1),
        "iall": ("and", -1),
        "all": ("and", 1),
        "iany": ("or", 0),
        "any": ("or", 0),
        "iparity": ("xor", 0),
        "parity": ("xor", 0),
    }.get(name, ("add", 0))
    fold = fold_by(function, Literal(start, kind))
    if name in ("all", "any"):
        fold.decided = terms.negation if name == "all" else lambda value: value
    return fold


def reordering(writer: Writer, shape: list[Index]) -> list[str]:
    """The flags of loops whose sums the language lets us take in any order."""
    size = size_of(shape).number
    return [] if writer.unit.settings.fp_model == "strict" or (size is not None and size <= SHORT) else ["reassociate"]


def _written_out(fold: Fold, values: Elements) -> Term:
    """For a few elements, so that the loop around them is the innermost."""
    positions = product(*(map(Index, range(extent.number or 0)) for extent in reversed(values.shape)))
    total = reduce(fold.step, (values.at(position[::-1]) for position in positions), fold.start)
    return fold.finish(total) if fold.finish else total


def _fold_into(writer: Writer, total: Term, fold: Fold, array: Masked) -> None:
    """Reduces all of an array."""
    size = size_of(array.values.shape).number
    is_plain = array.mask is None and fold.of_nothing is None and isinstance(fold.start, Literal)
    if is_plain and size is not None and size <= SHORT:
        writer.assign(total, _written_out(fold, array.values))
        if fold.doubt and fold.careful:
            with writer.when(fold.doubt(terms.load(total)), ["unlikely"]):
                writer.assign(total, _written_out(fold.careful, array.values))
        return
    writer.assign(total, fold.start)
    if fold.decided and (size is None or size > SHORT):
        search(
            writer, array.values.map(fold.decided), lambda _: writer.assign(total, terms.negation(fold.start)), False
        )
        return
    nest = writer.over(array.values)
    value = array.values.at(nest.position)
    stores = {total: fold.step(terms.load(total), value)}
    if fold.of_nothing is not None:
        has_number, has_element = writer.hold("has_number", FALSE), writer.hold("has_element", FALSE)
        stores[has_number] = apply("or", terms.load(has_number), apply("eq", value, value))
        stores |= {has_element: apply("or", terms.load(has_element), TRUE)} if array.mask else {}
    writer.sweep(nest, stores, array.guards(nest.position), reordering(writer, list(nest.shape)))
    if fold.of_nothing is None:
        _finish(writer, total, fold, array)
        return
    # A second look at the elements would keep the loop from being fused with one that changes them.
    is_filled = terms.load(has_element) if array.mask else terms.all_of(terms.compare("gt", n, 0) for n in nest.shape)
    rare = terms.select(is_filled, Literal(math.nan, total.content), fold.of_nothing)
    writer.assign(total, terms.select(terms.load(has_number), terms.load(total), rare))


def _finish(writer: Writer, total: Term, fold: Fold, array: Masked) -> None:
    if fold.finish:
        writer.assign(total, fold.finish(terms.load(total)))
    if fold.doubt and fold.careful:
        nest = writer.over(array.values)
        with writer.when(fold.doubt(terms.load(total)), ["unlikely"]):
            writer.assign(total, fold.careful.start)
            with writer.loops(nest, ["sequential"]) as position, writer.guarded(array.guards(position)):
                writer.assign(total, fold.careful.step(terms.load(total), array.values.at(position)))


def total_of(writer: Writer, fold: Fold, array: Masked) -> Term:
    is_string = isinstance(fold.start.type, prog.CharacterType)
    total = writer.variable("total", fold.start.type, [length] if is_string and (length := array.values.length) else [])
    _fold_into(writer, total, fold, array)
    return terms.load(total)


def _along(writer: Writer, fold: Fold, array: Masked, dimension: int) -> Filled:
    """Whatever the dimension, the loops take the array's elements in the order of memory."""
    shape, starts = without(array.values.shape, dimension), without(array.values.starts, dimension)

    def fill(destination: Elements) -> None:
        if dimension == 0:
            with writer.loops(writer.nest(shape, starts)) as position:
                writer.assign(destination.at(position), total_of(writer, fold, array.line(0, position)))
            return
        writer.copy(destination, broadcast(fold.start, shape))
        nest = writer.over(array.values)
        total = destination.at(without(nest.position, dimension))
        step = fold.step(
            terms.convert(terms.load(total), i1) if fold.start.type == i1 else terms.load(total),
            array.values.at(nest.position),
        )
        writer.sweep(nest, {total: step}, array.guards(nest.position))
        if fold.finish or fold.doubt:
            with writer.loops(writer.nest(shape, starts)) as position:
                _finish(writer, destination.at(position), fold, array.line(dimension, position))

    is_string = isinstance(fold.start.type, prog.CharacterType)
    return Filled(shape, fold.start.type, fill, array.values.length if is_string else None)


def _reduce(evaluator: Evaluator, op: prog.IntrinsicOp) -> Term | Source:
    writer, array, kind = evaluator.writer, Masked.of(evaluator, op), prog.element_of(op.results[0].type)
    if op.function.data in ("all", "any", "parity", "count"):
        array.values = array.values.converted(i1)
    fold = _fold_for(op.function.data, kind, array.values.length)
    if not isinstance(op.results[0].type, prog.ArrayType):
        return total_of(writer, fold, array)
    return along(evaluator, op, len(array.values.shape), lambda dimension: _along(writer, fold, array, dimension))


def inner_product(writer: Writer, left: Elements, right: Elements, kind: Attribute) -> Term:
    products = Elements(
        common_shape([left.shape, right.shape]),
        lambda position: apply("and" if kind == i1 else "mul", left.at(position), right.at(position)),
        left.starts,
    )
    return total_of(writer, _fold_for("any" if kind == i1 else "sum", kind, None), Masked(products, None))


def _dot_product(evaluator: Evaluator, op: prog.IntrinsicOp) -> Term:
    left, right = map(evaluator.operand, op.operands)
    evaluator.writer.check_conformance(left.shape, right.shape)
    kind = op.results[0].type
    if isinstance(kind, ComplexType):
        left = left.map(lambda value: apply("conjugate", value))
    return inner_product(evaluator.writer, left, right, kind)


FUNCTIONS: dict[str, Lowering] = {
    **dict.fromkeys(["sum", "product", "maxval", "minval", "iall", "iany", "iparity"], _reduce),
    **dict.fromkeys(["all", "any", "parity", "count", "norm2"], _reduce),
    "dot_product": _dot_product,
}
