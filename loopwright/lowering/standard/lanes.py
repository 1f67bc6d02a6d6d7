"""Explicit vectors: their loads and stores, and moves between their lanes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, VectorType, i1, i8, i32
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.lowering.standard.arithmetic import combine, convert
from loopwright.lowering.standard.code import Code, Index
from loopwright.lowering.standard.forms import (
    Form,
    Nature,
    Parts,
    form_of,
    lanes_in,
    planes_of,
    vector_type,
    with_lane,
)
from loopwright.lowering.standard.masks import MaskedAccess, keep_whole
from loopwright.lowering.standard.place import Place
from loopwright.lowering.standard.shuffles import extract, gather_lanes, insert
from loopwright.lowering.standard.state import Lowering, lowers

_Access = prog.LoadLanesOp | prog.StoreLanesOp


def _pieces(state: Lowering, op: _Access, place: Place, form: Form) -> Iterator[tuple[SSAValue, SSAValue | None]]:
    """The address or addresses of each part, and its mask."""
    code, mask, shift, offsets = state.code, op.option("mask"), op.option("shift"), op.option("offsets")
    masks: Sequence[SSAValue | None] = state.parts(mask) if mask else [None] * form.count
    if offsets is not None:
        for plane in range(2 if form.nature is Nature.COMPLEX else 1):
            start = code.offset(place.address, plane * form.bits // 8, inside=False)
            for distances, active in zip(state.parts(offsets), masks, strict=False):
                yield _scattered(state, op, start, distances, active), code.constant(1, vector_type(i1, form.lanes))
        return
    if mask and _is_interleaved(op, form):
        masks = _regroup(code, state.parts(mask), [at // 2 for at in range(form.count * form.lanes)], form)
    start = code.offset(place.address, state.parts(shift)[0], inside=False) if shift else place.address
    for index, active in enumerate(masks):
        yield code.offset(start, index * (form.size or 0) // form.count, inside=False), active


def _scattered(state: Lowering, op: _Access, start: SSAValue, distances: SSAValue, active: SSAValue | None) -> SSAValue:
    """Idle lanes go to harmless memory, so that no lane needs a branch where the machine cannot gather."""
    code = state.code
    addresses = code.offset(start, distances, inside=False)
    if active is None:
        return addresses
    harmless = state.constant_bytes(bytes(prog.WORD)) if op.results else code.slot(prog.WORD)
    return code.select(active, addresses, code.pure("vector.broadcast", (harmless,), addresses.type))


def _is_interleaved(op: _Access, form: Form) -> bool:
    """Whether real and imaginary parts take turns in what is read or written."""
    return form.nature is Nature.COMPLEX and op.option("offsets") is None


@lowers(prog.LoadLanesOp)
def _load_lanes(state: Lowering, op: prog.LoadLanesOp) -> Parts:
    code, place, form = state.code, state.place(op.place), form_of(op.result.type)
    stored = with_lane(form.part, i8) if form.bits == 1 else form.part
    parts = []
    for address, mask in _pieces(state, op, place, form):
        if mask is None:
            parts.append(code.load(address, stored, form.alignment, place.owner))
        else:
            parts.append(MaskedAccess(state, address, mask, form.alignment, place.owner).load(stored))
    if _is_interleaved(op, form):
        numbers = range(form.count * form.lanes)
        return _regroup(code, tuple(parts), [*numbers[::2], *numbers[1::2]], form)
    return tuple(map(state.condition_from, parts) if form.bits == 1 else parts)


@lowers(prog.StoreLanesOp)
def _store_lanes(state: Lowering, op: prog.StoreLanesOp) -> None:
    code, place, form = state.code, state.place(op.place), form_of(op.value.type)
    parts = state.parts(op.value)
    if _is_interleaved(op, form):
        count = form.count * form.lanes // 2
        parts = _regroup(code, parts, [at // 2 + at % 2 * count for at in range(2 * count)], form)
    for part, (address, mask) in zip(parts, _pieces(state, op, place, form), strict=True):
        stored = state.byte_from(part) if form.bits == 1 else part
        if mask is None:
            store = code.store(stored, address, form.alignment, place.owner)
            if op.has("blend"):
                keep_whole(code, store)
            continue
        access = MaskedAccess(state, address, mask, form.alignment, place.owner)
        if op.has("owned"):
            access.store_blended(stored)
        else:
            access.store(stored, is_leading=op.has("leading"))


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


def _touch_lane(code: Code, parts: Parts, lane: Index, value: SSAValue | None, form: Form) -> Parts:
    """Sets the lane, or gives it if there is no value."""
    all_lanes = list(range(len(parts) * form.lanes))
    if isinstance(lane, int):
        chosen, lane = divmod(lane, form.lanes)
    else:
        chosen, parts = 0, (gather_lanes(code, parts, all_lanes),)
    if value is None:
        return (extract(code, parts[chosen], lane),)
    parts = (*parts[:chosen], insert(code, parts[chosen], value, lane), *parts[chosen + 1 :])
    return _regroup(code, parts, all_lanes, form)


def _move_lanes(state: Lowering, op: prog.LanesOp, operands: Sequence[Parts]) -> Parts:
    """Of one plane of each operand but a lane's number."""
    code, function, form = state.code, op.function.data, form_of(op.result.type)
    source = form_of(op.values[0].type)
    match function:
        case "broadcast":
            return (code.pure("vector.broadcast", operands[0], form.part),) * (form.count // source.count)
        case "extract" | "insert":
            value = operands[1][0] if function == "insert" else None
            return _touch_lane(code, operands[0], state.index(op.values[-1]), value, source)
        case "shuffle":
            return _regroup(code, operands[0] + operands[1], list(op.numbers_of("order")), form)
    lanes = form_of(source.part) if source.nature is Nature.COMPLEX else source
    return (_reduce(state, function.removeprefix("reduce_"), lanes, operands[0]),)


@lowers(prog.LanesOp)
def _lanes(state: Lowering, op: prog.LanesOp) -> Parts:
    if op.function.data == "iota":
        return _iota(state.code, form_of(op.result.type))
    values = op.values[:-1] if op.function.data in ("extract", "insert") else op.values
    planes = zip(*(planes_of(form_of(each.type), state.parts(each)) for each in values), strict=True)
    return tuple(part for operands in planes for part in _move_lanes(state, op, operands))
