"""Hands a parallel loop's iterations to the runtime's threads."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import count

from xdsl.context import Context
from xdsl.dialects.builtin import AnyFloat, IntegerType, ModuleOp, f64, i64
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.cost import CYCLES_FOR_A_THREAD, calls_the_maths_library
from loopwright.analysis.effects import Callees, effects_of
from loopwright.analysis.places import has_flag, root_of
from loopwright.dialects import prog
from loopwright.lowering.parallel.work import WorkEstimate
from loopwright.lowering.privates import bounds_like
from loopwright.lowering.ranges import HeldRange, set_bounds
from loopwright.lowering.reductions import accumulate, reductions_of, starting_value

_MOST_PARTIAL_RESULTS = 256
_CYCLES_FOR_A_PARTIAL_RESULT = 4000.0


@dataclass(frozen=True)
class OutlineParallelPass(ModulePass):
    """Moves each outermost parallel loop into a nested procedure, which threads call on ranges of blocks.

    parallel for i in 1..n { S(i) }  ->  procedure p(begin, end) { for i in 1+begin..end { S(i) } }; run(p, n, pieces)

    A block is one vector's iterations; or, with a reduction, those of one partial result. Neither depends on the number
    of threads, and so no result does. `pieces` is how many threads the estimated work would pay for.
    """

    name = "outline-parallel"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        callees, numbers = Callees(), count(1)
        loops = [each for each in prog.statements_in(op) if isinstance(each, prog.LoopOp) and each.has("parallel")]
        for loop in loops:
            host = prog.procedure_of(loop)
            if loop.has("parallel") and host is not None:
                _Outliner(loop, callees).outline(f"{host.symbol.data}.parallel.{next(numbers)}")


class _Outliner:
    def __init__(self, loop: prog.LoopOp, callees: Callees) -> None:
        self.loop = loop
        self.effects = effects_of(loop, callees)
        self.builder = prog.Builder.before(loop)
        self.reductions = reductions_of(loop)
        self.partials: dict[SSAValue, SSAValue] = {}
        self.width = loop.width.data if loop.width else 1

    def outline(self, symbol: str) -> None:
        builder, loop = self.builder, self.loop
        inner = [each for each in prog.statements_in(loop) if isinstance(each, prog.LoopOp)]
        for each in (loop, *inner):
            each.remove_flags("parallel")
        lasting = [variable for variable, way in loop.sharings.items() if way is not prog.Sharing.PRIVATE]
        if self.effects.has("jump") or any(prog.rank_of(prog.content_of(variable)) for variable in lasting):
            prog.remark(loop, "decision", "this loop stays on one thread: it jumps out, or its threads share an array")
            return
        if not loop.has("openmp") and self._may_touch_thread_local():
            prog.remark(loop, "decision", "this loop stays on one thread: it may use `threadprivate` variables")
            return
        if loop.width is None and not inner and any(map(calls_the_maths_library, prog.walk(loop.body))):
            # LLVM would take the vector routine or the scalar one by where a thread's range ends, and they round apart.
            loop.set(width=1)
        counter = loop.counter
        with builder.scope():
            self.held = HeldRange.of(loop, builder)
            cycles = builder.temporary("cycles", self._cycles_of_iteration)
            if self.reductions:
                self.block = builder.temporary("block", lambda: self._block_length(cycles))
            for variable in self.reductions:
                partials = prog.array([_MOST_PARTIAL_RESULTS], prog.content_of(variable))
                self.partials[variable] = builder.variable("partial", partials, lambda: [0, _MOST_PARTIAL_RESULTS - 1])
            self._procedure(symbol, [each.counter for each in inner])
            self._call(symbol, cycles)
            for variable, way in self.reductions.items():
                index = builder.variable("block", i64)
                with builder.loop(index, lambda: [0, builder.apply("sub", self._blocks(), 1), 1]), builder.statement():
                    part = builder.load(builder.element(self.partials[variable], builder.load(index)))
                    accumulate(builder, variable, way, part)
            self.held.finish(builder, counter)

    def _may_touch_thread_local(self) -> bool:
        is_blind = (self.effects.reads_exposed or self.effects.has("unknown")) and prog.settings_of(self.loop).openmp
        return is_blind or any(has_flag(root_of(each.place), "thread_local") for each in self.effects.accesses)

    def _call(self, symbol: str, cycles: SSAValue) -> None:
        builder = self.builder

        def affordable() -> SSAValue:
            work = builder.apply("mul", builder.load(cycles), builder.convert(builder.load(self.held.trips), f64))
            return builder.convert(builder.apply("min", builder.apply("mul", work, 1 / CYCLES_FOR_A_THREAD), 1e9), i64)

        pieces = builder.temporary("pieces", affordable)
        with builder.if_(lambda: builder.apply("gt", builder.load(pieces), 1)) as choice, builder.statement():
            body = builder.value(prog.ProcedureValueOp(symbol))
            builder.call("lw_threads_run", body, self._blocks(), builder.load(pieces))
        with builder.inside(choice.otherwise):
            with builder.if_(lambda: builder.apply("gt", builder.load(self.held.trips), 0)), builder.statement():
                builder.add(prog.CallOp(symbol, [builder.constant(0), self._blocks()]))

    def _blocks(self) -> SSAValue:
        return self._divided_up(self.builder.load(self.held.trips), self._length())

    def _length(self) -> SSAValue:
        return self.builder.load(self.block) if self.reductions else self.builder.constant(self.width)

    def _divided_up(self, total: SSAValue, divisor: prog.Operand) -> SSAValue:
        builder = self.builder
        return builder.apply("div", builder.apply("sub", builder.apply("add", total, divisor), 1), divisor)

    def _cycles_of_iteration(self) -> SSAValue:
        builder = self.builder
        middle = self.held.counter_after(builder, builder.apply("div", builder.load(self.held.trips), 2))
        return WorkEstimate(self.loop, self.effects, builder).of_iteration(middle)

    def _block_length(self, cycles: SSAValue) -> SSAValue:
        builder = self.builder
        worthwhile = builder.convert(builder.apply("div", _CYCLES_FOR_A_PARTIAL_RESULT, builder.load(cycles)), i64)
        length = builder.apply(
            "max", self._divided_up(builder.load(self.held.trips), _MOST_PARTIAL_RESULTS), worthwhile
        )
        return builder.apply("mul", self._divided_up(builder.apply("max", length, 1), self.width), self.width)

    def _procedure(self, symbol: str, inner_counters: list[SSAValue]) -> None:
        builder, loop = self.builder, self.loop
        # A copy of a scalar is captured in its place, so that the host can still keep the original in a register.
        copies = {
            each: builder.temporary("captured", partial(builder.load, each)) for each in self._read_only_scalars()
        }
        starts = {
            variable: builder.temporary("start", partial(starting_value, builder, variable, way))
            for variable, way in self.reductions.items()
        }
        with builder.inside(builder.add(prog.ProcedureOp(symbol, flags=["private"])).body):
            begin, end = (
                builder.variable(name, i64, storage=prog.Storage.ARGUMENT, position=index, passing=prog.Passing.VALUE)
                for index, name in enumerate(("begin", "end"))
            )
            own = {each: builder.temporary(_spelling(each), partial(builder.load, copies[each])) for each in copies}
            for each in dict.fromkeys([loop.counter, *loop.shared, *inner_counters]):
                if not loop.is_ancestor(each.owner):
                    own[each] = builder.variable(_spelling(each), prog.content_of(each), bounds_like(builder, each))
            last_values = [variable for variable, way in loop.sharings.items() if way is prog.Sharing.LAST]
            if self.reductions:
                self._reduce_each_block(own, starts, begin, end)
            else:
                self._place_loop(own, lambda: [builder.load(begin), builder.load(end)])
            for variable in last_values:
                with builder.if_(lambda: builder.apply("eq", builder.load(end), self._blocks())):
                    builder.set(variable, partial(builder.load, own[variable]))

    def _reduce_each_block(
        self, own: dict[SSAValue, SSAValue], starts: dict[SSAValue, SSAValue], begin: SSAValue, end: SSAValue
    ) -> None:
        builder = self.builder
        index = builder.variable("block", i64)
        with builder.loop(index, lambda: [builder.load(begin), builder.apply("sub", builder.load(end), 1), 1]):
            for variable, start in starts.items():
                builder.set(own[variable], partial(builder.load, start))
            self._place_loop(own, lambda: [builder.load(index), builder.apply("add", builder.load(index), 1)])
            for variable, partials in self.partials.items():
                with builder.statement():
                    builder.store(builder.load(own[variable]), builder.element(partials, builder.load(index)))

    def _place_loop(self, own: dict[SSAValue, SSAValue], blocks: prog.Values) -> None:
        """Moves the loop here, to run from the start of one block to that of another."""
        builder, loop, held = self.builder, self.loop, self.held

        def bounds() -> list[SSAValue]:
            begin, end = (builder.apply("mul", block, self._length()) for block in blocks())
            final = builder.apply("sub", builder.apply("min", end, builder.load(held.trips)), 1)
            return [held.counter_after(builder, begin), held.counter_after(builder, final), held.step_value(builder)]

        builder.move(loop)
        for op in [loop, *prog.walk(loop.body)]:
            if any(operand in own for operand in op.operands):
                op.operands = [own.get(operand, operand) for operand in op.operands]
        set_bounds(builder, loop, bounds)

    def _read_only_scalars(self) -> list[SSAValue]:
        users: dict[SSAValue, set[type[Operation]]] = {}
        for op in prog.walk(self.loop.body):
            for operand in op.operands:
                if isinstance(operand.owner, prog.VariableOp) and not self.loop.is_ancestor(operand.owner):
                    users.setdefault(operand, set()).add(type(op))
        return [
            variable
            for variable, kinds in users.items()
            if kinds == {prog.LoadOp}
            and isinstance(prog.content_of(variable), (IntegerType, AnyFloat, prog.LogicalType, prog.AddressType))
            and not has_flag(variable, "optional", "volatile", "thread_local")
            and not self.effects.may_write(variable)
            and variable not in self.loop.shared
        ]


def _spelling(variable: SSAValue) -> str:
    return variable.owner.spelling.data if isinstance(variable.owner, prog.Declaration) else "private"
