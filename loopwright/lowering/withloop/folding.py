"""WITH-loop folding."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import is_loop, terms
from loopwright.dialects.withloop.terms import Term
from loopwright.lowering.withloop.cutting import can_cut, cut
from loopwright.lowering.withloop.edits import copy_statements, erase_unused, substitute
from loopwright.lowering.withloop.facts import (
    ancestors,
    counters_of,
    definition_of,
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
from loopwright.lowering.withloop.pieces import Piece, pieces_of
from loopwright.lowering.withloop.proofs import Facts, meeting
from loopwright.lowering.withloop.scalarisation import cell_copy_of
from loopwright.lowering.withloop.simplification import simplify

_MOST_CHOICES = 3
_MOST_QUESTIONS = 4000
"""Selections times pieces."""
_MOST_COPIES = 8
_MOST_READERS = 2
"""Generators of a WITH-loop that may be cut further."""
_LARGEST_CHEAP_BODY = 60
_LARGEST_COPIES = 600
_LARGEST_BODY = 1000
"""In ops."""
_PLAIN = (prog.ConstantOp, prog.LoadOp, prog.ApplyOp, withloop.SelectOp, withloop.WrapOp)
_CHEAP = ("constant", "load", "element", "add", "sub", "neg", "min", "max", "wrap", "select", "and", "or", "not")


@dataclass(frozen=True)
class FoldPass(ModulePass):
    """Computes an array's elements where they are selected, so that it is never stored.

    That is done if it only rearranges another array, or if each element is read about once. Where the generator
    that holds an element is known only at run time, as at the edge of a `shift`, it must be both. Or else the reader
    is cut into an interior and its borders, for each of which that generator is known.
    """

    name = "withloop-fold"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for procedure in prog.procedures_in(op) if prog.settings_of(op).level else ():
            # A loop comes after those inside it, which are then not copied unfolded.
            loops = [each for each in procedure.walk(region_first=True) if isinstance(each, withloop.WithOp)]
            count = sum(map(_fold_with_sources, loops))
            # Only now has each reader taken in the element-wise steps on the way to it.
            count += sum(_fold(each, may_cut=True) for each in loops if each.parent and len(each.generators) > 1)
            if count:
                simplify(procedure)


@dataclass(frozen=True)
class FoldCellsPass(FoldPass):
    """Folds again, now that the components of short cells have constant indices."""

    name = "withloop-fold-cells"


class _Choice(NamedTuple):
    """Where an element comes from if the condition holds. Without a piece, from the source of a `modarray`."""

    condition: Term
    piece: Piece | None


@dataclass
class _Reading:
    """Selections that one run of a generator's body can serve. The first comes before the others on every path."""

    choices: list[_Choice]
    selections: list[tuple[withloop.SelectOp, list[_Choice]]] = field(default_factory=list)

    @property
    def first(self) -> withloop.SelectOp:
        return self.selections[0][0]

    @property
    def pieces(self) -> set[Piece]:
        return {piece for _, choices in self.selections for _, piece in choices if piece}


def _fold_with_sources(loop: withloop.WithOp | None) -> int:
    """Gives how many it has folded."""
    count = 0
    while loop is not None and loop.arrays and loop.parent is not None:
        sources = list(loop.arrays[1:])
        if not _fold(loop):
            break
        loop, count = definition_of(sources[0]) if sources else None, count + 1
    return count


def _fold(producer: withloop.WithOp, may_cut: bool = False) -> bool:
    if not producer.arrays or any(each.has(withloop.ORDERED) for each in producer.generators):
        return False
    own = {producer, *puts_of(producer)}
    users = [op for op in users_of(producer.arrays[0]) if op not in own]
    selections = [each for each in users if isinstance(each, withloop.SelectOp)]
    if not selections or len(selections) != len(users) or not (pieces := pieces_of(producer)):
        return False
    if len(pieces) * len(selections) > _MOST_QUESTIONS or (len(producer.generators) > 1 and cell_copy_of(producer)):
        return False
    readings = _readings(producer, pieces, _in_order(selections, producer))
    if may_cut and readings and len(readings) == 1 and _cut_reader(producer, readings[0]):
        return _fold(producer)
    if readings is None or not _pays(producer, readings) or _is_obstructed(producer, readings):
        return False
    for reading in readings:
        _serve(producer, reading)
    prog.erase(producer)
    return True


def _cut_reader(producer: withloop.WithOp, reading: _Reading) -> bool:
    """Along the box of the producer's one costly piece, if the reader walks that with its own counters."""
    dear, reader = [each for each in reading.pieces if not _is_cheap(each)], statement_of(statement_of(reading.first))
    if len(dear) != 1 or len(reading.choices) < 2 or not isinstance(reader, withloop.GeneratorOp):
        return False
    consumer, piece = statement_of(reader), dear[0]
    if not isinstance(consumer, withloop.WithOp) or not consumer.arrays or len(consumer.generators) > _MOST_READERS:
        return False
    index, counters = piece.counters_at(index_of(reading.first)), counters_of(reader)
    offsets = [terms.apply("sub", *pair).known for pair in zip(index, counters, strict=False)]
    if len(index) != len(counters) or None in offsets or _is_obstructed(producer, [reading]):
        return False
    box = [
        axis._replace(first=terms.plus(axis.first, -(offset or 0)), limit=terms.plus(axis.limit, -(offset or 0)))
        for axis, offset in zip(ranges_of(piece.generator), offsets, strict=True)
    ]
    inside = _Reading([choice := _Choice(terms.TRUE, piece)], [(reading.first, [choice])])
    return can_cut(reader, box) and _pays(producer, [inside]) and bool(cut(reader, box))


