"""Beginning, duplicating and ending the value in a place, which may be an array or polymorphic."""

from __future__ import annotations

from xdsl.dialects.builtin import i1, i8, i64
from xdsl.ir import SSAValue

from loopwright.analysis.places import root_of
from loopwright.dialects import prog
from loopwright.dialects.prog import Inquiry
from loopwright.lowering.objects.building import ObjectBuilder, is_class, rank_of
from loopwright.lowering.objects.catalogue import finalizers_of, helper_symbol

UNSEEN = -2
"""In place of a rank: the value is freed, but not finalised."""


def begin(b: ObjectBuilder, place: SSAValue) -> None:
    """Gives records their default values, and leaves their allocatable fields unallocated."""
    content = prog.content_of(place)
    if isinstance(content, prog.AllocatableType):
        b.add(prog.PointOp(place))
    elif is_class(place):
        initial = b.entry(b.inquire(Inquiry.TYPE, place), "initial")
        with b.when(b.is_set(initial)), b.elements(place) as (element,):
            b.move_bytes("memcpy", element, initial, b.inquire(Inquiry.ELEMENT_SIZE, place))
    elif (record := b.catalogue.record_of(content)) and b.catalogue.needs_beginning(content):
        with b.elements(place) as (element,):
            if record.initial is None:
                for field in record.fields:
                    if b.catalogue.owns_memory(field.content):
                        begin(b, b.field(element, field))
            elif not any(record.initial.data) and record.targets is None:
                b.move_bytes("memset", element, b.constant(0, i8), record.kind.size.data)
            else:
                symbol = helper_symbol("initial", record)
                initial = b.variable("initial", record.kind, None, prog.Storage.GLOBAL, ["constant"], symbol=symbol)
                b.store(b.load(initial), element)


def duplicate(b: ObjectBuilder, place: SSAValue) -> None:
    """Gives a value whose bits were just copied its own allocatable parts."""
    content = prog.content_of(place)
    if isinstance(content, prog.AllocatableType):
        with b.when(b.inquire(Inquiry.ALLOCATED, place)):
            original = b.target(place)
            b.add(prog.PointOp(place))
            allocate_copy(b, place, original)
    elif is_class(place):
        code = b.entry(b.inquire(Inquiry.TYPE, place), "duplicate")
        with b.when(b.is_set(code)), b.elements(place) as (element,):
            b.invoke(code, element)
    elif (record := b.catalogue.record_of(content)) and b.catalogue.owns_memory(content):
        with b.elements(place) as (element,):
            b.invoke(helper_symbol("duplicate", record), element)


def options_like(b: ObjectBuilder, box: SSAValue, model: SSAValue) -> dict[str, SSAValue]:
    """What `allocate` must be told to make the box hold the type and length of a place or a value."""
    content, given = prog.content_of(box), prog.content_of(model)
    assert isinstance(content, prog.BoxType)
    element = prog.element_of(content.target)
    if prog.size_of(element) is not None:
        return {}
    if isinstance(model.type, prog.RefType):
        size, table = (b.inquire(what, model) for what in (Inquiry.ELEMENT_SIZE, Inquiry.TYPE))
    else:
        is_string = isinstance(given, prog.CharacterType)
        length = prog.IntrinsicOp("len", {"string": model}, i64) if is_string else None
        size = b.value(length) if length else b.constant(prog.size_of(given) or 0)
        table = b.value(prog.TypeTableOp(given))
    return {"element_size": size, "type": table} if isinstance(element, prog.ClassType) else {"element_size": size}


def allocate_copy(b: ObjectBuilder, box: SSAValue, original: SSAValue) -> None:
    """Fills an empty allocatable with a deep copy of a place, bounds and all."""
    b.add(prog.AllocateOp(box, b.bounds_of(original), options_like(b, box, original), ["raw"]))
    copy_into(b, b.target(box), original)


def copy_into(b: ObjectBuilder, target: SSAValue, source: SSAValue) -> None:
    """Copies a place deeply into new, contiguous memory for elements of its type and length."""
    size = b.inquire(Inquiry.ELEMENT_SIZE, target)
    op = source.owner
    is_whole = isinstance(op, prog.DerefOp) and isinstance(prog.content_of(op.base), prog.AllocatableType)
    if is_whole and rank_of(source):
        for dimension in range(rank_of(target)):
            size = b.apply("mul", size, b.inquire(Inquiry.EXTENT, target, dimension))
        b.move_bytes("memcpy", target, source, size)
    else:
        with b.elements(target, source) as (element, original):
            b.move_bytes("memcpy", element, original, size)
    duplicate(b, target)


def finalize_array(b: ObjectBuilder, place: SSAValue, record: prog.RecordOp) -> None:
    """Calls the final subroutines that take a whole array of this rank."""
    for ancestor in b.catalogue.lineage(record):
        if symbol := finalizers_of(ancestor).get(rank_of(place)):
            b.invoke(symbol, b.cast(place, ancestor.kind), by_descriptor=True)


def end(b: ObjectBuilder, place: SSAValue, is_seen: SSAValue | None = None) -> None:
    """Frees all that a value owns. It is finalised first, unless it is part of a copy that the program never saw."""
    content, rank = prog.content_of(place), rank_of(place)
    if not b.catalogue.needs_ending(content):
        return
    if isinstance(content, prog.AllocatableType):
        end_target(b, place, is_seen)
        b.add(prog.DeallocateOp(place, flags=["if_allocated", "raw"]))
        return
    is_seen = is_seen or b.constant(not is_hidden(place), i1)
    occasion = b.apply("select", is_seen, b.inquire(Inquiry.RANK, place), UNSEEN)
    has_any_rank = isinstance(content, prog.AssumedRankType)
    if is_class(place) or has_any_rank:
        table = b.inquire(Inquiry.TYPE, place)
        if rank or has_any_rank:
            with b.when(b.apply("and", is_seen, b.is_set(code := b.entry(table, "finalize")))):
                b.invoke(code, place, by_descriptor=True)
        with b.when(b.is_set(code := b.entry(table, "destroy"))), b.elements(place) as (element,):
            b.invoke(code, element, occasion)
    elif record := b.catalogue.record_of(content):
        if rank and b.catalogue.has_finalizer(content):
            with b.when(is_seen):
                finalize_array(b, place, record)
        with b.elements(place) as (element,):
            b.invoke(helper_symbol("destroy", record), element, occasion)


def end_element(b: ObjectBuilder, place: SSAValue, rank: int) -> None:
    """Ends a record as one of the elements of an array of this rank."""
    record = b.catalogue.record_of(prog.content_of(place))
    if not rank or record is None or is_hidden(place):
        end(b, place)
    elif any(rank in finalizers_of(ancestor) for ancestor in b.catalogue.lineage(record)):
        raise b.not_covered("assignment to an array that has a final subroutine for its rank")
    else:
        b.invoke(helper_symbol("destroy", record), place, rank)


def end_target(b: ObjectBuilder, box: SSAValue, is_seen: SSAValue | None = None) -> None:
    """Ends what an allocatable or pointer holds, if anything, but keeps its memory."""
    content = prog.content_of(box)
    assert isinstance(content, prog.BoxType)
    if b.catalogue.needs_ending(content.target):
        with b.when(b.inquire(Inquiry.ALLOCATED, box)):
            end(b, b.target(box), is_seen)


def is_hidden(place: SSAValue) -> bool:
    """Of the compiler's temporaries, only a function's result is an object of the program's."""
    variable = root_of(place).owner
    if not isinstance(variable, prog.VariableOp):
        return False
    return variable.has("unseen") or (variable.has("temporary") and variable.spelling.data != "result")
