"""Whether a loop may run an iteration twice, so that its vectors can overlap instead of being masked."""

from __future__ import annotations

from collections.abc import Hashable

from xdsl.ir import SSAValue

from loopwright.analysis.effects import effects_of, effects_of_value
from loopwright.analysis.linear import structure_of
from loopwright.analysis.places import has_flag, root_of, storage_of
from loopwright.dialects import prog
from loopwright.lowering.vector.disjoint import are_apart, in_other_rows
from loopwright.lowering.vector.shapes import Shapes


def is_repeatable(loop: prog.LoopOp, shapes: Shapes) -> bool:
    """So it is if each iteration has its own elements to write, and reads of them only what it has just written."""
    if not loop.has("independent") or shapes.step != 1 or set(loop.sharings.values()) - {prog.Sharing.PRIVATE}:
        return False
    effects = effects_of(list(loop.body.ops))
    accesses = [each for each in effects.accesses if root_of(each.place) not in shapes.private]
    writes = [each for each in accesses if each.writes]
    if any(shapes.stride(each.place) != 1 or has_flag(root_of(each.place), "volatile") for each in writes):
        return False
    written: set[Hashable] = set()
    fixed = {each for each in accesses if _is_fixed(each.place, shapes)}
    for access in accesses:
        if access.writes:
            statement = access.op.parent_op()
            if access in fixed and isinstance(statement, prog.StatementOp) and statement.parent_op() is loop:
                written.add(structure_of(access.place))
        elif structure_of(access.place) not in written:
            for write in (each for each in writes if access.overlaps(each) and not are_apart(access, each)):
                if not (access in fixed and write in fixed and in_other_rows(write, access)):
                    return False
    return not effects.others


def _is_fixed(place: SSAValue, shapes: Shapes) -> bool:
    return not any(shapes.private_root(each.place) for each in effects_of_value(place).accesses)


def dummies_to_compare(loop: prog.LoopOp, shapes: Shapes) -> list[tuple[SSAValue, SSAValue]]:
    """An element that is read and one that is written, for each two arguments that are only promised to be apart.

    Much Fortran passes one array for both, to work in place, and gets away with it in any order but a repeated one.
    """
    accesses = [
        each
        for each in effects_of(list(loop.body.ops)).accesses
        if shapes.stride(each.place) == 1 and storage_of(root_of(each.place)) == prog.Storage.ARGUMENT
    ]
    pairs = {
        (root_of(read.place), root_of(write.place)): (read.place, write.place)
        for write in accesses
        for read in accesses
        if write.writes and not read.writes and not read.overlaps(write) and read.place.type == write.place.type
    }
    return list(pairs.values())
