"""Whether the value of a variable may still be read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import cast

from xdsl.dialects.builtin import AnyFloat, IntegerType
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.places import has_flag, is_exposed, root_of, storage_of, variable_of
from loopwright.dialects import prog


class Fate(Enum):
    """What a piece of code does first to the value that a variable holds."""

    READ = auto()
    """It may read it."""
    OVERWRITTEN = auto()
    """No path reads it, and none reaches the end without writing all of it."""
    KEPT = auto()


def outlives_procedure(variable: SSAValue) -> bool:
    """Whether code outside the body that declares the variable may read it."""
    declaration = variable.owner
    if not isinstance(declaration, prog.VariableOp) or has_flag(variable, "live_out", "finalised"):
        return True
    by_value = declaration.passing is not None and declaration.passing.data == prog.Passing.VALUE
    return is_exposed(variable) or (storage_of(variable) != prog.Storage.LOCAL and not by_value)


def is_read_after(variable: SSAValue, op: Operation) -> bool:
    """Whether what `op` leaves in the variable may be read, by later code or by `op` when it runs again."""
    return outlives_procedure(variable) or is_read_later(variable, op)


def is_live_out(variable: SSAValue, last: Operation) -> bool:
    """Like `is_read_after`, for a variable that may also be declared inside `last` or inside an op before it."""
    block, op = variable.owner.parent, cast(Operation | None, last)
    while op is not None and op.parent is not block:
        op = op.parent_op()
    if op is None:
        return storage_of(variable) != prog.Storage.LOCAL
    return is_read_after(variable, last)


def is_temporary_of(place: SSAValue, loop: prog.LoopOp) -> bool:
    """Whether it is a variable whose value never outlasts an iteration."""
    if not isinstance(place.owner, prog.VariableOp) or is_exposed(place):
        return False
    return fate_of(place, loop.body.block.ops) is not Fate.READ and not is_live_out(place, loop)


def is_read_later(variable: SSAValue, op: Operation, last: Operation | None = None) -> bool:
    """Like `is_read_after`, but only in the variable's own scope, and only until the op `last` has finished."""
    scope = variable.owner.parent_op()
    if all(op.is_ancestor(use.operation) for use in variable.uses) and fate_of(variable, [op]) is not Fate.READ:
        return False
    if _is_only_a_counter(variable, op):
        return False
    search = _Search(variable)
    search.note_jumps(op)
    while (parent := op.parent_op()) is not None:
        fate = search.through(_following(op, last))
        if fate is not Fate.KEPT or parent is scope or (last is not None and last.parent is op.parent):
            return fate is Fate.READ or search.lost
        if not isinstance(parent, prog.IfOp | prog.BlockOp) and search.repeats(parent) is Fate.READ:
            return True
        search.leave(parent)
        op = parent
    return search.lost


def _is_only_a_counter(variable: SSAValue, op: Operation) -> bool:
    """Whether it is read only in loops that count with it, and `op` is in none. Much quicker than a search."""

    def is_in_its_loop(inner: Operation) -> bool:
        block = inner.parent
        while block is not None and (outer := block.parent_op()) is not None and type(outer) is not prog.ProcedureOp:
            if type(outer) is prog.LoopOp and outer.counter is variable and block is outer.body.block:
                return True
            block = outer.parent
        return False

    users = (use.operation for use in variable.uses)
    return not is_in_its_loop(op) and all(type(user) is prog.LoopOp or is_in_its_loop(user) for user in users)


def scalars_left_by(loop: prog.LoopOp) -> list[SSAValue]:
    """Those that a parallel loop assigns without each iteration having its own, such as the last one's values."""
    loops = [op for op in (loop, *prog.statements_in(loop)) if isinstance(op, prog.LoopOp)]
    own = {each for op in loops for each in op.shared}
    stores = (op for op in prog.walk(loop) if isinstance(op, prog.StoreOp | prog.AssignOp))
    variables = dict.fromkeys(filter(None, (variable_of(op.place) for op in stores)))
    scalars = (each for each in variables if not prog.rank_of(prog.content_of(each)))
    return [each for each in scalars if each not in own and not loop.is_ancestor(each.owner)]


def fate_of(variable: SSAValue, ops: Iterable[Operation]) -> Fate:
    """Sees only mentions of the variable, and not what reaches it through pointers or as a global."""
    return _Search(variable).through(ops)


def _following(op: Operation, last: Operation | None) -> Iterator[Operation]:
    while op is not last and op.next_op is not None:
        op = op.next_op
        yield op


def _label_of(op: Operation) -> str:
    return str(getattr(op.properties.get("label"), "data", ""))


