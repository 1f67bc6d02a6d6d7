"""Set notation, tensor comprehensions, and dots in selections."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import TYPE_CHECKING

from loopwright.dialects.withloop.terms import ONE, Term, apply, constant, load
from loopwright.frontends.sac import arrays, generators, nodes, withloops
from loopwright.frontends.sac.generators import Head, Target
from loopwright.frontends.sac.values import AnyValue, Shape, Value, extents_of, scalar, vector
from loopwright.frontends.sac.writer import Writer

if TYPE_CHECKING:
    from loopwright.frontends.sac.evaluator import Evaluator


def _by_axis(indices: Sequence[nodes.Expression], rank: int) -> list[nodes.Expression]:
    """With `...` repeated for each axis that it stands for."""
    return [each for index in indices for each in [index] * (rank - len(indices) + 1 if index.at.text == "..." else 1)]


def _indices_of(node: nodes.Selection) -> list[nodes.Expression]:
    """`a[[i,.]]` is `a[i,.]`."""
    match node.indices:
        case [nodes.Vector(items=items)] if any(isinstance(each, nodes.Dots) for each in items):
            return items
    return node.indices


def selection(evaluator: Evaluator, node: nodes.Selection) -> AnyValue:
    writer, array, indices = evaluator.writer, evaluator.value(node.array), _indices_of(node)
    if not any(isinstance(each, nodes.Dots) for each in indices):
        if len(indices) == 1:
            index = evaluator.vector(evaluator.value(indices[0]))
        else:
            index = vector([evaluator.scalar(each, "int") for each in indices])
        # A program may overload `sel`.
        return evaluator.single(evaluator.call(nodes.Call(node.at, "sel", []), [index, array]))
    writer.locate(node.at)
    if not isinstance(array, Value):
        raise writer.refusal("unsupported", f"a dot cannot select from {array}; give the array a type with a rank")
    if sum(each.at.text == "..." for each in indices) > 1:
        raise writer.refusal("syntax", "a selection can have only one '...'")
    given = [
        None if isinstance(each, nodes.Dots) else evaluator.scalar(each, "int")
        for each in _by_axis(indices, array.rank)
    ]
    writer.locate(node.at)
    if len(given) > array.rank:
        raise writer.refusal("shape", f"an index of length {len(given)} cannot select from {array}")
    return _sliced(writer, array, given)


def _sliced(writer: Writer, array: Value, given: list[Term | None]) -> Value:
    given = [each and writer.named(each, "index") for each in given] + [None] * (len(array.shape) - len(given))
    for each, extent in zip(given, array.shape, strict=True):
        writer.check([each] if each else [], (extent,))

    def source(index: Shape) -> Term:
        kept = iter(index)
        return arrays.element(writer, array, tuple(each or next(kept) for each in given))

    shape = tuple(extent for each, extent in zip(given, array.shape, strict=True) if each is None)
    return arrays.tabulate(writer, array, shape, source)


def comprehension(evaluator: Evaluator, node: nodes.Comprehension) -> list[AnyValue]:
    writer, heads = evaluator.writer, []
    for written in node.generators:
        head = Head.of(evaluator, replace(written, components=written.components and _named(written.components)))
        if written.upper is None:
            frame = _inferred_frame(evaluator, head.generator)
            head.vectors[1] = frame if written.includes_upper else _combined(writer, "sub", frame, scalar(ONE))
            head.generator.includes_upper = False
        heads.append(head)
    writer.locate(node.at)
    limits = [_limit(evaluator, each) for each in heads]
    if len({each.shape[0].known for each in limits} - {None}) > 1:
        raise writer.refusal("shape", "the indices of this comprehension differ in length")
    frame = reduce(lambda one, other: _combined(writer, "max", one, other), limits)
    target = Target(nodes.Operation(node.at._replace(text="genarray"), []), [frame], frame)
    results = withloops.results_of(evaluator, heads, [target] * _count_of_results(evaluator, heads[0], frame))
    pattern = node.generators[0].components or []
    return results if _named(pattern) == pattern else [_with_axes_kept(writer, each, pattern) for each in results]


def _named(pattern: list[str]) -> list[str]:
    return [name for name in pattern if name not in (".", "...")]


def _combined(writer: Writer, function: str, *vectors: Value) -> Value:
    return writer.bound(arrays.mapped(writer, partial(apply, function), vectors, "int", "the bounds"), "bound")


def _limit(evaluator: Evaluator, head: Head) -> Value:
    upper = head.vectors[1]
    assert upper is not None
    if head.generator.components is not None:
        upper = (
            vector(generators.with_length(evaluator.writer, upper, len(head.generator.components)))
            if upper.place
            else upper
        )
    return _combined(evaluator.writer, "add", upper, scalar(ONE)) if head.generator.includes_upper else upper


def _count_of_results(evaluator: Evaluator, head: Head, frame: Value) -> int:
    """Only a list, or a call of a function that has several results, needs a closer look."""
    value, modules = head.generator.values[0], evaluator.program.modules
    while isinstance(value, nodes.Choice):
        value = value.then
    if isinstance(value, nodes.Call):
        functions = [each for module in modules.loaded.values() for each in module.functions.get(value.name, [])]
        if all(len(each.results) == 1 for each in functions):
            return 1
    elif not isinstance(value, nodes.Several | nodes.With | nodes.Comprehension):
        return 1
    if isinstance(value, nodes.With):
        return len(value.operations)
    with evaluator.writer.attempt():
        index = arrays.tabulate(
            evaluator.writer, frame, frame.shape, lambda _: load(evaluator.writer.variable("i", "int"))
        )
        return len(generators.run_generator(evaluator, head.generator, index)[0])


def _with_axes_kept(writer: Writer, result: AnyValue, pattern: list[str]) -> Value:
    """Moves the axes of the cells to where the index has dots."""
    if not isinstance(result, Value) or len(pattern) - pattern.count("...") > result.rank or pattern.count("...") > 1:
        raise writer.refusal("shape", f"the dots in this index do not suit its result, {result}")
    spread = [
        each for name in pattern for each in (["."] * (result.rank - len(pattern) + 1) if name == "..." else [name])
    ]
    order = sorted(range(len(spread)), key=lambda axis: spread[axis] == ".")
    order += range(len(spread), len(result.shape))
    shape = tuple(result.shape[order.index(axis)] for axis in range(len(order)))
    return arrays.tabulate(
        writer, result, shape, lambda at: arrays.element(writer, result, tuple(at[k] for k in order))
    )


def _inferred_frame(evaluator: Evaluator, generator: nodes.Generator) -> Value:
    writer, found = evaluator.writer, dict[str, Value]()
    for name, extents in _selected_extents(evaluator, generator):
        earlier = found.get(name, extents)
        if earlier.place is None and extents.place is None:
            found[name] = vector([apply("min", *pair) for pair in zip(earlier.items, extents.items, strict=False)])
        else:
            found[name] = extents if earlier is extents else _combined(writer, "min", earlier, extents)
    if generator.vector in found and generator.components is None:
        return found[generator.vector]
    if generator.vector in found:
        return evaluator.vector(
            evaluator.library("_first", scalar(constant(len(generator.components or ()))), found[generator.vector])
        )
    names = generator.components or [generator.vector or ""]
    for name in names:
        if name not in found or not found[name].items:
            raise generator.at.refusal("shape", f"no selection tells the range of '{name}'; give a bound after '|'")
    return vector([found[name].term for name in names])


def _selections_in(root: object) -> Iterator[tuple[nodes.Expression, list[nodes.Expression]]]:
    for node in nodes.walk(root):
        match node:
            case nodes.Selection(array=array, indices=indices):
                pass
            case nodes.Call(name="sel", arguments=[index, array]):
                indices = [index]
            case _:
                continue
        yield array, indices[0].items if len(indices) == 1 and isinstance(indices[0], nodes.Vector) else indices


def _selected_extents(evaluator: Evaluator, generator: nodes.Generator) -> Iterator[tuple[str, Value]]:
    own = {generator.vector, *(generator.components or ())}
    for array, indices in _selections_in(generator.values):
        used = nodes.free_names_in(array)
        is_direct = any(isinstance(each, nodes.Name) and each.name in own for each in indices)
        if not is_direct or not own.isdisjoint(used) or not used <= evaluator.scope.keys():
            continue
        extents = extents_of(evaluator.value(array))
        for axis, each in enumerate(_by_axis(indices, extents.shape[0].known or len(indices))):
            if isinstance(each, nodes.Name) and each.name == generator.vector and len(indices) == 1:
                yield each.name, extents
            elif isinstance(each, nodes.Name) and each.name in own:
                front = (
                    extents
                    if extents.place is None
                    else evaluator.library("_first", scalar(constant(axis + 1)), extents)
                )
                yield each.name, vector(evaluator.writer.bound(evaluator.vector(front)).items[axis : axis + 1])
