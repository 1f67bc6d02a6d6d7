"""Places and their parts, questions about them, and loads and stores."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import replace

from xdsl.dialects.builtin import StringAttr, i1, i64
from xdsl.ir import SSAValue

from loopwright.analysis.places import has_flag
from loopwright.dialects import prog
from loopwright.dialects.amendments import ATOMIC_ACTIONS, ATOMIC_ORDERINGS
from loopwright.lowering.standard.code import VOLATILE, Index, Truth
from loopwright.lowering.standard.creation import number, number_list
from loopwright.lowering.standard.forms import Nature, Parts, form_of, struct_type
from loopwright.lowering.standard.place import (
    SHARED,
    Place,
    contiguous_place,
    described_place,
    fold_known_shape,
    is_contiguous,
    read_word,
    size_in,
    write_word,
)
from loopwright.lowering.standard.state import Lowering, lowers


@lowers(prog.ConstantOp)
def _constant(state: Lowering, op: prog.ConstantOp) -> Parts:
    kind, content = op.result.type, op.content
    form = form_of(kind)
    if content is None:
        assert op.number is not None
        return (state.code.constant(op.number, form.part),) * form.count
    if form.nature is Nature.COMPLEX and form.bits <= 64:
        halves = struct.unpack("<2f" if form.bits == 32 else "<2d", content)
        return tuple(state.code.constant(half, form.part) for half in halves)
    address = state.constant_bytes(content.ljust(form.size or 0, b"\0"))
    return state.read(contiguous_place(state.code, address, kind), at_once=True)


@lowers(prog.LoadOp)
def _load(state: Lowering, op: prog.LoadOp) -> Parts | None:
    source = op.operands[0]
    if counter := state.code.known.get(("counter", source)):
        state.indices[op.results[0]] = counter[0]
        state.values.pop(op.results[0], None)
        return None
    state.indices.pop(op.results[0], None)
    if stored := state.code.known.get(("stored", source)):
        return stored
    place = state.place(source)
    form = form_of(place.content)
    if form.nature is not Nature.BYTES:
        return state.read(place)
    if form.size is None or not (place.strides == () or is_contiguous(state.code, place) is True):
        raise state.not_covered(op, f"a value of type {place.content} here")
    user = op.result.get_user_of_unique_use()
    return state.read(place, at_once=isinstance(user, prog.StoreOp) and user is op.next_op)


@lowers(prog.StoreOp)
def _store(state: Lowering, op: prog.StoreOp) -> None:
    value, place = op.operands
    parts = state.parts(value)
    if place not in state.without_memory:
        state.write(parts, state.place(place))
    if state.survey.writers_of(place) == 1 and form_of(value.type).nature is not Nature.BYTES:
        # Most variables that passes make are set once, and their loads need not wait for LLVM to go.
        state.code.known["stored", place] = parts


@lowers(prog.NameOp)
def _name(state: Lowering, op: prog.NameOp) -> Place:
    return state.place(op.base)


@lowers(prog.AbsentOp)
def _absent(state: Lowering, op: prog.AbsentOp) -> Place:
    place = contiguous_place(state.code, state.code.null, prog.content_of(op.place))
    place.may_be_absent = True
    return place


def _distance(state: Lowering, base: Place, subscripts: Sequence[SSAValue | None]) -> Index:
    """In bytes. What changes least is added first, and numbers last, so that neighbouring elements share the rest."""
    code = state.code
    total: Index = 0
    known = 0
    for dimension in reversed(range(len(subscripts))):
        if (subscript := subscripts[dimension]) is None:
            continue
        lower, stride = base.lowers[dimension], base.strides[dimension]
        position, shift = state.split_index(subscript)
        if isinstance(lower, int):
            shift -= lower
        else:
            position = code.subtract(position, lower)
        if isinstance(stride, int):
            known += shift * stride
        else:
            position = code.add(position, shift)
        total = code.add(total, code.multiply(position, stride))
    return code.add(total, known)


@lowers(prog.ElementOp)
def _element(state: Lowering, op: prog.ElementOp) -> Place:
    array, *subscripts = op.operands
    base, result = state.place(array), op.results[0]
    # Masked lanes and prefetches may start at an element that does not exist.
    exists = all(isinstance(use.operation, _REAL_ACCESSES) for use in result.uses)
    address = state.code.offset(base.address, _distance(state, base, subscripts), exists)
    return Place(address, prog.content_of(result), base.element_size, owner=base.owner, table=base.table)


_UNLIMITED = prog.ClassType(StringAttr(""))
_ABOUT_A_BOX = (prog.Inquiry.ALLOCATED, prog.Inquiry.PRESENT, prog.Inquiry.ADDRESS)
"""Any other question is about what it holds."""
_REAL_ACCESSES = (prog.LoadOp, prog.StoreOp)


@lowers(prog.SectionOp)
def _section(state: Lowering, op: prog.SectionOp) -> Place:
    code, base, subscripts = state.code, state.place(op.base), op.subscripts
    extents, strides = [], []
    for dimension, subscript in enumerate(subscripts):
        if isinstance(subscript, prog.Range):
            lower, extent = base.lowers[dimension], base.extents[dimension]
            first = state.index(subscript.first) if subscript.first else lower
            step = state.index(subscript.step) if subscript.step else 1
            if subscript != prog.Range():
                last = state.index(subscript.last) if subscript.last else code.add(code.subtract(lower, 1), extent)
                extent = code.count(first, last, step)
            extents.append(extent)
            strides.append(code.multiply(base.strides[dimension], step))
        elif prog.rank_of(subscript.type):
            raise state.not_covered(op, "a vector subscript here")
    starts = [each.first if isinstance(each, prog.Range) else each for each in subscripts]
    address = code.offset(base.address, _distance(state, base, starts), inside=False)
    content = prog.content_of(op.place)
    return Place(address, content, base.element_size, [1] * len(extents), extents, strides, base.owner, base.table)


@lowers(prog.ComponentOp)
def _component(state: Lowering, op: prog.ComponentOp) -> Place:
    code, base, content = state.code, state.place(op.base), prog.content_of(op.place)
    field_type = op.field_type or (prog.element_of(content) if base.strides else content)
    address = code.offset(base.address, op.offset.data, inside=not base.strides)
    place = contiguous_place(code, address, field_type)
    place.lowers = op.numbers_of("lowers") or place.lowers
    if op.subscripts:
        address = code.offset(address, _distance(state, place, op.subscripts), inside=False)
        place = Place(address, content, place.element_size)
    if base.strides:
        place = Place(address, content, place.element_size, [1] * len(base.strides), base.extents, base.strides)
    place.owner = base.owner
    if isinstance(content, prog.AllocatableType):
        place.target_owner = f"{SHARED}/%{op.field.data}"
    return place


@lowers(prog.SubstringOp)
def _substring(state: Lowering, op: prog.SubstringOp) -> Place:
    code, base, content = state.code, state.place(op.base), prog.content_of(op.place)
    first, size = state.index(op.first), size_in(content)
    length = code.count(first, state.index(op.last)) if size is None else size
    address = code.offset(base.address, code.subtract(first, 1), inside=False)
    return Place(address, content, length, [1] * len(base.strides), base.extents, base.strides, base.owner)


def target_of(state: Lowering, box: Place, with_extents: bool = True) -> Place:
    assert isinstance(box.content, prog.BoxType)
    contiguous = box.target_is_contiguous or isinstance(box.content, prog.AllocatableType)
    descriptor = present_descriptor(state, box.address) if box.may_be_absent else box.address
    place = described_place(state.code, descriptor, box.content.target, None, contiguous, with_extents)
    if isinstance(box.content, prog.AllocatableType):
        fold_known_shape(place)
    place.owner = VOLATILE if box.owner == VOLATILE else box.target_owner
    place.may_be_absent = True
    return place


def present_descriptor(state: Lowering, descriptor: SSAValue) -> SSAValue:
    """One that can be read: all zero for an absent argument."""
    blank = state.constant_bytes(bytes(prog.descriptor_size(prog.AssumedRankType(i64))))
    return state.code.select(state.code.is_null(descriptor), blank, descriptor)


@lowers(prog.DerefOp)
def _deref(state: Lowering, op: prog.DerefOp) -> Place:
    only_elements = all(type(use.operation) is prog.ElementOp for use in op.results[0].uses)
    place = target_of(state, state.place(op.operands[0]), with_extents=not only_elements)
    if has_flag(op.operands[0], "zero_based"):
        place.lowers = [0] * len(place.lowers)
    return place


def _show_rank(state: Lowering, op: prog.CastOp, box: Place, seen_as: prog.BoxType) -> None:
    """An empty descriptor has no rank in it, until it is seen as one of assumed rank."""
    assert isinstance(box.content, prog.BoxType)
    code, target = state.code, box.content.target
    if isinstance(seen_as.target, prog.AssumedRankType) and not isinstance(target, prog.AssumedRankType):
        if prog.is_thin(target):
            raise state.not_covered(op, "a scalar allocatable or pointer as one of assumed rank")
        code.choose(code.is_set(box.address), lambda: write_word(code, prog.rank_of(target), box.address, "rank"))


@lowers(prog.CastOp)
def _cast(state: Lowering, op: prog.CastOp) -> Place:
    base, content = state.place(op.base), prog.content_of(op.place)
    size = size_in(content)
    if isinstance(content, prog.BoxType) and isinstance(base.content, prog.BoxType):
        _show_rank(state, op, base, content)
    place = replace(base, content=content, element_size=base.element_size if size is None else size)
    place.table = state.table_of(base) if isinstance(prog.element_of(content), prog.ClassType) else None
    if base.descriptor is not None and not isinstance(content, prog.AssumedRankType):
        ranked = described_place(state.code, base.descriptor, content)
        place.lowers, place.extents, place.strides = ranked.lowers, ranked.extents, ranked.strides
        place.descriptor = None
    return place


@lowers(prog.ViewOp)
def _view(state: Lowering, op: prog.ViewOp) -> Place:
    bounds, content = [state.index(bound) for bound in op.bounds], prog.content_of(op.place)
    if op.has("strided"):
        place = Place(state.value(op.address), content, size_in(content) or 0, bounds[::3], bounds[1::3], bounds[2::3])
    else:
        place = contiguous_place(state.code, state.value(op.address), content, bounds, 0, op.has("assumed_size"))
    if op.has("volatile"):
        place.owner = VOLATILE
    elif isinstance(inquiry := op.address.owner, prog.InquireOp) and inquiry.what.data == prog.Inquiry.ADDRESS:
        seen = state.places.get(inquiry.base)
        place.owner = seen.owner if seen else place.owner
    return place


def _dimension(state: Lowering, place: Place, field: str, dimension: int) -> Index:
    if place.descriptor is not None:
        return read_word(state.code, place.descriptor, field, dimension)
    return {"lower": place.lowers, "extent": place.extents, "stride": place.strides}[field][dimension]


def _has_no_gaps(state: Lowering, place: Place) -> Truth:
    code, descriptor = state.code, place.descriptor
    if descriptor is None:
        return is_contiguous(code, place)

    def next_dimension(carried: Parts) -> Parts:
        at, packed, fits = carried
        extent, stride = (read_word(code, at, field) for field in ("extent", "stride"))
        holds = code.both(fits, code.either(code.test("eq", stride, packed), code.test("eq", extent, 1)))
        following = code.offset(at, prog.WORD * len(prog.DESCRIPTOR_DIMENSION))
        return following, code.word(code.multiply(packed, extent)), code.condition(holds)

    initial = (descriptor, code.word(place.element_size), code.condition(True))
    return code.repeat(read_word(code, descriptor, "rank"), initial, next_dimension)[2]


def _answer(state: Lowering, what: str, place: Place, dimension: int) -> Index:
    code = state.code
    match what:
        case prog.Inquiry.ADDRESS:
            return place.address
        case prog.Inquiry.ELEMENT_SIZE:
            if place.table is None:
                return place.element_size
            declared_size = code.load(state.table_of(replace(place, table=None)), i64)
            return code.select(code.is_null(place.table), declared_size, code.word(place.element_size))
        case prog.Inquiry.PRESENT:
            return code.is_set(state.read(place)[0] if place.is_null_if_absent else place.address)
        case prog.Inquiry.ALLOCATED:
            return code.is_set(read_word(code, place.address, "address"))
        case prog.Inquiry.CONTIGUOUS:
            return code.condition(_has_no_gaps(state, place))
        case prog.Inquiry.RANK:
            return len(place.strides) if place.descriptor is None else read_word(code, place.descriptor, "rank")
        case prog.Inquiry.TYPE:
            if place.table and prog.element_of(place.content) == _UNLIMITED:
                return place.table
            declared = state.table_of(replace(place, table=None))
            return code.select(code.is_null(place.table), declared, place.table) if place.table else declared
        case prog.Inquiry.UPPER:
            lower, extent = (_dimension(state, place, field, dimension) for field in ("lower", "extent"))
            return code.add(code.subtract(lower, 1), extent)
    return _dimension(state, place, what, dimension)


@lowers(prog.InquireOp)
def _inquire(state: Lowering, op: prog.InquireOp) -> Parts | None:
    place, what = state.place(op.base), op.what.data
    if isinstance(place.content, prog.BoxType) and what not in _ABOUT_A_BOX:
        place = target_of(state, place)
    answer = _answer(state, what, place, 0 if op.dimension is None else op.dimension.data)
    if isinstance(answer, int):
        state.indices[op.result] = answer
        return None
    return (answer,)


@lowers(prog.TypeTableOp)
def _type_table(state: Lowering, op: prog.TypeTableOp) -> Parts:
    return (state.code.address_of(state.unit.table(op.kind, op.location)),)


_WEAKER_ON_FAILURE = {"release": "monotonic", "acq_rel": "acquire"}


@lowers(prog.AtomicOp)
def _atomic(state: Lowering, op: prog.AtomicOp) -> Parts:
    code, action, ordering = state.code, op.action.data, number(ATOMIC_ORDERINGS[op.ordering.data])
    code.loaded.clear()
    if action == "fence":
        return code.emit("llvm.fence", properties={"ordering": ordering}).results
    place, operands = state.place(op.values[0]), [state.value(value) for value in op.values[1:]]
    form = form_of(place.content)
    access = {"ordering": ordering, "alignment": number(form.alignment)}
    if action == "load":
        return code.emit("llvm.load", (place.address,), (form.part,), access).results
    if action == "store":
        return code.emit("llvm.store", (*operands, place.address), (), access).results
    if action == "compare_exchange":
        failure = number(ATOMIC_ORDERINGS[_WEAKER_ON_FAILURE.get(op.ordering.data, op.ordering.data)])
        orderings = {"success_ordering": ordering, "failure_ordering": failure}
        outcome = code.emit("llvm.cmpxchg", (place.address, *operands), (struct_type(form.part, i1),), orderings)
        return code.emit(
            "llvm.extractvalue", outcome.results, (form.part,), {"position": number_list(0, kind=i64)}
        ).results
    action = "xchg" if action == "exchange" else "fadd" if form.nature is Nature.REAL else action
    update = {"bin_op": number(ATOMIC_ACTIONS[action]), "ordering": ordering}
    return code.emit("llvm.atomicrmw", (place.address, *operands), (form.part,), update).results
