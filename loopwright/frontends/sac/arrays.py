"""The primitives on arrays. Small ones are tuples of scalars, and all others are made by WITH-loops."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from itertools import product
from math import prod

from loopwright.dialects import withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import ONE, ZERO, Range, Term, apply
from loopwright.frontends.sac.values import (
    HIGHEST_RANK,
    SMALL,
    AnyValue,
    Shape,
    Unranked,
    Value,
    differ,
    fixed,
    is_made_string,
    known,
    rank_of,
    scalar,
    small_extents,
    vector,
)
from loopwright.frontends.sac.writer import Writer

Cells = Callable[[Shape], AnyValue]
"""Writes the code for the cell at an index."""


def whole(shape: Shape) -> list[Range]:
    return [Range(ZERO, extent) for extent in shape]


def indices_of(extents: Sequence[int]) -> list[Shape]:
    return [fixed(index) for index in product(*map(range, extents))]


@contextmanager
def defining(writer: Writer, array: Value, source: Value | None = None) -> Iterator[None]:
    """A `genarray`, or a `modarray` of `source`, whose generators are written meanwhile."""
    builder = writer.builder
    places = [each.place for each in (array, source) if each and each.place]
    op = builder.add(withloop.WithOp("modarray" if source else "genarray", places))
    builder.fill(op.shape, lambda: terms.emit_indices(builder, array.shape))
    with builder.inside(op.body):
        yield


@contextmanager
def generator(writer: Writer, ranges: Sequence[Range], flags: Sequence[str] = ()) -> Iterator[Shape]:
    """Gives the index."""
    builder = writer.builder
    counters = [writer.variable("ijklmn"[axis % 6], "int") for axis in range(len(ranges))]
    op, effects = builder.add(withloop.GeneratorOp(counters, flags)), writer.effects
    builder.fill(op.bounds, lambda: terms.emit_indices(builder, [bound for each in ranges for bound in each]))
    with builder.inside(op.body):
        yield tuple(map(terms.load, counters))
    op.add_flags(*[withloop.ORDERED] * (writer.effects != effects))


def element(writer: Writer, array: Value, index: Shape) -> Term:
    if array.place is not None:
        return Term("element", array.kind, index, array.place)
    extents = known(array.shape) or ()
    offset = writer.named(linear_index(index, array.shape))
    if not array.items or offset.known is not None:
        is_inside = 0 <= (offset.known or 0) < prod(extents)
        return array.items[offset.known or 0] if is_inside else terms.constant(0, array.kind)
    choices = [
        (terms.all_of(apply("eq", *pair) for pair in zip(index, each, strict=True)), item)
        for each, item in zip(indices_of(extents), array.items, strict=True)
    ]
    possible = [each for each in choices if each[0].known != 0] or choices
    return reduce(lambda other, choice: apply("select", *choice, other), possible[:-1], possible[-1][1])


def linear_index(index: Shape, shape: Shape) -> Term:
    return reduce(
        lambda total, at: apply("add", apply("mul", total, at[1]), at[0]), zip(index, shape, strict=True), ZERO
    )


def size_of(shape: Shape) -> Term:
    return reduce(lambda total, extent: apply("mul", total, extent), shape, ONE)


def tabulate(writer: Writer, model: Value, shape: Shape, elements: Callable[[Shape], Term]) -> Value:
    """An array of the model's type, from a function of the index."""
    if len(shape) > HIGHEST_RANK:
        raise writer.refusal("limit", f"an array has more than {HIGHEST_RANK} axes")
    if (extents := small_extents(shape)) is not None:
        return replace(model, shape=shape, items=tuple(map(elements, indices_of(extents))), place=None)
    array = writer.array(model, shape)
    with defining(writer, array), generator(writer, whole(shape)) as index:
        writer.put(elements(index), array, index)
    return array


def zeros(writer: Writer, model: Value, shape: Shape) -> Value:
    return tabulate(writer, model, shape, lambda _: terms.constant(0, model.kind))


