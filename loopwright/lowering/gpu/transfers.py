"""Says what the host is about to touch, so that the runtime can move an array just when it must."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i1, i8
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import Callees, Effects, effects_of, effects_of_value, expression_ops
from loopwright.analysis.linear import structure_of
from loopwright.analysis.places import has_flag, is_indirect, path_of, storage_of
from loopwright.dialects import offload, prog
from loopwright.dialects.offload import HostOp, Intent, Role
from loopwright.lowering.gpu.intervals import Intervals, Unbounded
from loopwright.lowering.gpu.obstacles import BYTE_MOVES
from loopwright.lowering.gpu.reach import Reach, own_ops
from loopwright.lowering.gpu.uses import (
    DIVISIONS,
    final_uses,
    guarded,
    has_no_size,
    is_inside,
    is_place,
    name_of,
    tests_to_name,
)

_WAITING = ("lw_clocks_", "lw_control_stop", "lw_sac_finish")
_STEADY = (prog.PartOp, prog.ViewOp, prog.ConstantOp, prog.InquireOp)


@dataclass(frozen=True)
class PlaceTransfersPass(ModulePass):
    """Puts `offload.host` before each access to an array, or before the outermost loop around it that launches nothing.

    for i { print a(i) }; deallocate(a)  ->  host read(a); for i { print a(i) }; host free(a); deallocate(a)
    """

    name = "gpu-place-transfers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        reach, callees = Reach(op), Callees()
        overlaid = _overlaid_globals(op)
        writers = [_Procedure(each, reach, callees, overlaid) for each in reach.procedures.values()]
        for writer in writers:
            writer.plan()
        for writer in writers:
            writer.write()


def _overlaid_globals(module: ModuleOp) -> set[str]:
    """Common blocks, and others whose scalars may be part of an array under another name."""
    return {op.symbol.data for op in prog.statements_in(module) if isinstance(op, prog.GlobalOp) and op.has("merged")}


class Touch(NamedTuple):
    op: Operation
    place: SSAValue
    writes: bool


@dataclass
class Hoisted:
    """The accesses of one loop to one array."""

    array: SSAValue
    touches: list[Touch] = field(default_factory=list)


class _Procedure:
    def __init__(self, procedure: prog.ProcedureOp, reach: Reach, callees: Callees, overlaid: set[str]) -> None:
        self.procedure, self.reach, self.callees, self.overlaid = procedure, reach, callees, overlaid
        self.ops = own_ops(procedure)
        self.is_launching = procedure.symbol.data in reach.launching
        self.busy = {outer for op in self.ops if reach.may_launch(op) for outer in prog.ancestors(op)}
        """The constructs during which arrays may go to the device."""
        self.effects: dict[Operation, Effects] = {}
        self.in_place: list[Touch] = []
        self.hoisted: dict[Operation, dict[Hashable, Hoisted]] = {}
        self.lent: dict[SSAValue, bool] = {}

    # What is touched

    def plan(self) -> None:
        """Asks about effects while no procedure has the new ops in it."""
        for touch in (touch for op in self.ops for touch in self._touches_of(op) if self._may_be_lent(touch)):
            loops = [op for op in prog.ancestors(touch.op) if isinstance(op, prog.LoopOp | prog.WhileOp)]
            found = (
                (loop, array)
                for loop in reversed(loops)
                if loop not in self.busy and (array := self._array_of(touch.place, loop))
            )
            if (first := next(found, None)) is None:
                self.in_place.append(touch)
            else:
                loop, array = first
                self.hoisted.setdefault(loop, {}).setdefault(structure_of(array), Hoisted(array)).touches.append(touch)

    def _touches_of(self, op: Operation) -> Iterator[Touch]:
        match op:
            case prog.LoadOp():
                yield Touch(op, op.place, False)
            case prog.StoreOp():
                yield Touch(op, op.place, True)
            case prog.LoadLanesOp() | prog.StoreLanesOp():
                place = op.place.owner.base if isinstance(op.place.owner, prog.ElementOp) else op.place
                yield Touch(op, place, not op.results)
            case prog.AtomicOp() | prog.AllocateOp() | prog.DeallocateOp() | prog.PointOp():
                changed = [*op.operands[:1], *filter(None, [getattr(op, "named", {}).get("stat")])]
                yield from (Touch(op, each, True) for each in changed)
            case offload.LaunchOp():
                copied = ((role, place) for role, place in op.arguments if role in (Role.COPY_IN, Role.COPY))
                yield from (Touch(op, place, role is Role.COPY) for role, place in copied)
            case prog.CallOp() if op.symbol.data not in BYTE_MOVES:
                yield from self._touches_of_call(op)

    def _touches_of_call(self, call: prog.CallOp) -> Iterator[Touch]:
        """A procedure sees to its own arrays, but takes its scalars for plain variables."""
        intents, is_library, body = call.words_of("intents"), self.reach.is_library(call), self.reach.body_of(call)
        dummies = dict(enumerate(body.arguments)) if body else {}
        for index, (argument, passing) in enumerate(zip(call.arguments, call.words_of("passing"), strict=True)):
            dummy, place = dummies.get(index), _place_behind(argument) if is_library else argument
            if not isinstance(place.type, prog.RefType) or isinstance(place.owner, prog.AbsentOp):
                continue
            is_read = passing == prog.Passing.VALUE and place is argument
            is_read = is_read or intents[index : index + 1] == ("in",) or bool(dummy and dummy.has("intent_in"))
            is_array = prog.rank_of(dummy.content if dummy else prog.content_of(place)) > 0
            if is_library or not (is_array or _is_whole_record(place)):
                yield Touch(call, place, not is_read)

    def _may_be_lent(self, touch: Touch) -> bool:
        """Whether the place may be, or lie in, an array that some kernel uses."""
        path, content = path_of(touch.place), prog.content_of(touch.place)
        root, variable = path.root, path.root.owner
        if _is_c_string_literal(root):
            return False
        if is_indirect(path) or not isinstance(variable, prog.VariableOp):
            return not isinstance(variable, prog.AbsentOp) and isinstance(root.type, prog.RefType)
        is_plain = not isinstance(content, prog.ArrayType | prog.RecordType | prog.ClassType | prog.AssumedRankType)
        if is_plain and not any(isinstance(step, prog.ElementOp | prog.SectionOp) for step in path.steps):
            return self._may_lie_in_an_array(variable, touch.writes)
        if variable.has("constant") or variable.has("host"):
            return False
        is_allocatable = any(isinstance(step, prog.DerefOp) for step in path.steps)
        return storage_of(root) != prog.Storage.LOCAL or is_allocatable or self._escapes(root)

    def _may_lie_in_an_array(self, scalar: prog.VariableOp, writes: bool) -> bool:
        if scalar.storage.data == prog.Storage.GLOBAL:
            return scalar.has("may_overlap") or (scalar.symbol is not None and scalar.symbol.data in self.overlaid)
        if scalar.passing is None or scalar.passing.data == prog.Passing.VALUE:
            return False
        is_own = scalar.parent_op() is self.procedure
        return has_flag(scalar.place, "target", "may_overlap") or (writes and (self.is_launching or not is_own))

    def _escapes(self, local: SSAValue) -> bool:
        if local not in self.lent:
            self.lent[local] = any(
                isinstance(op, offload.LaunchOp | prog.PointOp)
                or (isinstance(op, prog.CallOp) and not self.reach.is_library(op))
                or (isinstance(op, prog.InquireOp) and op.what.data == prog.Inquiry.ADDRESS)
                for op, _ in final_uses(local, {})
            )
        return self.lent[local]

    def _effects_of(self, loop: Operation) -> Effects:
        if loop not in self.effects:
            self.effects[loop] = effects_of(loop, self.callees)
            # Unknown calls in a loop that launches nothing are the runtime's, which change only their arguments.
            self.effects[loop].others = [each for each in self.effects[loop].others if self._is_visible(each.op)]
        return self.effects[loop]

    def _is_visible(self, op: Operation) -> bool:
        return not isinstance(op, prog.CallOp) or not self.reach.is_library(op)

    def _array_of(self, place: SSAValue, loop: Operation) -> SSAValue | None:
        """The smallest place that holds this one in every iteration, and can be named before the loop."""
        while not self._is_steady(place, loop):
            op = place.owner
            if isinstance(op, prog.AssociateOp) and isinstance(op.selected.type, prog.RefType):
                place = op.selected
            elif isinstance(op, prog.PartOp) and not isinstance(op, prog.DerefOp):
                place = op.operands[0]
            else:
                return None
        return place

    def _is_steady(self, place: SSAValue, loop: Operation) -> bool:
        ops = expression_ops(place)
        names = [
            each
            for each in (place, *(each for op in ops for each in op.operands))
            if isinstance(each.owner, prog.Declaration)
        ]
        if any(is_inside(each, loop) for each in names) or not all(map(_is_safe_early, ops)):
            return False
        is_addressed = isinstance(place.owner, prog.ElementOp | prog.SectionOp | prog.SubstringOp)
        return not is_addressed and not self._effects_of(loop).may_change(effects_of_value(place))

    # The new ops

    def write(self) -> None:
        for loop, arrays in self.hoisted.items():
            for each in arrays.values():
                self._touch_before(loop, each)
        for touch in self.in_place:
            self._touch_in_place(touch)
        for op in self.ops:
            self._note_lifetime(op)
            if isinstance(op, prog.CallOp):
                self._note_call(op)
        if self.procedure.has("program"):
            with (builder := prog.Builder.at_start(self.procedure.body)).inside(builder.add(prog.DeferOp()).body):
                _state(builder, Intent.WAIT)

    def _touch_before(self, loop: Operation, hoisted: Hoisted) -> None:
        builder, array = prog.Builder.before(loop), hoisted.array
        intent = Intent.WRITE if any(each.writes for each in hoisted.touches) else Intent.READ
        tests = tests_to_name(builder, array)
        with ExitStack() as stack:
            if tests:
                stack.enter_context(builder.if_(lambda: guarded(builder, tests, i1, lambda: [1])))
            statement = stack.enter_context(builder.statement())
            place = self._part_touched(builder, loop, hoisted)
            builder.add(HostOp(intent, place) if place else HostOp(Intent.ALL))
        prog.erase_unused(statement)
        self._explain(loop, array, intent)

    def _part_touched(self, builder: prog.Builder, loop: Operation, hoisted: Hoisted) -> SSAValue | None:
        """Between launches it pays to find the rows that a loop needs."""
        array = builder.copy(hoisted.array)
        elements = [_element_of(each.place, hoisted.array) for each in hoisted.touches]
        if has_no_size(array) or not self.busy.isdisjoint(prog.loops_around(loop)):
            with suppress(Unbounded):
                if None not in elements:
                    intervals = Intervals(builder, loop, self._effects_of(loop).may_write)
                    return intervals.section(array, [each for each in elements if each])
        return None if has_no_size(array) else array

    def _touch_in_place(self, touch: Touch) -> None:
        intent = Intent.WRITE if touch.writes else Intent.READ
        if has_no_size(touch.place):
            self._before(touch.op, HostOp(Intent.ALL))
        else:
            self._before(touch.op, HostOp(intent, touch.place))
        if prog.rank_of(prog.content_of(touch.place)) or any(
            isinstance(op, prog.ElementOp) for op in path_of(touch.place).steps
        ):
            self._explain(touch.op, touch.place, intent)

    def _loops_of_threads(self, op: Operation) -> list[prog.LoopOp]:
        return [each for each in prog.loops_around(op) if each.has("parallel") or each.width]

    def _before(self, op: Operation, note: HostOp) -> None:
        """Threads and lanes do not ask for themselves: all comes back before their loop."""
        if not (loops := self._loops_of_threads(op)):
            prog.Builder.before(op).add(note)
            return
        note.drop_all_references()
        if not loops[-1].has("on_host"):
            loops[-1].add_flags("on_host")
            _state(prog.Builder.before(loops[-1]), Intent.ALL)
            if loops[-1] in self.busy:
                _forbid_launches(loops[-1])

    def _explain(self, op: Operation, place: SSAValue, intent: Intent) -> None:
        """Says nothing of the loops that only run instead of a kernel."""
        is_spare = any(isinstance(each, prog.LoopOp) and each.has("fallback") for each in (op, *prog.ancestors(op)))
        if prog.settings_of(op).explain and not is_spare:
            does = "writes" if intent is Intent.WRITE else "reads"
            text = f"the host {does} `{name_of(place)}`, which comes back first if a kernel has changed it"
            prog.remark(op, "decision", text)

    def _note_call(self, call: prog.CallOp) -> None:
        symbol = call.symbol.data
        if not self.reach.is_library(call):
            if self._loops_of_threads(call):
                self._before(call, HostOp(Intent.ALL))
            elif self.reach.may_launch(call) and any(map(_is_passing_record, call.arguments)):
                prog.Builder.after(call).add(HostOp(Intent.ALL))
        elif symbol in BYTE_MOVES:
            self._note_bytes(call, call.values[0], Intent.WRITE)
            self._note_bytes(call, call.values[1], Intent.READ)
        elif any(map(_may_lead_anywhere, call.values)) or self.reach.sees_other_images(call):
            self._before(call, HostOp(Intent.ALL))
        elif symbol.startswith(_WAITING):
            prog.Builder.before(call).add(HostOp(Intent.WAIT))

    def _note_bytes(self, call: prog.CallOp, start: SSAValue, intent: Intent) -> None:
        builder, behind = prog.Builder.before(call), _place_behind(start)
        if behind.type == prog.ADDRESS or (is_place(behind) and self._may_be_lent(Touch(call, behind, True))):
            address = builder.inquire(prog.Inquiry.ADDRESS, start) if is_place(start) else start
            moved = prog.ViewOp(address, prog.array([None], i8), [builder.constant(1), call.values[2]])
            self._before(call, HostOp(intent, builder.value(moved)))

    def _note_lifetime(self, op: Operation) -> None:
        if isinstance(op, prog.DeallocateOp) and _may_hold_arrays(op.box):
            builder = prog.Builder.before(op)
            builder.add(HostOp(Intent.FREE, builder.target(op.box)))
        elif (
            isinstance(op, prog.AllocateOp)
            and self.is_launching
            and _may_hold_arrays(op.box)
            and "stat" not in op.named
        ):
            builder = prog.Builder.after(op)
            builder.add(HostOp(Intent.FRESH, builder.target(op.box)))
        elif isinstance(op, prog.VariableOp) and _is_in_frame(op) and _may_hold_arrays(op.place) and not op.has("host"):
            if not isinstance(op.content, prog.BoxType) and self._escapes(op.place):
                self._note_local(op)

    def _note_local(self, variable: prog.VariableOp) -> None:
        builder, is_local = prog.Builder.after(variable), variable.storage.data == prog.Storage.LOCAL
        if variable.parent_op() is self.procedure and self.procedure.has("program"):
            return
        if is_local and self.is_launching and isinstance(variable.content, prog.ArrayType):
            _state(builder, Intent.FRESH, variable.place)
        with builder.inside(builder.add(prog.DeferOp()).body):
            if variable.storage.data == prog.Storage.RESULT:
                _state(builder, Intent.READ, variable.place)
            _state(builder, Intent.FREE, variable.place)


def _state(builder: prog.Builder, intent: Intent, place: SSAValue | None = None) -> None:
    with builder.statement():
        builder.add(HostOp(intent, place))


def _forbid_launches(loop: prog.LoopOp) -> None:
    """The runtime would notice threads by itself, but a short loop starts none."""
    for builder, change in ((prog.Builder.before(loop), 1), (prog.Builder.after(loop), -1)):
        with builder.statement():
            builder.call("lw_gpu_calls_count_shared_loops", builder.constant(change), flags=["infallible"])


def _is_c_string_literal(root: SSAValue) -> bool:
    return isinstance(root.owner, prog.Declaration) and root.owner.spelling.data.startswith('"')


def _is_safe_early(op: Operation) -> bool:
    if isinstance(op, prog.LoadOp):
        return isinstance(op.place.owner, prog.VariableOp) and not op.place.owner.has("optional")
    if isinstance(op, prog.ApplyOp):
        return op.function.data not in DIVISIONS
    return isinstance(op, _STEADY) and not isinstance(op, prog.ElementOp)


def _element_of(place: SSAValue, array: SSAValue) -> prog.ElementOp | None:
    """The element of an array in which a place lies."""
    op = place.owner
    if isinstance(op, prog.ElementOp) and structure_of(op.base) == structure_of(array):
        return op
    return _element_of(op.base, array) if isinstance(op, prog.ComponentOp | prog.ElementOp) else None


def _place_behind(value: SSAValue) -> SSAValue:
    """The place into which an address points, if that can be seen."""
    op = value.owner
    if isinstance(op, prog.InquireOp) and op.what.data == prog.Inquiry.ADDRESS:
        return op.base.owner.base if isinstance(op.base.owner, prog.ElementOp) else op.base
    return _place_behind(op.operands[0]) if isinstance(op, prog.ApplyOp) and op.function.data == "offset" else value


def _may_lead_anywhere(argument: SSAValue) -> bool:
    op = argument.owner
    is_null = isinstance(op, prog.ApplyOp) and prog.integer_value(op.operands[0]) == 0
    return _place_behind(argument).type in (prog.ADDRESS, prog.PROCEDURE) and not is_null


def _is_passing_record(argument: SSAValue) -> bool:
    """Such a value lies in memory that has no name, and that is reused without notice."""
    return isinstance(argument.type, prog.RecordType | prog.ArrayType) and not isinstance(
        argument.owner, prog.ConstantOp
    )


def _is_whole_record(place: SSAValue) -> bool:
    """Whether it is no element of an array. Its own arrays are then its callee's business."""
    path = path_of(place)
    is_element = any(isinstance(step, prog.ElementOp) for step in path.steps)
    return (
        isinstance(prog.content_of(place), prog.RecordType | prog.ClassType)
        and not is_element
        and not is_indirect(path)
    )


def _may_hold_arrays(place: SSAValue) -> bool:
    content = prog.content_of(place)
    target = content.target if isinstance(content, prog.BoxType) else content
    return isinstance(target, prog.ArrayType | prog.RecordType | prog.ClassType | prog.AssumedRankType)


def _is_in_frame(variable: prog.VariableOp) -> bool:
    is_by_value = variable.passing is not None and variable.passing.data == prog.Passing.VALUE
    return is_by_value or variable.storage.data in (prog.Storage.LOCAL, prog.Storage.RESULT)
