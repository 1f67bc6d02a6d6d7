"""Facts about an array that need none of its elements, and the short vectors that the frontend makes of such facts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from loopwright.dialects import prog
from loopwright.dialects.prog import Inquiry
from loopwright.lowering.arrays import terms
from loopwright.lowering.arrays.constructors import joined
from loopwright.lowering.arrays.dimensions import chosen
from loopwright.lowering.arrays.elements import Elements, Filled, Source, length_of, size_of
from loopwright.lowering.arrays.places import is_array
from loopwright.lowering.arrays.terms import ONE, Choice, Index, Term

if TYPE_CHECKING:
    from loopwright.lowering.arrays.evaluator import Evaluator, Lowering


def _bound_of_any_rank(what: str, array: Term, dimension: int) -> Index:
    """A dimension that the array does not have counts as one of a single element."""
    extent = Index.of(terms.inquire(Inquiry.EXTENT, array, dimension))
    bound: Term = extent
    if what in ("lbound", "ubound"):
        given = terms.inquire(Inquiry.LOWER if what == "lbound" else Inquiry.UPPER, array, dimension)
        bound = terms.select(terms.compare("eq", extent, 0), Index(int(what == "lbound")), given)
    return Index.of(Choice(terms.compare("gt", Index.of(terms.inquire(Inquiry.RANK, array)), dimension), bound, ONE))


def _bounds(evaluator: Evaluator, op: prog.IntrinsicOp) -> Term | Source:
    """Of a value, or of a place of assumed rank."""
    writer, name, array, kind = evaluator.writer, op.function.data, op.operands[0], prog.element_of(op.results[0].type)
    if is_array(array):
        bounds = [extent.at_least(0) for extent in evaluator.source(array).shape]
    else:
        bounds = [_bound_of_any_rank(name, evaluator.term(array), each) for each in range(prog.HIGHEST_RANK)]
    if "dim" in op.arguments:
        return terms.narrowed(chosen(evaluator.index(op.arguments["dim"]), bounds), kind)
    if name == "size":
        return terms.narrowed(size_of(bounds), kind)
    every = writer.materialised(joined(writer, [terms.narrowed(bound, kind) for bound in bounds], kind))
    return Elements([Index.of(terms.inquire(Inquiry.RANK, evaluator.term(array)))], every.at)


def _len(evaluator: Evaluator, op: prog.IntrinsicOp) -> Term:
    string = evaluator.evaluate(op.operands[0])
    length = length_of(string) if isinstance(string, Term) else string.length
    return terms.narrowed(length or Index(prog.size_of(prog.element_of(op.operands[0].type)) or 0), op.results[0].type)


def _list(evaluator: Evaluator, op: prog.IntrinsicOp) -> Filled:
    return joined(evaluator.writer, [evaluator.term(item) for item in op.operands], prog.element_of(op.results[0].type))


def _item(evaluator: Evaluator, op: prog.IntrinsicOp) -> Term:
    """The element at a constant position, counted from 0."""
    position = evaluator.index(op.arguments["position"]).offset
    return evaluator.items(op.arguments["array"], position + 1)[position]


def _range(evaluator: Evaluator, op: prog.IntrinsicOp) -> Elements:
    """The integers from one operand to the other."""
    first, last = map(evaluator.index, op.operands)
    return Elements([last - first + 1], lambda position: first + position[0])


FUNCTIONS: dict[str, Lowering] = {
    **dict.fromkeys(["size", "shape", "lbound", "ubound"], _bounds),
    "len": _len,
    "list": _list,
    "item": _item,
    "range": _range,
}
