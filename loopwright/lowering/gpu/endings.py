"""Run-time errors and `stop` in a kernel: a thread leaves a note and gives up, and the host acts on the note."""

from __future__ import annotations

from collections.abc import Iterable

from xdsl.dialects.builtin import IntegerType, i64
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.endings import is_ending
from loopwright.dialects import prog
from loopwright.lowering.gpu.last_words import LastWords

WORK = "gpu.work"
"""The label of the block that holds a thread's iterations."""


class Endings:
    def __init__(self, root: Operation, host: prog.Builder, last_words: Iterable[LastWords]) -> None:
        self.last_words: dict[Operation, LastWords] = {each.failure: each for each in last_words}
        self.ops = [op for op in prog.walk(root) if is_ending(op)]
        self.note: SSAValue | None = None
        """The number of the ending, or zero, and then its operands."""
        if self.ops:
            last = max(len(op.operands) for op in self.ops)
            self.note = host.variable("ending", prog.array([last + 1], i64), lambda: [0, last])
            with host.statement():
                host.store(0, host.element(self.note, 0))

    def act_on_host(self, host: prog.Builder) -> None:
        for number, op in enumerate(self.ops, 1):
            self._act(host, op, number)

    def _act(self, host: prog.Builder, op: Operation, number: int) -> None:
        def noted(index: int) -> SSAValue:
            assert self.note is not None
            return host.load(host.element(self.note, index))

        with host.if_(lambda: host.apply("eq", noted(0), number), flags=["unlikely"]), host.statement():
            if op in self.last_words:
                self.last_words[op].say(host, [noted(index + 1) for index in range(len(op.operands))])
                return
            values = {
                each: host.convert(noted(index), each.type) if _is_noted(each) else host.copy(each)
                for index, each in enumerate(op.operands, 1)
            }
            host.move(op.clone(values))

    def note_on_device(self, note: SSAValue) -> None:
        for number, op in enumerate(self.ops, 1):
            builder = prog.Builder.before(op)
            claim = [builder.element(note, 0), builder.constant(0), builder.constant(number)]
            is_first = builder.apply("eq", builder.value(prog.AtomicOp("compare_exchange", claim, "monotonic")), 0)
            with builder.if_(lambda: is_first), builder.statement():  # noqa: B023
                for index, each in enumerate(op.operands, 1):
                    if _is_noted(each):
                        builder.store(builder.convert(each, i64), builder.element(note, index))
            builder.add(prog.JumpOp(prog.Jump.EXIT, WORK))
            prog.erase(op)


def _is_noted(value: SSAValue) -> bool:
    return isinstance(value.type, IntegerType) and not isinstance(value.owner, prog.ConstantOp)
