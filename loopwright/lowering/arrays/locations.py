"""`maxloc`, `minloc` and `findloc`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import AnyFloat, i1

from loopwright.dialects import prog
from loopwright.lowering.arrays import terms
from loopwright.lowering.arrays.constructors import joined
from loopwright.lowering.arrays.dimensions import along
from loopwright.lowering.arrays.elements import Elements, Filled, Source, without
from loopwright.lowering.arrays.reductions import Masked, extreme_start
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

    def locate(self, array: Masked) -> list[Index]:
        """The subscripts, counted from 1, of the element that is found; zeros if there is none."""
        writer = self.writer
        found = [writer.hold("found", ZERO) for _ in array.values.shape]
        search = self._extreme if self.wanted is None else self._equal
        if isinstance(self.back, Literal):
            search(array, found, self.back == TRUE)
        else:
            with writer.when(self.back) as choice:
                search(array, found, True)
            with writer.builder.inside(choice.otherwise):
                search(array, found, False)
        return [terms.index_in(each) for each in found]

    def _note(self, found: list[Term], position: list[Index]) -> None:
        for variable, index in zip(found, position, strict=True):
            self.writer.assign(variable, index + 1)

    def _equal(self, array: Masked, found: list[Term], is_backwards: bool) -> None:
        assert self.wanted is not None
        writer, nest = self.writer, self.writer.over(array.values)
        nest.up = [not is_backwards] * len(found)
        with writer.builder.scope(label := writer.label("search")), writer.loops(nest) as position:
            with writer.guarded([*array.guards(position), apply("eq", array.values.at(position), self.wanted)]):
                self._note(found, position)
                writer.leave(label)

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
    search, kind = _Search(writer, op.function.data, wanted, back), prog.element_of(op.results[0].type)
    if "dim" not in arguments or len(array.values.shape) == 1:
        subscripts: list[Term | Source] = [terms.narrowed(each, kind) for each in search.locate(array)]
        return subscripts[0] if "dim" in arguments else joined(writer, subscripts, kind)

    def lines(dimension: int) -> Filled:
        shape = without(array.values.shape, dimension)

        def fill(destination: Elements) -> None:
            with writer.loops(writer.nest(shape, without(array.values.starts, dimension))) as position:
                writer.assign(destination.at(position), search.locate(array.line(dimension, position))[0])

        return Filled(shape, kind, fill)

    return along(evaluator, op, len(array.values.shape), lines)


FUNCTIONS = dict.fromkeys(["maxloc", "minloc", "findloc"], _locate)
