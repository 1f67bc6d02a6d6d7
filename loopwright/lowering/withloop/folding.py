"""WITH-loop folding."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Range, Term
from loopwright.lowering.withloop.cutting import can_cut, cut
from loopwright.lowering.withloop.edits import copy_statements, erase_unused, substitute
from loopwright.lowering.withloop.facts import (
    counters_of,
    definition_of,
    index_of,
    puts_of,
    ranges_of,
    statement_of,
    users_of,
)
from loopwright.lowering.withloop.pieces import Piece, pieces_of
from loopwright.lowering.withloop.readings import (
    Choice,
    Reading,
    readings_of,
    replacements_for,
    shared_statements,
)
from loopwright.lowering.withloop.scalarisation import cell_copy_of
from loopwright.lowering.withloop.simplification import simplify
from loopwright.lowering.withloop.worth import is_cheap, is_obstructed, pays

_MOST_QUESTIONS = 4000
"""Selections times pieces."""
_MOST_READERS = 2
"""Generators of a WITH-loop that may be cut further."""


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
    readings = readings_of(producer, pieces, selections)
    if may_cut and readings and len(readings) == 1 and _cut_reader(producer, readings[0]):
        return _fold(producer)
    if readings is None or not pays(producer, readings) or is_obstructed(producer, readings):
        return False
    for reading in readings:
        _serve(producer, reading)
    prog.erase(producer)
    return True


def _cut_reader(producer: withloop.WithOp, reading: Reading) -> bool:
    """Along the box of the producer's one costly piece, if the reader walks that with its own counters."""
    dear = [each for each in reading.pieces if not is_cheap(each)]
    reader = statement_of(statement_of(reading.first))
    if len(dear) != 1 or len(reading.choices) < 2 or not isinstance(reader, withloop.GeneratorOp):
        return False
    consumer, piece = statement_of(reader), dear[0]
    if not isinstance(consumer, withloop.WithOp) or not consumer.arrays or len(consumer.generators) > _MOST_READERS:
        return False
    box = _box_of(piece, reading.first, reader)
    if box is None or is_obstructed(producer, [reading]):
        return False
    inside = Reading([choice := Choice(terms.TRUE, piece)], [(reading.first, [choice])])
    return can_cut(reader, box) and pays(producer, [inside]) and bool(cut(reader, box))


def _box_of(piece: Piece, selection: withloop.SelectOp, reader: withloop.GeneratorOp) -> list[Range] | None:
    """The reader's indices for which the selection falls in the piece."""
    axes, box = list(zip(piece.counters_at(index_of(selection)), ranges_of(piece.generator), strict=True)), []
    for counter in counters_of(reader):
        offsets = ((terms.apply("sub", at, counter).known, axis) for at, axis in axes)
        box += [
            axis._replace(first=terms.plus(axis.first, -offset), limit=terms.plus(axis.limit, -offset))
            for offset, axis in offsets
            if offset is not None
        ][:1]
    return box if len(box) == len(axes) == len(reader.counters) else None


def _serve(producer: withloop.WithOp, reading: Reading) -> None:
    builder = prog.Builder.before(statement_of(reading.first))
    values = _computed(builder, producer, reading, 0)
    for (selection, _), value in zip(reading.selections, values, strict=True):
        statement = statement_of(selection)
        prog.replace_op(selection, terms.emit(prog.Builder.before(selection), value))
        erase_unused(statement)


def _computed(builder: prog.Builder, producer: withloop.WithOp, reading: Reading, choice: int) -> list[Term]:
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


def _values(builder: prog.Builder, producer: withloop.WithOp, reading: Reading, choice: int) -> list[Term]:
    piece = reading.choices[choice].piece
    if piece is None:
        return [terms.term_of(each.result)._replace(leaf=producer.arrays[1]) for each, _ in reading.selections]
    replacements, copies = replacements_for(piece, reading.first), dict[SSAValue, SSAValue]()
    for statement in copy_statements(builder, shared_statements(piece), copies):
        substitute(statement, replacements)
    puts = [own.put for _, choices in reading.selections if (own := choices[choice].piece)]
    values = {put: terms.substituted(terms.renamed(terms.term_of(put.value), copies), replacements) for put in puts}
    for put, count in Counter(puts).items():
        if count > 1 and values[put].arguments:
            values[put] = terms.load(builder.temporary("cell", partial(terms.emit, builder, values[put])))
    return [values[put] for put in puts]
