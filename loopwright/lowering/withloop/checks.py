"""Proves the checks of indices, or takes them out of loops."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term, apply
from loopwright.lowering.withloop.edits import rewrite_terms
from loopwright.lowering.withloop.facts import (
    extreme,
    has_effect,
    is_failure,
    mentioned_in,
    runs_at_all,
    statement_of,
    written_in,
)


class _Check(NamedTuple):
    applies: Term
    lowest: Term
    highest: Term
    extent: Term

    def is_proved(self) -> bool:
        spare = apply("sub", self.extent, self.highest).known or 0
        return self.applies == terms.FALSE or (self.lowest.known is not None and self.lowest.known >= 0 and spare > 0)


@dataclass(frozen=True)
class HoistChecksPass(ModulePass):
    """Drops a check that the loops' bounds prove, and makes any other once, for its extreme indices, before the loop.

    It leaves a loop only if every iteration makes it, and then applies only if the loop runs.
    """

    name = "withloop-hoist-checks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        hoister = _Hoister()
        for statement in [each for each in prog.statements_in(op) if is_failure(each)]:
            if isinstance(statement, prog.IfOp):
                hoister.hoist_requirement(statement)
            elif isinstance(check := statement.regions[0].block.last_op, withloop.CheckOp):
                hoister.settle(check)
        for statement in (each for each in prog.statements_in(op) if is_failure(each)):
            # A check that stays must not keep the cells of an array from threads.
            for loop in prog.ancestors(statement):
                if isinstance(loop, prog.LoopOp) and loop.has(withloop.AXIS) and not loop.has("reassociate"):
                    loop.add_flags("independent")


class _Hoister:
    def __init__(self) -> None:
        self._loops: dict[prog.LoopOp, tuple[set[SSAValue], bool]] = {}
        self._made: set[tuple[Operation, _Check]] = set()

    def _facts(self, loop: prog.LoopOp) -> tuple[set[SSAValue], bool]:
        """What it writes, and whether it may print."""
        if loop not in self._loops:
            self._loops[loop] = written_in(loop), any(map(has_effect, prog.walk(loop)))
        return self._loops[loop]

    def hoist_requirement(self, failure: prog.IfOp) -> None:
        """A test that all iterations make alike, such as that of two shapes."""
        test = original = terms.term_of(failure.condition)
        while isinstance(loop := failure.parent_op(), prog.LoopOp) and terms.is_harmless(test):
            written, has_output = self._facts(loop)
            if has_output or not written.isdisjoint(mentioned_in(failure)):
                break
            if any(loop.is_ancestor(each.owner) for each in mentioned_in(failure)):
                break
            test = apply("and", test, runs_at_all(loop))
            prog.Builder.before(loop).move(failure)
        if test is not original:
            rewrite_terms(failure, lambda *_: test)

    def settle(self, op: withloop.CheckOp) -> None:
        statement = place = statement_of(op)
        check = best = _Check(*map(terms.term_of, op.operands))
        may_move = True
        for outer in prog.ancestors(statement):
            if check.is_proved() or not isinstance(outer, prog.LoopOp | prog.IfOp):
                break
            if isinstance(outer, prog.IfOp):
                may_move = False
            elif (found := self._across(check, outer)) is None:
                break
            else:
                check, may_move = found[0], may_move and found[1]
                if may_move:
                    best, place = check, outer
        if not check.is_proved() and place is statement:
            return
        if not check.is_proved() and (place, best) not in self._made:
            self._made.add((place, best))
            builder = prog.Builder.before(place)
            builder.location = op.location
            with builder.statement():
                builder.add(withloop.CheckOp(*terms.emit_indices(builder, best)))
        prog.erase(statement)

    def _across(self, check: _Check, loop: prog.LoopOp) -> tuple[_Check, bool] | None:
        """A check that covers all iterations, and whether it may stand for theirs."""
        first, last, step = map(terms.term_of, loop.range)
        (written, has_output), counter = self._facts(loop), terms.load(loop.counter)
        is_rising, runs = (step.known or 0) >= 0, runs_at_all(loop)
        step = step if step.known else apply("max", step, terms.ONE)
        final = apply("add", first, apply("mul", step, apply("div", apply("sub", last, first), step)))
        final = last if step.known in (1, -1) else final
        ends = (first, final) if is_rising else (final, first)
        lowest, highest = extreme(check.lowest, counter, ends, False), extreme(check.highest, counter, ends, True)
        if lowest is None or highest is None:
            return None
        outside = (lowest[0], highest[0], check.extent)
        if not all(terms.is_harmless(each) and written.isdisjoint(terms.variables_of(each)) for each in outside):
            return None
        is_steady = written.isdisjoint(terms.variables_of(check.applies))
        applies = apply("and", check.applies, runs) if is_steady else runs
        return _Check(applies, *outside), is_steady and lowest[1] and highest[1] and not has_output
