"""What an op reads, writes and does, with all that is inside it.

An op of another dialect has an unknown effect, unless it has a method `declared_effects()`. That yields pairs of a
mode of `prog.access` and a place, or of a kind of `prog.effect` and None. What its regions do always counts.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.linear import structure_of
from loopwright.analysis.places import (
    is_captured,
    is_exposed,
    is_indirect,
    may_overlap,
    path_of,
    storage_of,
    types_within,
)
from loopwright.dialects import prog


class Access(NamedTuple):
    op: Operation
    place: SSAValue
    """For what a callee does to a global or through a pointer, this is the callee's own place."""
    writes: bool
    certain: bool = True
    """Whenever `op` runs, it touches all of the place."""
    descriptor: bool = False
    """It reads only where an allocatable or pointer points."""
    by_callee: bool = False
    """A callee reaches the place by itself, though it may be handed it too."""

    @property
    def is_hidden(self) -> bool:
        """Whether it is a call's, and not just a use of an argument."""
        return self.by_callee or (isinstance(self.op, prog.CallOp) and self.place not in self.op.operands)

    @property
    def is_passing(self) -> bool:
        """Whether text that was not lifted gives the place to what may be a function, and seldom changes it."""
        return isinstance(self.op, prog.AccessOp) and self.op.mode.data == "pass"

    def overlaps(self, other: Access) -> bool:
        for one, another in ((self, other), (other, self)):
            if one.descriptor and (not _may_hold_descriptor(another.place) or _lies_deeper(another.place, one.place)):
                return False
        return may_overlap(self.place, other.place)


class Effect(NamedTuple):
    """`output`, `input`, a `jump` out of the op, a run-time error that may `stop` the program, or `unknown`."""

    op: Operation
    kind: str
    reason: str


@dataclass
class Effects:
    accesses: list[Access] = field(default_factory=list)
    """In the order of the text. Variables declared inside the op are among them."""
    others: list[Effect] = field(default_factory=list)
    reads_exposed: bool = False
    """A pure procedure that cannot be seen may read any global."""

    @property
    def reads(self) -> list[Access]:
        return [access for access in self.accesses if not access.writes]

    @property
    def writes(self) -> list[Access]:
        return [access for access in self.accesses if access.writes]

    @property
    def is_pure(self) -> bool:
        return not self.others and not self.writes

    def has(self, *kinds: str) -> bool:
        return any(effect.kind in kinds for effect in self.others)

    def may_read(self, place: SSAValue) -> bool:
        return self._touches(self.reads, place, self.reads_exposed or self.has("unknown"))

    def may_write(self, place: SSAValue) -> bool:
        return self._touches(self.writes, place, self.has("unknown"))

    def may_change(self, other: Effects) -> bool:
        """Whether this may write anything that the other reads."""
        unknown, writes = self.has("unknown"), self.writes
        if (other.reads_exposed or other.has("unknown")) and (unknown or any(is_exposed(w.place) for w in writes)):
            return True
        return any((unknown and is_exposed(read.place)) or any(map(read.overlaps, writes)) for read in other.reads)

    def commutes_with(self, other: Effects) -> bool:
        """Whether the two may run in either order."""
        if self.has("jump") or other.has("jump") or (self.others and other.others):
            return False
        if self.may_change(other) or other.may_change(self):
            return False
        return not any(other.may_write(each.place) for each in self.writes) and not (
            self.has("unknown") and any(is_exposed(each.place) for each in other.writes)
        )

    @staticmethod
    def _touches(accesses: list[Access], place: SSAValue, anything_exposed: bool) -> bool:
        asked = Access(place.owner, place, False)  # type: ignore[arg-type]
        return any(map(asked.overlaps, accesses)) or (anything_exposed and is_exposed(place))


