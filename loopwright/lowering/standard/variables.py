"""Declarations: where each variable lives, and who owns its memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from xdsl.dialects.builtin import VectorType
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.lowering.standard.access import present_descriptor
from loopwright.lowering.standard.allocation import NO_MEMORY, byte_count
from loopwright.lowering.standard.code import VOLATILE, Code, Index
from loopwright.lowering.standard.forms import form_of
from loopwright.lowering.standard.leaving import fail_if
from loopwright.lowering.standard.linking import call_runtime
from loopwright.lowering.standard.place import (
    DATA,
    DESCRIPTORS,
    NO_OWNER,
    SHARED,
    Place,
    contiguous_place,
    described_place,
    fold_known_shape,
)
from loopwright.lowering.standard.state import Cleanup, Lowering, lowers
from loopwright.lowering.standard.survey import Home, is_exposed
from loopwright.lowering.standard.unit import CACHE_LINE

_SHORT_STRING = 256
"""A string of computed length stays on the stack if it has at most this many bytes."""


def _from_heap(state: Lowering, op: prog.VariableOp, place: Place) -> SSAValue:
    code = state.code
    size = code.word(byte_count(code, place))

    def allocate() -> tuple[SSAValue, ...]:
        return call_runtime(state, "lw_memory_allocate", size)

    def release() -> None:
        call_runtime(state, "lw_memory_release", address)

    if isinstance(place.content, prog.CharacterType):
        is_long, room = code.condition(code.test("gt", size, _SHORT_STRING)), code.slot(_SHORT_STRING)
        (address,) = code.choose(is_long, allocate, lambda: (room,), unlikely=True)
        cleanup = Cleanup(lambda: code.choose(is_long, release, unlikely=True), op.parent_region())
    else:
        (address,) = allocate()
        cleanup = Cleanup(release, op.parent_region())
    fail_if(state, code.is_null(address), NO_MEMORY, [size])
    state.cleanups.append(cleanup)
    return address


def _is_worth_clearing(state: Lowering, op: prog.VariableOp) -> bool:
    """Programs do read variables that they never set, and LLVM would drop all code that depends on such a value."""
    procedure, form = state.facts.procedure, form_of(op.content)
    if not state.unit.is_fortran or op.parent_op() is not procedure or op.has("temporary") or form.lanes:
        return False
    return procedure.has("program") or (form.size or 0) <= CACHE_LINE


def _local(state: Lowering, op: prog.VariableOp, bounds: Sequence[Index]) -> Place:
    code, content, home = state.code, op.content, state.survey.homes[op]
    form = form_of(content)
    place = contiguous_place(code, code.null, content, bounds)
    if home is Home.HEAP:
        place.address = _from_heap(state, op, place)
    elif home is Home.STATIC:
        symbol = state.unit.fresh(op.place.name_hint or "static")
        state.unit.data(symbol, form.size or 0, op.location, ("private",))
        place.address = code.address_of(symbol)
    else:
        is_wide = isinstance(content, prog.ArrayType | VectorType) and (form.size or 0) >= CACHE_LINE
        place.address = code.slot(form.size or 0, CACHE_LINE if is_wide else form.alignment)
    if isinstance(prog.element_of(content), prog.BoxType):
        code.clear(place.address, byte_count(code, place), DESCRIPTORS)
    elif home is Home.STACK and _is_worth_clearing(state, op):
        code.clear(place.address, form.size or 0)
    return place


def _described_argument(code: Code, op: prog.VariableOp, descriptor: SSAValue, bounds: Sequence[Index]) -> Place:
    content, rank, is_assumed_size = op.content, prog.rank_of(op.content), op.has("assumed_size")
    if isinstance(prog.element_of(content), prog.ClassType) and (len(bounds) > rank or is_assumed_size):
        # A polymorphic array of explicit shape takes only its address and type from the descriptor.
        first = described_place(code, descriptor, prog.element_of(content))
        place = contiguous_place(code, first.address, content, bounds, first.element_size, is_assumed_size)
        return replace(place, table=first.table)
    is_dense = op.has("contiguous") or op.has("dense")
    place = described_place(code, descriptor, content, bounds[:rank] or [1] * rank, is_dense)
    if len(bounds) > rank:
        place.element_size = code.maximum(bounds[rank], 0)
    elif op.has("contiguous"):
        fold_known_shape(place)
    return place


def _argument(state: Lowering, op: prog.VariableOp, bounds: Sequence[Index]) -> Place:
    code, content, incoming = state.code, op.content, state.incoming[op]
    passing = op.passing.data if op.passing else None
    if passing == prog.Passing.VALUE:
        place = state.temporary(content)
        state.write(incoming, place)
        place.is_null_if_absent = isinstance(content, prog.ProcedureType)
    elif passing == prog.Passing.DESCRIPTOR and not isinstance(content, prog.BoxType):
        descriptor = present_descriptor(state, incoming[0]) if op.has("optional") else incoming[0]
        place = _described_argument(code, op, descriptor, bounds)
    else:
        length = incoming[1] if len(incoming) > 1 else 1
        place = contiguous_place(code, incoming[0], content, bounds, length, op.has("assumed_size"))
    place.may_be_absent = op.has("optional")
    return place


def _global(state: Lowering, op: prog.VariableOp, bounds: Sequence[Index]) -> Place:
    assert op.symbol is not None
    code = state.code
    offset = 0 if op.offset is None else op.offset.data
    end = offset + (form_of(op.content).size or 0)
    address = code.address_of(state.unit.want(op.symbol.data, op.location, op.has("thread_local"), end), offset)
    return contiguous_place(code, address, op.content, bounds, 0, op.has("assumed_size"))


def _give_owner(state: Lowering, op: prog.VariableOp, place: Place) -> None:
    if state.survey.writers_of(op.place) is not None and form_of(op.content).bits:
        place.owner = NO_OWNER
        return
    place.target_is_contiguous = op.has("contiguous")
    name = op.symbol.data if op.symbol else state.unit.fresh(op.place.name_hint or "variable")
    is_shared = is_exposed(op) or op.place in state.survey.pointed_at or name in state.survey.shared_symbols
    place.owner = VOLATILE if op.has("volatile") else f"{SHARED}|{name}" if is_shared else f"{DATA}/{name}|{name}"
    if isinstance(op.content, prog.AllocatableType):
        held = f"{name}+{op.offset.data}" if op.offset else name
        place.target_owner = f"{SHARED}|{held}" if is_shared else f"{SHARED}/{held}|{held}"


_PLACERS = {prog.Storage.ARGUMENT.value: _argument, prog.Storage.GLOBAL.value: _global}


@lowers(prog.VariableOp)
def _variable(state: Lowering, op: prog.VariableOp) -> Place | None:
    if op.place.first_use is None and op.storage.data != prog.Storage.RESULT:
        return None
    if state.survey.is_a_value(op.place, state.facts):
        state.without_memory.add(op.place)
        return None
    place = _PLACERS.get(op.storage.data, _local)(state, op, state.indices_of(op.bounds))
    _give_owner(state, op, place)
    state.on_declaration(op.place, place)
    return place


@lowers(prog.AssociateOp)
def _associate(state: Lowering, op: prog.AssociateOp) -> Place:
    (selected,) = state.run(op.selector)
    place = replace(state.place(selected), content=prog.content_of(op.place))
    place.lowers = state.indices_of(op.lowers) or place.lowers
    state.on_declaration(op.place, place)
    return place
