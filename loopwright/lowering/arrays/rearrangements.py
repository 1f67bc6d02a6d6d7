"""Functions that move elements. Most only change subscripts, and so cost nothing until their result is used."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import i1
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.lowering.arrays import terms
from loopwright.lowering.arrays.constructors import flatten
from loopwright.lowering.arrays.dimensions import along, chosen
from loopwright.lowering.arrays.elements import (
    Elements,
    Filled,
    Position,
    Source,
    has_computed_length,
    inserted,
    offset_of,
    size_of,
    without,
)
from loopwright.lowering.arrays.places import has_vector_subscript, is_array, is_contiguous
from loopwright.lowering.arrays.terms import ONE, ZERO, Choice, Edge, Index, Literal, Term, apply
from loopwright.lowering.arrays.writer import Writer, is_copied_by_bits, values_in

if TYPE_CHECKING:
    from loopwright.lowering.arrays.evaluator import Evaluator, Lowering


def _transpose(evaluator: Evaluator, op: prog.IntrinsicOp) -> Source:
    matrix = evaluator.operand(op.operands[0])
    return Elements(matrix.shape[::-1], lambda position: matrix.at(position[::-1]), matrix.starts[::-1])


def _spread(evaluator: Evaluator, op: prog.IntrinsicOp) -> Source:
    given, copies = op.arguments["source"], evaluator.index(op.arguments["ncopies"])
    shape = evaluator.operand(given, reused=True).shape if is_array(given) else []
    at = evaluator.spread_over(given)

    def repeated(dimension: int) -> Elements:
        return Elements(inserted(shape, dimension, copies), lambda position: at(without(position, dimension)))

    return along(evaluator, op, len(shape) + 1, repeated)


def _as_vector(writer: Writer, array: Source) -> Source:
    if len(array.shape) == 1:
        return array
    fill = partial(flatten, writer, array, offset=ZERO)
    return Filled([size_of(array.shape)], array.element, fill, array.length, array.mold)


def _vector(evaluator: Evaluator, value: SSAValue) -> Elements:
    if prog.rank_of(value.type) == 1:
        return evaluator.operand(value)
    return evaluator.writer.materialised(_as_vector(evaluator.writer, evaluator.source(value)))


def _first_elements(writer: Writer, array: Elements, count: Index) -> Filled:
    def fill(destination: Elements) -> None:
        with writer.loops(writer.nest(array.shape[1:], array.starts[1:])) as others:
            column, offset = array.line(0, others), offset_of([ZERO, *others], array.shape)
            length = column.shape[0].at_most(count - offset)
            writer.copy(destination.window(offset, length), Elements([length], column.at))

    return Filled([count], array.element, fill, array.length, array.mold)


def _reshape(evaluator: Evaluator, op: prog.IntrinsicOp) -> Source:
    writer, arguments, rank = evaluator.writer, op.arguments, prog.rank_of(op.results[0].type)
    shape, given = evaluator.items(arguments["shape"], rank), evaluator.source(arguments["source"])
    if "pad" not in arguments:
        sizes = size_of(given.shape), size_of(shape)
        writer.check(terms.compare("lt", *sizes), "'reshape' has {} elements for a result of {}", *sizes)
        if rank == 1 and sizes[0] == sizes[1]:
            vector = _as_vector(writer, given)
            return Elements(vector.shape, vector.at) if isinstance(vector, Elements) else vector
        if rank == 1 and len(given.shape) > 1:
            return _first_elements(writer, evaluator.operand(arguments["source"]), shape[0])
    vector = _vector(evaluator, arguments["source"])
    axes = evaluator.items(arguments["order"], rank) if "order" in arguments else [Index(k + 1) for k in range(rank)]
    extents = [Index.of(evaluator.settled(chosen(axis, shape))) for axis in axes]
    pad, size = _vector(evaluator, arguments["pad"]) if "pad" in arguments else None, size_of(vector.shape)

    def at(position: Position) -> Term:
        offset = offset_of([chosen(axis, position) for axis in axes], extents)
        if pad is None:
            return vector.at([offset])
        padding = pad.at([Index.of(apply("rem", offset - size, pad.shape[0].at_least(1)))])
        return Choice(terms.compare("lt", offset, size), vector.at([offset]), _as_type(padding, vector))

    return Elements(shape, at)


def _as_type(value: Term, array: Elements) -> Term:
    """Two strings of one length may differ in whether their types tell it."""
    return value if value.type == array.element else apply("paren", value, kind=array.element)


def _shifted(evaluator: Evaluator, op: prog.IntrinsicOp) -> Source:
    arguments, array = op.arguments, evaluator.operand(op.operands[0])
    amount = None if is_array(arguments["shift"]) else evaluator.index(arguments["shift"])
    shift = (lambda _: amount) if amount else evaluator.spread_over(arguments["shift"])
    boundary = evaluator.spread_over(arguments["boundary"]) if "boundary" in arguments else lambda _: _blank(array)

    def moved(dimension: int) -> Elements:
        extent = array.shape[dimension]

        def at(position: Position) -> Term:
            others, index = without(position, dimension), position[dimension]
            by = Index.of(shift(others))
            if op.function.data == "cshift":
                return array.at(inserted(others, dimension, _wrapped(index, by, extent)))
            value, outside = array.at(inserted(others, dimension, index + by)), _as_type(boundary(others), array)
            if not by.is_natural:
                value = Edge(index + by, value, outside)
            return value if (-by).is_natural else Edge(extent - 1 - index - by, value, outside)

        return Elements(array.shape, at, array.starts)

    return along(evaluator, op, len(array.shape), moved)


def _wrapped(index: Index, by: Index, extent: Index) -> Index:
    """`index + by`, brought back among the indices of a dimension."""
    if by.number is None:
        by = Index.of(apply("mod", by, extent.at_least(1)))
        return Index.of(Edge(extent - 1 - index - by, index + by, index + by - extent))
    if by.number == 0:
        return index
    margin, turn = (index + by, extent) if by.number < 0 else (extent - 1 - index - by, -extent)
    turns_once = abs(by.number) == 1 or (extent - abs(by.number)).is_natural
    beyond = index + by + turn if turns_once else Index.of(apply("mod", index + by, extent.at_least(1)))
    return Index.of(Edge(margin, index + by, beyond))


def _blank(array: Elements) -> Term:
    kind = array.element
    if not isinstance(kind, prog.CharacterType):
        return Literal(0, kind)
    space = terms.intrinsic("char", prog.character(1), i=Index(ord(" ")))
    return terms.intrinsic("repeat", kind, string=space, ncopies=array.length or Index(kind.length or 0))


def _pack(evaluator: Evaluator, op: prog.IntrinsicOp) -> Source:
    writer, arguments = evaluator.writer, op.arguments
    array, mask = evaluator.operand(arguments["array"]), evaluator.spread_over(arguments["mask"])
    rest = evaluator.operand(arguments["vector"]) if "vector" in arguments else None
    room = size_of(array.shape).at_least(rest.shape[0]) if rest else size_of(array.shape)
    packed = writer.array_like("packed", array, [room])
    counter = writer.hold("count", ZERO)
    count = terms.index_in(counter)
    with writer.loops(writer.over(array), ["sequential"]) as position:
        value, is_taken = array.at(position), terms.convert(mask(position), i1)
        if value.is_a(prog.LoadOp) and is_copied_by_bits(value.type):
            # Storing every element, and counting those that stay, leaves no branch to mispredict.
            writer.assign(packed.at([count]), value)
            writer.assign(counter, count + Index.of(terms.select(is_taken, ONE, ZERO)))
        else:
            with writer.when(is_taken):
                writer.assign(packed.at([count]), value)
                writer.assign(counter, count + 1)
    if rest:
        writer.copy(packed.window(count, rest.shape[0] - count), rest.window(count, rest.shape[0] - count))
    return Elements(rest.shape if rest else [count], values_in(packed, array.element).at)


def _unpack(evaluator: Evaluator, op: prog.IntrinsicOp) -> Source:
    writer, vector, mask = evaluator.writer, *(evaluator.operand(op.arguments[name]) for name in ("vector", "mask"))
    field = evaluator.spread_over(op.arguments["field"])

    def fill(destination: Elements) -> None:
        counter = writer.hold("count", ZERO)
        with writer.loops(writer.over(mask), ["sequential"]) as position:
            with writer.when(mask.at(position)) as choice:
                writer.assign(destination.at(position), vector.at([terms.index_in(counter)]))
                writer.assign(counter, terms.index_in(counter) + 1)
            with writer.builder.inside(choice.otherwise):
                writer.assign(destination.at(position), field(position))

    return Filled(mask.shape, vector.element, fill, vector.length, vector.mold)


def _bytes_of(evaluator: Evaluator, value: SSAValue) -> tuple[Term, Index]:
    """A contiguous place that holds a value, and its size."""
    op, element = value.owner, prog.element_of(value.type)
    count = size_of(evaluator.source(value).shape) if is_array(value) else ONE
    is_whole = isinstance(op, prog.LoadOp) and not has_vector_subscript(op.place)
    if is_whole and isinstance(op, prog.LoadOp) and (not is_array(value) or is_contiguous(op.place)):
        place = evaluator.term(op.place)
    else:
        place = evaluator.home(value) if is_array(value) else evaluator.writer.hold("source", evaluator.term(value))
    size = prog.size_of(element)
    return place, count * (Index.of(terms.inquire(prog.Inquiry.ELEMENT_SIZE, place)) if size is None else size)


def _transfer(evaluator: Evaluator, op: prog.IntrinsicOp) -> Term | Source:
    writer, arguments, kind = evaluator.writer, op.arguments, op.results[0].type
    (source, given), each = _bytes_of(evaluator, arguments["source"]), evaluator.index(arguments["length"])
    element = prog.element_of(kind)
    length = each if has_computed_length(element) else None
    result: Term | Elements
    if isinstance(kind, prog.ArrayType):
        if "size" in arguments:
            count = evaluator.index(arguments["size"])
        else:
            count = (
                (given + each - 1) // each.number
                if each.number
                else Index.of(apply("div", given + each - 1, each.at_least(1)))
            )
        result = values_in(writer.array("result", [count], element, length))
        place, wanted = result.home, count.at_least(0) * each
    else:
        place, wanted = writer.variable("result", kind, [length] if length else []), each
        result = terms.load(place)
    assert place is not None
    with writer.statement():
        operands = [writer.build(term) for term in (place, source, wanted.at_most(given))]
        call = writer.builder.call("memcpy", *operands, flags=("pure", "const", "infallible"))
        call.set(intents=prog.words(["out", "in", "in"]))
    return result


def _resized(evaluator: Evaluator, op: prog.IntrinsicOp) -> Term | Source:
    """Strings that are padded or cut to a length."""
    writer, kind = evaluator.writer, prog.element_of(op.results[0].type)
    strings, length = evaluator.evaluate(op.arguments["string"]), evaluator.index(op.arguments["length"]).at_least(0)
    if isinstance(strings, Term):
        writer.assign(place := writer.variable("resized", kind, [length]), strings)
        return terms.load(place)
    given = evaluator.elements(op.arguments["string"])
    return writer.materialised(Filled(given.shape, kind, lambda places: writer.copy(places, given), length))


FUNCTIONS: dict[str, Lowering] = {
    "transpose": _transpose,
    "spread": _spread,
    "reshape": _reshape,
    "cshift": _shifted,
    "eoshift": _shifted,
    "pack": _pack,
    "unpack": _unpack,
    "transfer": _transfer,
    "resized": _resized,
}
