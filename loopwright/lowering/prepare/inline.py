"""Copies procedures into the loops that call them, so that those loops can be analysed and vectorised."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.cost import SHORT_LOOP
from loopwright.analysis.effects import Callees
from loopwright.analysis.endings import walk_past_endings
from loopwright.analysis.extents import constant_trips, depth_of
from loopwright.analysis.linear import linear_form
from loopwright.analysis.places import has_flag, root_of, storage_of
from loopwright.dialects import prog
from loopwright.lowering.prepare.assertions import is_plain_error_stop
from loopwright.lowering.prepare.call_sites import inline_call
from loopwright.lowering.prepare.jumps import structure_jumps
from loopwright.lowering.prepare.work_arrays import make_automatic

_SMALL = 400
"""Ops in a procedure of scalars."""
_STRAIGHT = 1500
"""Ops in one without long loops, which only its caller's loop can vectorise."""
_LARGE = 4000
"""Ops in one that is handed a row of an array, and so may run many times faster with its callers in lockstep."""
_GROWTH = 8000
"""Ops that one procedure may gain."""
_OBSTACLES = (prog.ProcedureOp, prog.LabelOp, prog.CallOp, prog.DeferOp, prog.FailOp, prog.AllocateOp)
_REMOVABLE = (prog.ProcedureOp, prog.LabelOp, prog.DeferOp, prog.AllocateOp)


@dataclass(frozen=True)
class InlineCallsPass(ModulePass):
    """Inlines the calls in counted loops, where that leaves a body without calls. LLVM inlines the rest later.

    for i { b(i) = f(a(i)) }  ->  for i { result = <body of f on a(i)>; b(i) = result }

    So it does the small functions whose results are operands of array expressions.
    """

    name = "inline-calls"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        inliner = _Inliner()
        for loop in prog.statements_in(op) if prog.settings_of(op).level >= 2 else ():
            if isinstance(loop, prog.LoopOp) and (loop.width is not None or prog.settings_of(op).auto):
                inliner.inline_in(loop)
        for each in list(prog.statements_in(op)) if prog.settings_of(op).auto else ():
            call = each.body.block.last_op if isinstance(each, prog.StatementOp) else None
            if isinstance(call, prog.CallOp) and _gives_an_operand(call):
                inliner.inline_result(call)
        # Such a function may have been all that kept the other calls of a column in place.
        for loop in prog.statements_in(op) if prog.settings_of(op).auto else ():
            if isinstance(loop, prog.LoopOp) and loop.has("columns"):
                inliner.inline_in(loop)
        _drop_unused_twins(op)


class _Inliner:
    def __init__(self) -> None:
        self.callees = Callees()
        self.sizes: dict[tuple[str, bool], int | None] = {}
        self.growth: dict[Operation | None, int] = {}
        self.numbers = count(1)

    def inline_in(self, loop: prog.LoopOp) -> None:
        calls = [
            op for op in _ops_in(loop, loop.has("columns")) if isinstance(op, prog.CallOp) and loop.body.is_ancestor(op)
        ]
        if not calls or any(prog.loop_around(call) is not loop and not _is_in_lockstep(loop) for call in calls):
            return
        sizes = [self._size_if_worthwhile(call, loop) for call in calls]
        host = prog.procedure_of(loop)
        grown = self.growth.get(host, 0) + sum(size or 0 for size in sizes)
        if None not in sizes and grown <= _GROWTH:
            self.growth[host] = grown
            for call in calls:
                self._inline(call)

    def _size_if_worthwhile(self, call: prog.CallOp, loop: prog.LoopOp) -> int | None:
        callee = self.callees.body_of(call)
        if callee is None or callee.is_ancestor(call):
            return None
        arrays = [each for each in call.arguments if prog.rank_of(prog.content_of(each))]
        has_rows = any(_is_row(each, loop) or _is_filled_from_rows(each, loop) for each in arrays)
        is_column = (has_rows or _is_in_lockstep(loop)) and self._may_flatten(callee, loop)
        size = self._flattened_size(callee, is_column)
        return size if size is not None and size <= (_LARGE if has_rows or is_column else _limit_for(callee)) else None

    def _may_flatten(self, procedure: prog.ProcedureOp, loop: prog.LoopOp) -> bool:
        """Whether it is small enough together with all that it calls, and has only obstacles that may yet go."""
        pending, size = [procedure], 0
        while pending and size <= _LARGE:
            for op in _ops_in(own := pending.pop(), loop.has("columns")):
                if prog.procedure_of(op) is not own:
                    continue
                size += 1
                if isinstance(op, prog.CallOp) and (body := self.callees.body_of(op)):
                    pending.append(body)
                elif _is_obstacle(op) and not isinstance(op, _REMOVABLE):
                    return False
        return size <= _LARGE

    def _flattened_size(self, procedure: prog.ProcedureOp, is_column: bool) -> int | None:
        """Inlines the procedure's own calls first. None if something remains that a loop could not vectorise."""
        key = procedure.symbol.data, is_column
        if key not in self.sizes:
            self.sizes[key] = None
            calls = [op for op in _ops_in(procedure, is_column) if isinstance(op, prog.CallOp)]
            bodies = [self.callees.body_of(call) for call in calls]
            sizes = [None if body is None else self._flattened_size(body, is_column) for body in bodies]
            most = _LARGE if is_column else _SMALL
            if all(size is not None and size <= most for size in sizes) and sum(filter(None, sizes)) <= _GROWTH:
                for call in calls:
                    self._inline(call)
            if is_column:
                _drop_unused_guests(procedure)
                structure_jumps(procedure)
                if not any(isinstance(op, prog.LabelOp) for op in prog.statements_in(procedure)):
                    make_automatic(procedure.body.block, self.callees)
            ops = list(_ops_in(procedure, is_column))
            self.sizes[key] = None if any(map(_is_obstacle, ops)) else len(ops)
        return self.sizes[key]

    def inline_result(self, call: prog.CallOp) -> None:
        """The function's loops then stand next to those that use its result, which is a plain work array."""
        callee, host, box = self.callees.body_of(call), prog.procedure_of(call), call.arguments[0]
        if callee is None or callee.is_ancestor(call) or not _only_fills_its_result(callee):
            return
        if _outweighs_its_result(callee, call):
            return
        size = sum(1 for _ in prog.walk(callee))
        grown = self.growth.get(host, 0) + size
        if size <= _SMALL and grown <= _GROWTH and (scope := self._inline(call)):
            self.growth[host] = grown
            prog.open_block(scope)
            assert isinstance(box.owner, Operation) and box.owner.parent is not None
            make_automatic(box.owner.parent, self.callees)

    def _inline(self, call: prog.CallOp) -> prog.BlockOp | None:
        return inline_call(call, f"inlined.{next(self.numbers)}", self.callees)