class Callees:
    """Remembers what procedures do. Share one among the questions of a pass that keeps their arguments as they are."""

    def __init__(self) -> None:
        self._procedures: dict[str, prog.ProcedureOp] | None = None
        self._summaries: dict[str, Effects | None] = {}

    def body_of(self, call: prog.CallOp) -> prog.ProcedureOp | None:
        if self._procedures is None:
            top = call.get_toplevel_object()
            found = prog.procedures_in(top) if isinstance(top, Operation) and top.regions else ()
            self._procedures = {each.symbol.data: each for each in found if not each.has("interface")}
        return None if call.has("indirect") else self._procedures.get(call.symbol.data)

    def summary(self, procedure: prog.ProcedureOp) -> Effects | None:
        """What callers can notice. None while it is being worked out, that is, for recursion."""
        symbol = procedure.symbol.data
        if symbol not in self._summaries:
            self._summaries[symbol] = None
            body = [op for op in procedure.body.block.ops if not isinstance(op, prog.ProcedureOp)]
            effects = effects_of(body, self)
            effects.accesses += _to_arguments_by_other_ways(procedure, effects)
            visible = {_as_seen(each, procedure): each for each in effects.accesses if _outlives(each.place, procedure)}
            others = {each.kind: each for each in effects.others if not isinstance(each.op, prog.JumpOp)}
            if "jump" in others:
                others["stop"] = others.pop("jump")._replace(kind="stop")
            self._summaries[symbol] = Effects(list(visible.values()), list(others.values()), effects.reads_exposed)
        return self._summaries[symbol]


def _to_arguments_by_other_ways(procedure: prog.ProcedureOp, effects: Effects) -> list[Access]:
    """A pointer or a callback may reach a dummy, though nothing in the caller could reach the argument."""
    is_blind, found = effects.has("unknown"), []
    for dummy in procedure.arguments:
        if not dummy.has("target") and not ((is_blind or effects.reads_exposed) and is_captured(dummy)):
            continue
        asked = Access(procedure, dummy.place, False, False)
        pointed = [each for each in effects.accesses if is_indirect(path_of(each.place)) and asked.overlaps(each)]
        if is_blind or effects.reads_exposed or pointed:
            found.append(asked)
        if (is_blind or any(each.writes for each in pointed)) and not dummy.has("intent_in"):
            found.append(asked._replace(writes=True))
    return found


def _as_seen(access: Access, procedure: prog.ProcedureOp) -> Hashable:
    """Equal for accesses that no caller can tell apart. Only a host's variables have the same names there."""
    path, kind = path_of(access.place), prog.element_of(prog.content_of(access.place))
    where = path.root if procedure.is_ancestor(path.root.owner) else structure_of(access.place)
    return where, kind, is_indirect(path), access.writes, access.descriptor


def _outlives(place: SSAValue, procedure: prog.ProcedureOp) -> bool:
    path = path_of(place)
    own = storage_of(path.root) in (prog.Storage.LOCAL, prog.Storage.RESULT) and procedure.is_ancestor(path.root.owner)
    return not own or is_indirect(path)


def _may_hold_descriptor(place: SSAValue) -> bool:
    kind = prog.element_of(prog.content_of(place))
    return isinstance(kind, prog.BoxType | prog.RecordType | prog.ClassType | prog.OpaqueType)


def _lies_deeper(place: SSAValue, box: SSAValue) -> bool:
    """Whether more allocatables lead to it from the same variable, so that the box cannot be a part of it."""
    path, to_box = path_of(place), path_of(box)
    if path.root is not to_box.root or is_indirect(path) or is_indirect(to_box):
        return False
    depth, box_depth = (sum(isinstance(step, prog.DerefOp) for step in each.steps) for each in (path, to_box))
    return depth > box_depth


def effects_of(ops: Operation | Iterable[Operation], callees: Callees | None = None) -> Effects:
    collector = _Collector(callees or Callees())
    for op in [ops] if isinstance(ops, Operation) else ops:
        collector.visit(op)
    return collector.finish()


def effects_of_value(value: SSAValue, callees: Callees | None = None) -> Effects:
    """What computing an expression, or finding a place, does."""
    return effects_of(expression_ops(value), callees)


def is_reached_by_callee(place: SSAValue, call: prog.CallOp, callees: Callees) -> bool:
    """Whether a procedure may read or write it other than through its arguments."""
    effects = effects_of(call, callees)
    effects.accesses = [each for each in effects.accesses if each.is_hidden]
    return effects.may_read(place) or effects.may_write(place)


def expression_ops(value: SSAValue) -> list[Operation]:
    """The ops that compute a value, as far down as declarations, each after its operands."""
    found: dict[Operation, None] = {}

    def visit(each: SSAValue) -> None:
        op = each.owner
        if isinstance(op, Operation) and not isinstance(op, prog.Declaration) and op not in found:
            inner = [use for inside in prog.walk(op) for use in inside.operands if not op.is_ancestor(use.owner)]
            for operand in (*op.operands, *inner):
                visit(operand)
            found[op] = None

    visit(value)
    return list(found)


