"""Hands values on from each lane to the next, for a loop whose iterations take them from the one before.

Before a vector runs, its body is rehearsed with the stores going to variables, which shows what each lane leaves.
A value that follows itself is guessed by a scan, and rehearsed until it no longer changes: each time, one more lane at
least comes right, and a good guess needs only the one rehearsal that confirms it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial, reduce

from xdsl.dialects.builtin import IntegerType, i1, i32, i64
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.analysis.carries import Carries, Carry, Slope, is_steady
from loopwright.analysis.effects import expression_ops
from loopwright.analysis.linear import integer_range
from loopwright.dialects import prog
from loopwright.lowering.vector.accesses import Access
from loopwright.lowering.vector.context import Lockstep
from loopwright.lowering.vector.expressions import Expressions

Variables = Mapping[Carry, SSAValue]


class Relay:
    """One iteration must have run already, and all vectors must be whole."""

    def __init__(self, context: Lockstep, carries: Carries, build_body: Callable[[Lockstep], None]) -> None:
        self.context, self.builder, self.carries, self.build_body = context, context.builder, carries, build_body
        self.taken = [each for each in carries.written if each.is_taken]
        self.previous = {each: self.builder.temporary("previous", partial(self._seed, each)) for each in self.taken}
        """What the lanes of the vector before have left."""

    def _seed(self, carry: Carry) -> SSAValue:
        place = carry.place if carry.is_variable else self._expressions().first_place(carry.trailing[0].operands[0])
        return self.context.broadcast(self.builder.load(place))

    def _expressions(self) -> Expressions:
        return Expressions(self.context, None, False)

    def one_vector(self) -> None:
        builder, guessed = self.builder, self.carries.guessed
        left = {each: self._copy(self.previous[each]) for each in self.taken}
        for ready in self.carries.rounds:
            self._keep(self._rehearse(self._handed_on(left)), left, ready)
        if len(guessed) > 1:
            self._keep(self._rehearse(self._handed_on(left) | self._neutral(guessed)), left, guessed)
        for carry in guessed:
            self._guess(carry, left)
        if guessed:
            self._confirm(left)
        self._perform(left)
        for carry in self.taken:
            builder.set(self.previous[carry], partial(builder.load, left[carry]))

    def _copy(self, variable: SSAValue) -> SSAValue:
        return self.builder.temporary("carried", lambda: self.builder.load(variable))

    def _keep(self, found: Variables, left: Variables, carries: Iterable[Carry]) -> None:
        for carry in carries:
            self.builder.set(left[carry], partial(self.builder.load, found[carry]))

    def _handed_on(self, left: Variables) -> dict[Carry, SSAValue]:
        builder, width = self.builder, self.context.width

        def moved(carry: Carry) -> SSAValue:
            vectors = builder.load(self.previous[carry]), builder.load(left[carry])
            return self.context.shuffle(*vectors, range(width - 1, 2 * width - 1))

        return {carry: builder.temporary("taken", partial(moved, carry)) for carry in self.taken}

    def _rehearse(self, taken: Variables) -> Variables:
        """Gives what the lanes would leave."""
        context = replace(self.context, renamed=dict(self.context.renamed), handed={})
        for variable in context.shapes.loop.shared:
            if variable in context.renamed and context.shapes.loop.sharings[variable] is not prog.Sharing.PRIVATE:
                context.renamed[variable] = self._copy(context.renamed[variable])
        left = {}
        for carry in self.carries.written:
            if carry.is_variable and carry.is_taken:
                left[carry] = context.renamed[carry.place] = self._copy(taken[carry])
            elif not carry.is_variable:
                left[carry] = self.builder.temporary("element", partial(self._before_its_store, carry))
                context.handed |= dict.fromkeys([*carry.stores, *carry.loads], left[carry])
        context.handed |= _by_trailing_load(taken)
        self.build_body(context)
        return left

    def _before_its_store(self, carry: Carry) -> SSAValue:
        if not carry.loads and (carry.is_always_stored or not carry.trailing):
            return self.builder.constant(0, self.context.vector_of(prog.content_of(carry.place)))
        return self._lanes_of(carry).load()

    def _lanes_of(self, carry: Carry) -> Access:
        expressions = self._expressions()
        expressions.first_place(carry.place)
        return Access(expressions, carry.place)

    def _perform(self, left: Variables) -> None:
        """Elements that are known by now are stored whole, which spares their branches the masks."""
        builder, context, taken = self.builder, replace(self.context, handed={}), self._handed_on(left)
        known = [each for each in self.taken if each.is_always_stored and not each.is_variable]
        results: dict[Carry, SSAValue] = {}
        for carry in self.carries.written:
            if carry.is_variable and carry.is_taken:
                builder.set(context.renamed[carry.place], partial(builder.load, taken[carry]))
            elif carry.is_variable:
                results[carry] = lanes = self._filled(0, context.vector_of(prog.content_of(carry.place)))
                context.handed |= dict.fromkeys([*carry.stores, *carry.loads], lanes)
                context.changed[lanes] = self._filled(0, context.vector_of(i1))
            elif carry in known:
                element = builder.temporary("element", partial(self._before_its_store, carry))
                context.handed |= dict.fromkeys([*carry.stores, *carry.loads], element)
        context.handed |= _by_trailing_load(taken)
        self.build_body(context)
        for carry in known:
            with builder.statement():
                self._lanes_of(carry).store(builder.load(left[carry]), None, is_blend=False)
        for carry, lanes in results.items():
            self._store_the_last(carry.place, lanes, context.changed.pop(lanes))

    def _filled(self, number: int, kind: Attribute) -> SSAValue:
        return self.builder.temporary("filled", lambda: self.builder.constant(number, kind))

    def _store_the_last(self, variable: SSAValue, lanes: SSAValue, changed: SSAValue) -> None:
        builder, context = self.builder, self.context
        with builder.if_(lambda: context.any_of(builder.load(changed))), builder.statement():
            numbers = builder.apply("select", builder.load(changed), context.numbered(1, i32), 0)
            last = builder.convert(context.lanes("reduce_max", numbers, kind=i32), i64)
            builder.store(context.lanes("extract", builder.load(lanes), last, kind=prog.content_of(variable)), variable)

    def _confirm(self, left: Variables) -> None:
        builder, guessed = self.builder, self.carries.guessed
        is_wrong = self._filled(1, i1)
        with builder.while_(lambda: builder.load(is_wrong)):
            found = self._rehearse(self._handed_on(left))
            with builder.statement():
                tests = (builder.apply("ne", builder.load(found[each]), builder.load(left[each])) for each in guessed)
                builder.store(self.context.any_of(reduce(partial(builder.apply, "or"), tests)), is_wrong)
            # If the guess is kept where it is right, the next vector need not wait for the rehearsal.
            with builder.if_(lambda: builder.load(is_wrong), ["unlikely"]):
                self._keep(found, left, guessed)

    # Guessing

    def _neutral(self, carries: Iterable[Carry], is_opposite: bool = False) -> dict[Carry, SSAValue]:
        """Values that lose each comparison, or win it, and leave room for a slope."""
        found = {}
        for carry in carries:
            kind = prog.content_of(carry.place)
            least, greatest = integer_range(kind)
            is_low = (_extreme_of(carry) == "max") != is_opposite
            found[carry] = self._filled(least * 3 // 4 if is_low else greatest * 3 // 4, self.context.vector_of(kind))
        return found

    def _guess(self, carry: Carry, left: Variables) -> None:
        """For x = max(a, x' + b), where s sums b: x - s is a running maximum of a - s."""
        if carry not in carry.flow:
            self._keep(self._rehearse(self._handed_on(left)), left, [carry])
            return
        builder, kind, extreme = self.builder, prog.content_of(carry.place), _extreme_of(carry)
        assert isinstance(kind, IntegerType)
        signed, width = IntegerType(kind.bitwidth), self.context.width
        alone = self._rehearse(self._handed_on(left) | self._neutral([carry]))[carry]
        sums = builder.temporary("slopes", self._summed_slopes(carry, left, signed))
        with builder.statement():
            own = builder.apply("sub", builder.convert(builder.load(alone), signed), builder.load(sums))
            before = builder.convert(builder.load(self.previous[carry]), signed)
            running = builder.apply(
                extreme, self._scan(extreme, own), self.context.shuffle(before, before, [width - 1] * width)
            )
            builder.store(builder.convert(builder.apply("add", running, builder.load(sums)), kind), left[carry])

    def _summed_slopes(self, carry: Carry, left: Variables, kind: IntegerType) -> Callable[[], SSAValue]:
        builder, context, extreme = self.builder, self.context, _extreme_of(carry)
        slopes = [each for each in carry.flow[carry].slopes if each is not None]
        if all(self._is_known_early(value) for slope in slopes for _, value in slope):

            def evenly() -> SSAValue:
                steps = [self._total(each, kind) for each in sorted(slopes, key=self._order_of)]
                step = context.broadcast(reduce(partial(builder.apply, extreme), steps))
                return builder.apply("mul", builder.apply("add", context.numbered(1, kind), 1), step)

            return evenly
        winning = self._neutral([carry], is_opposite=True)
        raised = self._rehearse(self._handed_on(left) | winning)[carry]
        steepest = integer_range(kind)[1] // (2 * context.width)

        def unevenly() -> SSAValue:
            rise = builder.apply(
                "sub", *(builder.convert(builder.load(each), kind) for each in (raised, winning[carry]))
            )
            # Where the carry is not used at all, it falls too steeply to matter.
            return self._scan("add", builder.apply("min", builder.apply("max", rise, -steepest), steepest))

        return unevenly

    def _order_of(self, slope: Slope) -> list[tuple[int, int]]:
        """That of the text, so that the same program gives the same code."""
        ops: list[Operation] = list(prog.walk(self.context.shapes.loop.body))
        return [(sign, ops.index(op)) for sign, value in slope if isinstance(op := value.owner, Operation)]

    def _is_known_early(self, value: SSAValue) -> bool:
        """Whether it is the same in all iterations, and safe to compute whichever way they go."""
        for op in expression_ops(value):
            is_variable = isinstance(op, prog.LoadOp) and isinstance(op.place.owner, prog.VariableOp)
            is_sum = isinstance(op, prog.ApplyOp) and op.function.data in ("add", "sub", "neg", "convert", "paren")
            if not (is_sum or isinstance(op, prog.ConstantOp) or (is_variable and not _is_optional(op))):
                return False
        return isinstance(value.type, IntegerType) and is_steady(value, self.context.shapes.loop)

    def _total(self, slope: Slope, kind: IntegerType) -> SSAValue:
        builder, total = self.builder, self.builder.constant(0, kind)
        for sign, value in slope:
            total = builder.apply("add" if sign > 0 else "sub", total, builder.convert(builder.copy(value), kind))
            assert isinstance(total.owner, prog.ApplyOp)
            total.owner.add_flags("wraps")
        return total

    def _scan(self, function: str, vector: SSAValue) -> SSAValue:
        """The upper half of each block takes in the last lane of the lower half, for ever larger blocks."""
        width = self.context.width
        for half in (1 << step for step in range(width.bit_length() - 1)):
            rest = self.builder.constant(0, vector.type) if function == "add" else vector
            order = [
                lane - lane % half - 1 if lane & half else lane + width * (rest is not vector) for lane in range(width)
            ]
            vector = self.builder.apply(function, vector, self.context.shuffle(vector, rest, order))
        return vector


def _by_trailing_load(taken: Variables) -> dict[Operation, SSAValue]:
    return {load: variable for carry, variable in taken.items() for load in carry.trailing}


def _is_optional(load: Operation) -> bool:
    return isinstance(variable := load.operands[0].owner, prog.VariableOp) and variable.has("optional")


def _extreme_of(carry: Carry) -> str:
    """One that does not follow itself goes with those that it follows."""
    extremes = [each.flow[each].extremes for each in (carry, *carry.flow) if each in each.flow]
    return min(extremes[0]) if extremes else "max"
