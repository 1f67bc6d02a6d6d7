"""Image control statements, collectives, atomic subroutines and inquiries, as calls of PRIF."""

from __future__ import annotations

from collections.abc import Callable

from xdsl.dialects.builtin import i64
from xdsl.ir import Attribute, SSAValue

from loopwright.dialects import coarray, prif, prog
from loopwright.lowering.coarray.cobounds import given_to
from loopwright.lowering.io.runtime_call import RuntimeCall

_Operands = dict[str, SSAValue]
_BY_ADDRESS = ("event_post", "lock", "unlock")
_KEYWORDS = {
    "images": "image_set",
    "number": "team_number",
    "event": "event_var_ptr",
    "window": "image_num",
    "operation": "operation_wrapper",
}


def _call(builder: prog.Builder, procedure: str, named: _Operands, result: Attribute) -> SSAValue:
    return builder.value(prif.CallOp(procedure, named, result))


def lower(builder: prog.Builder, op: coarray.ControlOp) -> None:
    action = op.action.data
    if action in _OF_COARRAYS:
        _OF_COARRAYS[action](builder, op)
        return
    keywords = _KEYWORDS | {
        "image": "source_image" if action == "co_broadcast" else "result_image",
        "lock": "critical_coarray" if action.endswith("critical") else "lock_var_ptr",
    }
    named = {keywords.get(key, key): value for key, value in op.named.items()}
    if action == "form_team":
        team = named.pop("team")
        builder.store(_call(builder, action, named, prog.content_of(team)), team)
    elif action in ("co_min", "co_max") and isinstance(
        prog.element_of(prog.content_of(named["a"])), prog.CharacterType
    ):
        builder.add(prif.CallOp(f"{action}_character", named))
    else:
        builder.add(prif.CallOp(action + "_indirect" * (action in _BY_ADDRESS), named))


def atomic(builder: prog.Builder, op: coarray.AtomicOp) -> SSAValue | None:
    action, is_read = op.action.data, op.result.first_use is not None
    keywords = ("new", "compare") if action == "cas" else ("value",)
    named = {"atom_remote_ptr": op.atom, **dict(zip(keywords, op.values, strict=False))}
    if action in prif.ATOMIC_UPDATES:
        name = f"fetch_{action}" if is_read else action
    else:
        name = f"{action}_{'logical' if isinstance(prog.content_of(op.atom), prog.LogicalType) else 'int'}"
    has_result = is_read or action in ("ref", "cas")
    return builder.add(prif.CallOp(f"atomic_{name}_indirect", named, i64 if has_result else None)).result


def query(builder: prog.Builder, op: coarray.QueryOp) -> SSAValue:
    question, named = op.question.data, {"image" if key == "window" else key: each for key, each in op.named.items()}
    suffixes = {"this_image": "_no_coarray", "num_images": "".join(f"_with_{key}" for key in named)}
    return _call(builder, question + suffixes.get(question, ""), named, i64)


def _reports(op: coarray.ControlOp) -> _Operands:
    return {key: value for key, value in op.named.items() if key in ("stat", "errmsg")}


def _size(builder: prog.Builder, op: coarray.ControlOp) -> SSAValue:
    data = builder.target(op.named["box"])
    size = builder.inquire(prog.Inquiry.ELEMENT_SIZE, data)
    for dimension in range(prog.rank_of(prog.content_of(data))):
        size = builder.apply("mul", size, builder.inquire(prog.Inquiry.EXTENT, data, dimension))
    return size


def _on_box(builder: prog.Builder, op: coarray.ControlOp, function: str) -> RuntimeCall:
    return RuntimeCall(builder, f"coarrays_{function}").add(op.named["box"], prog.Passing.REFERENCE, "inout")


def _note_holder(builder: prog.Builder, op: coarray.ControlOp, handle: SSAValue) -> None:
    """`end team` must find the variable, to leave it unallocated."""
    builder.add(prif.CallOp("set_context_data", {"coarray_handle": handle, "context_data": op.named["box"]}))


def _final_procedure(builder: prog.Builder, op: coarray.ControlOp) -> _Operands:
    """For `end team`, if the elements may have anything to finalise or free: it deallocates its argument."""
    box = prog.content_of(op.named["box"])
    assert isinstance(box, prog.AllocatableType)
    element = prog.element_of(box.target)
    if not isinstance(element, prog.RecordType | prog.ClassType):
        return {}
    symbol = f"lw.deallocate.{element.symbol.data}.{element.name}.{prog.rank_of(box.target)}"
    module = prog.module_of(op)
    if all(each.symbol.data != symbol for each in prog.procedures_in(module)):
        inner = prog.Builder(module.body.block, op.location)
        with inner.inside(inner.add(prog.ProcedureOp(symbol, flags=["private"])).body):
            held = inner.variable("held", box, None, prog.Storage.ARGUMENT, position=0, passing=prog.Passing.REFERENCE)
            with inner.statement():
                inner.add(prog.DeallocateOp(held, flags=["if_allocated"]))
    return {"final_proc": builder.value(prog.ProcedureValueOp(symbol, prog.ADDRESS))}


def _share(builder: prog.Builder, op: coarray.ControlOp) -> None:
    size = _size(builder, op)
    wanted = {"size_in_bytes": builder.apply("add", size, coarray.HEADER_BYTES)}
    handle = _call(builder, "allocate_coarray", wanted | _final_procedure(builder, op) | _reports(op), prog.ADDRESS)
    _note_holder(builder, op, handle)
    _on_box(builder, op, "share").add(handle, prog.Passing.VALUE).number(0 if op.has("undefined") else size).build()
    for position, cobound in enumerate(given_to(op)):
        _on_box(builder, op, "set_cobound").number(position).number(cobound).build()


def _unshare(builder: prog.Builder, op: coarray.ControlOp) -> None:
    if not op.has("undefined"):
        builder.add(prif.CallOp("sync_all", _reports(op)))
    handle = (
        _on_box(builder, op, "unshare").number(0 if op.has("undefined") else _size(builder, op)).build(prog.ADDRESS)
    )
    builder.add(prif.CallOp("deallocate_coarray", {"coarray_handle": handle.results[0], **_reports(op)}))


def _moved(builder: prog.Builder, op: coarray.ControlOp) -> None:
    data = builder.inquire(prog.Inquiry.ADDRESS, builder.target(op.named["box"]))
    _note_holder(builder, op, builder.apply("offset", data, builder.constant(-coarray.HEADER_BYTES)))


_OF_COARRAYS: dict[str, Callable[[prog.Builder, coarray.ControlOp], None]] = {
    "share": _share,
    "unshare": _unshare,
    "moved": _moved,
}