SHAPE_INQUIRIES = frozenset(["size", "lbound", "ubound", "shape", "len", "present"])
"""Intrinsics that do not read the elements of an array."""

_WITHOUT_ACCESS = frozenset(
    f"prog.{name}"
    for group in (
        "constant apply conditional lanes prefetch constructor absent procedure_value type_table extends binding",
        "name element section component substring cast view variable associate record field global",
        "statement if while block construct where defer yield label text directive remark summary source",
    )
    for name in group.split()
)


class _Collector:
    def __init__(self, callees: Callees) -> None:
        self.callees = callees
        self.effects = Effects()
        self.enclosing_labels: list[str | None] = []
        self.goto_labels: set[str] = set()
        self.masked = 0

    def finish(self) -> Effects:
        self.effects.others = [each for each in self.effects.others if not self._stays_inside(each.op)]
        return self.effects

    def _stays_inside(self, op: Operation) -> bool:
        is_goto = isinstance(op, prog.JumpOp) and op.kind.data == prog.Jump.GOTO
        return is_goto and _text(op, "target") in self.goto_labels

    def visit(self, op: Operation) -> None:
        if op.name not in _WITHOUT_ACCESS:
            if isinstance(op, prog.ProcedureOp):
                return
            self._own_effects(op)
        elif isinstance(op, prog.LabelOp):
            self.goto_labels.add(op.label.data)
        elif isinstance(op, prog.VariableOp) and op.has("finalised"):
            self._add(op, "may_update", op.place)
            self.effects.others.append(Effect(op, "unknown", f"the finalisation of `{op.spelling.data}`"))
        if op.regions:
            masks = isinstance(op, (prog.WhereOp, prog.ForallOp))
            self.masked += masks
            self.enclosing_labels.append(_text(op, "label"))
            for region in op.regions:
                for inner in region.block.ops:
                    self.visit(inner)
                if isinstance(op, prog.LoopOp) and region is op.bounds:
                    self._add(op, "write", op.counter)
            self.enclosing_labels.pop()
            self.masked -= masks

    def _own_effects(self, op: Operation) -> None:
        match op:
            case prog.LoadOp():
                self._add(op, "read", op.operands[0])
            case prog.StoreOp() | prog.AssignOp():
                self._read_places(op, op.operands[:1])
                self._add(op, "may_write" if self.masked else "write", op.operands[1])
            case prog.DerefOp():
                self.effects.accesses.append(Access(op, op.operands[0], False, descriptor=True))
            case prog.InquireOp():
                if isinstance(prog.content_of(op.base), prog.BoxType):
                    self.effects.accesses.append(Access(op, op.base, False, descriptor=True))
            case prog.LoopOp():
                pass
            case prog.JumpOp():
                if op.target is None or op.kind.data == prog.Jump.GOTO or op.target.data not in self.enclosing_labels:
                    self.effects.others.append(Effect(op, "jump", f"`{op.kind.data}`"))
            case prog.CallOp():
                self._call(op)
            case prog.EffectOp():
                self.effects.others.append(Effect(op, op.kind.data, _text(op, "reason") or "this statement"))
            case _:
                for mode, place in _declared_effects(op):
                    if place is None:
                        self.effects.others.append(Effect(op, mode, f"`{_text(op, 'function') or op.name}`"))
                    else:
                        self._add(op, mode, place)

    def _add(self, op: Operation, mode: str, place: SSAValue) -> None:
        if mode in ("read", "update", "may_read", "may_update"):
            self.effects.accesses.append(Access(op, place, False, not mode.startswith("may")))
        if mode not in ("read", "may_read"):
            self.effects.accesses.append(Access(op, place, True, not mode.startswith("may")))

    def _read_places(self, op: Operation, values: Iterable[SSAValue]) -> None:
        for place in _places(values):
            self._add(op, "read", place)

    def _call(self, call: prog.CallOp) -> None:
        body = self.callees.body_of(call)
        summary = body and self.callees.summary(body)
        if body and summary and len(body.arguments) == len(call.arguments):
            self._visible_call(call, body, summary)
            return
        intents, passing = call.words_of("intents"), call.words_of("passing")
        for index, argument in enumerate(call.arguments):
            if _places([argument]):
                only_read = passing[index] == prog.Passing.VALUE or intents[index : index + 1] == ("in",)
                is_scalar = passing[index] != prog.Passing.REFERENCE or call.has("elemental")
                self._add(call, "may_read" if only_read else "may_update", argument if is_scalar else _reach(argument))
        self._read_places(call, call.values[len(call.arguments) :])
        if call.has("const"):
            return
        self.effects.reads_exposed |= call.has("pure")
        if not call.has("pure") or _may_write_through_pointers(call):
            name = _text(call, "spelling") or call.symbol.data
            reason = "input or output" if name.startswith("lw_io_") else f"the call to `{name}`"
            self.effects.others.append(Effect(call, "unknown", reason))

    def _visible_call(self, call: prog.CallOp, body: prog.ProcedureOp, summary: Effects) -> None:
        dummies: dict[SSAValue, prog.VariableOp] = {each.place: each for each in body.arguments}
        actuals = dict(zip(dummies, call.arguments, strict=True))
        for access in summary.accesses:
            path = path_of(access.place)
            if path.root not in actuals or is_indirect(path):
                self.effects.accesses.append(access._replace(op=call, certain=False, by_callee=True))
            elif _places([actual := actuals[path.root]]):
                dummy = dummies[path.root]
                by_value = _text(dummy, "passing") == prog.Passing.VALUE
                if prog.rank_of(dummy.content):
                    actual = _reach(actual)
                self._add(call, "may_write" if access.writes and not by_value else "may_read", actual)
        self.effects.others += [each._replace(op=call) for each in summary.others]
        self.effects.reads_exposed |= summary.reads_exposed


