"""Copies procedures into the loops that call them, so that those loops can be analysed and vectorised."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import count

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.cost import SHORT_LOOP
from loopwright.analysis.effects import Callees, effects_of, effects_of_value, expression_ops
from loopwright.analysis.extents import constant_trips
from loopwright.analysis.linear import linear_form
from loopwright.analysis.places import has_flag, root_of, storage_of
from loopwright.dialects import prog
from loopwright.lowering.prepare.small_arguments import Copy, is_better_copied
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
_REMOVABLE = (prog.ProcedureOp, prog.DeferOp, prog.AllocateOp)


@dataclass(frozen=True)
class InlineCallsPass(ModulePass):
    """Inlines the calls in counted loops, where that leaves a body without calls. LLVM inlines the rest later.

    for i { b(i) = f(a(i)) }  ->  for i { result = <body of f on a(i)>; b(i) = result }
    """

    name = "inline-calls"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        inliner = _Inliner()
        for loop in prog.statements_in(op) if prog.settings_of(op).level >= 2 else ():
            if isinstance(loop, prog.LoopOp) and (loop.width is not None or prog.settings_of(op).auto):
                inliner.inline_in(loop)
        _drop_unused_twins(op)


class _Inliner:
    def __init__(self) -> None:
        self.callees = Callees()
        self.sizes: dict[tuple[str, bool], int | None] = {}
        self.growth: dict[Operation | None, int] = {}
        self.numbers = count(1)

    def inline_in(self, loop: prog.LoopOp) -> None:
        calls = [op for op in prog.walk(loop.body) if isinstance(op, prog.CallOp)]
        if not calls or any(self._nearest_loop(call) is not loop and not loop.width for call in calls):
            return
        sizes = [self._size_if_worthwhile(call, loop) for call in calls]
        host = prog.procedure_of(loop)
        grown = self.growth.get(host, 0) + sum(size or 0 for size in sizes)
        if None not in sizes and grown <= _GROWTH:
            self.growth[host] = grown
            for call in calls:
                self._inline(call)

    @staticmethod
    def _nearest_loop(op: Operation | None) -> Operation | None:
        while op is not None and not isinstance(op, prog.LoopOp):
            op = op.parent_op()
        return op

    def _size_if_worthwhile(self, call: prog.CallOp, loop: prog.LoopOp) -> int | None:
        callee = self.callees.body_of(call)
        if callee is None or callee.is_ancestor(call):
            return None
        arrays = [each for each in call.arguments if prog.rank_of(prog.content_of(each))]
        has_rows = any(_is_row(each, loop) or _is_filled_from_rows(each, loop) for each in arrays)
        is_column = (has_rows or loop.width is not None) and self._may_flatten(callee)
        size = self._flattened_size(callee, is_column)
        return size if size is not None and size <= (_LARGE if has_rows or is_column else _limit_for(callee)) else None

    def _may_flatten(self, procedure: prog.ProcedureOp) -> bool:
        """Whether it is small enough together with all that it calls, and has only obstacles that may yet go."""
        pending, size = [procedure], 0
        while pending and size <= _LARGE:
            for op in prog.walk(own := pending.pop()):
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
            calls = [op for op in prog.walk(procedure) if isinstance(op, prog.CallOp)]
            bodies = [self.callees.body_of(call) for call in calls]
            sizes = [None if body is None else self._flattened_size(body, is_column) for body in bodies]
            most = _LARGE if is_column else _SMALL
            if all(size is not None and size <= most for size in sizes) and sum(filter(None, sizes)) <= _GROWTH:
                for call in calls:
                    self._inline(call)
            if is_column:
                _drop_unused_guests(procedure)
                make_automatic(procedure, self.callees)
            ops = list(prog.walk(procedure))
            self.sizes[key] = None if any(map(_is_obstacle, ops)) else len(ops)
        return self.sizes[key]

    def _inline(self, call: prog.CallOp) -> None:
        callee, statement = self.callees.body_of(call), call.parent_op()
        if callee is None or statement is None or not self._can_run_first(call, callee, statement):
            return
        builder = prog.Builder.before(statement)
        mapping: dict[SSAValue, SSAValue] = {}
        if (result := callee.result_variable) is not None:
            mapping[result.place] = builder.variable(result.spelling.data, result.content)
        actuals = dict(zip(callee.arguments, call.arguments, strict=True))
        copies = {
            each.place: Copy(builder, each, given) for each, given in actuals.items() if is_better_copied(each, given)
        }
        mapping |= {dummy: copy.place for dummy, copy in copies.items()}
        with builder.scope(label := f"inlined.{next(self.numbers)}") as scope:
            for dummy, actual in actuals.items():
                if not prog.rank_of(dummy.content):
                    mapping[dummy.place] = _bind_scalar(builder, dummy, actual)
            for op in callee.body.block.ops:
                if isinstance(op, prog.VariableOp) and op in actuals and op.place not in mapping:
                    mapping[op.place] = _bind_array(builder, op, actuals[op], mapping)
                elif not (op.results and op.results[0] in mapping):
                    builder.move(op.clone(mapping))
        for copy in copies.values():
            copy.write_back()
        returns = [op for op in prog.walk(scope) if isinstance(op, prog.JumpOp) and op.kind.data == prog.Jump.RETURN]
        for jump in returns:
            if jump is scope.body.block.last_op:
                prog.erase(jump)
            else:
                jump.set(kind=prog.Jump.EXIT, target=label)
        if result is not None and call.result is not None:
            call.result.replace_all_uses_with(prog.Builder.before(call).load(mapping[result.place]))
        prog.erase(call)
        prog.erase_unused(statement)
        if isinstance(statement, prog.StatementOp) and statement.body.block.is_empty:
            prog.erase(statement)

    def _can_run_first(self, call: prog.CallOp, callee: prog.ProcedureOp, statement: Operation) -> bool:
        """Whether the call may move to before its statement, with its arguments computed again at each use."""
        is_plain = isinstance(statement, prog.StatementOp | prog.IfOp) and call.parent is statement.regions[0].block
        dummies = callee.arguments
        if not is_plain or len(dummies) != len(call.arguments) or not all(map(_fits, dummies, call.arguments)):
            return False
        result = callee.result_variable
        if (result.content if result else None) != (call.result.type if call.result else None):
            return False
        if not _sees_only_what_the_call_sees(callee, statement):
            return False
        earlier: list[Operation] = []
        while (op := (earlier[-1] if earlier else call).prev_op) is not None:
            earlier.append(op)
        before, own = effects_of(earlier, self.callees), effects_of(call, self.callees)
        values = [each for each in call.arguments if not isinstance(each.type, prog.RefType)]
        by_value = {op for each in values for op in expression_ops(each) if each.has_one_use()}
        kept = effects_of([op for op in earlier if op not in by_value], self.callees)
        places = [effects_of_value(each) for each in call.arguments if each not in values]
        return before.is_pure and not any(own.may_change(each) for each in [kept, *places])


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


def _fits(dummy: prog.VariableOp, actual: SSAValue) -> bool:
    wanted, given = dummy.content, prog.content_of(actual)
    if dummy.has("optional") or isinstance(actual.owner, prog.AbsentOp) or has_flag(dummy.place, "volatile"):
        return False
    if isinstance(wanted, prog.ClassType):
        return isinstance(actual.type, prog.RefType) and not prog.rank_of(given) and _ignores_dynamic_type(dummy)
    element = prog.element_of(wanted)
    if isinstance(element, prog.CharacterType | prog.ClassType) or element != prog.element_of(given):
        return False
    if isinstance(wanted, prog.ArrayType):
        is_described = dummy.passing is not None and dummy.passing.data == prog.Passing.DESCRIPTOR
        is_alike = isinstance(actual.type, prog.RefType) and wanted.rank == prog.rank_of(given)
        return is_better_copied(dummy, actual) or (is_alike and (is_described or _lies_over(dummy, given)))
    return wanted == given


def _ignores_dynamic_type(dummy: prog.VariableOp) -> bool:
    users = (use.operation for use in dummy.place.uses)
    return all(isinstance(op, prog.CastOp) and isinstance(prog.content_of(op.place), prog.RecordType) for op in users)


def _lies_over(dummy: prog.VariableOp, given: Attribute) -> bool:
    """Whether a dummy of explicit shape numbers the elements as its argument does, and its length does not matter."""
    assert isinstance(dummy.content, prog.ArrayType) and isinstance(given, prog.ArrayType)
    rows = dummy.content.shape[:-1]
    is_referred_to = dummy.passing is not None and dummy.passing.data == prog.Passing.REFERENCE
    has_same_rows = is_referred_to and None not in rows and rows == given.shape[:-1]
    is_the_same = None not in given.shape and dummy.content.shape == given.shape
    return has_same_rows and (is_the_same or all(isinstance(use.operation, prog.ElementOp) for use in dummy.place.uses))


def _sees_only_what_the_call_sees(callee: prog.ProcedureOp, statement: Operation) -> bool:
    """A nested procedure uses its host's variables, which must be declared before the call."""
    outside = {each.owner for op in prog.walk(callee) for each in op.operands if not callee.is_ancestor(each.owner)}
    for declaration in outside:
        assert isinstance(declaration, Operation) and declaration.parent is not None
        here = declaration.parent.find_ancestor_op_in_block(statement)
        if here is None or not declaration.is_before_in_block(here):
            return False
    return True


