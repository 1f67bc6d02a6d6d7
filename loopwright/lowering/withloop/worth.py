"""Whether folding an array into its readers is possible, and pays."""

from __future__ import annotations

from collections import defaultdict
from itertools import combinations

from xdsl.ir import Operation, SSAValue

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import is_loop, terms
from loopwright.dialects.withloop.terms import Term
from loopwright.lowering.withloop.facts import (
    counters_of,
    index_of,
    is_failure,
    mentioned_in,
    puts_of,
    ranges_of,
    statement_of,
    top_statement,
    users_of,
    written_by,
)
from loopwright.lowering.withloop.pieces import Piece
from loopwright.lowering.withloop.proofs import meeting
from loopwright.lowering.withloop.readings import (
    Reading,
    reach_of,
    replacements_for,
    shared_statements,
)

_MOST_COPIES = 8
_LARGEST_CHEAP_BODY = 60
_LARGEST_COPIES = 600
_LARGEST_BODY = 1000
"""In ops."""
_PLAIN = (prog.ConstantOp, prog.LoadOp, prog.ApplyOp, withloop.SelectOp, withloop.WrapOp)
_CHEAP = ("constant", "load", "element", "add", "sub", "neg", "min", "max", "wrap", "select", "and", "or", "not")


def pays(producer: withloop.WithOp, readings: list[Reading]) -> bool:
    if all(map(_is_a_fixed_entry, readings)):
        return True
    dear = {piece for each in readings for piece in each.pieces if not is_cheap(piece)}
    runs: dict[Operation, list[Reading]] = defaultdict(list)
    for reading in readings:
        pieces = reading.pieces
        if len(reading.choices) > 1:
            # A check behind a test of the index could no longer leave its loop.
            has_check = any(is_failure(op) for piece in pieces for op in shared_statements(piece))
            if has_check or pieces & dear or len(readings) > 1 or producer.operation.data == "modarray":
                return False
        if (len(reading.choices) > 1 or pieces & dear) and not _reads_once(reading.first, producer):
            return False
        if any(_would_lose_tiles(piece, reading.first) for piece in pieces & dear):
            return False
        for work in {piece.generator if shared_statements(piece) else piece.put for piece in pieces & dear}:
            runs[work].append(reading)
    sizes = {each: sum(1 for _ in prog.walk(each)) for each in {piece.generator for piece in dear}}
    if len(readings) > 1 and any(len(each) > 1 for each in runs.values()):
        is_modest = len(readings) <= _MOST_COPIES and sum(sizes.values()) * len(readings) <= _LARGEST_COPIES
        return is_modest and all(
            _are_apart(producer, *pair) for each in runs.values() for pair in combinations(each, 2)
        )
    return all(size <= _LARGEST_BODY for size in sizes.values())


def _is_a_fixed_entry(reading: Reading) -> bool:
    """Whether its index is constant and its value a short expression, which no loop need compute twice."""
    is_fixed = all(at.known is not None for selection, _ in reading.selections for at in index_of(selection))
    return is_fixed and all(
        not shared_statements(piece) and len(statement_of(piece.put).regions[0].block.ops) <= _LARGEST_CHEAP_BODY
        for piece in reading.pieces
    )


def _would_lose_tiles(piece: Piece, selection: withloop.SelectOp) -> bool:
    """Whether a product of matrices would be computed a row at a time."""
    around = [op for op in prog.ancestors(selection) if is_loop(op) and not op.is_ancestor(piece.generator)]
    is_product = len(piece.generator.counters) > 1 and any(map(is_loop, prog.statements_in(piece.generator)))
    return is_product and len(around) > 1


def _are_apart(producer: withloop.WithOp, one: Reading, other: Reading) -> bool:
    """Whether they never need the same cell, as with the even and the odd elements."""
    is_scalar = all(len(piece.place) == len(piece.generator.counters) for piece in one.pieces)
    scope = statement_of(producer)
    return is_scalar and meeting(one.first, other.first, scope)[0] is None


