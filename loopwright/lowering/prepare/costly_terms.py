"""Parts the costly terms of a sum from the additions, which must keep their order while the terms need not."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import AnyFloat, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.cost import cycles_of_op
from loopwright.analysis.effects import effects_of, effects_of_value, expression_ops
from loopwright.analysis.places import takes_any_store
from loopwright.analysis.reductions import Update, update_of
from loopwright.dialects import prog

_COSTLY = 5.0
"""Cycles: a division, or more than an addition waits for the one before."""
_NEUTRAL = {"add": (-0.0,), "sub": (0.0,), "fma": (-0.0, 1.0), "mul": (1.0,)}
"""The terms with which each update changes no bit."""


@dataclass(frozen=True)
class SeparateTermsPass(ModulePass):
    """Gives the costly term of an ordered sum a statement of its own, so that the scheduler can vectorise that.

    for i { if (a(i) > 0) s = s + log(a(i)) }  ->  for i { t = -0.0; if (a(i) > 0) t = log(a(i)); s = s + t }
    """

    name = "separate-terms"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        settings = prog.settings_of(op)
        for loop in list(prog.statements_in(op)) if settings.auto and settings.fp_model != "fast" else ():
            if isinstance(loop, prog.LoopOp) and _is_plain_and_innermost(loop):
                for statement in list(loop.body.block.ops):
                    _separate_in(statement)


def _is_plain_and_innermost(loop: prog.LoopOp) -> bool:
    is_spoken_for = loop.width is not None or loop.has("reassociate") or loop.has("transformed")
    obstacles = (prog.LoopOp, prog.WhileOp, prog.JumpOp, prog.LabelOp)
    return not is_spoken_for and not any(isinstance(op, obstacles) for op in prog.statements_in(loop))


def _separate_in(top: Operation) -> None:
    statements = [each for each in (top, *prog.statements_in(top)) if isinstance(each, prog.StatementOp)]
    for statement in statements:
        # One statement may update all the parts of a small record.
        while (update := _costly_update(statement, top)) is not None:
            _separate(update, _terms_of(update), top)


def _costly_update(statement: prog.StatementOp, top: Operation) -> Update | None:
    """The last that is left in it, if that can be parted from its terms."""
    stores = [op for op in statement.body.block.ops if isinstance(op, prog.StoreOp)]
    for update in filter(None, map(update_of, reversed(stores))):
        terms = _terms_of(update) if update.rounds and isinstance(update.load.result.type, AnyFloat) else []
        work = [op for term in terms for op in expression_ops(term)] if statement is top else prog.walk(top)
        cycles = sum(
            cycles_of_op(op) for op in work if isinstance(op, prog.ApplyOp) and isinstance(op.result.type, AnyFloat)
        )
        if terms and cycles >= _COSTLY and _can_follow(update, statement, top):
            return update
    return None


def _terms_of(update: Update) -> list[SSAValue]:
    """Nothing unless the update is one operation."""
    link, *others = update.links
    if others or link.function.data not in _NEUTRAL:
        return []
    return [each for each in link.operands if each is not update.load.result]


def _can_follow(update: Update, statement: Operation, top: Operation) -> bool:
    """Whether the update may come after the body's statement that holds it, and run even where that skips it."""
    place, effects = update.load.place, effects_of(top)
    own = next(each for each in effects.accesses if each.op is update.store)
    if effects.others or any(
        each.op not in (update.load, update.store) and own.overlaps(each) for each in effects.accesses
    ):
        return False
    if statement is top and len(effects.writes) == 1:
        return effects_of_value(place).is_pure
    return takes_any_store(place) and not top.is_ancestor(place.owner)


def _separate(update: Update, terms: list[SSAValue], top: Operation) -> None:
    (link,), statement = update.links, update.store.parent_op()
    assert statement is not None
    before, inside, after = prog.Builder.before(top), prog.Builder.before(update.store), prog.Builder.after(top)
    variables = [before.variable("term", term.type) for term in terms]
    for variable, term, neutral in zip(variables, terms, _NEUTRAL[link.function.data], strict=True):
        if statement is not top:
            with before.statement():
                before.store(neutral, variable)
        inside.store(term, variable)
    with after.statement():
        held, place = iter(variables), after.copy(update.load.place)
        operands = [after.load(place if each is update.load.result else next(held)) for each in link.operands]
        after.store(after.apply(link.function.data, *operands), place)
    prog.erase(update.store)
    prog.erase_unused(statement)