def stored(writer: Writer, value: Value) -> Value:
    """The same array, in memory."""
    if value.place is not None:
        return value
    array = writer.array(value, value.shape)
    with defining(writer, array), generator(writer, []):
        put_cell(writer, value, array, ())
    return array


def with_shape(writer: Writer, value: Value, shape: Shape) -> Value:
    """The value, given that its shape equals this one."""
    shape = tuple(new if old.known is None else old for old, new in zip(value.shape, shape, strict=True))
    if value.place is not None and small_extents(shape) is not None:
        return tabulate(writer, value, shape, lambda index: element(writer, value, index))
    return replace(value, shape=shape)


def select(writer: Writer, array: Value, index: Shape) -> Value:
    if len(index) > array.rank:
        raise writer.refusal("shape", f"an index of length {len(index)} cannot select from {array}")
    if not index:
        return array
    index = tuple(writer.named(each, "index") for each in index)
    writer.check(index, array.shape)
    if array.place is None and _is_better_looked_up(array, index):
        array = stored(writer, array)
    return tabulate(writer, array, array.shape[len(index) :], lambda rest: element(writer, array, index + rest))


def _is_better_looked_up(array: Value, index: Shape) -> bool:
    """In memory, rather than by a choice for each scalar. A generator that walks the array then reads vectors."""
    choices = prod(extent.known or 1 for at, extent in zip(index, array.shape, strict=False) if at.known is None)
    variables = [variable for at in index for variable in terms.variables_of(at)] if choices > SMALL // 2 else []
    is_walked = any(isinstance(use.operation, withloop.GeneratorOp) for each in variables for use in each.uses)
    return choices > SMALL or is_walked


def put_cell(writer: Writer, cell: Value, array: Value, index: Shape) -> None:
    if cell.place is None:
        items = writer.bound(cell).items if cell.shape else cell.items
        for rest, item in zip(indices_of(known(cell.shape) or ()), items, strict=True):
            writer.put(item, array, index + rest)
    else:
        with generator(writer, whole(cell.shape)) as rest:
            writer.put(element(writer, cell, rest), array, index + rest)


def conforming(writer: Writer, cell: AnyValue, model: Value, shape: Shape, what: str) -> Value:
    """Checks that a cell has the model's base type and this shape."""
    cell = ranked(writer, cell, len(shape) - model.hidden, what)
    if is_made_string(cell) or is_made_string(model):
        raise writer.refusal("unsupported", "an array can hold only strings that are literals or arguments")
    if cell.base != model.base or differ(cell.shape, shape):
        code = "shape" if cell.base == model.base else "type"
        raise writer.refusal(code, f"{what} is {cell}, where {replace(model, shape=shape)} is needed")
    writer.require_shape(cell.shape, shape, what)
    return with_shape(writer, cell, shape)


def updated(writer: Writer, array: Value, index: Shape, cell: AnyValue) -> Value:
    if len(index) > array.rank:
        raise writer.refusal("shape", f"an index of length {len(index)} cannot select from {array}")
    cell = writer.bound(conforming(writer, cell, array, array.shape[len(index) :], "the new cell"))
    index = tuple(writer.named(each, "index") for each in index)
    writer.check(index, array.shape)
    if array.place is None:

        def chosen(at: Shape) -> Term:
            is_hit = terms.all_of(apply("eq", *pair) for pair in zip(index, at, strict=False))
            return apply("select", is_hit, element(writer, cell, at[len(index) :]), element(writer, array, at))

        return tabulate(writer, array, array.shape, chosen)
    result = writer.array(array, array.shape)
    with defining(writer, result, array), generator(writer, []):
        put_cell(writer, cell, result, index)
    return result


def stacked(writer: Writer, frame: Shape, given: Sequence[AnyValue], model: Value) -> Value:
    """The array of these cells, which have the model's type and shape."""
    cells = [conforming(writer, cell, model, model.shape, "this element") for cell in given]
    shape = frame + model.shape
    if small_extents(shape) is not None:
        return replace(model, shape=shape, items=tuple(item for cell in cells for item in cell.items), place=None)
    array = writer.array(model, shape)
    with defining(writer, array), generator(writer, []):
        for index, cell in zip(indices_of(known(frame) or ()), cells, strict=True):
            put_cell(writer, cell, array, index)
    return array


