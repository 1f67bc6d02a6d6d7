"""Finds the allocatables that have the same lower bounds, or extents, however they are allocated."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.analysis.places import storage_of
from loopwright.dialects import prog
from loopwright.lowering.arrays.assignment import bounded_place, keeps_shape
from loopwright.lowering.arrays.elements import FIXED_LOWERS
from loopwright.lowering.arrays.shapes import Numbers, agreed, shape_between, shape_of, sharpen
from loopwright.lowering.arrays.writer import is_copied_by_bits

_RUNTIME = "lw_"


def note_fixed_bounds(module: ModuleOp, sharpens: bool) -> None:
    """Subscripts of different arrays can then be compared, which fusion needs. Extents count if it `sharpens`."""
    boxes: dict[Hashable, list[SSAValue]] = defaultdict(list)
    constructed: set[str] = set()
    procedures = list(prog.procedures_in(module))
    variables = [variable for procedure in procedures for variable in procedure.variables]
    shared = [field.content for op in module.body.ops if isinstance(op, prog.RecordOp) for field in op.fields]
    shared += [variable.content for variable in variables if variable.symbol is not None]
    is_closed = prog.settings_of(module).whole_program and any(map(_rank_held, shared))
    defined = {procedure.symbol.data for procedure in procedures if not procedure.has("interface")}
    for op in prog.walk(module) if is_closed else variables:
        if isinstance(op, prog.StructureOp):
            constructed.update(op.words_of("fields"))
        elif isinstance(op, prog.CallOp) and not op.has("bind_c") and op.symbol.data not in defined:
            is_closed &= op.has("indirect") or op.symbol.data.startswith(_RUNTIME)
        elif isinstance(op, prog.ComponentOp) and _rank_held(prog.content_of(op.place)):
            boxes[op.field.data].append(op.place)
        elif isinstance(op, prog.VariableOp) and _rank_held(op.content):
            boxes[op if op.symbol is None else (op.symbol, op.offset)].append(op.place)
    for key, places in boxes.items():
        storage = storage_of(places[0])
        if storage == prog.Storage.LOCAL or (
            is_closed and key not in constructed and storage in (None, prog.Storage.GLOBAL)
        ):
            _note(places, sharpens)


def _rank_held(content: Attribute) -> int:
    """Of an allocatable array of numbers."""
    held = content.target if isinstance(content, prog.AllocatableType) else content
    return prog.rank_of(held) if held is not content and is_copied_by_bits(prog.element_of(held)) else 0


def _note(boxes: Sequence[SSAValue], sharpens: bool) -> None:
    """`boxes` are all the mentions of one allocatable, or of the components of one name."""
    rank, *other_ranks = {_rank_held(prog.content_of(box)) for box in boxes}
    uses = [(use.operation, box) for box in boxes for use in box.uses]
    given = [bounds for user, box in uses if (bounds := _given_by(user, box, rank)) is not None]
    if other_ranks or not given:
        return
    lowers, shape = agreed([each[0] for each in given]), agreed([each[1] for each in given])
    for box in boxes if sharpens else ():
        sharpen(box, shape)
    if None in lowers:
        return
    numbers = prog.NumbersAttr(tuple(lower or 0 for lower in lowers))
    for box in boxes:
        assert isinstance(box.owner, Operation)
        box.owner.attributes[FIXED_LOWERS] = numbers
    for op in [use.operation for user, _ in uses if isinstance(user, prog.DerefOp) for use in user.place.uses]:
        if isinstance(op, prog.InquireOp) and op.what.data == prog.Inquiry.LOWER and op.dimension is not None:
            prog.replace_op(op, prog.Builder.before(op).constant(numbers.data[op.dimension.data]))


def _given_by(user: Operation, box: SSAValue, rank: int) -> tuple[Numbers, Numbers] | None:
    """The lower bounds and the shape. None if the op leaves them as they are."""
    unknown = (None,) * rank
    if isinstance(user, prog.DerefOp | prog.DeallocateOp | prog.InquireOp):
        return None
    if isinstance(user, prog.AllocateOp) and user.box is box and user.bounds:
        return tuple(map(prog.integer_value, user.bounds[::2])), shape_between(list(user.bounds))
    if isinstance(user, prog.AssignOp) and user.place is box:
        if keeps_shape(user.value, box):
            return None
        place = bounded_place(user.value)
        return (1,) * rank if place is None or isinstance(place.owner, prog.SectionOp) else unknown, shape_of(
            user.value
        )
    return unknown, unknown
