"""Keeps what a loop updates again and again in a variable, and so in a register."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, VectorType
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import Access, Callees, Effects, effects_of, effects_of_value
from loopwright.analysis.linear import difference, structure_of
from loopwright.analysis.places import has_flag, path_of, root_of
from loopwright.dialects import prog
from loopwright.lowering.ranges import only_if_it_runs
from loopwright.lowering.vector.disjoint import are_apart

_READS, _WRITES = (prog.LoadOp, prog.LoadLanesOp), (prog.StoreOp, prog.StoreLanesOp)


@dataclass(frozen=True)
class PromoteToRegistersPass(ModulePass):
    """Loads an element or vector before a loop that only updates it in place, and stores it afterwards.

    for k { c(i,j) += a(i,k) * b(k,j) }  ->  t = c(i,j); for k { t += a(i,k) * b(k,j) }; c(i,j) = t

    LLVM cannot do this for several rows at once, since it does not know that rows lie apart.
    """

    name = "promote-to-registers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        promote_to_registers(op)


def promote_to_registers(root: Operation) -> None:
    callees = Callees()
    for loop in reversed([each for each in prog.statements_in(root) if isinstance(each, prog.LoopOp)]):
        if groups := _updates_in_place(loop):
            _promote(loop, groups, callees)


def _place_of(access: Operation) -> SSAValue:
    return access.operands[isinstance(access, _WRITES)]


def _width_of(access: Operation) -> int:
    kind = (access.operands[0] if isinstance(access, _WRITES) else access.results[0]).type
    return (
        kind.element_count()
        if isinstance(access, prog.LoadLanesOp | prog.StoreLanesOp) and isinstance(kind, VectorType)
        else 1
    )


def _mask_of(access: Operation) -> SSAValue | None:
    return access.option("mask") if isinstance(access, prog.LoadLanesOp | prog.StoreLanesOp) else None


def _is_scattered(access: Operation) -> bool:
    return isinstance(access, prog.LoadLanesOp | prog.StoreLanesOp) and bool(
        {"offsets", "shift"} & set(access.words_of("options"))
    )


def _updates_in_place(loop: prog.LoopOp) -> list[list[Operation]]:
    """Groups of accesses to one element or vector, which every iteration makes, and which include a store."""
    groups: dict[Hashable, list[Operation]] = defaultdict(list)
    stores = [
        op for op in _unconditional(loop.body.block) if isinstance(op, _WRITES) and stays_in_place(_place_of(op), loop)
    ]
    if not stores:
        return []
    for op in _unconditional(loop.body.block):
        if isinstance(op, (*_READS, *_WRITES)) and stays_in_place(_place_of(op), loop) and not _is_scattered(op):
            mask = _mask_of(op)
            groups[structure_of(_place_of(op)), _width_of(op), mask and structure_of(mask)].append(op)
    return [group for group in groups.values() if any(isinstance(op, _WRITES) for op in group)]


def _unconditional(block: Block) -> list[Operation]:
    found: list[Operation] = []
    for op in block.ops:
        found += _unconditional(op.body.block) if isinstance(op, (prog.StatementOp, prog.BlockOp)) else [op]
    return found


def stays_in_place(place: SSAValue, loop: prog.LoopOp) -> bool:
    """A quick first test: an element whose subscripts do not name the counter."""
    is_element = isinstance(place.owner, prog.ElementOp) and not has_flag(root_of(place), "volatile")
    return is_element and not _mentions(place, loop.counter)


def _mentions(value: SSAValue, variable: SSAValue) -> bool:
    op = value.owner
    return value is variable or (isinstance(op, Operation) and any(_mentions(each, variable) for each in op.operands))


def _promote(loop: prog.LoopOp, groups: list[list[Operation]], callees: Callees) -> None:
    effects = effects_of(loop, callees)
    if effects.others or any(isinstance(op, prog.JumpOp) for op in prog.statements_in(loop)):
        return
    groups = [group for group in groups if _is_invariant(group[0], loop, effects) and _is_alone(group, effects)]
    if not groups or not effects_of(list(loop.bounds.ops)).is_pure:
        return
    only_if_it_runs(loop)
    before, after = prog.Builder.before(loop), prog.Builder.after(loop)
    for group in groups:
        variable = before.temporary("held", partial(_access_again, before, group[0], None))
        with after.statement():
            _access_again(after, group[0], after.load(variable))
        for op in group:
            _redirect(op, variable)
    prog.erase_unused(loop)


def _is_invariant(access: Operation, loop: prog.LoopOp, effects: Effects) -> bool:
    for value in filter(None, [_place_of(access), _mask_of(access)]):
        needed = effects_of_value(value)
        roots = [root_of(each.place) for each in needed.accesses] + [path_of(_place_of(access)).root]
        if not needed.is_pure or effects.may_change(needed) or any(loop.is_ancestor(each.owner) for each in roots):
            return False
    return not loop.is_ancestor(_array_of(access).owner) or not isinstance(_array_of(access).owner, prog.Declaration)


def _array_of(access: Operation) -> SSAValue:
    element = _place_of(access).owner
    assert isinstance(element, prog.ElementOp)
    return element.base


def _is_alone(group: list[Operation], effects: Effects) -> bool:
    """Whether no other access in the loop can touch the group's elements."""
    model, members = group[0], set(group)
    place = _place_of(model)
    own = Access(model, place, True)
    return not effects.reads_exposed and all(
        other.op in members or not own.overlaps(other) or are_apart(own, other) or _lie_apart(model, other.op)
        for other in effects.accesses
    )


def _lie_apart(one: Operation, other: Operation) -> bool:
    if not isinstance(other, (*_READS, *_WRITES)) or _is_scattered(other):
        return False
    first, second = _place_of(one).owner, _place_of(other).owner
    if not isinstance(first, prog.ElementOp) or not isinstance(second, prog.ElementOp):
        return False
    if structure_of(first.base) != structure_of(second.base):
        return False
    # The first's subscripts never change in the loop, so neither do any that differ from them by a constant.
    along, *across = map(difference, first.subscripts, second.subscripts)
    return any(across) or (along is not None and not -_width_of(one) < along < _width_of(other))


def _access_again(builder: prog.Builder, model: Operation, stored: SSAValue | None) -> SSAValue:
    """Loads what `model` touches, or stores to it."""
    place, mask = builder.copy(_place_of(model)), _mask_of(model)
    mask = mask and builder.copy(mask)
    if isinstance(model, prog.LoadOp | prog.StoreOp):
        op: Operation = prog.LoadOp(place) if stored is None else prog.StoreOp(stored, place)
    else:
        op = (
            prog.LoadLanesOp(place, _width_of(model), mask)
            if stored is None
            else prog.StoreLanesOp(stored, place, mask)
        )
    builder.add(op)
    return stored or op.results[0]


def _redirect(access: Operation, variable: SSAValue) -> None:
    builder = prog.Builder.before(access)
    if isinstance(access, _WRITES):
        builder.store(access.operands[0], variable)
    else:
        access.results[0].replace_all_uses_with(builder.load(variable))
    prog.erase(access)