def is_cheap(piece: Piece) -> bool:
    """Whether it costs no more than reading a stored element: it is a constant, or a neighbour in another array."""
    shared = [op for op in shared_statements(piece) if not is_failure(op) and not isinstance(op, prog.VariableOp)]
    stores = [op.body.block.last_op if isinstance(op, prog.StatementOp) else None for op in shared]
    values = [each.value for each in stores if isinstance(each, prog.StoreOp) and isinstance(each.value.owner, _PLAIN)]
    if len(values) != len(shared):
        return False
    named = {each.place: terms.term_of(each.value) for each in stores if isinstance(each, prog.StoreOp)}
    parts = list(terms.parts_of(terms.term_of(piece.put.value)))
    for part in parts:
        parts += terms.parts_of(named.pop(part.leaf)) if part.function == "load" and part.leaf in named else ()
    elements = [each for each in parts if each.function == "element"]
    counters = counters_of(piece.generator)
    is_along_rows = len(counters) < 2 or all(
        counters[-1].leaf not in terms.variables_of(axis)
        for each in elements
        for axis in each.arguments[: piece.place.index(counters[-1]) - len(piece.place)]
    )
    return len(parts) <= _LARGEST_CHEAP_BODY and len(elements) <= 1 and is_along_rows and all(map(_is_free, parts))


def _is_free(part: Term) -> bool:
    if part.function == "mul":
        return part.arguments[0].known is not None
    is_index_work = part.kind in ("int", "bool") or part.function in ("constant", "load", "element")
    return is_index_work and (part.function in _CHEAP or part.function in prog.COMPARISONS)


def _reads_once(selection: withloop.SelectOp, producer: withloop.WithOp) -> bool:
    """Whether the index moves with every loop that the selection is in and the producer is not.

    Those must be generators, since in the program's own loop the work might lose its vectors and threads.
    """
    parts = {part for each in index_of(selection) for part in terms.linear(each)[0]}
    for op in prog.ancestors(selection):
        if op.is_ancestor(producer):
            break
        if is_loop(op) and not isinstance(op, withloop.GeneratorOp):
            return False
        if isinstance(op, withloop.GeneratorOp):
            if not all(_moves_with(parts, *pair) for pair in zip(op.counters, ranges_of(op), strict=True)):
                return False
    return True


def _moves_with(parts: set[Term], counter: SSAValue, axis: terms.Range) -> bool:
    """A quotient repeats itself, unless the step makes up for that or the remainder is used too, as by `reshape`."""
    has_remainder = any(each.function == "rem" and counter in terms.variables_of(each) for each in parts)
    return any(
        part.function in ("load", "wrap")
        or (part.function == "div" and (has_remainder or (part.arguments[1] == axis.step and axis.width == terms.ONE)))
        for part in parts
        if counter in terms.variables_of(part)
    )


def is_obstructed(producer: withloop.WithOp, readings: list[Reading]) -> bool:
    """Whether an input changes before the last selection, or would have to be copied so that it does not."""
    assert producer.parent is not None
    selections = [selection for each in readings for selection, _ in each.selections]
    reach = list(reach_of(producer, selections))
    if isinstance(reach[-1], prog.StatementOp):
        reach.pop()
    passed = set(reach)
    for variable in mentioned_in(producer):
        if variable is producer.arrays[0] or producer.is_ancestor(variable.owner):
            continue
        for op in users_of(variable):
            takes_over = withloop.is_array(variable) and not isinstance(op, withloop.SelectOp)
            if (takes_over or variable in written_by(op)) and top_statement(op, producer.parent) in passed:
                if not (isinstance(op, withloop.WithOp) and _stays_in_place(op, readings)):
                    return True
    return False


def _stays_in_place(update: withloop.WithOp, readings: list[Reading]) -> bool:
    """Whether all selections are in this `modarray`, and each iteration would read only its own column of it."""
    puts = puts_of(update)
    if len(puts) != 1 or not all(update.is_ancestor(each.first) and len(each.choices) == 1 for each in readings):
        return False
    place = index_of(puts[0])
    axes = [axis for axis, at in enumerate(place) if any(update.is_ancestor(v.owner) for v in terms.variables_of(at))]
    for selection, [(_, piece)] in (pair for each in readings for pair in each.selections):
        if piece is None:
            return False
        replacements = replacements_for(piece, selection)
        for op in prog.walk(piece.generator):
            if update.arrays[1] in op.operands and not (
                isinstance(op, withloop.SelectOp)
                and all(terms.substituted(index_of(op)[axis], replacements) == place[axis] for axis in axes)
            ):
                return False
    return True
