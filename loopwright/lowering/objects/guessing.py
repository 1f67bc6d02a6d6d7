"""Gives a loop that calls a binding a second version, for the one procedure that this file knows it to be.

for i { call self%f(i) }  ->  if (self%f is f) for i { call f(self, i) } else for i { call self%f(i) }
"""

from __future__ import annotations

from collections.abc import Hashable
from functools import reduce

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from loopwright.analysis.effects import Callees, effects_of, effects_of_value
from loopwright.analysis.linear import structure_of
from loopwright.analysis.places import has_flag
from loopwright.dialects import prog
from loopwright.lowering.objects.catalogue import Catalogue

_LARGEST_LOOP = 600
"""In ops."""


def guess_bindings(module: ModuleOp, catalogue: Catalogue) -> None:
    """Takes innermost loops, with the loops that hold nothing else, where the guess leaves no indirect call."""
    bindings = (op for op in prog.walk(module) if isinstance(op, prog.BindingOp)) if catalogue.has_bindings else ()
    callees = Callees()
    for loop in dict.fromkeys(filter(None, map(prog.loop_around, bindings))):
        if _is_innermost(loop) and _can_guess(loop, catalogue, callees):
            while (outer := _only_holder(loop)) is not None and _can_guess(outer, catalogue, callees):
                loop = outer
            _add_version(loop, catalogue)


def _is_innermost(loop: prog.LoopOp) -> bool:
    return not any(isinstance(op, prog.LoopOp) for op in prog.statements_in(loop))


def _only_holder(loop: prog.LoopOp) -> prog.LoopOp | None:
    outer = loop.parent_op()
    return outer if isinstance(outer, prog.LoopOp) and list(outer.body.ops) == [loop] else None


def _can_guess(loop: prog.LoopOp, catalogue: Catalogue, callees: Callees) -> bool:
    ops = list(prog.walk(loop))
    called = [op.values[-1].owner for op in ops if isinstance(op, prog.CallOp) and op.has("indirect")]
    is_directed = loop.has("parallel") or loop.has("transformed") or loop.has("openmp")
    return (
        len(ops) <= _LARGEST_LOOP
        and bool(called)
        and isinstance(loop.parent_op(), prog.ProcedureOp | prog.LoopOp | prog.WhileOp | prog.IfOp | prog.BlockOp)
        and not is_directed
        and all(isinstance(op, prog.BindingOp) and catalogue.only_known_procedure(op) for op in called)
        and all(_keeps_its_type(_object_of(op), loop, callees) for op in ops if isinstance(op, prog.BindingOp))
    )


def _object_of(binding: prog.BindingOp) -> SSAValue:
    """All the elements of an array have one type."""
    op = binding.instance.owner
    return op.base if isinstance(op, prog.ElementOp) else binding.instance


def _keeps_its_type(place: SSAValue, loop: prog.LoopOp, callees: Callees) -> bool:
    """And can be asked for it before the loop, even if the loop would never ask."""
    root = place.owner.base if isinstance(place.owner, prog.DerefOp) else place
    while isinstance(root.owner, prog.ComponentOp | prog.CastOp | prog.NameOp) and len(root.owner.operands) == 1:
        root = root.owner.base
    if not isinstance(root.owner, prog.Declaration) or loop.is_ancestor(root.owner) or has_flag(root, "optional"):
        return False
    return not isinstance(place.owner, prog.DerefOp) or not effects_of(loop, callees).may_change(
        effects_of_value(place)
    )


def _add_version(loop: prog.LoopOp, catalogue: Catalogue) -> None:
    builder, quick = prog.Builder.before(loop), loop.clone()
    guesses: dict[Hashable, tuple[prog.BindingOp, str]] = {}
    for old, new in zip(list(prog.walk(loop)), list(prog.walk(quick)), strict=True):
        if isinstance(old, prog.BindingOp) and (symbol := catalogue.only_known_procedure(old)):
            guesses[structure_of(_object_of(old)), old.slot] = old, symbol
            for use in list(new.results[0].uses):
                assert isinstance(use.operation, prog.CallOp)
                use.operation.call_directly(symbol)
            prog.erase(new)

    def is_right(binding: prog.BindingOp, symbol: str) -> SSAValue:
        found = builder.value(prog.BindingOp(builder.copy(_object_of(binding)), binding.slot.data))
        return builder.apply("eq", found, builder.value(prog.ProcedureValueOp(symbol, prog.ADDRESS)))

    def are_right() -> SSAValue:
        return reduce(
            lambda one, other: builder.apply("and", one, other), [is_right(*each) for each in guesses.values()]
        )

    with builder.if_(are_right) as choice:
        builder.move(quick)
    prog.Builder.at_end(choice.otherwise).move(loop)
