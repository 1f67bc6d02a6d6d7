"""`maxloc`, `minloc` and `findloc`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import AnyFloat, i1

from loopwright.dialects import prog
from loopwright.lowering.arrays import terms
from loopwright.lowering.arrays.constructors import joined
from loopwright.lowering.arrays.dimensions import along
from loopwright.lowering.arrays.elements import Elements, Filled, Position, Source, without
from loopwright.lowering.arrays.reductions import Masked, extreme_start, fold_by, total_of
from loopwright.lowering.arrays.searches import gains_from_vectors, search
from loopwright.lowering.arrays.terms import FALSE, TRUE, ZERO, Index, Literal, Term, apply
from loopwright.lowering.arrays.writer import Writer

if TYPE_CHECKING:
    from loopwright.lowering.arrays.evaluator import Evaluator


@dataclass
class _Search:
    writer: Writer
    name: str
    wanted: Term | None
    back: Term
    is_across_rows: bool = False
    """Then no vector would help one search, and each pass over its elements is dear."""

    def locate(self, array: Masked) -> list[Index]:
        """The subscripts, counted from 1, of the element that is found; zeros if there is none."""
        writer = self.writer
        found = [writer.hold("found", ZERO) for _ in array.values.shape]
        if isinstance(self.back, Literal):
            self._find(array, found, self.back == TRUE)
        else:
            with writer.when(self.back) as choice:
                self._find(array, found, True)
            with writer.builder.inside(choice.otherwise):
                self._find(array, found, False)
        return [terms.index_in(each) for each in found]

    def _note(self, found: list[Term], position: Position) -> None:
        for variable, index in zip(found, position, strict=True):
            self.writer.assign(variable, index + 1)

    def _first(self, tests: Elements, found: list[Term], is_backwards: bool) -> None:
        search(self.writer, tests, partial(self._note, found), up=not is_backwards)

    def _find(self, array: Masked, found: list[Term], is_backwards: bool) -> None:
        """An extreme is found fastest by reducing first, and then looking for the result."""
        writer, values, goal = self.writer, array.values, self.wanted
        gains = not self.is_across_rows and gains_from_vectors(array.where(lambda value: apply("eq", value, value)))
        if goal is None and gains:
            start = extreme_start(self.name == "maxloc", values.element, None)
            goal = total_of(writer, fold_by(self.name[:3], start), array)
        if goal is None:
            self._extreme(array, found, is_backwards)
            return
        self._first(array.where(lambda value: apply("eq", value, goal)), found, is_backwards)
        if self.wanted is None and isinstance(goal.type, AnyFloat):
            with writer.when(terms.compare("eq", terms.index_in(found[0]), 0), ["unlikely"]):
                self._extreme(array, found, is_backwards)

    def _extreme(self, array: Masked, found: list[Term], is_backwards: bool) -> None:
        """A NaN is taken only as the first element, and gives way to any number."""
        writer, values, is_max = self.writer, array.values, self.name == "maxloc"
        best = writer.variable("best", values.element, [length] if (length := values.length) else [])
        writer.assign(best, extreme_start(is_max, values.element, length))
        with writer.loops(writer.over(values), ["sequential"]) as position, writer.guarded(array.guards(position)):
            value, record = values.at(position), terms.load(best)
            is_better = [apply(("g" if is_max else "l") + ("e" if is_backwards else "t"), value, record)]
            if isinstance(value.type, AnyFloat):
                is_better.append(terms.all_of([apply("ne", record, record), apply("eq", value, value)]))
            with writer.when(
                terms.any_of([*is_better, terms.compare("eq", terms.index_in(found[0]), 0)]), ["unlikely"]
            ):
                writer.assign(best, value)
                self._note(found, position)


def _locate(evaluator: Evaluator, op: prog.IntrinsicOp) -> Term | Source:
    writer, array, arguments = evaluator.writer, Masked.of(evaluator, op), op.arguments
    wanted = evaluator.scalar(arguments["value"]) if "value" in arguments else None
    back = terms.convert(evaluator.scalar(arguments["back"]), i1) if "back" in arguments else FALSE
    finder, kind = _Search(writer, op.function.data, wanted, back), prog.element_of(op.results[0].type)
    if "dim" not in arguments or len(array.values.shape) == 1:
        subscripts: list[Term | Source] = [terms.narrowed(each, kind) for each in finder.locate(array)]
        return subscripts[0] if "dim" in arguments else joined(writer, subscripts, kind)

    def lines(dimension: int) -> Filled:
        shape, along_line = without(array.values.shape, dimension), replace(finder, is_across_rows=dimension > 0)

        def fill(destination: Elements) -> None:
            with writer.loops(writer.nest(shape, without(array.values.starts, dimension))) as position:
                writer.assign(destination.at(position), along_line.locate(array.line(dimension, position))[0])

        return Filled(shape, kind, fill)

    return along(evaluator, op, len(array.values.shape), lines)


FUNCTIONS = dict.fromkeys(["maxloc", "minloc", "findloc"], _locate)
