"""Set notation, tensor comprehensions, and dots in selections."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import TYPE_CHECKING

from loopwright.dialects.withloop.terms import ZERO, Term, apply
from loopwright.frontends.sac import arrays, nodes, withloops
from loopwright.frontends.sac.values import Shape, Value, vector

if TYPE_CHECKING:
    from loopwright.frontends.sac.evaluator import Evaluator


def _by_axis(indices: Sequence[nodes.Expression], rank: int) -> list[nodes.Expression]:
    """With `...` repeated for each axis that it stands for."""
    return [each for index in indices for each in [index] * (rank - len(indices) + 1 if index.at.text == "..." else 1)]


def selection(evaluator: Evaluator, node: nodes.Selection) -> Value:
    writer, array = evaluator.writer, evaluator.value(node.array)
    if len(node.indices) == 1 and not isinstance(node.indices[0], nodes.Dots):
        index = evaluator.index(evaluator.value(node.indices[0]), node.indices[0])
        return _selected(evaluator, node, array, index)
    listed = _by_axis(node.indices, array.rank)
    given = [None if isinstance(each, nodes.Dots) else evaluator.scalar(each, "int") for each in listed]
    writer.locate(node.at)
    if None not in given or len(given) > array.rank:
        return _selected(evaluator, node, array, tuple(each or ZERO for each in given))
    given = [each and writer.named(each, "index") for each in given] + [None] * (len(array.shape) - len(given))
    for each, extent in zip(given, array.shape, strict=True):
        writer.check([each] if each else [], (extent,))

    def source(index: Shape) -> Term:
        kept = iter(index)
        return arrays.element(writer, array, tuple(each or next(kept) for each in given))

    shape = tuple(extent for each, extent in zip(given, array.shape, strict=True) if each is None)
    return arrays.tabulate(writer, array, shape, source)


def _selected(evaluator: Evaluator, node: nodes.Selection, array: Value, index: Shape) -> Value:
    """A program may overload `sel`."""
    return evaluator.single(evaluator.call(nodes.Call(node.at, "sel", []), [vector(index), array]))


def comprehension(evaluator: Evaluator, node: nodes.Comprehension) -> Value:
    writer, parts = evaluator.writer, []
    for written in node.generators:
        generator = replace(written, components=written.components and [n for n in written.components if n != "."])
        frame = _inferred_frame(evaluator, generator) if generator.upper is None else None
        ranges = withloops.ranges_of(evaluator, generator, frame)
        parts.append(withloops.Part(ranges, withloops.cells_of(evaluator, generator)))
    writer.locate(node.at)
    if len({len(part.ranges) for part in parts}) > 1:
        raise writer.refusal("shape", "the indices of this comprehension differ in length")
    axes = zip(*(part.ranges for part in parts), strict=True)
    limits = tuple(reduce(partial(apply, "max"), [each.limit for each in axis]) for axis in axes)
    result = withloops.genarray(writer, arrays.extents_from(writer, limits), parts, None)
    pattern = node.generators[0].components or []
    if "." not in pattern:
        return result
    if len(pattern) > result.rank:
        raise node.at.refusal("shape", "the cells have fewer axes than the index has dots")
    order = sorted(range(len(pattern)), key=lambda axis: pattern[axis] == ".")
    order += range(len(pattern), len(result.shape))
    shape = tuple(result.shape[order.index(axis)] for axis in range(len(order)))
    return arrays.tabulate(
        writer, result, shape, lambda at: arrays.element(writer, result, tuple(at[k] for k in order))
    )


def _inferred_frame(evaluator: Evaluator, generator: nodes.Generator) -> Shape:
    found: dict[str, Shape] = {}
    for name, shape in _selected_extents(evaluator, generator):
        found[name] = tuple(map(partial(apply, "min"), found.get(name, shape), shape))
    if generator.vector in found:
        return found[generator.vector][: None if generator.components is None else len(generator.components)]
    names = generator.components or [generator.vector or ""]
    for name in names:
        if not found.get(name):
            raise generator.at.refusal("shape", f"no selection tells the range of '{name}'; give a bound after '|'")
    return tuple(found[name][0] for name in names)


def _selected_extents(evaluator: Evaluator, generator: nodes.Generator) -> Iterator[tuple[str, Shape]]:
    own = {generator.vector, *(generator.components or ())}
    for node in nodes.walk(generator.values):
        if not isinstance(node, nodes.Selection):
            continue
        indices = node.indices
        if len(indices) == 1 and isinstance(indices[0], nodes.Vector):
            indices = indices[0].items
        used = nodes.names_in(node.array)
        is_direct = any(isinstance(each, nodes.Name) and each.name in own for each in indices)
        if is_direct and own.isdisjoint(used) and used <= evaluator.scope.keys():
            frame = evaluator.value(node.array).frame
            for axis, each in enumerate(_by_axis(indices, len(frame))):
                if isinstance(each, nodes.Name) and each.name in own:
                    yield each.name, frame if each.name == generator.vector else frame[axis : axis + 1]
