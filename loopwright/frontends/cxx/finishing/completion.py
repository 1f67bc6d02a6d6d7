"""Finishes a lifted nest: checks what was assumed, and settles its arguments and its precondition."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from math import prod

from xdsl.dialects.builtin import DictionaryAttr, StringAttr, f64, i1, i64
from xdsl.ir import Block, Operation, SSAValue

from loopwright.analysis.effects import expression_ops
from loopwright.dialects import cxx, prog
from loopwright.frontends.cxx.finishing.flat_loops import FlatLoop, flat_loops
from loopwright.frontends.cxx.finishing.gathers import bound_vectors
from loopwright.frontends.cxx.finishing.versioning import is_swept, version
from loopwright.frontends.cxx.lifting.expressions import Mention
from loopwright.frontends.cxx.lifting.interface import Argument
from loopwright.frontends.cxx.lifting.loops import LoopLifter
from loopwright.frontends.cxx.lifting.objects import Origin, Outside
from loopwright.frontends.cxx.lifting.overlap import Access, Overlap, Test, Touch
from loopwright.frontends.cxx.lifting.ranges import Polynomial
from loopwright.frontends.cxx.syntax.kinds import is_integer, value_range
from loopwright.frontends.cxx.syntax.tree import Kind, Node

LEAST_WORK = 512
"""With fewer steps than this, a nest is quicker where the system's compiler can inline it."""
_TRIANGLE_DISCOUNT = 4


