"""Makes a call for one column, with the loops around it, into one call for all their columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack

from xdsl.dialects.builtin import i32
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.linear import Linear, linear_form
from loopwright.analysis.places import has_flag, path_of, variable_of
from loopwright.dialects import prog
from loopwright.lowering.claw.columns.planning import assigned_place
from loopwright.lowering.claw.columns.ranges import Ranges, Sweep
from loopwright.lowering.claw.columns.signatures import Argument, Layout, Signature, merged
from loopwright.lowering.claw.editing import erase_dead, refusal, unwrap
from loopwright.lowering.claw.references import mentions, part
from loopwright.lowering.claw.sums import ONE, build_linear, spelled_form
from loopwright.lowering.claw.variables import type_spelling

WIDENED = "all_columns"
"""The flag of a call that already has the promoted arguments."""


def column_positions(actual: SSAValue, sweeps: Sequence[Sweep]) -> Layout | None:
    """Where each loop's dimension stands in the section that holds `actual` for all columns, if there is one."""
    carrier = _carrier(actual, sweeps)
    if carrier is None:
        return None
    counters = {sweep.counter for sweep in sweeps}
    kept: list[SSAValue | None] = []
    for subscript in carrier.subscripts:
        values = [each for each in subscript if each] if isinstance(subscript, prog.Range) else [subscript]
        if not any(mentions(each, counters) for each in values):
            kept += [None] if isinstance(subscript, prog.Range) or prog.rank_of(subscript.type) else []
            continue
        terms = {} if isinstance(subscript, prog.Range) else linear_form(subscript).terms
        moving = [(term.variable, factor) for term, factor in terms.items() if mentions(term.value, counters)]
        if len(moving) != 1 or moving[0][0] not in counters or moving[0][1] != 1:
            return None
        kept.append(moving[0][0])
    if any(kept.count(counter) != 1 for counter in counters):
        return None
    return tuple(kept.index(sweep.counter) for sweep in sweeps)


def _carrier(actual: SSAValue, sweeps: Sequence[Sweep]) -> prog.ElementOp | prog.SectionOp | None:
    """The one part that has the counters as subscripts. Only scalar components may follow it."""
    place, counters = actual, {sweep.counter for sweep in sweeps}
    while isinstance(op := place.owner, prog.NameOp | prog.ComponentOp):
        if isinstance(op, prog.ComponentOp) and (op.subscripts or isinstance(prog.content_of(place), prog.BoxType)):
            return None
        if prog.rank_of(prog.content_of(place)) != prog.rank_of(prog.content_of(op.base)):
            return None
        place = op.base
    if not sweeps or not isinstance(op, prog.ElementOp | prog.SectionOp) or mentions(op.base, counters):
        return None
    return None if any(prog.rank_of(each.type) for each in op.operands[1:]) else op


def _shape_giver(value: SSAValue) -> SSAValue:
    """An array that an elementwise expression reads, and so has its shape. Otherwise the value itself."""
    op = value.owner
    if isinstance(op, prog.LoadOp):
        return op.place
    if isinstance(op, prog.ApplyOp):
        givers = (_shape_giver(each) for each in op.operands if prog.rank_of(each.type))
        return next((each for each in givers if isinstance(each.type, prog.RefType)), value)
    return value


