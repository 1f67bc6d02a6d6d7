"""Spares the copy of a row that is passed to an explicit shape, so that the calls can run in lockstep."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

from xdsl.context import Context
from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import Callees, effects_of
from loopwright.analysis.endings import walk_past_endings
from loopwright.analysis.linear import linear_form
from loopwright.analysis.places import has_flag, may_overlap
from loopwright.dialects import prog
from loopwright.lowering.arrays.calls import LONGEST_COPIED
from loopwright.lowering.arrays.places import has_vector_subscript
from loopwright.lowering.procedures import twin_of

_LARGEST = 3000
"""Ops in a procedure and all that it calls. A larger one would not be inlined."""
_NUMBERS = (IntegerType, AnyFloat, ComplexType, prog.LogicalType)


@dataclass(frozen=True)
class DescribeRowsPass(ModulePass):
    """Where a loop hands out the rows of an array, it calls a twin of the procedure that has assumed shapes.

    for i { call f(n, a(i, :)) };  f(n, x(n))  ->  for i { call g(n, a(i, :)) };  g(n, y(:)) { associate x => y(:n) }

    A call's flag `conforming` says that its arguments have the very shapes of the dummies.
    """

    name = "describe-rows"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        settings, twins = prog.settings_of(op), _Twins()
        if settings.level < 2 or settings.check_bounds:
            return
        loops = [each for each in prog.statements_in(op) if isinstance(each, prog.LoopOp)]
        calls = {
            call: loop
            for loop in loops
            for call in (_calls_in(loop) if loop.width or loop.has("grid") else _calls_on_rows(loop) * settings.auto)
        }
        for call in [each for each, loop in calls.items() if twins.may_be_inlined(each, loop)]:
            twins.redirect(call)


def _calls_in(root: Operation) -> list[prog.CallOp]:
    return [op for op in walk_past_endings(root) if isinstance(op, prog.CallOp)]


def _calls_on_rows(loop: prog.LoopOp) -> list[prog.CallOp]:
    def is_row(actual: SSAValue) -> bool:
        first = actual.owner.subscripts[0] if isinstance(actual.owner, prog.SectionOp) else None
        return isinstance(first, SSAValue) and linear_form(first).coefficient(loop.counter) == 1

    calls = (call for op in loop.body.ops if isinstance(op, prog.StatementOp) for call in _calls_in(op))
    return [call for call in calls if any(map(is_row, call.arguments))]


class _Twins:
    def __init__(self) -> None:
        self.callees = Callees()
        self.made: dict[tuple[prog.ProcedureOp, tuple[int, ...]], prog.ProcedureOp] = {}

    def may_be_inlined(self, call: prog.CallOp, loop: prog.LoopOp) -> bool:
        pending, size = [call], 0
        while pending and size <= _LARGEST:
            if (body := self.callees.body_of(pending.pop())) is None:
                return False
            ops = list(walk_past_endings(body) if loop.has("columns") else prog.walk(body))
            size += len(ops)
            pending += [op for op in ops if isinstance(op, prog.CallOp)]
        return size <= _LARGEST

    def redirect(self, call: prog.CallOp) -> None:
        callee = self.callees.body_of(call)
        if callee is None or len(callee.arguments) != len(call.arguments) or self._may_need_the_copies(call, callee):
            return
        positions = tuple(index for index in range(len(call.arguments)) if _can_describe(call, callee, index))
        if not positions:
            return
        if (callee, positions) not in self.made:
            self.made[callee, positions] = self._twin(callee, positions)
        ways = [prog.Passing.DESCRIPTOR if at in positions else way for at, way in enumerate(call.words_of("passing"))]
        call.set(symbol=self.made[callee, positions].symbol, passing=prog.words(ways))

    def _twin(self, procedure: prog.ProcedureOp, positions: tuple[int, ...]) -> prog.ProcedureOp:
        twin = twin_of(procedure, f"rows{len(self.made)}")
        twin.remove_flags("bind_c", "exported")
        twin.add_flags("private", "twin")
        for dummy in [twin.arguments[index] for index in positions]:
            _assume_shape(dummy)
        self.callees = Callees()
        for call in _calls_in(twin):
            self.redirect(call)
        return twin

    def _may_need_the_copies(self, call: prog.CallOp, callee: prog.ProcedureOp) -> bool:
        """Old programs change an array that they also see under another name, and get away with it."""
        pairs = zip(call.arguments, callee.arguments, strict=True)
        arrays = [(each, not dummy.has("intent_in")) for each, dummy in pairs if isinstance(each.type, prog.RefType)]
        accesses = effects_of(call, self.callees).accesses
        hidden = [(each.place, each.writes) for each in accesses if each.is_hidden]
        shared = [*combinations(arrays, 2), *((one, other) for one in arrays for other in hidden)]
        return any((one[1] or other[1]) and may_overlap(one[0], other[0]) for one, other in shared)


def _can_describe(call: prog.CallOp, callee: prog.ProcedureOp, index: int) -> bool:
    dummy, actual = callee.arguments[index], call.arguments[index]
    wanted, given = dummy.content, prog.content_of(actual)
    if not isinstance(wanted, prog.ArrayType) or not isinstance(given, prog.ArrayType):
        return False
    is_variable = isinstance(actual.type, prog.RefType) and not has_vector_subscript(actual)
    is_explicit = dummy.passing is not None and dummy.passing.data == prog.Passing.REFERENCE
    if not is_variable or not is_explicit or has_flag(dummy.place, "optional", "target", "volatile", "may_overlap"):
        return False
    rows = wanted.shape[:-1]
    is_alike = wanted.rank == given.rank and (call.has("conforming") or (None not in rows and rows == given.shape[:-1]))
    lengths = call.attributes.get("lengths")
    is_short = isinstance(lengths, prog.NumbersAttr) and 1 < lengths.data[index] <= LONGEST_COPIED
    is_plain = isinstance(wanted.element, _NUMBERS) and wanted.element == given.element
    return is_alike and is_plain and not is_short and not _counts_on_memory(dummy, wanted)


def _counts_on_memory(dummy: prog.VariableOp, content: prog.ArrayType) -> bool:
    """An element may stand for the array that begins there, and `a(1)` for one of any length."""
    is_open = dummy.has("assumed_size") or content.shape[-1] == 1
    users = [use.operation for use in dummy.place.uses]
    users += [use.operation for op in users if isinstance(op, prog.PartOp) for use in op.place.uses]
    is_renamed = any(isinstance(op, prog.YieldOp) for op in users)
    return is_renamed or any(map(_depends_on_layout, users)) or (is_open and _needs_upper_bounds(dummy))


def _needs_upper_bounds(dummy: prog.VariableOp) -> bool:
    def spells_them_out(op: Operation) -> bool:
        ranges = (each for each in getattr(op, "subscripts", ()) if isinstance(each, prog.Range))
        return isinstance(op, prog.ElementOp | prog.SectionOp) and all(each.last for each in ranges)

    return not all(use.index == 0 and spells_them_out(use.operation) for use in dummy.place.uses)


def _depends_on_layout(op: Operation) -> bool:
    if isinstance(op, prog.CallOp):
        return op.has("by_sequence")
    if isinstance(op, prog.InquireOp):
        return op.what.data in (prog.Inquiry.ADDRESS, prog.Inquiry.CONTIGUOUS, prog.Inquiry.STRIDE)
    return isinstance(op, prog.IntrinsicOp) and op.function.data in ("loc", "c_loc", "is_contiguous")


def _assume_shape(dummy: prog.VariableOp) -> None:
    """The argument may be longer than the dummy, whose name then goes to a section of it."""
    builder, ends, content = prog.Builder.after(dummy), list(dummy.bound_values), dummy.content
    assert isinstance(content, prog.ArrayType)
    flags = [each for each in dummy.words_of("flags") if each.startswith("intent_")]
    name = described = builder.variable(
        dummy.spelling.data,
        prog.array([None] * content.rank, content.element),
        lambda: [builder.copy(each) for each in ends[::2]],
        prog.Storage.ARGUMENT,
        flags,
        position=dummy.position,
        passing=prog.Passing.DESCRIPTOR,
    )

    def section() -> SSAValue:
        ranges = [prog.Range(*map(builder.copy, pair)) for pair in zip(ends[::2], ends[1::2], strict=True)]
        return builder.value(prog.SectionOp(described, ranges, content.shape))

    if _needs_upper_bounds(dummy):
        name = builder.associate(dummy.spelling.data, section)
        assert isinstance(name.owner, prog.AssociateOp)
        builder.fill(name.owner.lowers, lambda: [builder.copy(each) for each in ends[::2]])
    prog.replace_op(dummy, name)
