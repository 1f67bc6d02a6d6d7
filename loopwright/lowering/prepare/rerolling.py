"""Undoes unrolling by hand, which hides from the scheduler that a loop walks along a row."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerType, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import effects_of, effects_of_value
from loopwright.analysis.linear import linear_form
from loopwright.dialects import prog
from loopwright.lowering.ranges import set_bounds, widened

_PURE = (prog.ConstantOp, prog.ApplyOp, prog.LoadOp, prog.ElementOp, prog.ComponentOp, prog.DerefOp, prog.InquireOp)


@dataclass(frozen=True)
class RerollLoopsPass(ModulePass):
    """Keeps one copy of a body that is repeated for each value that the loop's step passes over.

    for i in 1..n step 2 { y(i) = x(i); y(i + 1) = x(i + 1) }  ->  for i in 1..n rounded up { y(i) = x(i) }
    """

    name = "reroll-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in list(prog.statements_in(op)) if prog.settings_of(op).auto else ():
            if isinstance(loop, prog.LoopOp) and (step := prog.integer_value(loop.range[2]) or 0) > 1:
                is_spoken_for = loop.width is not None or loop.unroll is not None or loop.words_of("flags")
                if not is_spoken_for and _has_plain_ends(loop) and _repeats(loop, step):
                    _reroll(loop, step)


def _has_plain_ends(loop: prog.LoopOp) -> bool:
    """The end of a loop that never runs may move below zero."""
    return not prog.is_unsigned(loop.range[0].type) and effects_of(list(loop.bounds.ops)).is_pure


def _repeats(loop: prog.LoopOp, step: int) -> bool:
    stores = [store for op in loop.body.ops if (store := _plain_store(op)) is not None]
    length = len(stores) // step
    if not stores or len(stores) != len(loop.body.block.ops) or len(stores) % step:
        return False
    return all(
        _is_moved(model, copy, loop.counter, index // length)
        for index, store in enumerate(stores)
        for model, copy in zip(stores[index % length].operands, store.operands, strict=True)
    )


def _plain_store(statement: Operation) -> prog.StoreOp | None:
    if not isinstance(statement, prog.StatementOp) or not isinstance(
        last := statement.body.block.last_op, prog.StoreOp
    ):
        return None
    return last if all(op is last or isinstance(op, _PURE) for op in statement.body.ops) else None


def _is_moved(model: SSAValue, copy: SSAValue, counter: SSAValue, by: int) -> bool:
    """Whether the copy is what the model would be with the counter that much greater."""
    one, other = model.owner, copy.owner
    if model.type != copy.type or not isinstance(one, _PURE) or not isinstance(other, _PURE):
        return model is copy and model is not counter
    if isinstance(model.type, IntegerType):
        form = linear_form(model)
        if not any(
            term.variable is not counter and effects_of_value(term.value).may_read(counter) for term in form.terms
        ):
            return (linear_form(copy) - form).number == by * form.coefficient(counter)
    is_alike = (
        one.name == other.name and one.properties == other.properties and len(one.operands) == len(other.operands)
    )
    return is_alike and all(_is_moved(*pair, counter, by) for pair in zip(one.operands, other.operands, strict=True))


def _reroll(loop: prog.LoopOp, step: int) -> None:
    statements, b = list(loop.body.ops), prog.Builder.before(loop)
    for statement in statements[len(statements) // step :]:
        prog.erase(statement)
    model = loop.clone()

    def bounds() -> list[prog.Operand]:
        first, last = (widened(b, each) for each in model.range[:2])
        whole = b.apply("mul", b.apply("floordiv", b.apply("sub", last, first), step), step)
        end = b.add(
            prog.ApplyOp("convert", [b.apply("add", b.apply("add", first, whole), step - 1)], model.range[0].type)
        )
        end.add_flags("exact")
        return [b.copy(model.range[0]), end.result, 1]

    set_bounds(b, loop, bounds)
    model.drop_all_references()
