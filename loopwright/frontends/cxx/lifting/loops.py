"""A layer of the lifter: loops that count, whatever the type of their counter."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial

from xdsl.dialects.builtin import i32, i64
from xdsl.ir import Attribute, SSAValue

from loopwright.dialects import cxx, prog
from loopwright.frontends.cxx.lifting.expressions import WideCounter
from loopwright.frontends.cxx.lifting.memory import Rules
from loopwright.frontends.cxx.lifting.objects import Cell, Lessons, Meaning, Outside
from loopwright.frontends.cxx.lifting.ranges import Polynomial, values_of
from loopwright.frontends.cxx.lifting.statements import StatementLifter, continues_in, jumps_out
from loopwright.frontends.cxx.syntax.kinds import is_integer, value_range
from loopwright.frontends.cxx.syntax.loop_headers import Counting, Header, Limit, counting_of, header_of
from loopwright.frontends.cxx.syntax.tree import Kind, Node
from loopwright.frontends.cxx.syntax.usage import assigned_in
from loopwright.frontends.cxx.syntax.while_loops import while_counting

_LARGEST = value_range(i64)[1]
_FAR = 1 << 61
_MOST_COPIES = 400

Index = Callable[[], SSAValue]


class Uncounted(Exception):
    """A loop looked as if it counted, but does not."""


class LoopLifter(StatementLifter):
    def __init__(
        self, procedure: prog.ProcedureOp, function: Node, statements: Sequence[Node], rules: Rules, lessons: Lessons
    ) -> None:
        super().__init__(procedure, function, statements, rules, lessons)
        self._copies_left = _MOST_COPIES
        self.replaced_counters: dict[str, None] = {}
        self.wide_loops: set[prog.LoopOp] = set()
        self.uncounted: dict[Node, str] = {}
        """The loops that do not count, each with the reason."""
        self._taken_steps: set[Node | None] = set()

    def _evaluate(self, node: Node) -> Meaning:
        return self.value(node.children[0]) if node in self._taken_steps else super()._evaluate(node)

    def for_loop(self, node: Node) -> None:
        if node.kind == Kind.WHILE:
            header = Header(None, node.children[0], None, node.children[1])
            counting = None if self.rules.keeps_text else while_counting(node, self.frame.usage)
        else:
            counting = counting_of(header := header_of(node))
        if counting is None or (counting.other_advances and continues_in(header.body)):
            self.uncounted[node] = "its header does not step an integer towards a bound"
        elif node in self.lessons.unstable:
            self.uncounted[node] = self.lessons.unstable[node]
        else:
            try:
                with self.attempt(Uncounted), self.builder.scope() if counting.other_starts else nullcontext():
                    self._counted_loop(node, header, counting)
                return
            except Uncounted as reason:
                self.uncounted[node] = str(reason)
        with self.builder.scope() if header.start else nullcontext():
            if header.start is not None:
                self.statement(header.start)
            self.while_loop(header)

    @contextmanager
    def attempt(self, failure: type[Exception]) -> Iterator[None]:
        """Takes back what was built, if it fails so."""
        block, last = self.builder.block, self.builder.block.last_op
        counts, required = (len(self.mentions), len(self.aliases)), dict(self.ranges.required)
        try:
            yield
        except failure:
            while (op := block.last_op) is not None and op is not last and not self.interface.is_at_top(op):
                block.erase_op(op, safe_erase=False)
            del self.mentions[counts[0] :], self.aliases[counts[1] :]
            self.ranges.required = required
            raise

    def _counted_loop(self, node: Node, header: Header, counting: Counting) -> None:
        for start in counting.other_starts:
            self.declare(start)
        declaration, kind = counting.counter, counting.counter.type
        compared = {limit.side.type.content for limit in counting.limits}
        is_wide = kind.content not in (i32, i64) or compared != {kind.content}
        own = self._own_place(node, counting, is_wide)
        if is_wide or own is None:
            counter = self.new_counter(declaration, i64 if is_wide else kind.content)
        else:
            counter = self.place_of(own, declaration)
        loop = self.builder.add(prog.LoopOp(counter))
        outer = self.frame.bindings.get(declaration)
        bounds = _Bounds(self, counting, is_wide)
        self.builder.fill(loop.bounds, lambda: bounds.build(own), prog.content_of(counter))
        loop.add_flags(*[cxx.ASCENDS] * (prog.integer_value(loop.range[2]) is None))
        self.loops[loop] = node
        self.wide_loops |= {loop} if is_wide else set()
        if is_wide or own is None:
            name = self.type_spelling(declaration, kind)
            self.frame.bindings[declaration] = (
                WideCounter(counter, kind, None, name) if is_wide else Cell(counter, kind)
            )

        def body(value: int | None = None) -> None:
            if value is not None:
                self.alias(declaration, partial(self.builder.constant, value, kind.content), self.frame)
            self.body(header.body)
            for advance in counting.other_advances:
                self.declare(advance)

        try:
            self._taken_steps.add(counting.step_in_body)
            if own is not None or declaration in assigned_in(header.body) or not self._unroll(loop, node, body):
                with self.builder.inside(loop.body), self.looping(loop):
                    body()
        finally:
            self._taken_steps.discard(counting.step_in_body)
            self.frame.bindings.pop(declaration, None)
            if outer is not None:
                self.frame.bindings[declaration] = outer
        if is_wide and own is not None and self._outlives(node, counting):
            self.builder.location = loop.location
            with self.builder.statement():
                self.write(own, self.builder.load(counter), declaration)

    def _outlives(self, loop: Node, counting: Counting) -> bool:
        usage = self.frame.usage
        return not usage.is_private(counting.counter) or usage.is_read_after(counting.counter, [loop])

    def _own_place(self, loop: Node, counting: Counting, is_wide: bool) -> Meaning | None:
        """The user's variable, unless the loop may as well have one of its own."""
        declaration, start = counting.counter, loop.children[0]
        is_declared = start.kind == Kind.DECLARATIONS and any(each.declared is declaration for each in start.children)
        if counting.first is not None and (is_declared or not self._outlives(loop, counting)):
            if not is_declared and self.is_spelling and declaration not in self.frame.bindings:
                self.replaced_counters[declaration.spelling] = None
            return None
        test = counting.limits[0].side
        own = self.evaluate_unspelled(
            next(each for each in test.walk() if each.kind == Kind.NAME and each.variable is declaration)
        )
        if not isinstance(own, Outside | Cell) or isinstance(own, WideCounter):
            raise Uncounted("its counter is that of another loop")
        if not isinstance(self.place_of(own, declaration).owner, prog.VariableOp):
            raise Uncounted("its counter is a reference")
        if is_wide and not self.frame.usage.is_private(declaration):
            raise Uncounted("other code may see its counter")
        return own

    def evaluate_unspelled(self, node: Node) -> Meaning:
        count = len(self.mentions)
        meaning = self.evaluate(node)
        del self.mentions[count:]
        return meaning

    def repeat(self, node: Node, named: Node, count: Callable[[], SSAValue], body: Callable[[Index], None]) -> None:
        """Builds a loop that the source has only implicitly, and whose index starts at 0."""
        counter = self.new_counter(named, i64, "_index")
        loop = self.builder.add(prog.LoopOp(counter))
        self.builder.fill(loop.bounds, lambda: [0, self.widening.plus(count(), -1), 1], i64)
        self.loops[loop] = node
        if node.kind == Kind.RANGE_FOR:
            loop.set(names=prog.words([prog.ascii_text(named.spelling)]))
        if not self._unroll(loop, node, lambda value: body(partial(self.builder.constant, value))):
            with self.builder.inside(loop.body), self.looping(loop):
                body(partial(self.builder.load, counter))

    def _unroll(self, loop: prog.LoopOp, node: Node, body: Callable[[int], None]) -> bool:
        """Puts copies of its body in the place of an empty loop, if an earlier attempt asked for that."""
        values = values_of(loop) if node in self.lessons.unrolled else None
        if values is None or len(values) > self._copies_left or any(jumps_out(node.children[-1])):
            return False
        self._copies_left -= len(values)
        prog.erase(loop)
        for value in values:
            body(value)
        return True

    def new_counter(self, declaration: Node, content: Attribute, suffix: str = "") -> SSAValue:
        variable = prog.VariableOp(
            prog.ascii_text(declaration.spelling.strip("_=" if suffix else "") + suffix), content
        )
        if self.is_spelling and not suffix and (name := declaration.name_span) is not None:
            prog.set_span(variable, name, key="span" if content == declaration.type.content else "widens")
        return self.interface.declare(variable)