def mapped(writer: Writer, function: Callable[..., Term], operands: Sequence[Value], kind: str, what: str) -> Value:
    """Element by element. A scalar meets every element."""
    arrays = [each for each in operands if each.shape]
    if not arrays:
        return scalar(function(*(each.term for each in operands)))
    shape = arrays[0].shape
    for other in arrays[1:]:
        if differ(other.shape, shape):
            raise writer.refusal("shape", f"the operands of {what} are {arrays[0]} and {other}")
        writer.require_shape(shape, other.shape, what)
        shape = tuple(new if old.known is None else old for old, new in zip(shape, other.shape, strict=True))
    operands = [each if each.shape else writer.bound(each) for each in operands]

    def result(index: Shape) -> Term:
        return function(*(element(writer, each, index) if each.shape else each.term for each in operands))

    return tabulate(writer, Value(kind, kind), shape, result)


def reshaped(writer: Writer, array: Value, frame: Shape) -> Value:
    shape = frame + array.shape[array.rank :]
    sizes = size_of(frame), size_of(array.frame)
    if differ(sizes[:1], sizes[1:]):
        raise writer.refusal("shape", f"cannot reshape {array} to {replace(array, shape=shape)}")
    writer.require(apply("eq", *sizes), "reshape: {} elements are asked of {}", *sizes)

    if len(shape) == len(array.shape) and all(map(terms.same, shape, array.shape)):
        return array
    if len(frame) == 1 and array.rank > 1 and array.place is not None:
        return _unravelled(writer, array, shape)

    def source(index: Shape) -> Term:
        offset = linear_index(index[: len(frame)], frame)
        return element(writer, array, _index_at(writer, offset, array.frame) + index[len(frame) :])

    return tabulate(writer, array, shape, source)


def _unravelled(writer: Writer, array: Value, shape: Shape) -> Value:
    """Walks the source, which needs no divisions."""
    ravel, rank = writer.array(array, shape), array.rank
    with defining(writer, ravel), generator(writer, []), generator(writer, whole(array.shape)) as index:
        writer.put(element(writer, array, index), ravel, (linear_index(index[:rank], array.frame), *index[rank:]))
    return with_shape(writer, ravel, shape)


def _index_at(writer: Writer, offset: Term, shape: Shape) -> Shape:
    index = list[Term]()
    for extent in shape[:0:-1]:
        offset = writer.named(offset)
        index.insert(0, apply("rem", offset, extent))
        offset = apply("div", offset, extent)
    return (offset, *index)[: len(shape)]


def ravel_of(writer: Writer, value: AnyValue) -> Value:
    return value.ravel if isinstance(value, Unranked) else reshaped(writer, value, (size_of(value.frame),))


def unranked(writer: Writer, value: AnyValue) -> Unranked:
    return value if isinstance(value, Unranked) else Unranked(vector(value.frame), ravel_of(writer, value))


def ranked(writer: Writer, value: AnyValue, rank: int, what: str) -> Value:
    """Checks a rank that only the run tells. Any other is the caller's to compare."""
    if isinstance(value, Value):
        return value
    wanted = terms.constant(rank)
    writer.require(apply("eq", rank_of(value), wanted), f"{what} has the rank {{}}, not {rank}", rank_of(value))
    frame = tuple(writer.named(element(writer, value.extents, axis), "extent") for axis in indices_of([rank]))
    ravel = value.ravel
    if rank == 1:
        return ravel

    def source(index: Shape) -> Term:
        return element(writer, ravel, (linear_index(index[:rank], frame), *index[rank:]))

    return writer.bound(tabulate(writer, ravel, frame + ravel.shape[1:], source))


def extents_from(writer: Writer, shape: Shape) -> Shape:
    """Checks a shape that the program has computed."""
    shape = tuple(writer.named(each, "extent") for each in shape)
    for extent in shape:
        writer.require(apply("ge", extent, ZERO), "an array cannot have the extent {}", extent)
    return tuple(ZERO if (each.known or 0) < 0 else each for each in shape)