def _gives_an_operand(call: prog.CallOp) -> bool:
    """Whether its result is an array that is only read element by element."""
    box = call.arguments[0] if call.arguments else None
    if box is None or not has_flag(box, "temporary") or not isinstance(prog.content_of(box), prog.AllocatableType):
        return False
    users = [use.operation for use in box.uses if use.operation is not call]
    readers = [use.operation for op in users if isinstance(op, prog.DerefOp) for use in op.place.uses]
    is_plain = all(isinstance(op, prog.DerefOp | prog.DeallocateOp) for op in users)
    return is_plain and bool(readers) and all(isinstance(op, prog.ElementOp | prog.InquireOp) for op in readers)


def _only_fills_its_result(function: prog.ProcedureOp) -> bool:
    obstacles = [op for op in prog.walk(function) if _is_obstacle(op)]
    if any(isinstance(op, prog.JumpOp) and op.target is None for op in prog.walk(function)):
        return False
    return len(obstacles) == 1 and isinstance(obstacles[0], prog.AllocateOp) and has_flag(obstacles[0].box, "result")


def _outweighs_its_result(function: prog.ProcedureOp, call: prog.CallOp) -> bool:
    """Whether its loops go deeper, as in a product of a matrix and a vector. A copy of those would gain nothing."""
    result, *given = (prog.content_of(each) for each in call.arguments)
    assert isinstance(result, prog.AllocatableType)
    has_open_sizes = any(isinstance(each, prog.ArrayType) and None in each.shape for each in given)
    return has_open_sizes and depth_of(function) > prog.rank_of(result.target)


def _limit_for(callee: prog.ProcedureOp) -> int:
    loops = (op for op in prog.statements_in(callee) if isinstance(op, prog.LoopOp | prog.WhileOp))
    is_straight = all(isinstance(op, prog.LoopOp) and (constant_trips(op)[1] or _SMALL) <= SHORT_LOOP for op in loops)
    return _STRAIGHT if is_straight else _SMALL


def _drop_unused_twins(module: ModuleOp) -> None:
    """Those that a pass made to be inlined need not be compiled by themselves."""
    while twins := [op for op in prog.procedures_in(module) if op.has("twin")]:
        called = {op.symbol for op in prog.walk(module) if isinstance(op, prog.CallOp)}
        if not (unused := [op for op in twins if op.symbol not in called]):
            break
        for op in reversed(unused):
            prog.erase(op)


def _drop_unused_guests(host: prog.ProcedureOp) -> None:
    named = {op.symbol for op in prog.walk(host) if isinstance(op, prog.CallOp | prog.ProcedureValueOp)}
    for op in list(host.body.block.ops):
        if isinstance(op, prog.ProcedureOp) and op.symbol not in named:
            prog.erase(op)


def _is_in_lockstep(loop: prog.LoopOp) -> bool:
    return loop.width is not None or loop.has("columns")


def _ops_in(root: Operation, leaves_out_endings: bool) -> Iterator[Operation]:
    """Lanes leave lockstep for a branch that ends the program, so that may hold anything."""
    ops = walk_past_endings(root) if leaves_out_endings else prog.walk(root)
    return (op for op in ops if not is_plain_error_stop(op.parent_op()))


def _is_obstacle(op: Operation) -> bool:
    return isinstance(op, _OBSTACLES) or (isinstance(op, prog.VariableOp) and op.has("thread_local"))


def _is_row(array: SSAValue, loop: prog.LoopOp) -> bool:
    first = array.owner.subscripts[0] if isinstance(array.owner, prog.SectionOp) else None
    return isinstance(first, SSAValue) and linear_form(first).coefficient(loop.counter) == 1


def _is_filled_from_rows(array: SSAValue, loop: prog.LoopOp) -> bool:
    """Whether it is a work array, in a loop that takes the rows of others."""
    return storage_of(root_of(array)) == prog.Storage.LOCAL and any(
        isinstance(op, prog.ElementOp)
        and len(op.subscripts) > 1
        and linear_form(op.subscripts[0]).coefficient(loop.counter)
        for op in prog.walk(loop.body)
    )