class _Bounds:
    """Works out the first value, the last and the step of a loop that counts."""

    def __init__(self, lifter: LoopLifter, counting: Counting, is_wide: bool) -> None:
        self.lifter = lifter
        self.numbers, self.ranges = lifter.numbers, lifter.ranges
        self.counting = counting
        self.is_wide = is_wide
        self.declared = counting.counter.type.content
        self.kind = i64 if is_wide else self.declared

    def build(self, own: Meaning | None) -> list[SSAValue]:
        lifter, counting, stores = self.lifter, self.counting, self.lifter.stores
        if counting.first is not None:
            start = self._exact(lifter.scalar(counting.first, self.declared))
        else:
            assert own is not None
            start = self._exact(lifter.number(lifter.read(own, counting.counter), self.declared, counting.counter))
        step, sign = self._step()
        first = self._plus(start, -1) if counting.steps_in_test else start
        last, *others = [self._last(limit, start, step, sign) for limit in counting.limits]
        for other in others:
            last = self.numbers.apply("min" if sign > 0 else "max", last, other)
        if lifter.stores != stores:
            raise Uncounted("its header has side effects")
        self._forbid_wrapping(start, last, step, sign)
        return [first, last, step]

    def _exact(self, value: SSAValue) -> SSAValue:
        if not self.is_wide:
            return self.numbers.convert(self.lifter.widening.subscript(value, is_guarded=False), self.kind)
        if (wide := self.lifter.widening.exact(value)) is not None:
            return wide
        # A loop between two numbers from memory could not end if it counted as far as 2^63.
        is_plain = all(each.relation[0] == "<" and each.side.variable for each in self.counting.limits)
        if not is_plain or not isinstance(value.owner, prog.LoadOp):
            raise Uncounted("its bound might wrap around")
        return self.numbers.convert(self.numbers.apply("min", value, _LARGEST - (1 << 32)), i64)

    def _plus(self, value: SSAValue, number: int) -> SSAValue:
        return self.lifter.widening.plus(value, number)

    def _step(self) -> tuple[SSAValue, int]:
        written, sign = self.counting.step, self.counting.sign
        if written is None:
            return self.lifter.builder.constant(sign, self.kind), sign
        amount = self.lifter.scalar(written)
        if not is_integer(amount.type) or (
            not self.is_wide and amount.type != self.kind and prog.integer_value(amount) is None
        ):
            raise Uncounted("its step has another type than its counter")
        step = self._exact(amount)
        if (number := prog.integer_value(step)) is not None:
            if not 0 < abs(number) < 1 << 30:
                raise Uncounted("its step is zero or huge")
            return (step if sign > 0 else self.numbers.apply("neg", step)), sign if number > 0 else -sign
        if sign < 0 or not self.ranges.require(self._polynomial(step) - 1):
            raise Uncounted("the sign of its step is not known")
        return step, sign

    def _last(self, limit: Limit, start: SSAValue, step: SSAValue, sign: int) -> SSAValue:
        lifter = self.lifter
        bound = self._exact(lifter.scalar(limit.bound)) if limit.bound else lifter.builder.constant(0, self.kind)
        shifts = [(each, self._exact(lifter.scalar(term))) for each, term in limit.shifts]
        if shifts:
            moved = sum((self._polynomial(shift) * each for each, shift in shifts), self._polynomial(start))
            self._keep_side_in_range(limit, moved, bound, step, sign)
        for each, shift in shifts:
            bound = self.numbers.apply("sub" if each > 0 else "add", bound, shift)
        if limit.relation == "!=":
            is_reached = self.ranges.require((self._polynomial(bound) - self._polynomial(start)) * sign)
            if prog.integer_value(step) != sign or not is_reached:
                raise Uncounted("its counter might step over its bound")
        elif (limit.relation[0] == "<") != (sign > 0):
            raise Uncounted("its counter moves away from its bound")
        is_included = limit.relation in ("<=", ">=") or self.counting.steps_in_test
        if not is_included and prog.integer_value(bound) == value_range(self.kind)[sign < 0]:
            raise Uncounted("it never runs")
        return bound if is_included else self._plus(bound, -sign)

    def _keep_side_in_range(self, limit: Limit, begun: Polynomial, bound: SSAValue, step: SSAValue, sign: int) -> None:
        """In `i + 1 < n` the sum must not wrap either."""
        side = limit.side.bare
        if not any(prog.is_unsigned(each.type.content) for each in (side, limit.side)):
            return
        ended = self._polynomial(bound) + self._polynomial(step) - (0 if limit.relation[-1] == "=" else sign)
        self._require_within(
            [begun, ended][:: 1 if sign > 0 else -1], [side.type.content, limit.side.type.content], begun
        )

    def _forbid_wrapping(self, start: SSAValue, last: SSAValue, step: SSAValue, sign: int) -> None:
        if not self.is_wide:
            if self.kind == i64 and not self.lifter.rules.keeps_text:
                # An empty range may be given as from the greatest number to the least, whose difference overflows.
                self.ranges.require(self._polynomial(start) * -sign + _FAR)
                self.ranges.require(self._polynomial(last) * sign + _FAR)
            return
        kinds = [self.declared, *(limit.side.type.content for limit in self.counting.limits)]
        begun = self._polynomial(start)
        ended = self._polynomial(last) + (0 if self.counting.steps_in_test else self._polynomial(step))
        self._require_within([begun, ended] if sign > 0 else [ended, begun], kinds, begun)

    def _require_within(self, ends: list[Polynomial], kinds: list[Attribute], start: Polynomial) -> None:
        least = max(value_range(kind)[0] for kind in kinds)
        greatest = min(value_range(kind)[1] for kind in kinds)
        tests = [each - least for each in (ends[0], start) if least > -_LARGEST]
        tests += [-each + greatest for each in (ends[1], start) if greatest < _LARGEST]
        if not self.ranges.require(*tests):
            raise Uncounted("its counter might wrap around")

    def _polynomial(self, value: SSAValue) -> Polynomial:
        return self.ranges.polynomial(value)
