"""Finds the assignments to allocatable arrays that are sure to find them in the right shape."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.linear import Linear, linear_form
from loopwright.dialects import prog
from loopwright.lowering.prepare.unchanging import Unchanging

_Lengths = dict[SSAValue, list[Linear]]
"""For each array, `upper - lower + 1` in each dimension."""


def drop_reallocations(procedure: prog.ProcedureOp, unchanging: Unchanging) -> bool:
    """Hopes that all arrays keep the shape of their `allocate`, and gives up on those whose tests might then fail."""
    lengths: _Lengths = {}
    tests: dict[SSAValue, list[prog.IfOp]] = {}
    for statement in procedure.body.block.ops:
        last = statement.body.block.last_op if isinstance(statement, prog.StatementOp) else None
        if isinstance(last, prog.AllocateOp) and (found := _later_tests(last, unchanging)):
            ends = list(map(linear_form, last.bounds))
            lengths[last.box] = [
                upper - lower + Linear({}, 1) for lower, upper in zip(ends[::2], ends[1::2], strict=True)
            ]
            tests[last.box] = found
    while doubtful := [box for box in lengths if not all(_is_idle(each, lengths, unchanging) for each in tests[box])]:
        for box in doubtful:
            del lengths[box]
    for test in (each for box in lengths for each in tests[box]):
        prog.erase(test)
    return bool(lengths)


def _later_tests(allocation: prog.AllocateOp, unchanging: Unchanging) -> list[prog.IfOp]:
    """Those that allocate its array anew, if nothing else does, and the array is not freed before them."""
    box, tests, freed = allocation.box, {}, []
    is_sure = "stat" not in allocation.named and unchanging.declarations_of(allocation.bounds) is not None
    if not is_sure or not allocation.bounds or not unchanging.is_plain(box, prog.Storage.LOCAL):
        return []
    for user in (use.operation for use in box.uses if use.operation is not allocation):
        if isinstance(user, prog.AllocateOp | prog.DeallocateOp) and (test := _reallocation_around(user)):
            tests[test] = unchanging.turn_of(test)
        elif isinstance(user, prog.DeallocateOp):
            freed += [] if _is_deferred(user) else [unchanging.turn_of(user)]
        elif not isinstance(user, prog.DerefOp | prog.InquireOp):
            return []
    turns = [unchanging.turn_of(allocation), *sorted(set(tests.values())), *sorted(set(freed))]
    is_in_order = turns == sorted(set(turns)) and turns[-1] < inf
    return list(tests) if is_in_order else []


def _is_deferred(op: Operation | None) -> bool:
    return op is not None and (isinstance(op, prog.DeferOp) or _is_deferred(op.parent_op()))


def _reallocation_around(user: prog.AllocateOp | prog.DeallocateOp) -> prog.IfOp | None:
    statement = user.parent_op()
    test = statement.parent_op() if isinstance(statement, prog.StatementOp) else statement
    if not isinstance(test, prog.IfOp) or not test.otherwise.block.is_empty:
        return None
    changes = [op for op in prog.walk(test) if not op.results and not isinstance(op, prog.StatementOp | prog.YieldOp)]
    is_only_that = all(isinstance(op, prog.AllocateOp | prog.DeallocateOp) and op.box is user.box for op in changes)
    has_calls = any(isinstance(op, prog.CallOp) for op in prog.walk(test))
    return test if is_only_that and not has_calls else None


def _is_idle(test: prog.IfOp, lengths: _Lengths, unchanging: Unchanging) -> bool:
    negation = test.condition.owner
    if not isinstance(negation, prog.ApplyOp) or negation.function.data != "not":
        return False
    return all(_holds(each.owner, lengths, unchanging) for each in _conjuncts(negation.operands[0]))


def _conjuncts(value: SSAValue) -> Iterator[SSAValue]:
    op = value.owner
    if isinstance(op, prog.ApplyOp) and op.function.data == "and":
        yield from (each for operand in op.operands for each in _conjuncts(operand))
    elif isinstance(op, prog.ConditionalOp) and prog.integer_value(prog.yielded(op, 1)[0]) == 0:
        yield from (*_conjuncts(op.condition), *_conjuncts(prog.yielded(op, 0)[0]))
    else:
        yield value


def _holds(op: object, lengths: _Lengths, unchanging: Unchanging) -> bool:
    if isinstance(op, prog.InquireOp):
        return op.what.data == prog.Inquiry.ALLOCATED and op.base in lengths and op.base in _changed_by(op)
    if not isinstance(op, prog.ApplyOp) or op.function.data != "eq":
        return False
    one, other = (_length_of(each, lengths, unchanging) for each in op.operands)
    return one is not None and other is not None and (one - other).number == 0


def _changed_by(inquiry: Operation) -> set[SSAValue]:
    """The array of the test that an inquiry is in. Another need not be allocated yet."""
    test = inquiry.parent_op()
    while test is not None and not isinstance(test, prog.IfOp):
        test = test.parent_op()
    return {op.box for op in prog.walk(test or inquiry) if isinstance(op, prog.AllocateOp)}


def _length_of(extent: SSAValue, lengths: _Lengths, unchanging: Unchanging) -> Linear | None:
    """What an extent is, unless that is negative."""
    op = extent.owner
    if isinstance(op, prog.InquireOp) and op.what.data == prog.Inquiry.EXTENT and op.dimension is not None:
        array = op.base.owner
        known = lengths.get(array.base) if isinstance(array, prog.DerefOp) else None
        return known[op.dimension.data] if known else None
    if (prog.integer_value(extent) or 0) > 0:
        return linear_form(extent)
    if isinstance(op, prog.ApplyOp) and op.function.data == "max" and prog.integer_value(op.operands[1]) == 0:
        return None if unchanging.declarations_of(op.operands[:1]) is None else linear_form(op.operands[0])
    return None
