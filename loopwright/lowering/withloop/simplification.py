"""Simplifies expressions by what is known where they stand."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import ZERO, Term, apply
from loopwright.lowering.withloop.dead import remove_dead
from loopwright.lowering.withloop.edits import rewrite_terms
from loopwright.lowering.withloop.facts import is_failure, is_local, is_steady
from loopwright.lowering.withloop.proofs import Facts

_LONGEST_REPEATED = 16
"""Parts of an integer or logical expression that replaces its variable."""
_SHORTEST_PERIOD = 16
_NEAR = terms.constant(-8)
"""How far before an axis a stencil reaches."""


@dataclass(frozen=True)
class SimplifyPass(ModulePass):
    """Propagates constants and indices, and drops the tests, checks and extremes that the ranges of indices settle.

    A remainder in an index, as in `a[(i + 1) % n]`, becomes the wrapping of a rotation.
    """

    name = "withloop-simplify"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for procedure in prog.procedures_in(op):
            simplify(procedure)


def simplify(procedure: prog.ProcedureOp) -> None:
    if prog.settings_of(procedure).level:
        _Simplifier().visit(procedure.body.block, Facts())
    remove_dead(procedure)


class _Simplifier:
    def __init__(self) -> None:
        self._values: dict[Term, Term] = {}

    def visit(self, block: Block, facts: Facts) -> None:
        passed = set[tuple[Term, ...]]()
        for op in list(block.ops):
            if isinstance(op, prog.VariableOp):
                continue
            rewrite_terms(op, partial(self._simplified, facts))
            if is_failure(op) and _is_repeated(op, passed):
                prog.erase(op)
            elif isinstance(op, prog.StatementOp):
                self._statement(op, facts)
            elif isinstance(op, prog.IfOp):
                facts = self._branch(op, facts)
            elif isinstance(op, withloop.GeneratorOp) and not facts.allow(*Facts().inside(op).conditions):
                prog.erase(op)
            else:
                self.visit(op.regions[1].block, facts.inside(op))

    def _branch(self, op: prog.IfOp, facts: Facts) -> Facts:
        """Gives what holds afterwards."""
        if (holds := terms.term_of(op.condition).known) is not None:
            taken = (op.then if holds else op.otherwise).block
            self.visit(taken, facts)
            prog.dissolve(op, taken)
            return facts
        variables = terms.variables_of(terms.term_of(op.condition))
        if op.has("unlikely"):
            return facts.inside(op, is_then=False) if all(map(is_steady, variables)) else facts
        self.visit(op.then.block, facts.inside(op))
        if not op.otherwise.block.is_empty:
            self.visit(op.otherwise.block, facts.inside(op, is_then=False))
        return facts

    def _statement(self, statement: prog.StatementOp, facts: Facts) -> None:
        last = statement.body.block.last_op
        if isinstance(last, withloop.CheckOp):
            applies, lowest, highest, extent = map(terms.term_of, last.operands)
            if not facts.allow(applies, apply("or", apply("lt", lowest, ZERO), apply("ge", highest, extent))):
                prog.erase(statement)
        elif isinstance(last, prog.StoreOp) and _is_defined_once(last, statement):
            if _can_be_repeated(value := terms.term_of(last.value)):
                self._values[terms.load(last.place)] = value

    def _simplified(self, facts: Facts, term: Term, is_index: bool) -> Term:
        if not term.arguments:
            value = self._values.get(term, term)
            is_remainder = is_index and value.function in ("rem", "mod")
            return _periodic(facts, value) if is_remainder else value
        is_inner_index = term.function == "element" or (is_index and term.function not in terms.SCRAMBLING)
        term = terms.with_arguments(term, [self._simplified(facts, each, is_inner_index) for each in term.arguments])
        if term.kind == "int" and term.function == "mul" and all(each.known is not None for each in term.arguments):
            return apply("mul", *term.arguments)
        if term.function == "abs" and term.kind == "int" and _is_natural(facts, term.arguments[0]):
            return term.arguments[0]
        if len(term.arguments) != 2 or term.arguments[0].kind != "int" or term.function == "element":
            return term
        if term.function in ("rem", "mod"):
            # An index with a variable period has a statement of its own, since the period might have been zero.
            is_likely_index = is_index or (term.arguments[1].known is None and facts.never_wraps(term))
            return _periodic(facts, term) if is_likely_index else term
        if term.function in ("min", "max", "wrap", *prog.COMPARISONS) and not terms.reads_memory(term):
            new = _settled(facts, term)
            return new if new is term or is_index or facts.never_wraps(term) else term
        return term


def _is_repeated(failure: Operation, passed: set[tuple[Term, ...]]) -> bool:
    """Adds a new test to those that have been passed, if its outcome cannot change."""
    last = failure.regions[0].block.last_op
    test = tuple(map(terms.term_of, last.operands)) if last else ()
    if test in passed:
        return True
    if all(not terms.reads_memory(each) and all(map(is_steady, terms.variables_of(each))) for each in test):
        passed.add(test)
    return False


def _is_defined_once(store: prog.StoreOp, statement: Operation) -> bool:
    is_beside = isinstance(declaration := store.place.owner, Operation) and declaration.parent is statement.parent
    return (
        is_beside
        and is_local(store.place)
        and is_steady(store.place)
        and not isinstance(store.value.owner, prog.CallOp)
    )


def _can_be_repeated(value: Term) -> bool:
    parts = list(terms.parts_of(value))
    is_cheap = len(parts) <= _LONGEST_REPEATED and all(each.kind in ("int", "bool") for each in parts)
    is_pure = (is_cheap or not value.arguments) and terms.is_harmless(value)
    return is_pure and all(map(is_steady, terms.variables_of(value)))


def _is_natural(facts: Facts, term: Term) -> bool:
    is_asked = facts.bear_on(term) and not terms.reads_memory(term)
    return is_asked and facts.prove(apply("ge", term, ZERO)) and facts.never_wraps(term)


def _settled(facts: Facts, term: Term) -> Term:
    left, right = term.arguments
    if not facts.bear_on(term):
        return term
    if term.function == "wrap":
        return left if facts.prove(apply("and", apply("ge", left, ZERO), apply("lt", left, right))) else term
    if term.function in prog.COMPARISONS:
        return facts.settled(term)
    for low, high in ((left, right), (right, left)):
        if facts.prove(apply("le", low, high)):
            return low if term.function == "min" else high
    return term


def _periodic(facts: Facts, term: Term) -> Term:
    index, period = term.arguments
    factors = terms.linear(index)[0]
    is_stencil = all(part.function != "mul" and abs(factor) <= 2 for part, factor in factors.items())
    if not is_stencil or (period.known or _SHORTEST_PERIOD) < _SHORTEST_PERIOD or not facts.bear_on(index):
        return term
    is_modulo = term.function == "mod" or facts.prove(apply("ge", index, ZERO))
    if terms.reads_memory(term) or not is_modulo or not facts.prove(apply("gt", period, ZERO)):
        return term
    earlier = apply("sub", index, period)
    return apply("wrap", earlier if facts.prove(apply("ge", earlier, _NEAR)) else index, period)
