"""A copy of a loop with all the procedures that it calls, which becomes a kernel if nothing stands in the way."""

from __future__ import annotations

from collections.abc import Hashable

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import Callees
from loopwright.analysis.endings import walk_past_endings
from loopwright.analysis.linear import structure_of
from loopwright.analysis.places import path_of
from loopwright.dialects import prog
from loopwright.lowering.gpu.obstacles import Obstacle, is_built_in, reason_for_call
from loopwright.lowering.gpu.uses import is_inside


class Draft:
    """The copies of the procedures are nested, so that their globals are captured like the loop's own variables."""

    def __init__(self, original: prog.LoopOp, name: str, callees: Callees) -> None:
        self.name, self.callees = name, callees
        builder = prog.Builder.before(original)
        with builder.scope() as self.block:
            self.loop = builder.move(original.clone())
        self.guests: dict[str, prog.ProcedureOp] = {}
        self.globals: dict[Hashable, prog.VariableOp] = {}

    @property
    def dummies(self) -> dict[str, list[prog.VariableOp]]:
        return {symbol: guest.arguments for symbol, guest in self.guests.items()}

    def complete(self) -> None:
        self._copy_callees(self.loop, ())
        for op in list(prog.walk(self.block)):
            if isinstance(op, prog.VariableOp) and op.storage.data == prog.Storage.GLOBAL:
                self._hoist_global(op)
            elif isinstance(op, prog.PrefetchOp):
                prog.erase(op)
        self._fold_associations()
        for guest in reversed(self.guests.values()):
            self._bind_fixed_arguments(guest)
        prog.erase_unused(self.block)

    def _copy_callees(self, caller: Operation, callers: tuple[str, ...]) -> None:
        """Callees come to stand before their callers."""
        ops = walk_past_endings(caller) if caller is self.loop else prog.walk(caller)
        for call in [op for op in ops if isinstance(op, prog.CallOp) and not is_built_in(op)]:
            body, symbol = self.callees.body_of(call), f"{self.name}.{call.symbol.data}"
            if body is None or len(body.arguments) != len(call.arguments):
                raise Obstacle(reason_for_call(call))
            if symbol in callers:
                raise Obstacle(f"`{(body.spelling or body.symbol).data}` is recursive")
            if any(isinstance(op, prog.ProcedureOp) for op in body.body.block.ops):
                raise Obstacle(f"`{(body.spelling or body.symbol).data}` has procedures of its own")
            call.set(symbol=symbol)
            call.add_flags("infallible")
            if symbol not in self.guests:
                guest = prog.Builder.before(self.loop).move(body.clone())
                guest.set(symbol=symbol, flags=prog.words(["private", "inline", *["bind_c"] * body.has("bind_c")]))
                self._copy_callees(guest, (*callers, symbol))
                self.guests[symbol] = prog.Builder.before(self.loop).move(guest)

    def _hoist_global(self, variable: prog.VariableOp) -> None:
        key = (variable.symbol, variable.offset, variable.content, *map(structure_of, variable.bound_values))
        if (first := self.globals.setdefault(key, variable)) is variable:
            prog.Builder.before(self.block).move(variable)
        else:
            prog.replace_op(variable, first.place)

    def _is_fixed_record(self, place: SSAValue) -> bool:
        """Whether it may hold descriptors, which only the host can follow, and is the same for all threads."""
        if not isinstance(prog.content_of(place), prog.RecordType | prog.ClassType | prog.BoxType):
            return False
        op = place.owner
        while isinstance(op, prog.PartOp) and len(op.operands) == 1:
            op = op.operands[0].owner
        return isinstance(op, prog.Declaration) and not self.block.is_ancestor(op)

    def _fold_associations(self) -> None:
        for op in [op for op in prog.walk(self.block) if isinstance(op, prog.AssociateOp)]:
            if isinstance(op.selected.type, prog.RefType) and op.selected.type == op.place.type:
                if self._is_fixed_record(op.selected):
                    _mention_instead(op.place, op.selected)
                    prog.erase(op)

    def _bind_fixed_arguments(self, guest: prog.ProcedureOp) -> None:
        calls = [op for op in prog.walk(self.block) if isinstance(op, prog.CallOp) and op.symbol == guest.symbol]
        for index, dummy in enumerate(guest.arguments):
            actuals = [call.arguments[index] for call in calls]
            is_by_value = dummy.passing is not None and dummy.passing.data == prog.Passing.VALUE
            if is_by_value or not isinstance(actuals[0].type, prog.RefType) or not self._is_fixed_record(actuals[0]):
                continue
            if len(set(map(structure_of, actuals))) == 1 and not is_inside(path_of(actuals[0]).root, self.block):
                _mention_instead(dummy.place, actuals[0])
                dummy.add_flags("optional")
                for call in calls:
                    absent = prog.Builder.before(call).value(prog.AbsentOp(prog.ref(dummy.content)))
                    call.operands = [absent if at == index else each for at, each in enumerate(call.operands)]


def _mention_instead(name: SSAValue, place: SSAValue) -> None:
    for use in list(name.uses):
        builder = prog.Builder.before(use.operation)
        copy = builder.copy(place)
        is_alike = copy.type == name.type
        use.operation.operands[use.index] = (
            copy if is_alike else builder.value(prog.CastOp(copy, prog.content_of(name)))
        )
