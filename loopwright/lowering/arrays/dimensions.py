"""The argument `dim`, which only the running program may know."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from loopwright.dialects import prog
from loopwright.lowering.arrays import terms
from loopwright.lowering.arrays.elements import Elements, Filled, Source
from loopwright.lowering.arrays.terms import ONE, Index

if TYPE_CHECKING:
    from loopwright.lowering.arrays.evaluator import Evaluator


def chosen(dim: Index, choices: Sequence[Index]) -> Index:
    """The choice for a dimension that counts from 1."""
    result: terms.Term = choices[0]
    for number, choice in enumerate(choices[1:], 2):
        result = terms.select(terms.compare("eq", dim, number), choice, result)
    return Index.of(result)


def along(evaluator: Evaluator, op: prog.IntrinsicOp, rank: int, make: Callable[[int], Source]) -> Source:
    """`make` gives the result for a dimension that counts from 0. It must write no statement."""
    writer = evaluator.writer
    dim = evaluator.index(op.arguments["dim"]) if "dim" in op.arguments else ONE
    if dim.number is not None or rank == 1:
        return make((dim.number or 1) - 1)
    is_outside = terms.any_of([terms.compare("lt", dim, 1), terms.compare("gt", dim, rank)])
    writer.check(is_outside, f"the argument 'dim' of '{op.function.data}' is {{}}, not from 1 to {rank}", dim)
    results = [make(dimension) for dimension in range(rank)]
    shape = [
        writer.fixed("extent", chosen(dim, extents)) for extents in zip(*(each.shape for each in results), strict=True)
    ]

    def fill(destination: Elements) -> None:
        for number, result in enumerate(results, 1):
            with writer.when(terms.compare("eq", dim, number)):
                writer.copy(destination, result)

    return Filled(shape, results[0].element, fill, results[0].length, results[0].mold)
