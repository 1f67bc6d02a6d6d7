"""The pass that lowers a whole module, in one sweep over each procedure."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from loopwright.dialects import prog
from loopwright.lowering.standard import arithmetic, lanes, variables  # noqa: F401  (They register their rules.)
from loopwright.lowering.standard.frames import Frame
from loopwright.lowering.standard.procedures import lower_procedure, plan_of, symbol_of
from loopwright.lowering.standard.survey import Facts
from loopwright.lowering.standard.unit import Unit


def _define_globals(unit: Unit) -> None:
    """Of several definitions of one symbol, as a common block may have, the largest size and any data count."""
    definitions: dict[str, list[prog.GlobalOp]] = {}
    for op in unit.survey.globals:
        definitions.setdefault(op.symbol.data, []).append(op)
    for symbol, ops in definitions.items():
        op = next((each for each in ops if each.initial or each.targets), ops[0])
        targets = dict(zip(op.numbers_of("target_offsets"), op.words_of("targets"), strict=True))
        size = max(each.size.data for each in ops)
        unit.data(symbol, size, op.location, op.words_of("flags"), op.initial.data if op.initial else b"", targets)


@dataclass(frozen=True)
class ConvertProgToStandard(ModulePass):
    """Lowers core `prog` to `affine`, `scf`, `cf`, `arith`, `math`, `vector` and `llvm`."""

    name = "convert-prog-to-standard"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        unit = Unit(op)
        _define_globals(unit)
        plans = {facts: plan_of(unit, facts) for facts in unit.survey.procedures.values()}
        unit.signatures |= {symbol_of(facts.procedure): plan.signature for facts, plan in plans.items()}
        frames: dict[Facts, Frame] = {}
        for facts, plan in plans.items():
            lower_procedure(unit, facts, plan, frames)
        old, new = op.body.detach_block(0), unit.finish()
        for each in list(old.ops):
            if isinstance(each, prog.RemarkOp) or not each.name.startswith("prog."):
                new.add_op(old.detach_op(each))
        op.body.add_block(new)
