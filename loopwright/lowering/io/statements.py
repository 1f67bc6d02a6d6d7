"""The runtime call for each op of the `io` dialect."""

from __future__ import annotations

import struct

from xdsl.dialects.builtin import i32
from xdsl.ir import Operation, SSAValue

from loopwright.dialects import io, prog
from loopwright.lowering.io.descriptions import Descriptions, category_of
from loopwright.lowering.io.runtime_call import RuntimeCall, is_array, is_string

_FUNCTIONS = {
    io.Action.UNFORMATTED_READ: "unformatted_start_reading",
    io.Action.UNFORMATTED_WRITE: "unformatted_start_writing",
    io.Action.MEASURE: "inquiry_measure",
    io.Action.INQUIRE: "inquiry_inquire",
    io.Action.OPEN: "connection_open_unit",
    io.Action.CLOSE: "connection_close_unit",
    **{each: f"positioning_{each}" for each in ("rewind", "backspace", "endfile", "flush", "wait")},
}


def call_for(op: Operation, builder: prog.Builder, descriptions: Descriptions) -> prog.CallOp:
    def call(function: str) -> RuntimeCall:
        return RuntimeCall(builder, f"io_{function}")

    match op:
        case io.BeginOp():
            return _begin(op, builder)
        case io.SpecifyOp():
            specifier = io.Specifier[op.keyword.data.upper()]
            if (word := _known_word(specifier, op.value)) is not None:
                return call("specifiers_give_word").number(specifier).number(word).build(None, "infallible")
            if is_string(op.value):
                return call("specifiers_give_text").number(specifier).storage(op.value).build(None, "infallible")
            return call("specifiers_give_number").number(specifier).number(op.value).build(None, "infallible")
        case io.FormatOp():
            if edits := op.numbers_of("edits"):
                table = struct.pack(f"<{len(edits)}i", *edits)
                return call("editing_use").table(table).storage(op.text).build(None, "infallible")
            return _data(call("parsing_use_" + _shape(op.text)), op.text, "in").build(None, "infallible")
        case io.MemberOp():
            member = call("members_add_" + _shape(op.place))
            member.table(descriptions.of_item(op.spelling.data, prog.content_of(op.place)))
            added = _data(member, op.place, "inout").build(None, "infallible")
            for dimension in range(prog.rank_of(prog.content_of(op.place))):
                lower = builder.inquire(prog.Inquiry.LOWER, op.place, dimension)
                call("members_set_lower").number(dimension).number(lower).build(None, "infallible")
            return added
        case io.PerformOp():
            action = call(_FUNCTIONS.get(op.action.data, f"{op.action.data}_start"))
            return (action.storage(builder.literal(op.group.data.upper().encode())) if op.group else action).build()
        case io.ItemOp():
            content = prog.content_of(op.value)
            if (category := category_of(content)) is io.Category.DERIVED:
                item = call("structures_" + _shape(op.value)).table(descriptions.of_item("", content))
            else:
                item = call("transfer_" + _shape(op.value)).number(category)
            return _data(item, op.value, "inout" if op.changes_places else "in").build()
        case io.EnterChildOp():
            child = call("children_enter").number(op.has("optional")).add(op.numbers, prog.Passing.REFERENCE, "inout")
            return child.storage(op.iotype, "inout").storage(op.iomsg, "inout").build(i32)
        case io.LeaveChildOp():
            return call("children_leave").add(op.numbers, prog.Passing.REFERENCE).storage(op.iomsg).build()
        case io.QueryOp():
            specifier = io.Specifier[op.keyword.data.upper()]
            return call("specifiers_answer").number(specifier).storage(op.place, "inout").build()
        case io.StatusOp():
            return call("statement_status").build(i32, "infallible")
        case io.EndOp():
            return call("statement_end").build(i32)
    assert isinstance(op, io.StopOp)
    return _stop(op, builder)


def _known_word(specifier: io.Specifier, value: SSAValue) -> io.Word | None:
    text = value.owner.content if isinstance(value.owner, prog.ConstantOp) else None
    words = {word.spelling.encode(): word for word in io.CHOICES.get(specifier, ())}
    return words.get((text or b"").rstrip(b" ").upper())


def _shape(value: SSAValue) -> str:
    return "array" if is_array(value) else "scalar"


def _data(call: RuntimeCall, value: SSAValue, intent: str) -> RuntimeCall:
    return call.descriptor(value, intent) if is_array(value) else call.storage(value, intent)


def _begin(op: io.BeginOp, builder: prog.Builder) -> prog.CallOp:
    handled = sum(io.Handled[flag.upper()] for flag in op.words_of("flags"))
    if op.unit is not None and not isinstance(op.unit.type, prog.RefType):
        call = RuntimeCall(builder, "io_statement_begin_on").number(op.unit)
        return call.number(handled).where().build(None, "infallible")
    begun = RuntimeCall(builder, "io_statement_begin").number(handled).where().build(None, "infallible")
    if op.unit is None:
        return begun
    call = RuntimeCall(builder, "io_internal_use_" + _shape(op.unit))
    return _data(call, op.unit, "inout").build(None, "infallible")


def _stop(op: io.StopOp, builder: prog.Builder) -> prog.CallOp:
    is_number = op.code is not None and not is_string(op.code)
    call = RuntimeCall(builder, "control_stop_with_number" if is_number else "control_stop")
    call.number(op.has("error")).number(op.has("quiet"))
    return (call.number(op.code) if op.code and is_number else call.storage(op.code)).build()