def _in_order(selections: list[withloop.SelectOp], producer: withloop.WithOp) -> list[withloop.SelectOp]:
    wanted, found = set[Operation](selections), list[withloop.SelectOp]()
    for statement in _reach(producer, selections) if len(selections) > 1 else ():
        found += [op for op in prog.walk(statement) if op in wanted and isinstance(op, withloop.SelectOp)]
    return found or selections


def _reach(producer: withloop.WithOp, selections: Sequence[withloop.SelectOp]) -> Iterator[Operation]:
    """The statements after the producer, up to the last that holds a selection."""
    assert producer.parent is not None
    awaited, op = {top_statement(each, producer.parent) for each in selections}, producer.next_op
    while awaited and op is not None:
        yield op
        awaited.discard(op)
        op = op.next_op


def _readings(
    producer: withloop.WithOp, pieces: list[Piece], selections: list[withloop.SelectOp]
) -> list[_Reading] | None:
    readings: dict[object, list[_Reading]] = {}
    for selection in selections:
        index = index_of(selection)
        choices = _choices(producer, pieces, selection, index)
        if not 0 < len(choices) <= _MOST_CHOICES:
            return None
        key = tuple((test, piece and (piece.generator, piece.counters_at(index))) for test, piece in choices)
        alike = readings.setdefault(key, [])
        reading = next((each for each in alike if _block_of(each.first).is_ancestor(selection)), None)
        if reading is None:
            alike.append(reading := _Reading(choices))
        reading.selections.append((selection, choices))
    return [reading for alike in readings.values() for reading in alike]


def _block_of(selection: withloop.SelectOp) -> Block:
    block = statement_of(selection).parent
    assert block is not None
    return block


def _choices(
    producer: withloop.WithOp, pieces: list[Piece], selection: withloop.SelectOp, index: tuple[Term, ...]
) -> list[_Choice]:
    """The last is taken whatever its condition."""
    possible = [_Choice(test, piece) for piece in reversed(pieces) if (test := piece.holds(index)) != terms.FALSE]
    possible += [_Choice(terms.TRUE, None)] * (producer.operation.data == "modarray")
    if len(possible) > 1 or producer.has("partial"):
        facts, asked, possible = Facts.at(selection), possible, []
        for test, piece in asked:
            if (rest := facts.settled(test)) != terms.FALSE:
                possible.append(_Choice(rest, piece))
            if rest == terms.TRUE or len(possible) > _MOST_CHOICES:
                break
    if producer.has("partial") and possible and possible[-1].condition != terms.TRUE:
        return []
    return [*possible[:-1], *(_Choice(terms.TRUE, piece) for _, piece in possible[-1:])]


def _shared_statements(piece: Piece) -> list[Operation]:
    """All of the generator's body but the puts into this array."""

    def is_put(op: Operation) -> bool:
        last = op.body.block.last_op if isinstance(op, prog.StatementOp) else None
        return isinstance(last, withloop.PutOp) and last.array is piece.put.array

    return [op for op in piece.generator.body.block.ops if not is_put(op)]


def _pays(producer: withloop.WithOp, readings: list[_Reading]) -> bool:
    if all(map(_is_a_fixed_entry, readings)):
        return True
    dear = {piece for each in readings for piece in each.pieces if not _is_cheap(piece)}
    runs: dict[Operation, list[_Reading]] = defaultdict(list)
    for reading in readings:
        pieces = reading.pieces
        if len(reading.choices) > 1:
            # A check behind a test of the index could no longer leave its loop.
            has_check = any(is_failure(op) for piece in pieces for op in _shared_statements(piece))
            if has_check or pieces & dear or len(readings) > 1 or producer.operation.data == "modarray":
                return False
        if (len(reading.choices) > 1 or pieces & dear) and not _reads_once(reading.first, producer):
            return False
        if any(_would_lose_tiles(piece, reading.first) for piece in pieces & dear):
            return False
        for work in {piece.generator if _shared_statements(piece) else piece.put for piece in pieces & dear}:
            runs[work].append(reading)
    sizes = {each: sum(1 for _ in prog.walk(each)) for each in {piece.generator for piece in dear}}
    if len(readings) > 1 and any(len(each) > 1 for each in runs.values()):
        is_modest = len(readings) <= _MOST_COPIES and sum(sizes.values()) * len(readings) <= _LARGEST_COPIES
        return is_modest and all(
            _are_apart(producer, *pair) for each in runs.values() for pair in combinations(each, 2)
        )
    return all(size <= _LARGEST_BODY for size in sizes.values())


