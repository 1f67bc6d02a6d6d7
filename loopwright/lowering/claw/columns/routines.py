"""One procedure that is to compute all columns, and what is known of it so far."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.columns import Collective, Divergence
from loopwright.analysis.columns_usage import Usages, bodies_of, nested
from loopwright.analysis.effects import Callees, Effect, effects_of, effects_of_value
from loopwright.analysis.places import has_flag, root_of, storage_of
from loopwright.dialects import claw, prog
from loopwright.lowering.claw.columns.signatures import (
    Argument,
    Layout,
    Signature,
    callee_of,
    leads,
    resolved,
    shared_key,
)
from loopwright.lowering.claw.editing import following, name_of, spelling_of


def is_promotable(variable: SSAValue) -> bool:
    content = prog.content_of(variable)
    fixed = prog.BoxType | prog.ClassType | prog.ProcedureType | prog.AssumedRankType
    return not isinstance(content, fixed) and not isinstance(prog.element_of(content), fixed)


def is_value_argument(variable: SSAValue) -> bool:
    op = variable.owner
    return isinstance(op, prog.VariableOp) and op.passing is not None and op.passing.data == prog.Passing.VALUE


def root_variable(value: SSAValue) -> SSAValue | None:
    """The variable that a place is part of."""
    root = root_of(value) if isinstance(value.type, prog.RefType) else None
    return root if root is not None and isinstance(root.owner, prog.VariableOp) else None


def _shows_order(effect: Effect) -> bool:
    """The directive vouches for procedures that cannot be seen, but an impure intrinsic is known to keep a state."""
    return effect.kind in ("input", "output") or (effect.kind == "unknown" and effect.reason.startswith("`"))


def _ordered_in(usages: Usages, callers: tuple[Operation, ...]) -> Iterator[Operation]:
    """The statements whose effects show the order of the columns. A message just before `stop` does not count."""
    for op in nested(usages.procedure.body.block.ops):
        if any(map(_shows_order, usages.own(op).effects)) and not _ends_in_stop(op, usages):
            heads = [inner for region in op.regions if region not in bodies_of(op) for inner in region.block.ops]
            calls = (each for each in heads if isinstance(each, prog.CallOp))
            bodies = {body for call in calls if (body := usages.callees.body_of(call)) and body not in callers}
            others = [
                each
                for each in heads
                if not isinstance(each, prog.CallOp) or usages.callees.body_of(each) not in bodies
            ]
            if (
                not bodies
                or any(map(_shows_order, effects_of(others, usages.callees).others))
                or any(any(_ordered_in(Usages(body, usages.callees), (*callers, body))) for body in bodies)
            ):
                yield op


def _ends_in_stop(op: Operation, usages: Usages) -> bool:
    rest = (effect for each in (op, *following(op)) for effect in usages.own(each).effects)
    return isinstance(op.parent_op(), prog.IfOp) and any(effect.kind == "stop" for effect in rest)


def promoted_calls(root: Operation, symbols: Mapping[str, object]) -> list[prog.CallOp]:
    return [op for op in prog.walk(root) if isinstance(op, prog.CallOp) and callee_of(op) in symbols]


class Routine:
    def __init__(self, procedure: prog.ProcedureOp, origin: Operation, callees: Callees) -> None:
        self.procedure = procedure
        self.origin = origin
        """The directive that messages name."""
        self.callees = callees
        self.forwards: dict[claw.ForwardOp, prog.CallOp] = {}
        """Those without loops, which hand this procedure's columns on."""
        self.dimensions: tuple[claw.Dimension, ...] = ()
        self.over: dict[SSAValue, tuple[str, ...]] = {}
        self.default_over: tuple[str, ...] = ()
        self.unpromoted: set[SSAValue] = set()
        self.is_listed = False
        self.promoted: set[SSAValue] = set()
        """Among the arguments and the result."""
        self.layouts: dict[SSAValue, Layout] = {}
        self.is_ordered = False
        self.shared_reads: set[str] = set()

    def follow(self, request: claw.ColumnsOp) -> None:
        self.dimensions = tuple(claw.Dimension(*each) for each in claw.split(request, "dimensions"))
        self.default_over = request.words_of("default_layout")
        self.is_listed = request.has("listed")
        for variable, over in zip(request.variables, claw.split(request, "layouts"), strict=True):
            if over == ("none",):
                self.unpromoted.add(variable)
            else:
                self.over[variable] = over
        request.operands = ()
        request.set(layouts=None)

    @cached_property
    def usages(self) -> Usages:
        return Usages(self.procedure, self.callees)

    @cached_property
    def interface(self) -> list[SSAValue]:
        result = self.procedure.result_variable
        return [each.place for each in (*self.procedure.arguments, *([result] if result else []))]

    @cached_property
    def written(self) -> set[SSAValue]:
        return self.usages.total(self.procedure.body.block.ops).writes

    def forget_analysis(self) -> None:
        for name in ("usages", "interface", "written"):
            vars(self).pop(name, None)

    def is_shared(self, variable: SSAValue) -> bool:
        """Whether it is a global, or belongs to a host."""
        if storage_of(variable) == prog.Storage.GLOBAL:
            return True
        owner = variable.owner.parent_op()
        return isinstance(owner, prog.ProcedureOp) and owner is not self.procedure and owner.is_ancestor(self.procedure)

    def can_promote(self, variable: SSAValue) -> bool:
        return variable in self.interface and variable not in self.unpromoted and is_promotable(variable)

    def stated_layout(self, variable: SSAValue) -> Layout:
        names = [dimension.name for dimension in self.dimensions]
        over = self.over.get(variable) or self.default_over or (*names, claw.OWN)
        return resolved(over, names, prog.rank_of(prog.content_of(variable)))

    def handed_on(self, signatures: Mapping[str, Signature]) -> Iterator[tuple[claw.ForwardOp, SSAValue, Argument]]:
        """Each actual argument of a forwarded call, with what it is passed to."""
        for forward, call in self.forwards.items():
            for actual, argument in zip(call.arguments, signatures[callee_of(call)].arguments, strict=True):
                yield forward, actual, argument

    def divergence(self, signatures: Mapping[str, Signature]) -> Divergence:
        collectives: dict[Operation, Collective] = {each: Collective(set(), set()) for each in self.forwards}
        for forward, actual, argument in self.handed_on(signatures):
            uniform, varying = collectives[forward]
            root = root_variable(actual)
            if not argument.layout or argument.rank:
                uniform |= self.usages.reads_of(actual)
            if root is not None and not argument.layout:
                uniform.add(root)
            elif root is not None and self.usages.is_local(root):
                varying.add(root)
        for forward, actual, argument in self.handed_on(signatures):
            if not argument.layout and not effects_of_value(actual, self.callees).is_pure:
                collectives.pop(forward, None)
        return Divergence(self.usages, self.promoted, collectives)

    def first_ordered(self) -> Operation | None:
        return next((op for op in _ordered_in(self.usages, ()) if op not in self.forwards), None)

    def note_shared_reads(self) -> None:
        reads = self.usages.total(self.procedure.body.block.ops).reads
        self.shared_reads |= {shared_key(each) for each in reads if self.is_shared(each)}

    def signature(self) -> Signature:
        arguments = [self._argument(each) for each in self.interface]
        result = arguments.pop() if self.procedure.result_variable else None
        reads = tuple(sorted(self.shared_reads))
        return Signature(spelling_of(self.procedure), self.dimensions, tuple(arguments), result, reads, self.is_ordered)

    def _spares_a_copy(self, dummy: prog.VariableOp) -> bool:
        """Part of a field's columns, as in `q(2:n, :)`, would be copied for an explicit shape."""
        settings = prog.settings_of(dummy)
        is_ours = settings.output == "native" and not settings.check_bounds and not self.procedure.has("bind_c")
        has_levels = prog.rank_of(dummy.content) == 1 and not dummy.has("assumed_size")
        return is_ours and has_levels and dummy.storage.data == prog.Storage.ARGUMENT

    def _argument(self, variable: SSAValue) -> Argument:
        op = variable.owner
        assert isinstance(op, prog.VariableOp)
        layout = (self.layouts.get(variable) or self.stated_layout(variable)) if variable in self.promoted else ()
        passing = op.passing.data if op.passing else prog.Passing.REFERENCE
        if layout and (not leads(layout) or self._spares_a_copy(op)):
            passing = prog.Passing.DESCRIPTOR
        elif layout and passing == prog.Passing.VALUE:
            passing = prog.Passing.REFERENCE
        is_written = variable in self.written and not is_value_argument(variable)
        is_used, is_output = variable.first_use is not None, has_flag(variable, "intent_out")
        return Argument(name_of(op), prog.rank_of(op.content), layout, passing, is_used, is_written, is_output)