def _may_write_through_pointers(call: prog.CallOp) -> bool:
    """Even a pure subroutine may change what an argument points at, unless that is only for input or for output."""
    intents = call.words_of("intents")
    changed = [
        each for index, each in enumerate(call.arguments) if intents[index : index + 1] not in (("in",), ("out",))
    ]
    leads_on = (prog.PointerType, prog.ClassType, *[prog.OpaqueType] * (call.result is None))
    return any(isinstance(kind, leads_on) for each in _places(changed) for kind in types_within(each))


def _reach(argument: SSAValue) -> SSAValue:
    """An element that is passed by reference may stand for the rest of its array."""
    op = argument.owner
    if isinstance(op, prog.NameOp):
        return _reach(op.base)
    return op.base if isinstance(op, prog.ElementOp) else argument


def _text(op: Operation, key: str) -> str | None:
    found = getattr(op.properties.get(key), "data", None)
    return found if isinstance(found, str) else None


def _places(values: Iterable[SSAValue]) -> list[SSAValue]:
    return [
        each for each in values if isinstance(each.type, prog.RefType) and not isinstance(each.owner, prog.AbsentOp)
    ]


def _declared_effects(op: Operation) -> Iterator[tuple[str, SSAValue | None]]:
    places = _places(op.operands)
    match op:
        case prog.AccessOp() if op.mode.data in ("update", "pass"):
            yield "may_update", _reach(op.place)
        case prog.AccessOp():
            yield op.mode.data, op.place
        case prog.LoadLanesOp() | prog.StoreLanesOp():
            yield "may_read" if op.results else "may_write", _reach(op.place)
        case prog.ForallOp():
            yield from (("may_write", place) for place in places)
        case prog.FailOp():
            yield "stop", None
        case prog.AllocateOp() | prog.DeallocateOp() | prog.PointOp():
            yield "may_update", op.box
            for option, value in op.named.items():
                if option != "target" and _places([value]):
                    yield "may_write" if option in ("stat", "errmsg") else "read", value
        case prog.IntrinsicOp() if op.function.data in SHAPE_INQUIRIES:
            yield from (("read", place) for place in places if not prog.rank_of(prog.content_of(place)))
        case prog.UnknownOp() | prog.ItemOp() | prog.StructureOp() | prog.IntrinsicOp() if not op.has("impure"):
            yield from (("read", place) for place in places)
        case _ if hasattr(op, "declared_effects"):
            yield from op.declared_effects()
        case _:
            yield from (("may_update", place) for place in places)
            yield "unknown", None
