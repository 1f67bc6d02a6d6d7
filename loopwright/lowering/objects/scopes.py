"""What happens to a variable where it is declared, and where its block is left."""

from __future__ import annotations

from contextlib import ExitStack

from xdsl.ir import Attribute

from loopwright.dialects import prog
from loopwright.lowering.objects import lifetimes
from loopwright.lowering.objects.building import ObjectBuilder
from loopwright.lowering.objects.catalogue import Catalogue, held_by


def _is_saved(variable: prog.VariableOp) -> bool:
    """The main program's own variables are never finalised."""
    holder = variable.parent_op()
    return isinstance(holder, prog.ProcedureOp) and holder.has("program") and not variable.has("temporary")


def _holds_addresses(catalogue: Catalogue, kind: Attribute) -> bool:
    record = catalogue.record_of(kind)
    fields = record.fields if record else []
    return isinstance(kind, prog.BoxType) or any(_holds_addresses(catalogue, field.content) for field in fields)


def end_later(b: ObjectBuilder, variable: prog.VariableOp) -> None:
    if b.catalogue.needs_ending(variable.content):
        with b.inside(b.add(prog.DeferOp()).body), b.statement():
            lifetimes.end(b, variable.place)


def _open_local(b: ObjectBuilder, variable: prog.VariableOp) -> None:
    catalogue, content = b.catalogue, variable.content
    if catalogue.record_of(content) and catalogue.needs_beginning(content):
        with b.statement():
            lifetimes.begin(b, variable.place)
    is_simple = isinstance(content, prog.AllocatableType) and not catalogue.needs_ending(held_by(content))
    if variable.storage.data == prog.Storage.RESULT:
        return
    if is_simple or not _is_saved(variable):
        end_later(b, variable)
    elif _holds_addresses(catalogue, content):
        # What it holds at the end is then still reachable, which tells leak checkers that it is not lost.
        variable.add_flags("static")


def _reset_argument(b: ObjectBuilder, variable: prog.VariableOp) -> None:
    catalogue, content, place = b.catalogue, variable.content, variable.place
    if variable.has("assumed_size") or not (catalogue.needs_beginning(content) or catalogue.needs_ending(content)):
        return
    with ExitStack() as guards:
        if variable.has("optional"):
            guards.enter_context(b.if_(lambda: b.inquire(prog.Inquiry.PRESENT, place)))
        guards.enter_context(b.statement())
        lifetimes.end(b, place)
        if not isinstance(content, prog.AllocatableType):
            lifetimes.begin(b, place)


def open_variable(b: ObjectBuilder, variable: prog.VariableOp) -> None:
    """Builds just after the declaration."""
    storage = variable.storage.data
    if variable.has("raw") or variable.has("result") or storage == prog.Storage.GLOBAL:
        return
    if storage != prog.Storage.ARGUMENT:
        if variable.place.first_use is not None or b.catalogue.has_finalizer(variable.content):
            _open_local(b, variable)
    elif variable.has("intent_out"):
        _reset_argument(b, variable)