class Widening:
    """Without loops the call stays one for a single column. `sweeps` are in the order of the callee's dimensions."""

    def __init__(self, call: prog.CallOp, signature: Signature, ranges: Ranges, origin: Operation) -> None:
        statement = call.parent_op()
        if not isinstance(statement, prog.StatementOp):
            text = (
                f"`{signature.name}` is promoted, so it can only be called by a statement of its own, or an assignment"
            )
            raise refusal("bad-forward", origin, text)
        self.call, self.signature, self.ranges, self.origin = call, signature, ranges, origin
        self.statement = statement
        self.sweeps = ranges.sweeps
        self.loops = sorted((each.loop for each in self.sweeps), key=lambda loop: len(list(prog.ancestors(loop))))
        self.scope = prog.Builder.before(self.loops[0] if self.loops else statement).add(prog.BlockOp())
        self.before = prog.Builder.at_end(self.scope.body)
        self.after: list[Callable[[], None]] = []
        """Builds what must follow the call."""

    def apply(self) -> prog.CallOp:
        self.ranges.build_checks(self.before)
        pairs = zip(self.call.arguments, self.signature.arguments, strict=True)
        makers = [self._argument(actual, argument) for actual, argument in pairs]
        target, is_direct = self._result()
        if is_direct:
            self.before.move(self.statement)
            call = self._replace_call(makers, target)
        else:
            call = self._call_apart(makers, target)
        for build in self.after:
            build()
        if self.loops:
            self._drop_loops()
        prog.erase_unused(self.scope)
        if not any(isinstance(op, prog.VariableOp) for op in self.scope.body.block.ops):
            unwrap(self.scope)
        return call

    def _drop_loops(self) -> None:
        outside = prog.Builder.before(self.scope)
        for op in list(prog.statements_in(self.loops[0])):
            if isinstance(op, prog.TextOp):
                outside.move(op)
        self.ranges.build_final_values(self.before, self.loops)
        prog.erase(self.loops[0])

    # Arguments

    def _argument(self, actual: SSAValue, argument: Argument) -> Callable[[prog.Builder], SSAValue] | None:
        """How to build the new actual argument, if it changes."""
        if argument.name in self.ranges.set_values:
            return lambda builder: build_linear(builder, self.ranges.set_values[argument.name], prog.content_of(actual))
        if not argument.layout:
            return None
        element = prog.element_of(prog.content_of(actual))
        if isinstance(actual.owner, prog.AbsentOp):
            shape = [None] * (argument.rank + len(argument.layout))
            return lambda builder: builder.value(prog.AbsentOp(prog.ref(prog.array(shape, element))))
        if prog.rank_of(prog.content_of(actual)) != argument.rank:
            text = f"the argument `{argument.name}` has rank {argument.rank}, but is given another rank"
            raise refusal("bad-forward", self.origin, text, help="pass a section, such as `a(:, column)`")
        if column_positions(actual, self.sweeps) == argument.layout:
            return lambda builder: self._section(builder, actual, argument)
        if has_flag(path_of(actual).root, "optional"):
            raise refusal(
                "bad-forward", self.origin, f"the argument for `{argument.name}` is optional, but must be copied"
            )
        buffer = self._buffer(actual, argument)
        if not (argument.is_output and argument.rank == 0):
            self._for_each_column(lambda: self._copy(actual, buffer, argument, inwards=True))
        if argument.is_written and isinstance(actual.type, prog.RefType):
            kept = self._keep(actual)
            self.after.append(lambda: self._for_each_column(lambda: self._copy(kept, buffer, argument, inwards=False)))
            self.after.append(lambda: prog.erase(kept.owner.parent_op()))  # type: ignore[arg-type]
        return lambda builder: builder.value(prog.NameOp(buffer))

    def _keep(self, actual: SSAValue) -> SSAValue:
        """A copy that outlives the call's own operands."""
        with self.before.statement():
            return self.before.value(prog.NameOp(self.before.copy(actual)))

    def _section(self, builder: prog.Builder, actual: SSAValue, argument: Argument) -> SSAValue:
        op = actual.owner
        if isinstance(op, prog.NameOp):
            return self._section(builder, op.base, argument)
        if isinstance(op, prog.ComponentOp):
            base = self._section(builder, op.base, argument)
            content = prog.shaped_like(prog.content_of(base), prog.element_of(prog.content_of(actual)))
            return builder.value(prog.ComponentOp(base, op.field.data, op.offset.data, content))
        assert isinstance(op, prog.ElementOp | prog.SectionOp)
        subscripts = [self._range(builder, each) for each in op.subscripts]
        variable = variable_of(op.base)
        if variable is not None and self.ranges.is_inherited and self._is_all(op, variable, argument):
            return builder.value(prog.NameOp(variable))
        return part(builder, builder.copy(op.base), subscripts)

    def _is_all(self, op: prog.ElementOp | prog.SectionOp, variable: SSAValue, argument: Argument) -> bool:
        """Whether the caller's promoted variable can be passed as it is."""
        own = [each for each in op.subscripts if each != prog.Range()]
        is_assumed = getattr(getattr(variable.owner, "passing", None), "data", None) == prog.Passing.DESCRIPTOR
        fits = argument.passing == prog.Passing.DESCRIPTOR or not is_assumed or has_flag(variable, "optional")
        return len(own) == len(self.sweeps) and fits

    def _range(self, builder: prog.Builder, subscript: SSAValue | prog.Range) -> SSAValue | prog.Range:
        if isinstance(subscript, prog.Range):
            return prog.Range(*(each and builder.copy(each) for each in subscript))
        form = spelled_form(subscript)
        for sweep in self.sweeps:
            if form.coefficient(sweep.counter):
                shift = Linear({t: f for t, f in form.terms.items() if t.variable is not sweep.counter}, form.constant)
                first, last = (build_linear(builder, each + shift) for each in self.ranges.sections[sweep.counter])
                return prog.Range(first, last, None if sweep.step == ONE else build_linear(builder, sweep.step))
        return builder.copy(subscript)

    # What no section can hold goes through a buffer

    def _buffer(self, model: SSAValue, argument: Argument) -> SSAValue:
        content = prog.content_of(model)
        own = content.shape if isinstance(content, prog.ArrayType) else ()
        element, builder = prog.element_of(content), self.before
        spelled = type_spelling(element, model if isinstance(model.type, prog.RefType) else None)
        is_string = isinstance(element, prog.CharacterType) and element.length is None
        if None in own and not is_string:
            model = _shape_giver(model)
        if (None in own or is_string) and not isinstance(model.type, prog.RefType):
            text = f"the size of the value for `{argument.name}` is not known"
            raise refusal("bad-forward", self.origin, text, help="assign it to a variable first")

        def bounds() -> list[prog.Operand]:
            is_asked = isinstance(model.type, prog.RefType) and (bool(own) or is_string)
            place = self._for_first_column(model) if is_asked else model
            extents = [
                builder.inquire(prog.Inquiry.EXTENT, place, k) if is_asked else n or 0 for k, n in enumerate(own)
            ]
            columns = [[build_linear(builder, each) for each in pair] for pair in self.ranges.buffer_bounds]
            listed: list[Sequence[prog.Operand]] = merged(argument.layout, columns, [[1, each] for each in extents])
            length = [builder.inquire(prog.Inquiry.ELEMENT_SIZE, place)] if is_string else []
            return [*(bound for pair in listed for bound in pair), *length]

        shape = merged(argument.layout, [None] * len(argument.layout), own)
        kind = prog.array(shape, element)
        return builder.variable(
            f"{argument.name}_columns", kind, bounds, flags=["heap"] * bool(self.loops), type_spelling=spelled
        )

    def _for_first_column(self, place: SSAValue) -> SSAValue:
        builder = self.before
        start = builder.block.last_op
        copy = builder.copy(place)
        for op in list(builder.block.ops):
            for sweep in self.sweeps:
                if isinstance(op, prog.LoadOp) and op is not start and variable_of(op.place) is sweep.counter:
                    first = build_linear(prog.Builder.before(op), sweep.first, op.result.type)
                    prog.replace_value(op.result, first)
        return copy

    def _in_buffer(self, builder: prog.Builder, buffer: SSAValue, argument: Argument) -> SSAValue:
        columns = [build_linear(builder, each) for each in self.ranges.buffer_subscripts]
        return part(builder, buffer, merged(argument.layout, columns, [prog.Range()] * argument.rank))

    def _copy(self, actual: SSAValue, buffer: SSAValue, argument: Argument, inwards: bool) -> None:
        builder = self.before
        with builder.statement():
            own, buffered = builder.copy(actual), self._in_buffer(builder, buffer, argument)
            source, target = (own, buffered) if inwards else (buffered, own)
            builder.add(
                prog.AssignOp(builder.load(source) if isinstance(source.type, prog.RefType) else source, target)
            )

    def _for_each_column(self, build: Callable[[], object]) -> None:
        with ExitStack() as stack:
            for loop in self.loops:
                bounds = [*loop.range]
                stack.enter_context(self.before.loop(loop.counter, lambda own=bounds: list(map(self.before.copy, own))))  # type: ignore[misc]
            build()

    # The call

    def _result(self) -> tuple[SSAValue | None, bool]:
        """Where the result goes, and whether the statement can stay as it is."""
        result = self.signature.result
        if result is None:
            return None, True
        place = assigned_place(self.call)
        assert self.call.result is not None
        if place is not None and column_positions(place, self.sweeps) == result.layout:
            if prog.rank_of(prog.content_of(place)) == result.rank:
                return place, True
        is_model = place is not None and prog.rank_of(prog.content_of(place)) == result.rank > 0
        return self._buffer(place if place is not None and is_model else self.call.result, result), False

    def _new_call(
        self, builder: prog.Builder, makers: Sequence[Callable[[prog.Builder], SSAValue] | None], is_copy: bool
    ) -> prog.CallOp:
        old, signature = self.call, self.signature
        copies: dict[SSAValue, SSAValue] = {}
        kept = (lambda value: builder.copy(value, copies)) if is_copy else (lambda value: value)
        values = [make(builder) if make else kept(actual) for make, actual in zip(makers, old.arguments, strict=True)]
        added = signature.added_names
        values += [build_linear(builder, self.ranges.set_values[name], i32) for name in added]
        kind = None
        if signature.result is not None and old.result is not None:
            shape = [None] * (signature.result.rank + len(signature.dimensions))
            kind = prog.array(shape, prog.element_of(old.result.type))
        call = builder.add(prog.CallOp("", [*values, *map(kept, old.values[len(old.arguments) :])], kind))
        call.properties.update(old.properties)
        call.add_flags(WIDENED)
        passing = [
            each.passing if each.layout else way
            for each, way in zip(signature.arguments, old.words_of("passing"), strict=True)
        ]
        intents = ["inout" if each.is_written else "in" for each in signature.arguments]
        call.set(
            passing=prog.words(passing + [prog.Passing.REFERENCE] * len(added)),
            intents=prog.words(intents + ["in"] * len(added)),
        )
        keywords = old.words_of("keywords") or ("",) * len(old.arguments)
        by_name = any(each not in ("", "%") for each in keywords) or any(
            isinstance(each.owner, prog.AbsentOp) for each in values
        )
        if by_name or old.keywords:
            call.set(keywords=prog.words([*keywords, *(name if by_name else "" for name in added)]))
        return call

    def _replace_call(
        self, makers: Sequence[Callable[[prog.Builder], SSAValue] | None], target: SSAValue | None
    ) -> prog.CallOp:
        old = self.call
        call = self._new_call(prog.Builder.before(old), makers, is_copy=False)
        if target is not None and call.result is not None and self.signature.result is not None:
            store = self.statement.body.block.last_op
            assert store is not None
            builder = prog.Builder.before(store)
            builder.add(prog.AssignOp(call.result, self._section(builder, target, self.signature.result)))
            prog.erase(store)
        prog.erase(old)
        erase_dead(self.statement)
        prog.forget_spelling(self.statement)
        return call

    def _call_apart(
        self, makers: Sequence[Callable[[prog.Builder], SSAValue] | None], buffer: SSAValue | None
    ) -> prog.CallOp:
        """The results go to a buffer, and the statement then runs for each column without the call."""
        builder, old, result = self.before, self.call, self.signature.result
        assert buffer is not None and result is not None and old.result is not None
        with builder.statement():
            call = self._new_call(builder, makers, is_copy=True)
            builder.add(prog.AssignOp(call.results[0], buffer))
        inside = prog.Builder.before(old)
        prog.replace_value(old.result, inside.load(self._in_buffer(inside, buffer, result)))
        self.after.append(lambda: self._for_each_column(lambda: builder.move(self.statement)))
        return call
