"""Calls, and values on their way across one.

After the arguments that the source shows come the lengths of strings, then the frames of procedure arguments, and
last the frame of a nested callee's host. A function that expects none of those ignores them, as C's conventions allow.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from xdsl.dialects.builtin import i8
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.analysis.places import path_of
from loopwright.dialects import prog
from loopwright.lowering.standard.abi import Convention, Route, Transfer
from loopwright.lowering.standard.code import Code
from loopwright.lowering.standard.creation import Properties, number
from loopwright.lowering.standard.forms import Nature, Parts, bytes_type, form_of
from loopwright.lowering.standard.leaving import leave_on_failure
from loopwright.lowering.standard.linking import PURE, call
from loopwright.lowering.standard.place import Place, describe, read_word, write_word
from loopwright.lowering.standard.state import Lowering, lowers
from loopwright.lowering.standard.unit import Signature

_PACKED_ROOM = 32
_BYTE_INTRINSICS = ("memcpy", "memmove", "memset")


def has_hidden_length(content: Attribute, bound_to_c: bool) -> bool:
    return not bound_to_c and isinstance(prog.element_of(content), prog.CharacterType)


def memory_notes(transfer: Transfer, role: str) -> Properties:
    return {role: bytes_type(transfer.form.size or 1), "llvm.align": number(max(prog.WORD, transfer.form.alignment))}


def pack(state: Lowering, parts: Parts, kind: Attribute, transfer: Transfer) -> Parts:
    """A value as the machine values that carry it."""
    code, form, machine = state.code, transfer.form, transfer.machine[0]
    if transfer.route is Route.DIRECT:
        widening = "arith.extsi" if form.nature is Nature.SIGNED else "arith.extui"
        return parts if machine is form.part else (code.pure(widening, parts, machine),)
    room = state.temporary(kind, _PACKED_ROOM)
    state.write(parts, room)
    return (code.load(room.address, machine) if transfer.route is Route.PACKED else room.address,)


def unpack(state: Lowering, carried: Parts, kind: Attribute, transfer: Transfer) -> Parts:
    code, form = state.code, transfer.form
    if transfer.route is Route.DIRECT:
        return carried if transfer.machine[0] is form.part else (code.pure("arith.trunci", carried, form.part),)
    if transfer.route is not Route.PACKED:
        return state.read(Place(carried[0], kind, form.size or 0), at_once=True)
    room = state.temporary(kind, _PACKED_ROOM)
    code.store(carried[0], room.address)
    return state.read(room, at_once=True)


class Call:
    """Gathers the operands of one call."""

    def __init__(self, state: Lowering, result: Attribute | None) -> None:
        self.state = state
        self.result = result
        self.convention = Convention(state.unit.settings.triple, state.survey.records)
        self.operands: list[SSAValue] = []
        self.lengths: list[SSAValue] = []
        self.frames: list[SSAValue] = []
        self.notes: dict[int, Properties] = {}
        self.fixed: int | None = None
        self.returned = None if result is None else self.convention.result(result)
        if result is not None and self.returned is not None and self.returned.route is Route.COPY:
            self.notes[0] = memory_notes(self.returned, "llvm.sret")
            self.operands.append(state.temporary(result).address)

    def add_address(self, address: SSAValue) -> None:
        self.convention.address()
        self.operands.append(address)

    def add_value(self, parts: Parts, kind: Attribute) -> None:
        if isinstance(kind, prog.ProcedureType):
            self.add_address(parts[0])
            self.frames.append(parts[1])
            return
        transfer = self.convention.argument(kind)
        if transfer.route is Route.STACK:
            self.notes[len(self.operands)] = memory_notes(transfer, "llvm.byval")
        self.operands += pack(self.state, parts, kind, transfer)

    def finish(self, callee: str | SSAValue, traits: Sequence[str] = ()) -> Parts:
        state, returned = self.state, self.returned
        operands = [*self.operands, *self.lengths, *self.frames]
        in_registers = returned.machine[0] if returned and returned.route is not Route.COPY else None
        signature = Signature([each.type for each in operands[: self.fixed]], in_registers, self.fixed is not None)
        signature.notes = self.notes
        results = call(state.unit, state.code, callee, signature, operands, traits).results
        if self.result is None or returned is None:
            return ()
        return unpack(state, results or (operands[0],), self.result, returned)


def call_maths(state: Lowering, symbol: str, kind: Attribute, *arguments: Parts) -> Parts:
    """Calls a pure function of the C library whose operands and result have one type."""
    pending = Call(state, kind)
    for parts in arguments:
        pending.add_value(parts, kind)
    return pending.finish(symbol, () if pending.notes else PURE)


def _counted_from_one(code: Code, descriptor: SSAValue, content: Attribute) -> SSAValue:
    """A copy of the descriptor of an assumed-rank allocatable or pointer, for a dummy that is neither."""
    copy, head = code.slot(prog.descriptor_size(content)), prog.descriptor_offset("lower")
    each_dimension = prog.descriptor_offset("lower", 1) - head
    code.copy(copy, descriptor, code.add(code.multiply(read_word(code, descriptor, "rank"), each_dimension), head))
    for dimension in range(prog.HIGHEST_RANK):
        write_word(code, 1, copy, "lower", dimension)
    return copy


def _descriptor_for(state: Lowering, place: Place, is_held: bool) -> SSAValue:
    code = state.code
    if place.address is code.null or isinstance(place.content, prog.BoxType):
        return place.address
    descriptor = place.descriptor
    if descriptor is None:
        descriptor = code.slot(prog.descriptor_size(place.content))
        describe(code, replace(place, lowers=[1] * len(place.strides)), state.table_of(place), descriptor)
    elif is_held:
        descriptor = _counted_from_one(code, descriptor, place.content)
    return code.select(code.is_null(place.address), code.null, descriptor) if place.may_be_absent else descriptor


def _add_argument(pending: Call, argument: SSAValue, passing: str, bound_to_c: bool) -> None:
    state, content = pending.state, prog.content_of(argument)
    if passing == prog.Passing.VALUE:
        is_absent = isinstance(argument.owner, prog.AbsentOp) and isinstance(content, prog.ProcedureType)
        pending.add_value((state.code.null,) * 2 if is_absent else state.parts(argument), content)
        return
    place = state.place(argument)
    if passing == prog.Passing.DESCRIPTOR:
        is_held = any(isinstance(step, prog.DerefOp) for step in path_of(argument).steps)
        pending.add_address(_descriptor_for(state, place, is_held))
        return
    pending.add_address(place.address)
    if has_hidden_length(content, bound_to_c):
        pending.lengths.append(state.code.word(place.element_size))


def _move_bytes(state: Lowering, op: prog.CallOp) -> None:
    """LLVM makes short moves itself, and sees through all."""
    code = state.code
    target, source, size = op.values
    operands = [state.place(each).address if each in state.places else state.value(each) for each in (target, source)]
    if op.symbol.data == "memset" and form_of(source.type).bits > 8:
        operands[1] = code.pure("arith.trunci", (operands[1],), i8)
    code.intrinsic(op.symbol.data, (*operands, code.word(state.index(size)), code.condition(False)))
    code.loaded.clear()


@lowers(prog.CallOp)
def _call(state: Lowering, op: prog.CallOp) -> Parts:
    symbol, bound_to_c = op.symbol.data, op.has("bind_c")
    if symbol in _BYTE_INTRINSICS and bound_to_c and op.result is None and len(op.values) == 3:
        _move_bytes(state, op)
        return ()
    pending = Call(state, op.result.type if op.result else None)
    for position, (argument, passing) in enumerate(zip(op.arguments, op.words_of("passing"), strict=True)):
        _add_argument(pending, argument, passing, bound_to_c)
        if position == 0 and op.has("gives_string"):
            pending.add_address(pending.lengths.pop())
        if op.fixed is not None and position < op.fixed.data:
            pending.fixed = len(pending.operands)
    callee: str | SSAValue = symbol
    if op.has("indirect"):
        callee, *frame = state.parts(op.values[-1])
        pending.frames += frame
    elif (facts := state.survey.procedures.get(symbol)) and facts.host:
        pending.frames.append(state.frames[facts.host])
    results = pending.finish(callee)
    if state.survey.may_fail(op):
        leave_on_failure(state)
    return results


@lowers(prog.ProcedureValueOp)
def _procedure_value(state: Lowering, op: prog.ProcedureValueOp) -> Parts:
    code, facts = state.code, state.survey.procedures.get(op.symbol.data)
    address = code.address_of(state.unit.want(op.symbol.data, op.location))
    host = facts.host if facts else None
    is_bare = op.result.type == prog.ADDRESS
    loses_frame = is_bare or any(_is_code_of(use.operation) for use in op.result.uses)
    if loses_frame and host and not host.procedure.has("program") and any(guest.borrowed for guest in host.guests):
        raise state.not_covered(op, "the C address of an internal procedure whose host is not the main program")
    return (address,) if is_bare else (address, state.frames[host] if host else code.null)


def _is_code_of(user: Operation) -> bool:
    """Whether an op takes a procedure's code for more than a comparison."""
    if not isinstance(user, prog.ApplyOp) or user.function.data != "convert":
        return False
    return not all(isinstance(use.operation, prog.ApplyOp) for use in user.result.uses)
