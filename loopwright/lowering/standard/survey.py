"""What must be known of each procedure before any of it is lowered."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue

from loopwright.dialects import prog
from loopwright.lowering.standard.forms import form_of

STATUS = "lw_control_status"
_LARGEST_ON_STACK = 64 << 10
_LARGEST_FRAME = 1 << 20
_LARGEST_ON_MAIN_STACK = 4 << 10
_ALL_STATIC = 1 << 30
_LARGEST_INLINED = 150
"""In ops, for a procedure with a loop."""


class Home(Enum):
    STACK = auto()
    STATIC = auto()
    HEAP = auto()


@dataclass(eq=False)
class Facts:
    procedure: prog.ProcedureOp
    host: Facts | None
    size: int = 0
    has_loop: bool = False
    has_labels: bool = False
    is_closure: bool = False
    """It is nested, and its value is taken."""
    may_fail: bool = False
    is_in_cycle: bool = True
    """It may come to call itself."""
    stack_bytes: int = 0
    static_bytes: int = 0
    guests: list[Facts] = field(default_factory=list)
    calls: list[prog.CallOp] = field(default_factory=list)
    values: list[prog.ProcedureValueOp] = field(default_factory=list)
    borrowed: dict[SSAValue, None] = field(default_factory=dict)
    """The variables of hosts that it names."""

    @property
    def stays_whole(self) -> bool:
        """It is never inlined. Only then may LLVM hear that its variables do not overlap, which holds for one call."""
        if self.procedure.has("inline") or not self.has_loop:
            return False
        return self.size > _LARGEST_INLINED or self.is_closure or self.procedure.has("program")


def root_of(place: SSAValue) -> SSAValue:
    """The variable, view or absent place that this one is part of."""
    while True:
        op = place.owner
        if isinstance(op, prog.AssociateOp):
            place = op.selected
        elif isinstance(op, prog.PartOp):
            place = op.operands[0]
        else:
            return place


def is_exposed(variable: prog.VariableOp) -> bool:
    """Whether something else may reach its memory."""
    return any(variable.has(flag) for flag in ("target", "may_overlap", "volatile"))


class Survey:
    def __init__(self, module: ModuleOp) -> None:
        self.failure_returns = prog.settings_of(module).shared
        """Only a library's host can ask for that. Otherwise the runtime ends the process."""
        self.procedures: dict[str, Facts] = {}
        """Those that are defined, each host before its guests."""
        self.globals: list[prog.GlobalOp] = []
        self.records: dict[str, prog.RecordOp] = {}
        self.homes: dict[Operation, Home] = {}
        self.declared_in: dict[SSAValue, Facts] = {}
        self.captured: set[SSAValue] = set()
        self.pointed_at: set[SSAValue] = set()
        self.shared_symbols: set[str] = set()
        """The globals of which pointers or other names reach a part."""
        self.with_jumps: set[Operation] = set()
        """Constructs that cannot stay structured."""
        self.with_vectors: set[Operation] = set()
        self._deferred: set[SSAValue] = set()
        self._writers: dict[SSAValue, int | None] = {}
        self._visit_scope(module.body.block)
        for op in [op for facts in self.procedures.values() for op in facts.values]:
            if (facts := self.procedures.get(op.symbol.data)) and facts.host:
                facts.is_closure = True
        self._spread_failure()
        self._find_cycles()

    def may_fail(self, call: prog.CallOp) -> bool:
        if call.has("infallible") or not self.failure_returns:
            return False
        callee = None if call.has("indirect") else self.procedures.get(call.symbol.data)
        return callee is None or callee.may_fail

    def writers_of(self, place: SSAValue) -> int | None:
        """How many stores and loops set a local variable; None if anything else but a load can reach it."""
        op = place.owner
        if not isinstance(op, prog.VariableOp):
            return None
        if place not in self._writers:
            is_private = op.storage.data == prog.Storage.LOCAL and not is_exposed(op) and place not in self.captured
            others = [use.operation for use in place.uses if not isinstance(use.operation, prog.LoadOp)]
            is_plain = is_private and all(isinstance(user, prog.StoreOp | prog.LoopOp) for user in others)
            self._writers[place] = len(others) if is_plain else None
        return self._writers[place]

    def is_a_value(self, place: SSAValue, facts: Facts) -> bool:
        """Whether the statement after a number's declaration is all that sets it, so that it needs no memory."""
        if self.writers_of(place) != 1 or facts.has_labels or place in self._deferred:
            return False
        assert isinstance(place.owner, Operation)
        statement = place.owner.next_op
        store = statement.body.block.last_op if type(statement) is prog.StatementOp else None
        if not isinstance(store, prog.StoreOp) or store.place is not place or not form_of(store.value.type).bits:
            return False
        assert store.parent is not None
        return all(use.operation is store or not store.parent.is_ancestor(use.operation) for use in place.uses)

    def _visit_scope(self, block: Block) -> None:
        for op in block.ops:
            if isinstance(op, prog.NamespaceOp):
                self._visit_scope(op.body.block)
            else:
                self._visit_definition(op, None)

    def _visit_definition(self, op: Operation, host: Facts | None) -> None:
        if isinstance(op, prog.ProcedureOp) and not op.has("interface"):
            facts = self.procedures[op.symbol.data] = Facts(op, host)
            if host:
                host.guests.append(facts)
            self._visit(op.body.block, facts)
        elif isinstance(op, prog.GlobalOp):
            self.globals.append(op)
        elif isinstance(op, prog.RecordOp):
            self.records[op.kind.symbol.data] = op

    def _visit(self, block: Block, facts: Facts) -> None:
        for op in block.ops:
            facts.size += 1
            kind = type(op)
            if kind in _DEFINITIONS:
                self._visit_definition(op, facts)
                continue
            if facts.host:
                self._note_borrowed(op, facts)
            if kind not in _PLAIN:
                self._note(op, facts)
                for region in op.regions:
                    self._visit(region.block, facts)

    def _note_borrowed(self, op: Operation, facts: Facts) -> None:
        for operand in op.operands:
            if self.declared_in.get(operand, facts) is not facts:
                facts.borrowed[operand] = None
                self.captured.add(operand)

    def _note(self, op: Operation, facts: Facts) -> None:
        match op:
            case prog.VariableOp():
                self.declared_in[op.place] = facts
                self._note_variable(op, facts)
            case prog.AssociateOp():
                self.declared_in[op.place] = facts
            case prog.CallOp():
                facts.calls.append(op)
            case prog.LoopOp():
                facts.has_loop = True
            case prog.WhileOp():
                facts.has_loop = True
                _mark(op, self.with_jumps)
            case prog.DeferOp():
                self._deferred.update(operand for inner in prog.walk(op) for operand in inner.operands)
            case prog.JumpOp() | prog.LabelOp():
                facts.has_labels |= isinstance(op, prog.LabelOp)
                _mark(op, self.with_jumps)
            case prog.FailOp():
                self._note_failure(op, facts)
            case prog.AllocateOp() | prog.DeallocateOp() if "stat" not in op.named and not op.has("if_allocated"):
                self._note_failure(op, facts)
            case prog.PointOp() if "target" in op.named and isinstance(prog.content_of(op.box), prog.PointerType):
                self.pointed_at.add(root_of(op.named["target"]))
            case prog.LoadLanesOp() | prog.StoreLanesOp() | prog.LanesOp():
                _mark(op, self.with_vectors)
            case prog.ProcedureValueOp():
                facts.values.append(op)

    def _note_variable(self, op: prog.VariableOp, facts: Facts) -> None:
        if op.symbol is not None and op.symbol.data == STATUS:
            facts.may_fail = True
        if op.symbol is not None and is_exposed(op):
            self.shared_symbols.add(op.symbol.data)
        if op.storage.data not in (prog.Storage.LOCAL, prog.Storage.RESULT):
            return
        size, is_main = prog.size_of(op.content), facts.procedure.has("program")
        home = Home.HEAP
        if size is not None and not op.has("heap"):
            fits = size <= _LARGEST_ON_STACK and facts.stack_bytes + size <= _LARGEST_FRAME
            if (
                is_main
                and (size > _LARGEST_ON_MAIN_STACK or op.has("static"))
                and facts.static_bytes + size <= _ALL_STATIC
            ):
                home = Home.STATIC
                facts.static_bytes += size
            elif fits or size <= 64 or op.storage.data == prog.Storage.RESULT:
                home = Home.STACK
                facts.stack_bytes += size
        self.homes[op] = home
        if home is Home.HEAP:
            self._note_failure(op, facts)

    def _note_failure(self, op: Operation, facts: Facts) -> None:
        if self.failure_returns:
            facts.may_fail = True
            _mark(op, self.with_jumps)

    def _find_cycles(self) -> None:
        """Peels the call graph from its leaves and from its roots. What is left lies on a cycle, or between two."""
        callees: dict[Facts, set[Facts]] = {facts: set() for facts in self.procedures.values()}
        callers: dict[Facts, set[Facts]] = {facts: set() for facts in callees}
        for facts in callees:
            mentions: list[prog.CallOp | prog.ProcedureValueOp] = [*facts.calls, *facts.values]
            for callee in filter(None, (self.procedures.get(op.symbol.data) for op in mentions)):
                callees[facts].add(callee)
                callers[callee].add(facts)
        for forward, backward in ((callees, callers), (callers, callees)):
            waiting = {facts: len(others) for facts, others in forward.items()}
            peeled = [facts for facts, count in waiting.items() if not count]
            for facts in peeled:
                facts.is_in_cycle = False
                for other in backward[facts]:
                    waiting[other] -= 1
                    peeled += [other] * (not waiting[other])

    def _spread_failure(self) -> None:
        callers: dict[str, list[Facts]] = {}
        for facts in self.procedures.values():
            for call in facts.calls:
                if self.may_fail(call):
                    facts.may_fail = True
                elif not call.has("infallible"):
                    callers.setdefault(call.symbol.data, []).append(facts)
        failing = [facts for facts in self.procedures.values() if facts.may_fail]
        while failing:
            for caller in callers.pop(failing.pop().procedure.symbol.data, ()):
                caller.may_fail = True
                failing.append(caller)
        for facts in self.procedures.values():
            for call in filter(self.may_fail, facts.calls):
                _mark(call, self.with_jumps)


_DEFINITIONS = frozenset([prog.ProcedureOp, prog.GlobalOp, prog.RecordOp])
_PLAIN = frozenset([prog.ConstantOp, prog.LoadOp, prog.StoreOp, prog.ApplyOp, prog.ElementOp, prog.DerefOp])


def _mark(op: Operation | None, marked: set[Operation]) -> None:
    """Marks an op and all that hold it within its procedure."""
    while op is not None and op not in marked and not isinstance(op, prog.ProcedureOp):
        marked.add(op)
        op = op.parent_op()
