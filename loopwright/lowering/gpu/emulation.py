"""A kernel as a procedure of the host, which runs the threads of one block in turn.

The threads of a block all run up to a barrier before any goes past it, so a missing barrier gives a wrong result.
"""

from __future__ import annotations

from itertools import groupby

from xdsl.dialects import gpu
from xdsl.dialects.builtin import i64
from xdsl.ir import Operation, Region, SSAValue

from loopwright.dialects import offload, prog
from loopwright.lowering.gpu.threads import QUESTIONS, Question, ThreadBuilder, answer_questions


def emulated(kernel: prog.ProcedureOp, threads: int) -> prog.ProcedureOp:
    """It takes the words of the arguments, and then the grid's shape, a block's shape and the block's place."""
    copy = prog.Builder.after(kernel).move(kernel.clone())
    copy.set(symbol=f"{kernel.symbol.data}.emulated", flags=prog.words(["private", "bind_c", "compact"]))
    _Emulation(copy, threads).write()
    return copy


def _has_barrier(op: Operation) -> bool:
    return any(isinstance(each, gpu.BarrierOp) for each in (op, *prog.statements_in(op)))


class _Emulation:
    def __init__(self, procedure: prog.ProcedureOp, threads: int) -> None:
        self.procedure, self.threads = procedure, threads
        parameters, builder = procedure.arguments, prog.Builder.at_start(procedure.body)
        self.words, self.shape = (self._argument(builder, name, at) for at, name in enumerate(("words", "shape")))
        self.answers = {
            question: [self._size(builder, number * offload.AXES + axis) for axis in range(offload.AXES)]
            for number, question in enumerate(QUESTIONS[:-1])
        }
        self.thread = builder.temporary("thread", lambda: builder.constant(0))
        for index, parameter in enumerate(parameters):
            self._unpack(parameter, index)

    @staticmethod
    def _argument(builder: prog.Builder, name: str, position: int) -> SSAValue:
        return builder.variable(
            name,
            prog.array([None], i64),
            lambda: [0],
            prog.Storage.ARGUMENT,
            ["assumed_size"],
            position=position,
            passing=prog.Passing.REFERENCE,
        )

    def _size(self, builder: prog.Builder, index: int) -> SSAValue:
        return builder.temporary("size", lambda: builder.load(builder.element(self.shape, index)))

    def _unpack(self, parameter: prog.VariableOp, index: int) -> None:
        builder, content = prog.Builder.before(parameter), parameter.content
        kind = prog.ADDRESS if isinstance(content, prog.ArrayType) else content

        def read() -> SSAValue:
            word = builder.load(builder.element(self.words, index))
            return (
                builder.convert(word, kind)
                if kind in (i64, prog.ADDRESS)
                else builder.apply("bitcast", word, kind=kind)
            )

        variable = builder.temporary(parameter.spelling.data, read)
        for inquiry in [use.operation for use in parameter.place.uses] if kind == prog.ADDRESS else ():
            prog.replace_op(inquiry, prog.Builder.before(inquiry).load(variable))
        prog.replace_op(parameter, variable)

    def write(self) -> None:
        thread = self.procedure.body.block.last_op
        assert isinstance(thread, prog.BlockOp)
        self._in_phases(thread.body) if _has_barrier(thread) else self._for_each_thread([thread])
        answer_questions(self.procedure, self._answer)

    def _answer(self, builder: prog.Builder, question: Question, axis: int) -> SSAValue:
        if question is not gpu.ThreadIdOp:
            return builder.load(self.answers[question][axis])
        index, sizes = builder.load(self.thread), self.answers[gpu.BlockDimOp]
        for size in sizes[:axis]:
            index = builder.apply("shr", index, builder.apply("trailing_zeros", builder.load(size)))
        return builder.apply("and", index, builder.apply("sub", builder.load(sizes[axis]), 1))

    def _for_each_thread(self, ops: list[Operation]) -> None:
        builder = ThreadBuilder.after(ops[-1])
        with builder.loop(self.thread, lambda: [0, builder.apply("sub", builder.threads_in_block(), 1), 1]) as loop:
            loop.set(width=1)
            for op in ops:
                builder.move(op)
        builder.set(self.thread, lambda: 0)

    def _in_phases(self, region: Region) -> None:
        """The bounds or the test of a construct with a barrier are the same for all threads, so the first's serve."""
        declarations = [op for op in region.block.ops if isinstance(op, prog.VariableOp)]
        for variable in declarations:
            prog.Builder.at_start(region).move(variable)
        statements = [op for op in region.block.ops if not isinstance(op, prog.VariableOp)]
        groups = [(is_joint, list(ops)) for is_joint, ops in groupby(statements, _has_barrier)]
        phases = {op: None if is_joint else number for number, (is_joint, ops) in enumerate(groups) for op in ops}
        for variable in declarations:
            users = [use.operation for use in variable.place.uses]
            used_in = {phases.get(region.block.find_ancestor_op_in_block(op) or op) for op in users}
            is_joint = variable.has("shared") or any(isinstance(op, prog.LoopOp) and _has_barrier(op) for op in users)
            if not is_joint and (len(used_in) > 1 or None in used_in):
                self._give_each_thread(variable)
        for is_joint, ops in groups:
            if not is_joint:
                self._for_each_thread(ops)
            for op in ops if is_joint else ():
                self._enter(op)

    def _enter(self, op: Operation) -> None:
        if isinstance(op, gpu.BarrierOp):
            prog.erase(op)
        for region in op.regions if op.parent else ():
            if not isinstance(region.block.last_op, prog.YieldOp):
                self._in_phases(region)

    def _give_each_thread(self, variable: prog.VariableOp) -> None:
        """Every thread's copy lasts from one phase to the next."""
        builder, content = ThreadBuilder.before(variable), variable.content
        shape = content.shape if isinstance(content, prog.ArrayType) else ()
        ends = [*variable.bound_values]
        copies = builder.variable(
            variable.spelling.data,
            prog.array([*shape, self.threads], prog.element_of(content)),
            lambda: [*map(builder.copy, ends), 0, self.threads - 1],
        )
        for use in list(variable.place.uses):
            op = use.operation
            builder = ThreadBuilder.before(op)
            if shape:
                assert isinstance(op, prog.ElementOp)
                prog.replace_op(op, builder.element(copies, *op.subscripts, builder.load(self.thread)))
            else:
                op.operands[use.index] = builder.element(copies, builder.load(self.thread))
        prog.erase(variable)
