"""Explicit vectors: their loads and stores, and moves between their lanes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, VectorType, i1, i8, i32
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.lowering.standard.arithmetic import combine, convert
from loopwright.lowering.standard.code import VOLATILE, Code
from loopwright.lowering.standard.forms import POINTER, Form, Nature, Parts, form_of, lanes_in, vector_type, with_lane
from loopwright.lowering.standard.place import Place
from loopwright.lowering.standard.shuffles import extract, gather_lanes, insert
from loopwright.lowering.standard.state import Lowering, lowers

_Access = prog.LoadLanesOp | prog.StoreLanesOp


def _pieces(state: Lowering, op: _Access, place: Place, form: Form) -> Iterator[tuple[SSAValue, SSAValue | None]]:
    """The address or addresses of each part, and its mask."""
    code, mask, offsets = state.code, op.option("mask"), op.option("offsets")
    start = (
        code.offset(place.address, state.parts(shift)[0], inside=False)
        if (shift := op.option("shift"))
        else place.address
    )
    for index in range(form.count):
        active = state.parts(mask)[index] if mask else None
        if offsets is None:
            yield code.offset(start, index * (form.size or 0) // form.count, inside=False), active
        else:
            addresses = code.offset(place.address, state.parts(offsets)[index], inside=False)
            if active is not None:
                # Idle lanes go to harmless memory, so that no lane needs a branch where the machine cannot gather.
                harmless = state.constant_bytes(bytes(prog.WORD)) if op.results else code.slot(prog.WORD)
                addresses = code.select(active, addresses, code.pure("vector.broadcast", (harmless,), addresses.type))
            yield addresses, code.constant(1, vector_type(i1, form.lanes))


@lowers(prog.LoadLanesOp)
def _load_lanes(state: Lowering, op: prog.LoadLanesOp) -> Parts:
    code, place, form = state.code, state.place(op.place), form_of(op.result.type)
    stored = with_lane(form.part, i8) if form.bits == 1 else form.part
    parts = []
    for address, mask in _pieces(state, op, place, form):
        if mask is None:
            parts.append(code.load(address, stored, form.alignment, place.owner))
        else:
            operands = (address, code.constant(form.alignment, i32), mask, code.constant(0, stored))
            access = code.intrinsic("masked.load" if address.type is POINTER else "masked.gather", operands, stored)
            code.mark_owner(access, place.owner)
            parts.append(access.results[0])
    return tuple(map(state.condition_from, parts) if form.bits == 1 else parts)


@lowers(prog.StoreLanesOp)
def _store_lanes(state: Lowering, op: prog.StoreLanesOp) -> None:
    code, place, form = state.code, state.place(op.place), form_of(op.value.type)
    for part, (address, mask) in zip(state.parts(op.value), _pieces(state, op, place, form), strict=True):
        stored = state.byte_from(part) if form.bits == 1 else part
        if mask is None:
            # LLVM makes a masked store of any other that keeps some lanes as they were.
            code.store(stored, address, form.alignment, VOLATILE if op.has("blend") else place.owner)
        else:
            operands = (stored, address, code.constant(form.alignment, i32), mask)
            access = code.intrinsic("masked.store" if address.type is POINTER else "masked.scatter", operands)
            code.mark_owner(access, place.owner)
            code.loaded.clear()


@lowers(prog.PrefetchOp)
def _prefetch(state: Lowering, op: prog.PrefetchOp) -> None:
    for_reading, into_every_cache, data = (state.code.constant(value, i32) for value in (0, 3, 1))
    state.code.intrinsic("prefetch", (state.place(op.place).address, for_reading, into_every_cache, data))


def _iota(code: Code, form: Form) -> Parts:
    counted = form if form.nature is not Nature.REAL else form_of(prog.vector(i32, form.lanes))
    assert isinstance(counted.part, VectorType)
    parts = []
    for start in range(0, form.count * form.lanes, form.lanes):
        numbers = DenseIntOrFPElementsAttr.from_list(counted.part, range(start, start + form.lanes))
        parts.append(convert(code, code.at_entry("arith.constant", counted.part, {"value": numbers}), counted, form))
    return tuple(parts)


def _reduce(state: Lowering, function: str, form: Form, parts: Parts) -> SSAValue:
    """Combines the parts in order, and then the halves of what is left, again and again."""
    code = state.code
    total = reduce(lambda left, right: combine(state, function, form, left, right), parts)
    if form.nature is not Nature.REAL:
        sign = "" if function not in ("min", "max") else "s" if form.nature is Nature.SIGNED else "u"
        return code.intrinsic(f"vector.reduce.{sign}{function}", (total,), prog.lane_of(form.part)).results[0]
    while (width := lanes_in(total.type)) % 2 == 0:
        halves = (gather_lanes(code, (total,), range(start, start + width // 2)) for start in (0, width // 2))
        total = combine(state, function, form, *halves)
    lanes = [extract(code, total, lane) for lane in range(width)]
    return reduce(lambda left, right: combine(state, function, form, left, right), lanes)


def _regroup(code: Code, sources: Parts, order: list[int], form: Form) -> Parts:
    return tuple(gather_lanes(code, sources, order[at : at + form.lanes]) for at in range(0, len(order), form.lanes))


def _touch_lane(state: Lowering, op: prog.LanesOp) -> Parts:
    code, parts, form = state.code, state.parts(op.values[0]), form_of(op.values[0].type)
    lane, all_lanes = state.index(op.values[-1]), list(range(form.count * form.lanes))
    if isinstance(lane, int):
        chosen, lane = divmod(lane, form.lanes)
    else:
        chosen, parts = 0, (gather_lanes(code, parts, all_lanes),)
    if op.function.data == "extract":
        return (extract(code, parts[chosen], lane),)
    parts = (*parts[:chosen], insert(code, parts[chosen], state.value(op.values[1]), lane), *parts[chosen + 1 :])
    return _regroup(code, parts, all_lanes, form)


@lowers(prog.LanesOp)
def _lanes(state: Lowering, op: prog.LanesOp) -> Parts:
    code, function, form = state.code, op.function.data, form_of(op.result.type)
    match function:
        case "broadcast":
            return (code.pure("vector.broadcast", state.parts(op.values[0]), form.part),) * form.count
        case "iota":
            return _iota(code, form)
        case "extract" | "insert":
            return _touch_lane(state, op)
        case "shuffle":
            sources = tuple(part for value in op.values for part in state.parts(value))
            return _regroup(code, sources, list(op.numbers_of("order")), form)
    source = op.values[0]
    return (_reduce(state, function.removeprefix("reduce_"), form_of(source.type), state.parts(source)),)
