"""Finds the arrays whose old elements are all overwritten."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import ZERO, Range, Term
from loopwright.lowering.withloop.dead import remove_dead
from loopwright.lowering.withloop.facts import index_of, puts_of, users_of, with_loops_in
from loopwright.lowering.withloop.pieces import Piece, pieces_of
from loopwright.lowering.withloop.proofs import Facts

_MOST_PIECES = 32


@dataclass(frozen=True)
class DropOverwrittenPass(ModulePass):
    """Cuts a row of `modarray`s off from its source, if together they set every element that is read.

    A work array that a loop hands round then belongs to one iteration, so that the iterations are independent.
    """

    name = "withloop-drop-overwritten"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for procedure in prog.procedures_in(op) if prog.settings_of(op).level else ():
            roots = [each for each in with_loops_in(procedure) if each.operation.data == "modarray"]
            if roots := [each for each in roots if _starts_a_row(each) and _hides_its_source(each)]:
                for root in roots:
                    root.operands = root.arrays[:1]
                    root.set(operation="genarray")
                    root.add_flags("partial")
                remove_dead(procedure)


def _starts_a_row(loop: withloop.WithOp) -> bool:
    """One that reads its source may well work in place, which is cheaper still."""
    return not any(loop.body.is_ancestor(op) for op in users_of(loop.arrays[1]))


def _hides_its_source(root: withloop.WithOp) -> bool:
    shape = [terms.term_of(each) for each in prog.yielded(root)]
    anywhere = tuple(Term("load", "int", (), axis) for axis in range(len(shape)))
    within = Facts.at(root).given(terms.membership(anywhere, [Range(ZERO, each) for each in shape]))
    loop, pieces = root, list[Piece]()
    while (own := pieces_of(loop)) is not None and len(pieces := pieces + own) <= _MOST_PIECES:
        if within.prove(terms.any_of(each.holds(anywhere) for each in pieces)):
            return True
        puts, following = puts_of(loop), []
        for op in users_of(loop.arrays[0]):
            if isinstance(op, withloop.SelectOp):
                if not Facts.at(op).prove(terms.any_of(each.holds(index_of(op)) for each in pieces)):
                    return False
            elif op is not loop and op not in puts:
                following.append(op)
        if len(following) != 1 or not isinstance(following[0], withloop.WithOp):
            return not following
        loop = following[0]
    return False