def _is_a_fixed_entry(reading: _Reading) -> bool:
    """Whether its index is constant and its value a short expression, which no loop need compute twice."""
    is_fixed = all(at.known is not None for selection, _ in reading.selections for at in index_of(selection))
    return is_fixed and all(
        not _shared_statements(piece) and len(statement_of(piece.put).regions[0].block.ops) <= _LARGEST_CHEAP_BODY
        for piece in reading.pieces
    )


def _would_lose_tiles(piece: Piece, selection: withloop.SelectOp) -> bool:
    """Whether a product of matrices would be computed a row at a time."""
    around = [op for op in ancestors(selection) if is_loop(op) and not op.is_ancestor(piece.generator)]
    is_product = len(piece.generator.counters) > 1 and any(map(is_loop, prog.statements_in(piece.generator)))
    return is_product and len(around) > 1


def _are_apart(producer: withloop.WithOp, one: _Reading, other: _Reading) -> bool:
    """Whether they never need the same cell, as with the even and the odd elements."""
    is_scalar = all(len(piece.place) == len(piece.generator.counters) for piece in one.pieces)
    scope = statement_of(producer)
    return is_scalar and meeting(one.first, other.first, scope)[0] is None


def _is_cheap(piece: Piece) -> bool:
    """Whether it costs no more than reading a stored element: it is a constant, or a neighbour in another array."""
    shared = [op for op in _shared_statements(piece) if not is_failure(op) and not isinstance(op, prog.VariableOp)]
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
    for op in ancestors(selection):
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


def _is_obstructed(producer: withloop.WithOp, readings: list[_Reading]) -> bool:
    """Whether an input changes before the last selection, or would have to be copied so that it does not."""
    assert producer.parent is not None
    selections = [selection for each in readings for selection, _ in each.selections]
    reach = list(_reach(producer, selections))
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


def _stays_in_place(update: withloop.WithOp, readings: list[_Reading]) -> bool:
    """Whether all selections are in this `modarray`, and each iteration would read only its own column of it."""
    puts = puts_of(update)
    if len(puts) != 1 or not all(update.is_ancestor(each.first) and len(each.choices) == 1 for each in readings):
        return False
    place = index_of(puts[0])
    axes = [axis for axis, at in enumerate(place) if any(update.is_ancestor(v.owner) for v in terms.variables_of(at))]
    for selection, [(_, piece)] in (pair for each in readings for pair in each.selections):
        if piece is None:
            return False
        replacements = _replacements(piece, selection)
        for op in prog.walk(piece.generator):
            if update.arrays[1] in op.operands and not (
                isinstance(op, withloop.SelectOp)
                and all(terms.substituted(index_of(op)[axis], replacements) == place[axis] for axis in axes)
            ):
                return False
    return True


def _replacements(piece: Piece, selection: withloop.SelectOp) -> dict[Term, Term]:
    return dict(zip(counters_of(piece.generator), piece.counters_at(index_of(selection)), strict=True))


def _serve(producer: withloop.WithOp, reading: _Reading) -> None:
    builder = prog.Builder.before(statement_of(reading.first))
    values = _computed(builder, producer, reading, 0)
    for (selection, _), value in zip(reading.selections, values, strict=True):
        statement = statement_of(selection)
        prog.replace_op(selection, terms.emit(prog.Builder.before(selection), value))
        erase_unused(statement)


def _computed(builder: prog.Builder, producer: withloop.WithOp, reading: _Reading, choice: int) -> list[Term]:
    """Writes the statements for the choices from this one on, and gives the value of each selection."""
    if choice == len(reading.choices) - 1:
        return _values(builder, producer, reading, choice)
    cells = [builder.variable("cell", selection.result.type) for selection, _ in reading.selections]
    with builder.if_(lambda: terms.emit(builder, reading.choices[choice].condition, is_index=True)) as test:
        _set_all(builder, cells, _values(builder, producer, reading, choice))
    with builder.inside(test.otherwise):
        _set_all(builder, cells, _computed(builder, producer, reading, choice + 1))
    return [terms.load(each) for each in cells]


def _set_all(builder: prog.Builder, variables: list[SSAValue], values: list[Term]) -> None:
    for variable, value in zip(variables, values, strict=True):
        builder.set(variable, partial(terms.emit, builder, value))


def _values(builder: prog.Builder, producer: withloop.WithOp, reading: _Reading, choice: int) -> list[Term]:
    piece = reading.choices[choice].piece
    if piece is None:
        return [terms.term_of(each.result)._replace(leaf=producer.arrays[1]) for each, _ in reading.selections]
    replacements, copies = _replacements(piece, reading.first), dict[SSAValue, SSAValue]()
    for statement in copy_statements(builder, _shared_statements(piece), copies):
        substitute(statement, replacements)
    puts = [own.put for _, choices in reading.selections if (own := choices[choice].piece)]
    values = {put: terms.substituted(terms.renamed(terms.term_of(put.value), copies), replacements) for put in puts}
    for put, count in Counter(puts).items():
        if count > 1 and values[put].arguments:
            values[put] = terms.load(builder.temporary("cell", partial(terms.emit, builder, values[put])))
    return [values[put] for put in puts]
