"""The pass that removes all that depends on what a record holds or on a dynamic type."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog
from loopwright.lowering.objects import allocation, assignment, scopes, tables
from loopwright.lowering.objects.building import ObjectBuilder
from loopwright.lowering.objects.catalogue import Catalogue
from loopwright.lowering.objects.guessing import guess_bindings

_OURS = frozenset(
    [
        prog.VariableOp,
        prog.AssignOp,
        prog.AllocateOp,
        prog.DeallocateOp,
        prog.StructureOp,
        prog.ExtendsOp,
        prog.BindingOp,
    ]
)
_WITH_LIFETIME = (prog.RecordType, prog.ClassType, prog.AllocatableType, prog.PointerType)


def _erase_with_loads(op: Operation) -> None:
    """Erases an op, and the loads of whole objects that only it used."""
    operands = dict.fromkeys(op.operands)
    prog.erase(op)
    for value in operands:
        if value.first_use is None and assignment.source_of(value) is not value:
            assert isinstance(value.owner, Operation)
            _erase_with_loads(value.owner)


def _rewrite(b: ObjectBuilder, op: Operation) -> None:
    result: SSAValue | None = None
    match op:
        case prog.AssignOp() if assignment.is_ours(op):
            assignment.assign(b, op.place, op.value, 0 if op.rank is None else op.rank.data)
        case prog.AllocateOp() if not allocation.is_plain(b, op):
            allocation.allocate(b, op)
        case prog.DeallocateOp() if not allocation.is_plain(b, op):
            allocation.deallocate(b, op)
        case prog.StructureOp():
            variable = assignment.construct(b, op)
            scopes.end_later(b, variable)
            result = b.load(variable.place)
        case prog.ExtendsOp():
            result = tables.extends(b, op)
        case prog.BindingOp() if b.catalogue.is_complete and (symbol := b.catalogue.only_known_procedure(op)):
            for call in [use.operation for use in op.result.uses]:
                assert isinstance(call, prog.CallOp)
                call.call_directly(symbol)
        case prog.BindingOp():
            result = tables.binding(b, op)
        case _:
            return
    if result is not None:
        op.results[0].replace_all_uses_with(result)
    _erase_with_loads(op)


def _is_in_interface(variable: prog.VariableOp) -> bool:
    holder = variable.parent_op()
    return isinstance(holder, prog.ProcedureOp) and holder.has("interface")


@dataclass(frozen=True)
class LowerObjects(ModulePass):
    """Spells out default values, deep copies, automatic deallocation, finalisation and dispatch on types."""

    name = "lower-objects"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        catalogue, settings = Catalogue(op), prog.settings_of(op)
        if settings.auto and settings.target != "gpu" and not catalogue.is_complete:
            guess_bindings(op, catalogue)
        for each in [each for each in prog.walk(op) if type(each) in _OURS]:
            if not isinstance(each, prog.VariableOp):
                _rewrite(ObjectBuilder(catalogue, prog.Builder.before(each)), each)
            elif isinstance(prog.element_of(each.content), _WITH_LIFETIME) and not _is_in_interface(each):
                scopes.open_variable(ObjectBuilder(catalogue, prog.Builder.after(each)), each)
        for record in catalogue.records.values():
            tables.define_table(ObjectBuilder(catalogue, prog.Builder.after(record)), record)