def _bind_scalar(builder: prog.Builder, dummy: prog.VariableOp, actual: SSAValue) -> SSAValue:
    spelling, by_value = dummy.spelling.data, dummy.passing is not None and dummy.passing.data == prog.Passing.VALUE
    if not isinstance(actual.type, prog.RefType):
        return builder.temporary(spelling, partial(builder.copy, actual))
    if by_value:
        return builder.temporary(spelling, lambda: builder.load(builder.copy(actual)))
    return (
        actual
        if isinstance(actual.owner, prog.Declaration)
        else builder.associate(spelling, partial(builder.copy, actual))
    )


def _bind_array(
    builder: prog.Builder, dummy: prog.VariableOp, actual: SSAValue, mapping: dict[SSAValue, SSAValue]
) -> SSAValue:
    place = builder.associate(dummy.spelling.data, partial(builder.copy, actual))
    assert isinstance(place.owner, prog.AssociateOp)
    if dummy.bound_values:
        place.owner.lowers.block.add_ops([op.clone(mapping) for op in dummy.bounds.ops])
        if dummy.passing is None or dummy.passing.data != prog.Passing.DESCRIPTOR:
            ends = place.owner.lowers.block.last_op
            assert ends is not None
            ends.operands = ends.operands[::2]
    else:
        builder.fill(place.owner.lowers, lambda: [1] * prog.rank_of(dummy.content))
    return place
