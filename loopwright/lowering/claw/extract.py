"""`loop-extract`."""

from __future__ import annotations

import re
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import Callees, effects_of, effects_of_value, expression_ops
from loopwright.analysis.linear import Linear, linear_form
from loopwright.analysis.places import root_of, variable_of
from loopwright.dialects import claw, prog
from loopwright.lowering.claw import editing, variables
from loopwright.lowering.claw.axes import axes_of, carrier_of, subscripted
from loopwright.lowering.claw.editing import move_all, name_of, refusal, spelling_of
from loopwright.lowering.claw.iteration import Demotion, Iteration
from loopwright.lowering.claw.references import declared_bounds
from loopwright.lowering.claw.sums import ONE, build_linear, numeric, scaled, spelled_form
from loopwright.lowering.claw.texts import Texts
from loopwright.support.diagnostics import Refusal


@dataclass(frozen=True)
class ExtractPass(ModulePass):
    """Moves a subroutine's loop around a call to a copy that does one iteration.

    call f(a);  f(x(:)) { do i { S(x(i)) } }  ->  do i { call f_extracted(a(i)) };  f_extracted(x) { S(x) }
    """

    name = "claw-extract"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        copies: dict[object, prog.ProcedureOp] = {}
        while pending := editing.requests(op, claw.ExtractOp):
            # A callee's own directives go first, so that its copy has none.
            callers = {editing.procedure_around(each).symbol.data for each in pending}
            request = next((each for each in pending if _call_in(each).symbol.data not in callers), pending[0])
            with editing.scratch(request) as scratch:
                _Extraction(request, scratch, copies).apply()


def _call_in(request: claw.ExtractOp) -> prog.CallOp:
    statements = editing.executable(request.body.block.ops)
    call = statements[0].regions[0].block.last_op if len(statements) == 1 and statements[0].regions else None
    if not isinstance(call, prog.CallOp) or call.has("elemental"):
        raise refusal("bad-extract", request, "`loop-extract` must be followed by a plain call to a subroutine")
    return call


