"""What the bounds of a callee's dimensions are to be, so that they stand for the columns that the loops visit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.linear import Linear, linear_form
from loopwright.analysis.liveness import is_read_after
from loopwright.analysis.places import root_of
from loopwright.dialects import claw, prog
from loopwright.lowering.claw.columns.signatures import Signature
from loopwright.lowering.claw.editing import refusal
from loopwright.lowering.claw.sums import ONE, build_linear, numeric, spelled_form


class Sweep(NamedTuple):
    """A loop over one dimension of the columns."""

    loop: prog.LoopOp
    counter: SSAValue
    current: Linear
    first: Linear
    last: Linear
    step: Linear
    passed: Linear
    """How many iterations come before the one at hand."""
    trips: Linear
    """Negative if there are none."""
    is_counter_read: bool

    @classmethod
    def of(cls, loop: prog.LoopOp) -> Sweep:
        """The terms are computed among the loop's bounds, so they last as long as the loop."""
        assert loop.bounds.block.last_op is not None
        is_read = is_read_after(root_of(loop.counter), loop)
        builder = prog.Builder.before(loop.bounds.block.last_op)
        first, last, step = map(spelled_form, loop.range)
        index, kind = linear_form(builder.load(root_of(loop.counter))), loop.range[0].type

        def divided(form: Linear) -> Linear:
            if step == ONE:
                return form
            return linear_form(
                builder.apply("div", build_linear(builder, form, kind), build_linear(builder, step, kind))
            )

        return cls(
            loop,
            root_of(loop.counter),
            index,
            first,
            last,
            step,
            divided(index - first),
            divided(last - first + step),
            is_read,
        )


class Ranges:
    def __init__(
        self,
        call: prog.CallOp,
        signature: Signature,
        sweeps: Sequence[Sweep],
        origin: Operation,
        inherited: Mapping[str, Linear] | None = None,
    ) -> None:
        """`inherited` are the caller's own bounds, where its dimensions are the callee's."""
        self.sweeps, self.origin = sweeps, origin
        self.is_inherited = inherited is not None
        self.set_values: dict[str, Linear] = dict(inherited or {})
        """The bounds that the call is to pass."""
        self.sections: dict[SSAValue, tuple[Linear, Linear]] = {}
        """For each counter, the values that give the first and last element of a promoted argument."""
        self.buffer_bounds: list[tuple[Linear, Linear]] = []
        self.buffer_subscripts: list[Linear] = []
        self._checks: list[tuple[str, Linear]] = []
        self._given: dict[str, Linear] = {}
        for actual, argument in zip(call.arguments, signature.arguments, strict=True):
            if argument.is_used and argument.name in signature.bound_names:
                value = prog.Builder.before(call).load(actual) if isinstance(actual.type, prog.RefType) else actual
                self._given[argument.name] = spelled_form(value)
                if argument.name in self.set_values:
                    self._settle(argument.name, self.set_values.pop(argument.name))
        for index, dimension in enumerate(signature.dimensions):
            self._match(dimension, sweeps[index] if sweeps else None)

    def _known(self, bound: str) -> Linear | None:
        return (self._given.get(bound) or self.set_values.get(bound)) if bound[0].isalpha() else Linear({}, int(bound))

    def _choose(self, bound: str, preferred: Linear) -> Linear:
        return self._known(bound) or self.set_values.setdefault(bound, preferred)

    def _settle(self, bound: str, needed: Linear) -> Linear:
        gap = self._choose(bound, needed) - needed
        if numeric(gap).number is None:
            self._checks.append((bound, gap))
        elif numeric(gap).number:
            text = f"the callee's columns end at `{bound}`, which is not the number of columns here"
            raise refusal("bad-forward", self.origin, text, help="name a new argument in `define dimension`")
        return needed

    def _match(self, dimension: claw.Dimension, sweep: Sweep | None) -> None:
        start = sweep.first if sweep and sweep.step == ONE else ONE
        first = self._choose(dimension.first, self._known(dimension.lower) or start)
        last = self._settle(dimension.last, first + (sweep.trips if sweep else ONE) - ONE)
        lower, upper = self._choose(dimension.lower, first), self._choose(dimension.upper, last)
        upper = last if dimension.upper == dimension.last else upper
        self.buffer_bounds.append((lower, upper))
        self.buffer_subscripts.append(first + sweep.passed if sweep else first)
        if sweep is None:
            return
        if sweep.step != ONE and (lower, upper) != (first, last):
            raise refusal("bad-forward", self.origin, "the loop over the columns must have the step 1")
        self.sections[sweep.counter] = (sweep.first + lower - first, sweep.last + upper - last)

    def build_checks(self, builder: prog.Builder) -> None:
        for bound, gap in self._checks:
            with builder.if_(lambda gap=gap: builder.apply("ne", build_linear(builder, gap), 0), ["unlikely"]):  # type: ignore[misc]
                with builder.statement():
                    builder.add(prog.FailOp(f"{bound} is not the bound of the columns that the loop visits"))

    def build_final_values(self, builder: prog.Builder, loops: Sequence[prog.LoopOp]) -> None:
        """Leaves in the counters what the loops would have, where that matters."""
        wanted = [loop for loop in loops if any(each.loop is loop and each.is_counter_read for each in self.sweeps)]
        if not wanted or self.is_inherited:
            return
        sweep = next(each for each in self.sweeps if each.loop is loops[0])
        kind = prog.content_of(sweep.counter)

        is_entered = (numeric(sweep.trips).number or 0) > 0

        def final() -> SSAValue:
            if is_entered and sweep.step == ONE:
                return build_linear(builder, sweep.last + ONE, kind)
            trips = builder.apply("max", build_linear(builder, sweep.trips, kind), 0)
            moved = trips if sweep.step == ONE else builder.apply("mul", trips, build_linear(builder, sweep.step, kind))
            return builder.apply("add", build_linear(builder, sweep.first, kind), moved)

        if wanted[-1] is not loops[0]:
            with (
                nullcontext()
                if is_entered
                else builder.if_(lambda: builder.apply("gt", build_linear(builder, sweep.trips, kind), 0))
            ):
                self.build_final_values(builder, loops[1:])
        if wanted[0] is loops[0]:
            builder.set(sweep.counter, final)