class Completion:
    def __init__(self, lifter: LoopLifter) -> None:
        self.lifter = lifter
        self.interface, self.lessons, self.ranges = lifter.interface, lifter.lessons, lifter.ranges
        self.procedure = lifter.interface.procedure
        self.overlap = Overlap(lifter)
        self.ops = list(prog.walk(self.procedure))
        self.writes = self.overlap.accesses(self.ops, writes=True)
        self.has_unknown = _has_unknown(self.ops)
        self._versions: dict[prog.LoopOp, list[tuple[SSAValue, SSAValue]]] = {}
        self._flat_loops: list[FlatLoop] = []
        self.work: list[tuple[float, list[Polynomial]]] | None = None
        """An estimate, as a sum of products; None if there is none."""

    # Assumptions

    def check(self) -> None:
        """Adds a lesson for each assumption that may not hold."""
        for loop, node in self.lifter.loops.items():
            if self.procedure.is_ancestor(loop):
                self._check_loop(loop, node)
        for alias in self.lifter.aliases:
            later = [op for each in _following(alias.definition) for op in (each, *prog.walk(each))]
            if not self._are_stable(prog.walk(alias.definition), later):
                self.lessons.unstable[alias.declaration] = "what it is computed from may change"
        # A copy of a table does not have its address.
        self.lessons.in_memory.update(
            k for k, row in self.lifter.tables.rows.items() if row.base in self.overlap.addressed
        )
        self.lessons.shared.update(k for place, k in self.lifter.adopted.items() if place in self.overlap.addressed)
        written = {each.touch.variable for each in self.writes}
        for place, argument in list(self.interface.arguments.items()):
            # The loop core can then take it for a parameter.
            if is_integer(prog.content_of(place)) and place not in written:
                self.interface.assume_fixed(argument.outside)
            elif prog.is_unsigned(prog.content_of(place)) and argument.outside.root.is_private:
                self._bound_running_index(argument)
        if self.lifter.rules.may_guess:
            self._flat_loops = list(flat_loops(self.interface, self.ranges, self.ops))
        self._check_assumed()

    def _bound_running_index(self, index: Argument) -> None:
        """Marks the steps of an unsigned `k++` as exact, if they cannot make it wrap."""
        place, needs = index.variable.place, list[Polynomial]()
        stores = [use.operation for use in place.uses if not isinstance(use.operation, prog.LoadOp)]
        steps = [step for op in stores if isinstance(op, prog.StoreOp) and (step := _increment(op)) is not None]
        if len(steps) != len(stores):
            return
        if prog.size_of(index.variable.content) != prog.WORD:
            total = self._starting_value(index)
            for step in steps:
                loops = [op for op in _ancestors(step) if isinstance(op, prog.LoopOp | prog.WhileOp)]
                trips = [self.ranges.most_trips(op) if isinstance(op, prog.LoopOp) else None for op in loops]
                if None in trips:
                    return
                needs += filter(None, trips)
                total += reduce(Polynomial.__mul__, filter(None, trips), self.ranges.polynomial(step.operands[1]))
            if not self.ranges.require_fixed([*needs, -total + value_range(index.variable.content)[1]]):
                return
        for step in steps:
            step.add_flags("exact")

    def _starting_value(self, index: Argument) -> Polynomial:
        declaration, first = index.outside.root.declaration, self.interface.statements[0]
        siblings = first.parent.children if first.parent is not None and first.parent.kind == Kind.COMPOUND else [first]
        for statement in reversed(siblings[: siblings.index(first)]):
            for node in statement.walk():
                start = node.initializer if node.kind == Kind.VARIABLE and node.declared is declaration else None
                if start is not None and start.bare.kind == Kind.INTEGER and len(statement.children) == 1:
                    return Polynomial.number(int(start.constant or 0))
                if node.kind in (Kind.LABEL, Kind.CASE) or (node.kind == Kind.NAME and node.variable is declaration):
                    return self.ranges.at_entry(index.variable.place)
        return self.ranges.at_entry(index.variable.place)

    def _check_assumed(self) -> None:
        checked: set[object] = set()
        while pending := [each for key, each in self.interface.assumed.items() if key not in checked]:
            checked.update(each.key for each in pending)
            for outside in pending:
                if not self._is_stable(self.overlap.outside_access(outside), self.writes, self.has_unknown):
                    self.lessons.varying.add(outside.key)

    def _check_loop(self, loop: prog.LoopOp, node: Node) -> None:
        inside = list(prog.walk(loop.body))
        counter = self.overlap.access(loop.counter)
        if not self._is_stable(counter, self.overlap.accesses(inside, writes=True), _has_unknown(inside)):
            self.lessons.unstable[node] = "its body may change its counter"
        elif not self._are_stable(
            [op for each in loop.range[1:] for op in expression_ops(each)], [loop, *inside]
        ) and not (node.kind == Kind.FOR and self._may_version(loop)):
            self.lessons.unstable[node] = "its body may change its bound or its step"

    def _may_version(self, loop: prog.LoopOp) -> bool:
        """Plans a test at the loop itself, where one before the nest cannot tell."""
        inside = list(prog.walk(loop.body))
        if self.lifter.rules.keeps_text or any(
            isinstance(op, prog.LoopOp | prog.WhileOp | prog.ConditionalOp) for op in (*inside, *loop.bounds.ops)
        ):
            return False
        if prog.integer_value(loop.range[2]) is None or loop in self.lifter.wide_loops:
            return False
        reads = self.overlap.accesses(expression_ops(loop.range[1]), writes=False)
        writes = self.overlap.accesses([loop, *inside], writes=True)
        pairs = [
            (r.place, w.place)
            for r in reads
            for w in writes
            if r.place and w.place and not self.overlap.keep_apart(r, w)
        ]
        if not all(is_swept(written, loop, self._exposed_scalars()) for _, written in pairs):
            return False
        self._versions[loop] = pairs
        return True

    def _exposed_scalars(self) -> list[SSAValue]:
        """Those that a store to an array might change."""
        arguments = self.interface.arguments.items()
        exposed = [
            place
            for place, each in arguments
            if not each.outside.root.is_private and each.outside.key in self.lessons.varying
        ]
        return [*exposed, *self.overlap.addressed]

    def _are_stable(self, computation: Iterable[Operation], later: list[Operation]) -> bool:
        reads = self.overlap.accesses(computation, writes=False)
        writes = self.overlap.accesses(later, writes=True) if reads else []
        return all(self._is_stable(read, writes, _has_unknown(later)) for read in reads)

    def _is_stable(self, read: Access, writes: Sequence[Access], has_unknown: bool) -> bool:
        if has_unknown and read.touch.origin is not None and not self.lifter.rules.is_trusted:
            return False
        return all(self.overlap.keep_apart(read, write) for write in writes)

    # Size

    def estimate_work(self) -> float | None:
        """How many statements it runs, if that is known now. Otherwise it may leave an estimate for the run."""
        work: dict[Operation | None, tuple[float, list[Polynomial]]] = {}
        for statement in (op for op in self.ops if isinstance(op, prog.StatementOp)):
            loops = [op for op in _ancestors(statement) if isinstance(op, prog.LoopOp | prog.WhileOp)]
            trips = [self.ranges.most_trips(op) if isinstance(op, prog.LoopOp) else None for op in loops]
            if None in trips:
                return None
            cost = float(sum(_cost(op) for op in prog.walk(statement)))
            # A triangle has half the steps of its square, and gains less, since its rows are uneven.
            cost /= _TRIANGLE_DISCOUNT ** sum(map(self._is_triangular, loops))
            innermost = loops[0] if loops else None
            work[innermost] = (work.get(innermost, (0,))[0] + cost, list(filter(None, trips)))
        self._check_assumed()
        known = [[cost, *(each.constant for each in trips)] for cost, trips in work.values()]
        if all(None not in factors for factors in known):
            return sum(prod(max(factor or 0, 0) for factor in factors) for factors in known)
        self.work = [(cost, trips) for cost, trips in work.values() if trips]
        return None

    def _is_triangular(self, loop: prog.LoopOp | prog.WhileOp) -> bool:
        ends = list(map(self.ranges.polynomial, loop.range[:2])) if isinstance(loop, prog.LoopOp) else [Polynomial()]
        return self.ranges.coefficients(ends[-1] - ends[0]) != []

    def _test_work(self, builder: prog.Builder) -> SSAValue:
        terms = []
        for cost, trips in self.work or ():
            unknown = [each for each in trips if each.constant is None]
            if len(self.work or ()) == len(unknown) == 1:
                cost *= prod(each.constant or 1 for each in trips)
                return self.ranges.build_test(builder, unknown[0] - int(LEAST_WORK // (cost or 1)))
            factors = [self.ranges.build(builder, each, as_real=True) for each in trips]
            terms.append(reduce(partial(builder.apply, "mul"), factors, builder.constant(cost, f64)))
        return builder.apply("ge", reduce(partial(builder.apply, "add"), terms), LEAST_WORK)

    # The finished procedure

    def finish(self) -> None:
        if not self.lifter.rules.keeps_text and self.interface.vectors:
            bound_vectors(self.interface, self.ops)
        self._build_precondition(
            [*self.lifter.swaps.finish(), *(test for each in self._flat_loops for test in each.tests)]
        )
        for loop, pairs in self._versions.items():
            version(loop, pairs)
        for alias in self.lifter.aliases:
            prog.erase(alias.definition)
        for flat in (each for each in self._flat_loops if each.loop not in self._versions):
            flat.split(self.interface)
        self._erase_unused()
        self._forget_stale_text()
        self._settle_arguments()
        for op in prog.walk(self.procedure):
            op.attributes.pop("declared", None)
        cxx.set_text(self.procedure, unused=" ".join(self.lifter.replaced_counters) or None)
        if self.lifter.casts:
            casts = {str(offset): StringAttr(name) for offset, name in self.lifter.casts.items()}
            self.procedure.attributes["casts"] = DictionaryAttr(casts)

    def _build_precondition(self, more: Sequence[Test]) -> None:
        tests: list[Test] = [partial(self._test_required, each) for each in self.ranges.required]
        tests += [partial(self._test_guess, *each) for each in self.lifter.guesses.values()]
        tests += [self._test_work] if self.work else []
        tests += [*self.overlap.tests.values(), *more]
        used = [each for each in self.interface.arguments.values() if each.variable.place.first_use is not None]
        pointers = {
            each.key: each
            for argument in used
            for each in _pointers_to(argument.outside)
            if each.key not in self.lifter.never_null
        }
        tests = [*(partial(self._test_not_null, each) for each in pointers.values()), *tests]
        if not tests:
            return
        may_run = prog.VariableOp("may_run", i1)
        statement = prog.StatementOp([cxx.PRECONDITION])
        statement.location = self.procedure.location
        builder = prog.Builder.at_end(statement.body)
        builder.add(may_run)
        builder.store(reduce(partial(builder.apply, "and"), (test(builder) for test in tests)), may_run.place)
        self.interface.at_top().move(statement)

    def _test_required(self, polynomial: Polynomial, builder: prog.Builder) -> SSAValue:
        return self.ranges.build_test(builder, polynomial)

    def _test_guess(self, variable: Outside, value: int, builder: prog.Builder) -> SSAValue:
        return builder.apply("eq", builder.load(self.interface.scalar(variable)), value)

    def _test_not_null(self, pointer: Outside, builder: prog.Builder) -> SSAValue:
        """Members are read before the nest, even if it would never come to them."""
        return builder.apply("ne", builder.convert(builder.load(self.interface.scalar(pointer)), i64), 0)

    def _erase_unused(self) -> None:
        prog.erase_unused(self.procedure)
        for op in reversed(list(prog.walk(self.procedure))):
            is_idle = isinstance(op, prog.StatementOp) and op.body.block.is_empty and not op.has("opaque")
            if is_idle or (
                isinstance(op, prog.VariableOp) and op.place.first_use is None and self.interface.is_at_top(op)
            ):
                self.interface.arguments.pop(op.results[0] if op.results else None, None)  # type: ignore[arg-type]
                prog.erase(op)

    def _forget_stale_text(self) -> None:
        """Text may be copied only if each name in it that a pass may change belongs to an op."""
        by_block: dict[Block, list[Mention]] = defaultdict(list)
        for mention in self.lifter.mentions:
            by_block[mention.block].append(mention)
        for block, mentions in by_block.items():
            ops = [each for op in block.ops for each in (op, *prog.walk(op))]
            spans = {prog.span_of(op) for op in ops if isinstance(op, prog.LoadOp)}
            unspelled = {v for op in ops if not (isinstance(op, prog.LoadOp) and prog.span_of(op)) for v in op.operands}
            stale = [
                each.span
                for each in mentions
                if each.variable is None or not (each.span in spans or each.variable in unspelled)
            ]
            holder = block.parent_op()
            for op in [*ops, *([holder] if isinstance(holder, prog.StatementOp) else [])] if stale else ():
                span = prog.span_of(op)
                if span is not None and any(span.start <= each.start and each.end <= span.end for each in stale):
                    del op.attributes["span"]

    def _settle_arguments(self) -> None:
        ops = list(prog.walk(self.procedure))
        writes = {each.touch for each in self.overlap.accesses(ops, writes=True)}
        touches = writes | {each.touch for each in self.overlap.accesses(ops, writes=False)}
        exposed = {
            each.variable
            for write in writes
            for other in touches
            if other.variable is not write.variable and self._conflict(write, other)
            for each in (write, other)
        }
        exposed |= {each.variable for each in touches if self.has_unknown and each.origin is not None}
        exposed |= self.overlap.addressed
        written = {each.variable for each in writes}
        for variable in (op for op in ops if isinstance(op, prog.VariableOp) and op.place in exposed):
            argument = self.interface.arguments.get(variable.place)
            is_named = argument is None or argument.origin in (Origin.LOCAL, Origin.GLOBAL)
            variable.add_flags("target" if is_named else "may_overlap")
        position = 0
        for place, argument in self.interface.arguments.items():
            if (passing := self._passing(argument, place in written, place in exposed)) is None:
                argument.variable.set(storage=prog.Storage.LOCAL)
            else:
                argument.variable.set(position=position, passing=passing)
                position += 1

    def _conflict(self, write: Touch, other: Touch) -> bool:
        """A scalar that was shown not to change need not be tested again."""
        argument = self.interface.arguments.get(other.variable) if other.variable else None
        is_scalar = argument is not None and not isinstance(argument.variable.content, prog.ArrayType)
        is_settled = (
            is_scalar
            and argument is not None
            and (argument.is_derived or argument.outside.key in self.interface.assumed)
        )
        return not is_settled and self.overlap.may_meet(write, other)

    def _passing(self, argument: Argument, is_written: bool, is_exposed: bool) -> prog.Passing | None:
        variable, root = argument.variable, argument.outside.root
        is_scalar = not isinstance(variable.content, prog.ArrayType | prog.RecordType | prog.OpaqueType)
        if is_scalar and not is_written and not is_exposed:
            variable.add_flags("intent_in")
            return prog.Passing.VALUE
        usage, statements = self.interface.usage, self.interface.statements
        if is_scalar and not is_exposed and root.is_private and root.declaration is not None:
            if not usage.is_read_after(root.declaration, statements):
                return prog.Passing.VALUE if usage.is_read_before_set(root.declaration, statements) else None
            variable.add_flags(cxx.UNSHARED)
        if is_written or is_exposed:
            variable.add_flags("live_out")
        return prog.Passing.REFERENCE


def _has_unknown(ops: Iterable[Operation]) -> bool:
    return any(isinstance(op, prog.EffectOp) and op.kind.data == "unknown" for op in ops)


def _increment(store: prog.StoreOp) -> prog.ApplyOp | None:
    """The sum in `k = k + 2`."""
    total = store.value.owner
    if not isinstance(total, prog.ApplyOp) or total.function.data != "add":
        return None
    old = total.operands[0].owner
    is_own = isinstance(old, prog.LoadOp) and old.place is store.place
    return total if is_own and 0 < (prog.integer_value(total.operands[1]) or 0) < 1 << 16 else None


def _following(op: Operation) -> Iterable[Operation]:
    while (following := op.next_op) is not None:
        yield (op := following)


def _ancestors(op: Operation) -> Iterable[Operation]:
    while (parent := op.parent_op()) is not None:
        yield (op := parent)


def _pointers_to(outside: Outside) -> list[Outside]:
    pointer = outside.root.pointer
    return [] if pointer is None else [*_pointers_to(pointer), pointer]


def _cost(op: Operation) -> int:
    if isinstance(op, prog.ApplyOp) and op.function.data in (*prog.LIBRARY_MATHS, "pow", "atan2"):
        return 16
    return isinstance(op, prog.StoreOp)