class _Extraction:
    def __init__(self, request: claw.ExtractOp, scratch: prog.Builder, copies: dict[object, prog.ProcedureOp]) -> None:
        self.request, self.scratch, self.copies, self.callees = request, scratch, copies, Callees()
        self.call, self.caller = _call_in(request), editing.procedure_around(request)
        callee = self.callees.body_of(self.call)
        if callee is None or len(callee.arguments) != len(self.call.arguments) or callee is self.caller:
            raise self.refusal("it must be another subroutine of this file, called with all its arguments")
        self.callee = callee
        self.actuals: dict[SSAValue, SSAValue] = {
            each.place: actual for each, actual in zip(callee.arguments, self.call.arguments, strict=True)
        }
        self.iteration = Iteration(request, callee, self.callees)
        self.doubts: list[Linear] = []
        """What must be zero for the new loop to do what the call did."""

    def refusal(self, problem: str) -> Refusal:
        return refusal("bad-extract", self.request, f"cannot extract the loop of `{spelling_of(self.call)}`: {problem}")

    def apply(self) -> None:
        statement = self.call.parent_op()
        assert statement is not None
        demotions = self.iteration.demotions()
        ends = [self._in_caller(each) for each in self.iteration.loop.range]
        self._check(statement, ends, demotions)
        counter = variables.counter_named(self.request.counter.data, self.request)
        index = linear_form(self.scratch.load(counter))
        positions = {each.variable: self._position(each, index) for each in demotions}
        key = (self.callee, self.request.counter, *((each.variable, *each.dimensions) for each in demotions))
        if key not in self.copies:
            self.copies[key] = self.iteration.copy(demotions)
        editing.unwrap(self.request)
        builder, kind = prog.Builder.before(statement), prog.content_of(counter)
        lines = [*editing.markers_of(statement)]
        with builder.loop(counter, lambda: [build_linear(builder, each, kind) for each in ends]) as loop:
            with builder.statement():
                self._build_call(builder, self.copies[key], positions, counter)
        _make_known(self.copies[key], self.caller)
        if not self.doubts:
            prog.erase(statement)
            return
        builder = editing.ahead_of(loop)
        with builder.if_(lambda: self._extents_agree(builder)) as guard:
            move_all(builder, (*lines, loop))
        prog.Builder.at_end(guard.otherwise).move(statement)

    def _check(self, statement: Operation, ends: list[Linear], demotions: list[Demotion]) -> None:
        texts = Texts(self.callee)
        for stated, bound, end in zip(self.request.words_of("range"), self.iteration.loop.range, ends, strict=False):
            forms = (spelled_form(bound), end)
            terms = [term for form in forms for term in form.terms]
            names = {name_of(term.variable) for term in terms if term.variable}
            names.update(texts.of(op) for term in terms if isinstance(op := term.value.owner, prog.ConstantOp))
            number = numeric(end).number
            if stated not in names and not (number is not None and (stated[0].isalpha() or int(stated) == number)):
                raise self.refusal(f"`{stated}` in the `range` clause is not that bound of the loop")
        done = effects_of(statement, self.callees)
        for actual in self.call.arguments:
            finding = effects_of_value(actual, self.callees)
            if not finding.is_pure or done.may_change(finding):
                raise self.refusal("an argument would not be the same each time that it is evaluated")
        for each in demotions:
            actual = self.actuals[each.variable.place]
            if (
                prog.rank_of(prog.content_of(actual)) != prog.rank_of(each.variable.content)
                or carrier_of(actual) is None
            ):
                raise self.refusal(f"`{spelling_of(each.variable)}` must be given an array or section of its own rank")
            if name_of(root_of(actual)) != each.outer_name and each.outer_name != name_of(each.variable):
                raise self.refusal(f"`{spelling_of(each.variable)}` is not given `{each.outer_name}`")

    def _in_caller(self, value: SSAValue) -> Linear:
        """An expression of the callee, as it is when the call begins."""
        scratch, copies = self.scratch, dict[SSAValue, SSAValue]()
        for op in expression_ops(value):
            variable = variable_of(op.place) if isinstance(op, prog.LoadOp) else None
            if variable is not None:
                copies[op.results[0]] = self._value_of(variable)
            elif isinstance(op, prog.InquireOp) and (actual := self.actuals.get(variable_of(op.base) or op.base)):
                copies[op.result] = self._bound_of(op, actual)
            elif isinstance(op, prog.ConstantOp) and not self._means_the_same(op):
                copies[op.result] = scratch.constant(op.number or 0, op.result.type)
            elif not isinstance(op, prog.ConstantOp | prog.ApplyOp | prog.NameOp):
                raise self.refusal("its bounds must be computed from constants and scalar arguments")
        translated = scratch.copy(value, copies)
        for op in expression_ops(translated):
            if isinstance(op, prog.ApplyOp):
                prog.drop_spelling(op)
        return spelled_form(translated)

    def _bound_of(self, inquiry: prog.InquireOp, actual: SSAValue) -> SSAValue:
        dummy = root_of(inquiry.base).owner
        assert isinstance(dummy, prog.VariableOp)
        if inquiry.dimension is None or not prog.rank_of(dummy.content) or carrier_of(actual) is None:
            raise self.refusal("its bounds must be computed from constants and scalar arguments")
        lower, upper = self._dummy_axes(dummy)[inquiry.dimension.data]
        extent = (
            upper - lower + ONE if upper else axes_of(actual, self.scratch)[inquiry.dimension.data].trips(self.scratch)
        )
        answers = {prog.Inquiry.LOWER: lower, prog.Inquiry.UPPER: lower + extent - ONE}
        return build_linear(self.scratch, answers.get(prog.Inquiry(inquiry.what.data), extent))

    def _dummy_axes(self, dummy: prog.VariableOp) -> list[tuple[Linear, Linear | None]]:
        return [
            (self._in_caller(lower), self._in_caller(upper) if upper else None)
            for lower, upper in declared_bounds(dummy, self.scratch)
        ]

    def _means_the_same(self, constant: prog.ConstantOp) -> bool:
        """Whether the caller sees the named constants that the callee does."""
        texts = Texts(constant)
        declared = (
            op for each in (self.caller, self.callee) for op in each.body.block.ops if isinstance(op, prog.TextOp)
        )
        own = {word for op in declared if "parameter" in (words := texts.words(op)) or "use" in words for word in words}
        return self.callee.parent_op() is self.caller.parent_op() and own.isdisjoint(texts.words(constant))

    def _value_of(self, variable: SSAValue) -> SSAValue:
        scratch, op = self.scratch, variable.owner
        if (actual := self.actuals.get(variable)) is not None:
            copy = scratch.copy(actual)
            return scratch.load(copy) if isinstance(actual.type, prog.RefType) else copy
        if not isinstance(op, prog.VariableOp) or op.symbol is None:
            raise self.refusal(f"its bounds use `{spelling_of(variable)}`, which the caller cannot know")
        for known in self.caller.variables:
            if (known.symbol, known.offset) == (op.symbol, op.offset):
                return scratch.load(known.place)
        if (initial := self.iteration.initial_value(op)) is not None:
            return scratch.constant(initial, op.content)
        if editing.is_source(op) and self.callee.parent_op() is not self.caller.parent_op():
            raise self.refusal(f"its bounds use `{spelling_of(variable)}`, which the caller does not name")
        return scratch.load(prog.Builder.at_start(self.caller.body).move(op.clone()).place)

    def _position(self, demotion: Demotion, counter: Linear) -> list[Linear | None]:
        """The subscripts of the actual argument for one iteration."""
        axes = axes_of(self.actuals[demotion.variable.place], self.scratch)
        position: list[Linear | None] = []
        for dimension, ((lower, upper), axis) in enumerate(zip(self._dummy_axes(demotion.variable), axes, strict=True)):
            if upper is not None and dimension < len(axes) - 1:
                self._doubt(upper - lower + ONE - axis.trips(self.scratch), demotion)
            if (subscript := demotion.dimensions.get(dimension)) is None:
                position.append(None)
                continue
            index = counter if subscript is self.iteration.counter else spelled_form(self._value_of(subscript))
            position.append(axis.first + scaled(self.scratch, "mul", index - lower, axis.step))
        return position

    def _doubt(self, gap: Linear, demotion: Demotion) -> None:
        if numeric(gap).number is None:
            self.doubts += [gap] * (gap not in self.doubts)
        elif numeric(gap).number:
            raise self.refusal(
                f"`{spelling_of(demotion.variable)}` does not have the shape of the array that it is given"
            )

    def _extents_agree(self, builder: prog.Builder) -> SSAValue:
        first, *others = [builder.apply("eq", build_linear(builder, gap), 0) for gap in self.doubts]
        for test in others:
            first = builder.apply("and", first, test)
        return first

    def _build_call(
        self,
        builder: prog.Builder,
        copy: prog.ProcedureOp,
        positions: dict[prog.VariableOp, list[Linear | None]],
        counter: SSAValue,
    ) -> None:
        values = [
            subscripted(builder, actual, positions[dummy]) if dummy in positions else builder.copy(actual)
            for dummy, actual in zip(self.callee.arguments, self.call.arguments, strict=True)
        ]
        added = copy.arguments[len(values) :]
        values += [builder.convert(builder.load(counter), each.content) for each in added]
        passing = [prog.Passing(each.passing.data) for each in copy.arguments if each.passing]
        call = builder.add(prog.CallOp(copy.symbol.data, values, None, passing, self.call.words_of("flags")))
        keywords = [each.replace("%", "") for each in self.call.words_of("keywords")]
        keywords = keywords or [""] * len(self.call.arguments)
        by_name = any(keywords) or any(isinstance(each.owner, prog.AbsentOp) for each in values)
        call.set(spelling=copy.spelling, keywords=prog.words([*keywords, *map(name_of, added)]) if by_name else None)


def _make_known(copy: prog.ProcedureOp, caller: prog.ProcedureOp) -> None:
    """For source output: lets a caller outside the copy's module name it."""
    module = copy.parent_op()
    if not editing.is_source(copy) or not isinstance(module, prog.NamespaceOp) or module.is_ancestor(caller):
        return
    texts, name = Texts(module), spelling_of(copy)
    lines = {caller: f"use {spelling_of(module)}, only: {name}"}
    ops = list(module.body.block.ops)
    if private := next((op for op in ops if re.match(r"\s*private\s*(?:!|$)", texts.of(op))), None):
        if not any(texts.as_written(op) == f"public :: {name}" for op in ops):
            prog.Builder.after(private).add(prog.TextOp("verbatim", f"public :: {name}"))
    if not any(texts.as_written(op) == lines[caller] for op in caller.body.block.ops):
        prog.Builder.at_start(caller.body).add(prog.TextOp("verbatim", lines[caller]))
