"""Allocating, freeing and pointing."""

from __future__ import annotations

from dataclasses import replace

from xdsl.dialects.builtin import StringAttr, i32, i64
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.lowering.standard.access import target_of
from loopwright.lowering.standard.code import Code, Index
from loopwright.lowering.standard.creation import UNIT
from loopwright.lowering.standard.forms import Parts, form_of
from loopwright.lowering.standard.leaving import fail_if
from loopwright.lowering.standard.linking import call_runtime
from loopwright.lowering.standard.place import (
    DESCRIPTORS,
    Place,
    contiguous_place,
    describe,
    packed_strides,
    read_word,
    write_word,
)
from loopwright.lowering.standard.state import Lowering, lowers

NO_MEMORY = "there is not enough memory for {} bytes"
_MOST_BYTES = 1 << 62


def byte_count(code: Code, place: Place) -> Index:
    """Of a contiguous place. A product that would overflow becomes more than any machine has."""
    known = [factor for factor in (place.element_size, *place.extents) if isinstance(factor, int)]
    total: Index = 1
    for factor in known:
        total = code.multiply(total, factor)
    assert isinstance(total, int)
    total = min(total, _MOST_BYTES)
    for each in (place.element_size, *place.extents):
        if isinstance(each, int):
            continue
        if total == 1:
            total = each
        else:
            product = code.intrinsic("umul.fix.sat", (code.word(total), each, code.constant(0, i32)), i64)
            total = code.pure("arith.minui", (product.results[0], code.constant(_MOST_BYTES)), i64)
    return total


def _name_of(box: SSAValue) -> str:
    op = box.owner
    if isinstance(op, prog.Declaration):
        return op.spelling.data
    return op.field.data if isinstance(op, prog.ComponentOp) else "it"


def _fill(state: Lowering, box: Place, target: Place) -> None:
    assert isinstance(box.content, prog.BoxType)
    code = state.code
    if prog.is_thin(box.content.target):
        write_word(code, target.address, box.address, "address")
    elif target.descriptor is not None:
        dimensions = code.multiply(
            read_word(code, target.descriptor, "rank"), prog.WORD * len(prog.DESCRIPTOR_DIMENSION)
        )
        code.copy(box.address, target.descriptor, code.add(dimensions, prog.descriptor_offset("lower")))
    else:
        describe(code, target, state.table_of(target), box.address)


def _empty(state: Lowering, box: Place) -> None:
    assert isinstance(box.content, prog.BoxType)
    target = box.content.target
    if prog.is_thin(target):
        write_word(state.code, state.code.null, box.address, "address")
    else:
        # The caller's descriptor of an assumed rank is only as long as its own rank needs, and keeps that rank.
        is_ranked = not isinstance(target, prog.AssumedRankType)
        state.code.clear(box.address, prog.descriptor_size(target) if is_ranked else prog.WORD, DESCRIPTORS)


def _set_stat(state: Lowering, stat: SSAValue, failed: SSAValue, value: int) -> None:
    code, place = state.code, state.place(stat)
    kind = form_of(place.content).part
    state.write((code.select(failed, code.constant(value, kind), code.constant(0, kind)),), place)


@lowers(prog.AllocateOp)
def _allocate(state: Lowering, op: prog.AllocateOp) -> None:
    code, box, options = state.code, state.place(op.box), op.named
    assert isinstance(box.content, prog.BoxType)
    if unlowered := options.keys() - {"element_size", "type", "stat"}:
        raise state.not_covered(op, f"`allocate` with `{min(unlowered)}` here")
    target = _new_target(state, op, box)
    size = code.word(byte_count(code, target))
    is_allocatable = isinstance(box.content, prog.AllocatableType)
    is_taken = code.is_set(read_word(code, box.address, "address")) if is_allocatable else None
    if "stat" not in options:
        if is_taken and not op.has("fresh"):
            fail_if(state, is_taken, f"cannot allocate '{_name_of(op.box)}', which is already allocated")
        (address,) = call_runtime(state, "lw_memory_allocate", size)
        fail_if(state, code.is_null(address), NO_MEMORY, [size])
        _fill(state, box, replace(target, address=address))
        return

    def attempt() -> Parts:
        (address,) = call_runtime(state, "lw_memory_allocate", size)
        code.choose(code.is_set(address), lambda: _fill(state, box, replace(target, address=address)))
        return (code.is_null(address),)

    (failed,) = code.choose(is_taken, lambda: (code.condition(True),), attempt) if is_taken else attempt()
    _set_stat(state, options["stat"], failed, prog.ALLOCATION_FAILED)


def _new_target(state: Lowering, op: prog.AllocateOp, box: Place) -> Place:
    """All about what is to be allocated but its address."""
    assert isinstance(box.content, prog.BoxType)
    code, content, options = state.code, box.content.target, op.named
    if isinstance(content, prog.AssumedRankType):
        raise state.not_covered(op, "the allocation of an assumed rank")
    table = state.value(options["type"]) if "type" in options else None
    length: Index = 0
    if "element_size" in options:
        length = code.maximum(state.index(options["element_size"]), 0)
    elif isinstance(prog.element_of(content), prog.ClassType):
        length = code.load(table or state.table_of(Place(code.null, content, 0)), i64)
    place = contiguous_place(code, code.null, content, [state.index(bound) for bound in op.bounds], length)
    place.table = table
    return place


@lowers(prog.DeallocateOp)
def _deallocate(state: Lowering, op: prog.DeallocateOp) -> None:
    code, box, stat = state.code, state.place(op.box), op.named.get("stat")
    address = read_word(code, box.address, "address")

    def release() -> None:
        call_runtime(state, "lw_memory_release", address)
        _empty(state, box)

    if stat is None and not op.has("if_allocated"):
        fail_if(state, code.is_null(address), f"cannot deallocate '{_name_of(op.box)}', which is not allocated")
        release()
        return
    code.choose(code.is_set(address), release)
    if stat is not None:
        _set_stat(state, stat, code.is_null(address), 0 if op.has("if_allocated") else prog.NOT_ALLOCATED)


_HANDOVER = {"asm_string": StringAttr(""), "constraints": StringAttr("r,~{memory}"), "has_side_effects": UNIT}


@lowers(prog.PointOp)
def _point(state: Lowering, op: prog.PointOp) -> None:
    code, box, pointed = state.code, state.place(op.box), op.named.get("target")
    if pointed is None or isinstance(pointed.owner, prog.AbsentOp):
        _empty(state, box)
        return
    target, bounds = state.place(pointed), [state.index(bound) for bound in op.bounds]
    if isinstance(target.content, prog.BoxType):
        target = target_of(state, target)
    if op.has("remap"):
        extents = [code.count(lower, upper) for lower, upper in zip(bounds[::2], bounds[1::2], strict=True)]
        strides = packed_strides(code, target.strides[0] if target.strides else target.element_size, extents)
        target = replace(target, lowers=bounds[::2], extents=extents, strides=strides, descriptor=None)
    elif bounds:
        target = replace(target, lowers=bounds)
    if isinstance(box.content, prog.AllocatableType):
        # The memory changes its owner, so no access to it may be moved across this point.
        code.emit("llvm.inline_asm", (target.address,), (), _HANDOVER)
    _fill(state, box, target)
