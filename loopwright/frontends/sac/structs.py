"""Makes structs, and reads and changes their fields. A field of an array of structs is the array of that field."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term, apply
from loopwright.frontends.sac import arrays, nodes
from loopwright.frontends.sac.values import AnyValue, Shape, Value, known

if TYPE_CHECKING:
    from loopwright.frontends.sac.evaluator import Evaluator


class _Step(NamedTuple):
    """From a struct to one of its fields."""

    carrier: str
    offset: int
    model: Value


class _View:
    """The elements of a field, or of a field's field, as they lie in the whole."""

    def __init__(self, evaluator: Evaluator, whole: AnyValue, names: list[str]) -> None:
        writer = evaluator.writer
        if not isinstance(whole, Value):
            raise writer.refusal(
                "unsupported", f"a field cannot be taken of {whole}; give the array a type with a rank"
            )
        self.whole, self._steps, model = whole, list[_Step](), whole
        for name in names:
            if (field := evaluator.program.modules.types.fields(writer, model.base).get(name)) is None:
                raise writer.refusal("type", f"{model} has no field '{name}'")
            self._steps.append(_Step(model.kind, *field))
            model = field.model
        outer = [extent for step in self._steps[:-1] for extent in step.model.frame]
        self.model = replace(model, shape=(*whole.frame, *outer, *model.shape))

    def place_of(self, index: Shape) -> Shape:
        rest = index[self.whole.rank :]
        for step in reversed(self._steps):
            split = len(rest) - len(step.model.shape)
            rest = (*rest[:split], terms.plus(arrays.linear_index(rest[split:], step.model.shape), step.offset))
        return index[: self.whole.rank] + rest

    def unpacked(self, term: Term) -> Term:
        return reduce(lambda inner, step: _carried(inner, step.model.kind, step), self._steps, term)

    def packed(self, term: Term) -> Term:
        return reduce(lambda inner, step: _carried(inner, step.carrier, step), reversed(self._steps), term)


def _carried(term: Term, kind: str, step: _Step) -> Term:
    """Between a field's own kind and that of its struct, in either direction."""
    if step.carrier == "long" and step.model.kind in ("float", "double"):
        if kind == "long":
            return apply("bitcast", apply("convert", term, kind="double"), kind="long")
        term = apply("bitcast", term, kind="double")
    return terms.converted(term, kind)


def field(evaluator: Evaluator, node: nodes.Field) -> Value:
    writer, whole = evaluator.writer, evaluator.value(node.value)
    writer.locate(node.at)
    view = _View(evaluator, whole, node.names)

    def element(index: Shape) -> Term:
        return view.unpacked(arrays.element(writer, view.whole, view.place_of(index)))

    return arrays.tabulate(writer, view.model, view.model.shape, element)


def updated(evaluator: Evaluator, node: nodes.FieldUpdate) -> Value:
    whole, cell = evaluator.value(node.field.value), evaluator.value(node.value)
    at = evaluator.value(node.index) if node.index else None
    evaluator.writer.locate(node.at)
    view = _View(evaluator, whole, node.field.names)
    if (index := evaluator.index(at) if at else ()) is None or len(index) > view.model.rank:
        raise evaluator.writer.refusal("shape", f"this index cannot select from {view.model}")
    return _with_cell(evaluator, view, index, cell, f"the field '{node.field.names[-1]}'")


def _with_cell(evaluator: Evaluator, view: _View, index: Shape, given: AnyValue, what: str) -> Value:
    writer, whole = evaluator.writer, view.whole
    cell = writer.bound(arrays.conforming(writer, given, view.model, view.model.shape[len(index) :], what))
    index = tuple(writer.named(each, "index") for each in index)
    writer.check(index, view.model.shape)

    def pair_at(rest: Shape) -> tuple[Shape, Term]:
        return view.place_of(index + rest), view.packed(arrays.element(writer, cell, rest))

    pairs = [pair_at(rest) for rest in arrays.indices_of(known(cell.shape) or ())] if cell.place is None else None
    if whole.place is None:
        for place, term in pairs or ():
            plain = Value(whole.kind, whole.kind, whole.shape, whole.items)
            changed = arrays.updated(writer, plain, place, Value(whole.kind, whole.kind, (), (term,)))
            whole = replace(whole, items=writer.bound(changed).items)
        return whole
    result = writer.array(whole, whole.shape)
    # The outermost generator has no axes, since one that has would be taken to set whole cells.
    with arrays.defining(writer, result, whole), arrays.generator(writer, []):
        with arrays.generator(writer, arrays.whole(cell.shape)) if pairs is None else nullcontext(()) as rest:
            for place, term in [pair_at(rest)] if pairs is None else pairs:
                writer.put(term, result, place)
    return result


def constructed(evaluator: Evaluator, node: nodes.Constructor) -> Value:
    """Fields that are not given are zero."""
    writer, cells = evaluator.writer, [evaluator.value(each) for each in node.values]
    writer.locate(node.at)
    model, fields = (
        evaluator.program.model(writer, node.base),
        evaluator.program.modules.types.fields(writer, node.base),
    )
    if cells and not node.names and len(cells) != len(fields):
        raise writer.refusal("type", f"'{node.base}' has {len(fields)} fields, not {len(cells)}")
    whole = arrays.zeros(writer, model, model.shape)
    for name, cell in zip(node.names or fields, cells, strict=False):
        whole = _with_cell(evaluator, _View(evaluator, whole, [name]), (), cell, f"the field '{name}'")
    return whole
