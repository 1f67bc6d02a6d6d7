"""Which pieces of an array serve which selections from it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.ir import Block, Operation

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term
from loopwright.lowering.withloop.facts import (
    counters_of,
    index_of,
    statement_of,
    top_statement,
)
from loopwright.lowering.withloop.pieces import Piece
from loopwright.lowering.withloop.proofs import Facts

_MOST_CHOICES = 3


class Choice(NamedTuple):
    """Where an element comes from if the condition holds. Without a piece, from the source of a `modarray`."""

    condition: Term
    piece: Piece | None


@dataclass
class Reading:
    """Selections that one run of a generator's body can serve. The first comes before the others on every path."""

    choices: list[Choice]
    selections: list[tuple[withloop.SelectOp, list[Choice]]] = field(default_factory=list)

    @property
    def first(self) -> withloop.SelectOp:
        return self.selections[0][0]

    @property
    def pieces(self) -> set[Piece]:
        return {piece for _, choices in self.selections for _, piece in choices if piece}


def _in_order(selections: list[withloop.SelectOp], producer: withloop.WithOp) -> list[withloop.SelectOp]:
    wanted, found = set[Operation](selections), list[withloop.SelectOp]()
    for statement in reach_of(producer, selections) if len(selections) > 1 else ():
        found += [op for op in prog.walk(statement) if op in wanted and isinstance(op, withloop.SelectOp)]
    return found or selections


def reach_of(producer: withloop.WithOp, selections: Sequence[withloop.SelectOp]) -> Iterator[Operation]:
    """The statements after the producer, up to the last that holds a selection."""
    assert producer.parent is not None
    awaited, op = {top_statement(each, producer.parent) for each in selections}, producer.next_op
    while awaited and op is not None:
        yield op
        awaited.discard(op)
        op = op.next_op


def readings_of(
    producer: withloop.WithOp, pieces: list[Piece], selections: list[withloop.SelectOp]
) -> list[Reading] | None:
    readings: dict[object, list[Reading]] = {}
    for selection in _in_order(selections, producer):
        index = index_of(selection)
        choices = _choices(producer, pieces, selection, index)
        if not 0 < len(choices) <= _MOST_CHOICES:
            return None
        key = tuple((test, piece and (piece.generator, piece.counters_at(index))) for test, piece in choices)
        alike = readings.setdefault(key, [])
        reading = next((each for each in alike if _block_of(each.first).is_ancestor(selection)), None)
        if reading is None:
            alike.append(reading := Reading(choices))
        reading.selections.append((selection, choices))
    return [reading for alike in readings.values() for reading in alike]


def _block_of(selection: withloop.SelectOp) -> Block:
    block = statement_of(selection).parent
    assert block is not None
    return block


def _choices(
    producer: withloop.WithOp, pieces: list[Piece], selection: withloop.SelectOp, index: tuple[Term, ...]
) -> list[Choice]:
    """The last is taken whatever its condition."""
    possible = [Choice(test, piece) for piece in reversed(pieces) if (test := piece.holds(index)) != terms.FALSE]
    possible += [Choice(terms.TRUE, None)] * (producer.operation.data == "modarray")
    if len(possible) > 1 or producer.has("partial"):
        facts, asked, possible = Facts.at(selection), possible, []
        for test, piece in asked:
            if (rest := facts.settled(test)) != terms.FALSE:
                possible.append(Choice(rest, piece))
            if rest == terms.TRUE or len(possible) > _MOST_CHOICES:
                break
    if producer.has("partial") and possible and possible[-1].condition != terms.TRUE:
        return []
    return [*possible[:-1], *(Choice(terms.TRUE, piece) for _, piece in possible[-1:])]


def shared_statements(piece: Piece) -> list[Operation]:
    """All of the generator's body but the puts into this array."""

    def is_put(op: Operation) -> bool:
        last = op.body.block.last_op if isinstance(op, prog.StatementOp) else None
        return isinstance(last, withloop.PutOp) and last.array is piece.put.array

    return [op for op in piece.generator.body.block.ops if not is_put(op)]


def replacements_for(piece: Piece, selection: withloop.SelectOp) -> dict[Term, Term]:
    return dict(zip(counters_of(piece.generator), piece.counters_at(index_of(selection)), strict=True))