def _is_inside(op: Operation, label: str, top: Operation) -> bool:
    """Whether a construct with this label lies between an op and `top`, or is `top`."""
    while op is not top and _label_of(op) != label:
        op = op.parent_op() or top
    return _label_of(op) == label


def _holders_of(variable: SSAValue) -> set[Operation]:
    """The ops that use a part of the variable under any name, and those around them."""
    holders: set[Operation] = set()
    places = [variable]
    while places:
        for use in places.pop().uses:
            op: Operation | None = use.operation
            named = use.operation.parent_op() if isinstance(op, prog.YieldOp) else op
            if isinstance(named, prog.PartOp | prog.AssociateOp):
                places.append(named.place)
            while op is not None and op not in holders:
                holders.add(op)
                op = op.parent_op()
    return holders


class _Search:
    def __init__(self, variable: SSAValue) -> None:
        self.variable = variable
        self.escapes: set[str] = set()
        """Labels of the constructs to whose end some path has already jumped, past any write."""
        self.lost = False
        """Some path went where the search cannot follow."""
        self.holders = _holders_of(variable)

    def through(self, ops: Iterable[Operation]) -> Fate:
        for op in ops:
            fate = self._of(op)
            if fate is Fate.READ or (fate is Fate.OVERWRITTEN and not self.escapes and not self.lost):
                return fate
        return Fate.KEPT

    def repeats(self, construct: Operation) -> Fate:
        """Of a construct whose regions may run again."""
        regions = [construct.body] if isinstance(construct, prog.LoopOp) else construct.regions
        escapes, self.escapes = self.escapes, set()
        fates = [self.through(region.block.ops) for region in regions]
        self.escapes |= escapes
        return Fate.READ if Fate.READ in fates else Fate.KEPT

    def leave(self, construct: Operation) -> None:
        self.escapes.discard(_label_of(construct))

    def note_jumps(self, op: Operation) -> None:
        if isinstance(op, prog.ProcedureOp):
            return
        for jump in [each for each in (op, *prog.walk(op)) if type(each) in (prog.JumpOp, prog.EffectOp)]:
            if not isinstance(jump, prog.JumpOp):
                self.lost |= isinstance(jump, prog.EffectOp) and jump.kind.data == "jump"
            elif jump.kind.data == prog.Jump.GOTO:
                self.lost = True
            elif jump.target is not None and not _is_inside(jump, jump.target.data, op):
                self.escapes.add(jump.target.data)

    def _of(self, op: Operation) -> Fate:
        if op not in self.holders:
            if op.regions or not op.results:
                self.note_jumps(op)
            return Fate.KEPT
        fate = self._inside(op)
        if op.regions:
            self.leave(op)
        return fate

    def _inside(self, op: Operation) -> Fate:
        match op:
            case prog.LoopOp():
                if self.through(op.bounds.block.ops) is Fate.READ:
                    return Fate.READ
                if variable_of(op.counter) is self.variable:
                    return Fate.OVERWRITTEN
                return self.repeats(op)
            case prog.IfOp():
                if (fate := self.through(op.test.block.ops)) is not Fate.KEPT:
                    return fate
                fates = {self.through(op.then.block.ops), self.through(op.otherwise.block.ops)}
                return Fate.READ if Fate.READ in fates else fates.pop() if len(fates) == 1 else Fate.KEPT
            case prog.StatementOp() | prog.BlockOp():
                return self.through(op.body.block.ops)
            case prog.ProcedureOp():
                return Fate.KEPT
        if op.regions and self.repeats(op) is Fate.READ:
            return Fate.READ
        return self._by_operands(op)

    def _by_operands(self, op: Operation) -> Fate:
        if isinstance(op, prog.PartOp) and not isinstance(op, prog.DerefOp):
            return Fate.KEPT
        if isinstance(op, prog.InquireOp) and op.what.data not in (prog.Inquiry.ADDRESS, prog.Inquiry.ALLOCATED):
            return Fate.KEPT
        own = [each for each in op.operands if isinstance(each.type, prog.RefType) and root_of(each) is self.variable]
        if not own:
            return Fate.KEPT
        stores = isinstance(op, prog.StoreOp | prog.AssignOp) and own == [op.operands[1]]
        if isinstance(op, prog.CallOp):
            intents = [intent for each, intent in zip(op.values, op.words_of("intents"), strict=False) if each in own]
            stores = (
                intents == ["out"] and len(own) == 1 and isinstance(prog.content_of(own[0]), IntegerType | AnyFloat)
            )
        if not stores and not (isinstance(op, prog.AccessOp) and op.mode.data == "write"):
            return Fate.READ
        return Fate.OVERWRITTEN if variable_of(own[0]) is self.variable else Fate.KEPT
