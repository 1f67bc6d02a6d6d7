"""Each record's table and the helpers that it lists, and the ops that look into a table.

Every object that uses a record defines these alike, and the linker keeps one of each.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from xdsl.dialects.builtin import i1, i64
from xdsl.ir import Attribute, SSAValue

from loopwright.dialects import prog
from loopwright.lowering.objects import lifetimes
from loopwright.lowering.objects.building import ObjectBuilder
from loopwright.lowering.objects.catalogue import ELEMENTAL, finalizers_of, helper_symbol, own_fields


@contextmanager
def _helper(b: ObjectBuilder, symbol: str, *arguments: tuple[Attribute, prog.Passing]) -> Iterator[list[SSAValue]]:
    with b.inside(b.add(prog.ProcedureOp(symbol, flags=["merged", "recursive"])).body):
        variables = [
            b.variable(name, kind, None, prog.Storage.ARGUMENT, ["target"], position=position, passing=passing)
            for position, (name, (kind, passing)) in enumerate(zip(("object", "rank"), arguments, strict=False))
        ]
        with b.statement():
            yield variables


def _define_duplicate(b: ObjectBuilder, record: prog.RecordOp) -> str:
    symbol = helper_symbol("duplicate", record)
    with _helper(b, symbol, (record.kind, prog.Passing.REFERENCE)) as (value,):
        for field in record.fields:
            if b.catalogue.owns_memory(field.content):
                lifetimes.duplicate(b, b.field(value, field))
    return symbol


def _define_destroy(b: ObjectBuilder, record: prog.RecordOp) -> str:
    """It ends a scalar, or an element of an array whose rank it is told, since that selects the final subroutine."""
    symbol, finalizers = helper_symbol("destroy", record), finalizers_of(record)
    with _helper(b, symbol, (record.kind, prog.Passing.REFERENCE), (i64, prog.Passing.VALUE)) as (value, rank):
        is_seen = b.apply("ne", b.load(rank), lifetimes.UNSEEN)
        if 0 in finalizers:
            with b.when(b.apply("eq", b.load(rank), 0)):
                b.invoke(finalizers[0], value)
        if ELEMENTAL in finalizers:
            has_no_other = is_seen
            for each in finalizers:
                has_no_other = b.apply("and", has_no_other, b.apply("ne", b.load(rank), each))
            with b.when(has_no_other):
                b.invoke(finalizers[ELEMENTAL], value)
        for field in own_fields(record):
            if b.catalogue.needs_ending(field.content):
                lifetimes.end(b, b.field(value, field), is_seen)
        for parent in list(b.catalogue.lineage(record))[1:2]:
            if b.catalogue.needs_ending(parent.kind):
                b.invoke(helper_symbol("destroy", parent), b.cast(value, parent.kind), b.load(rank))
    return symbol


def _define_finalize(b: ObjectBuilder, record: prog.RecordOp) -> str:
    ranks = sorted({rank for each in b.catalogue.lineage(record) for rank in finalizers_of(each) if rank > 0})
    if not ranks:
        return ""
    symbol = helper_symbol("finalize", record)
    with _helper(b, symbol, (prog.AssumedRankType(record.kind), prog.Passing.DESCRIPTOR)) as (array,):
        for rank in ranks:
            with b.when(b.apply("eq", b.inquire(prog.Inquiry.RANK, array), rank)):
                ranked = b.value(prog.CastOp(array, prog.array([None] * rank, record.kind)))
                lifetimes.finalize_array(b, ranked, record)
    return symbol


def _define_words(b: ObjectBuilder, symbol: str, words: Sequence[int | str]) -> str:
    """Each word is a number, or the address of a symbol; an empty one is null."""
    if not words:
        return ""
    content = b"".join((word if isinstance(word, int) else 0).to_bytes(prog.WORD, "little") for word in words)
    targets = {prog.WORD * index: word for index, word in enumerate(words) if isinstance(word, str) and word}
    op = b.add(prog.GlobalOp(symbol, len(content), content, ["constant", "merged"]))
    op.set(targets=prog.words(targets.values()), target_offsets=prog.numbers(targets))
    return symbol


def define_table(b: ObjectBuilder, record: prog.RecordOp) -> None:
    catalogue, kind = b.catalogue, record.kind
    ancestors = [prog.table_symbol(each.kind) for each in catalogue.lineage(record)][:0:-1]
    initial = helper_symbol("initial", record) if catalogue.needs_beginning(kind) else ""
    if initial:
        content = record.initial.data if record.initial else None
        value = b.add(prog.GlobalOp(initial, kind.size.data, content, ["constant", "merged"]))
        value.set(targets=record.targets, target_offsets=record.target_offsets)
    head: dict[str, int | str] = {
        "size": kind.size.data,
        "depth": len(ancestors),
        "ancestors": _define_words(b, helper_symbol("ancestors", record), ancestors),
        "initial": initial,
        "duplicate": _define_duplicate(b, record) if catalogue.owns_memory(kind) else "",
        "destroy": _define_destroy(b, record) if catalogue.needs_ending(kind) else "",
        "finalize": _define_finalize(b, record),
    }
    _define_words(b, prog.table_symbol(kind), [*(head[name] for name in prog.TABLE_HEAD), *record.words_of("bindings")])


def binding(b: ObjectBuilder, op: prog.BindingOp) -> SSAValue:
    return b.word(b.inquire(prog.Inquiry.TYPE, op.instance), len(prog.TABLE_HEAD) + op.slot.data)


def extends(b: ObjectBuilder, op: prog.ExtendsOp) -> SSAValue:
    """A type lists its ancestors by depth, so this takes no search. An unallocated `class(*)` has a null table."""
    answer = b.variable("extends", i1)
    b.store(b.apply("eq", op.child, op.ancestor), answer)
    with b.when(b.apply("and", b.is_set(op.child), b.is_set(op.ancestor))):
        depth = b.entry(op.ancestor, "depth")
        with b.when(b.apply("gt", b.entry(op.child, "depth"), depth)):
            b.store(b.apply("eq", b.word(b.entry(op.child, "ancestors"), depth), op.ancestor), answer)
    return b.load(answer)
