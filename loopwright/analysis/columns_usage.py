"""Which variables each statement of a procedure reads and writes, as wholes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from xdsl.ir import Operation, Region, SSAValue

from loopwright.analysis.effects import Access, Callees, Effect, effects_of, expression_ops
from loopwright.analysis.places import has_flag, is_indirect, path_of, root_of, storage_of, variable_of
from loopwright.dialects import prog

_FIRST_BODY: dict[type[Operation], int] = {
    **dict.fromkeys([prog.LoopOp, prog.WhileOp, prog.IfOp], 1),
    **dict.fromkeys([prog.BlockOp, prog.ConstructOp], 0),
}


def bodies_of(op: Operation) -> tuple[Region, ...]:
    """The regions that hold a construct's statements. `where`, `forall` and unknown constructs have none."""
    first = _FIRST_BODY.get(type(op))
    if first is None or (isinstance(op, prog.ConstructOp) and op.kind.data not in ("select", "associate")):
        return ()
    return op.regions[first:]


def nested(ops: Iterable[Operation]) -> Iterator[Operation]:
    """The statements, and those inside them."""
    pending = list(ops)[::-1]
    while pending:
        op = pending.pop()
        if type(op) is not prog.ProcedureOp:
            yield op
            for body in reversed(bodies_of(op)):
                pending += reversed(body.block.ops)


def target_of(jump: prog.JumpOp) -> Operation:
    """The construct that `exit` or `cycle` acts on, or else the procedure."""
    parent = jump.parent_op()
    while not isinstance(parent, prog.ProcedureOp):
        assert parent is not None
        if jump.target is not None and parent.properties.get("label") == jump.target:
            break
        parent = parent.parent_op()
    return parent


@dataclass
class Usage:
    reads: set[SSAValue] = field(default_factory=set)
    writes: set[SSAValue] = field(default_factory=set)
    defines: set[SSAValue] = field(default_factory=set)
    """Those that it always writes in full."""
    effects: list[Effect] = field(default_factory=list)


class Usages:
    """A counter that is only read inside its loops is no variable here: those loops bind it."""

    def __init__(self, procedure: prog.ProcedureOp, callees: Callees) -> None:
        self.procedure = procedure
        self.callees = callees
        self._known: dict[Operation, Usage] = {}
        self.refresh(())

    def refresh(self, changed: Iterable[Operation]) -> None:
        """To be called after statements were added, or those in `changed` altered."""
        for op in changed:
            self._known.pop(op, None)
        procedure = self.procedure
        loops = [op for op in prog.statements_in(procedure) if isinstance(op, prog.LoopOp)]
        self.counters = {root_of(loop.counter) for loop in loops}
        self.read_counters = self.counters & self.total(procedure.body.block.ops).reads
        for loop in loops:
            if (counter := root_of(loop.counter)) in self.read_counters or not self.is_local(counter):
                self.own(loop).writes.add(counter)
                self.own(loop).defines.add(counter)

    def is_local(self, variable: SSAValue) -> bool:
        op = variable.owner
        is_variable = isinstance(op, prog.VariableOp) and op.storage.data == prog.Storage.LOCAL
        return is_variable and self.procedure.is_ancestor(op)

    def own(self, op: Operation) -> Usage:
        """Of a construct, only its header."""
        if op not in self._known:
            if bodies := bodies_of(op):
                heads = [inner for region in op.regions if region not in bodies for inner in region.block.ops]
                self._known[op] = self._usage(heads)
            else:
                self._known[op] = self._usage([op])
        return self._known[op]

    def total(self, ops: Iterable[Operation]) -> Usage:
        total = Usage()
        for usage in map(self.own, nested(ops)):
            total.reads |= usage.reads
            total.writes |= usage.writes
            total.effects += usage.effects
        return total

    def reads_of(self, value: SSAValue) -> set[SSAValue]:
        """What computing a value, or finding a place, reads."""
        return self._usage(expression_ops(value)).reads

    def inputs(self, ops: Iterable[Operation]) -> set[SSAValue]:
        """The variables that the statements may read before they have written them."""
        found: set[SSAValue] = set()
        self._collect_inputs(ops, set(), found)
        return found

    def _collect_inputs(self, ops: Iterable[Operation], defined: set[SSAValue], found: set[SSAValue]) -> set[SSAValue]:
        defined, before_conditionals = set(defined), set(defined)
        for op in ops:
            if isinstance(op, prog.TextOp) and op.kind.data == "preprocessor":
                defined = set(before_conditionals)
            usage = self.own(op)
            found |= usage.reads - defined
            defined |= usage.defines
            ends = [self._collect_inputs(body.block.ops, defined, found) for body in bodies_of(op)]
            if isinstance(op, prog.IfOp | prog.BlockOp) and op.label is None:
                defined = set.intersection(*ends)
        return defined

    def _usage(self, ops: list[Operation]) -> Usage:
        effects = effects_of(ops, self.callees)
        usage = Usage(
            effects=[each for each in effects.others if not isinstance(each.op, prog.JumpOp) or each.op not in ops]
        )
        for access in effects.accesses:
            path = path_of(access.place)
            if not isinstance(path.root.owner, prog.VariableOp) or self._is_bound(access, path.root):
                continue
            if isinstance(access.op, prog.IntrinsicOp) and access.op.has("inquiry") and not path.steps:
                usage.reads.update([path.root] * isinstance(prog.content_of(path.root), prog.BoxType))
            elif not access.writes:
                usage.reads.add(path.root)
            elif access.is_passing or (storage_of(path.root) == prog.Storage.GLOBAL and self._is_presumed(access)):
                continue
            elif is_indirect(path) or not has_flag(path.root, "intent_in", "constant"):
                usage.writes.add(path.root)
                if _defines(access, ops):
                    usage.defines.add(path.root)
        return usage

    def _is_presumed(self, write: Access) -> bool:
        """Whether the only sign of a write is that something of which nothing is known is given the variable."""
        op = write.op
        if isinstance(op, prog.CallOp):
            return self.callees.body_of(op) is None and not {"out", "inout"}.intersection(op.words_of("intents"))
        return isinstance(op, prog.AccessOp) and op.mode.data == "update"

    def _is_bound(self, access: Access, variable: SSAValue) -> bool:
        if variable not in self.counters and not isinstance(access.op.parent_op(), prog.StatementOp | prog.LoopOp):
            return False
        op: Operation | None = access.op
        if isinstance(op, prog.LoopOp) and access.writes:
            return self.is_local(variable)
        while op is not None and op is not self.procedure:
            parent = op.parent_op()
            if (
                isinstance(parent, prog.LoopOp)
                and op.parent is parent.body.block
                and root_of(parent.counter) is variable
            ):
                return not access.writes
            op = parent
        return False


def _defines(access: Access, ops: list[Operation]) -> bool:
    """Whether a write that the statement always makes sets all of a variable."""
    op = access.op
    if (
        variable_of(access.place) is None
        or not isinstance(op.parent_op(), prog.StatementOp)
        or op.parent_op() not in ops
    ):
        return False
    return access.certain
