"""Writes the statements of one procedure, and locates them and their errors in the user's text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

from xdsl.ir import Operation, SSAValue

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Range, Term
from loopwright.frontends.sac.tokens import Token
from loopwright.frontends.sac.values import AnyValue, Shape, Unranked, Value
from loopwright.support.diagnostics import Refusal

Some = TypeVar("Some", Value, AnyValue)
_UNNAMED = ("array", "result")
"""Such an array takes the first name that the program gives it, for the sake of C and of reports."""
_LONGEST_INDEX = 16
"""Integer expressions up to this size are repeated rather than named, so that subscripts stay affine."""


@dataclass
class Attempt:
    scope: prog.BlockOp
    is_kept: bool = False


class Writer:
    def __init__(self, procedure: prog.ProcedureOp, at: Token) -> None:
        self.procedure = procedure
        self.builder = prog.Builder.at_end(procedure.body)
        self.at = at
        self.is_trusted = False
        """In the library, whose indices need no checks."""
        self.effects = 0
        """Counts the calls that may read or write the outside world."""
        self.unrolled = 1
        """How many copies are being made of the code at hand."""
        self.locate(at)

    def locate(self, at: Token) -> None:
        if not self.is_trusted:
            self.at, self.builder.location = at, prog.location_at(at.file, at.offset)

    def refusal(self, code: str, text: str) -> Refusal:
        return self.at.refusal(code, text)

    @contextmanager
    def trusting(self, is_trusted: bool = True) -> Iterator[None]:
        outer, self.is_trusted = self.is_trusted, is_trusted
        try:
            yield
        finally:
            self.is_trusted = outer

    @contextmanager
    def copies(self, count: int) -> Iterator[None]:
        outer, self.unrolled = self.unrolled, self.unrolled * max(count, 1)
        try:
            yield
        finally:
            self.unrolled = outer

    @contextmanager
    def attempt(self) -> Iterator[Attempt]:
        """What is written here is thrown away, unless it is kept by the end."""
        effects = self.effects
        with self.builder.scope() as scope:
            attempt = Attempt(scope)
        try:
            with self.builder.inside(scope.body):
                yield attempt
        finally:
            if attempt.is_kept:
                self.dissolve(scope)
            else:
                prog.erase(scope)
                self.effects = effects

    def dissolve(self, scope: prog.BlockOp) -> None:
        """Moves a scope's statements here."""
        for op in list(scope.body.block.ops):
            self.builder.move(op)
        prog.erase(scope)

    @contextmanager
    def before(self, op: Operation) -> Iterator[None]:
        builder = self.builder
        assert op.parent is not None
        outer, (builder.block, builder.next_op) = (builder.block, builder.next_op), (op.parent, op)
        try:
            yield
        finally:
            builder.block, builder.next_op = outer

    def variable(self, spelling: str, kind: str) -> SSAValue:
        return self.builder.variable(spelling, terms.TYPES[kind])

    def array(self, model: Value, shape: Shape, spelling: str = "array") -> Value:
        """A new variable, which is yet to be defined."""
        content = withloop.array_type([each.known for each in shape], terms.TYPES[model.kind])
        return replace(model, shape=shape, items=(), place=self.builder.variable(spelling, content))

    def set(self, variable: SSAValue, term: Term) -> None:
        self.builder.set(variable, lambda: terms.emit(self.builder, term))

    def named(self, term: Term, spelling: str = "value") -> Term:
        """A term that is cheap to repeat."""
        parts = list(terms.parts_of(term))
        is_index = len(parts) <= _LONGEST_INDEX and all(each.kind == "int" for each in parts)
        if not term.arguments or (is_index and terms.is_harmless(term)):
            return term
        variable = self.variable(spelling, term.kind)
        self.set(variable, term)
        return terms.load(variable)

    def bound(self, value: Some, spelling: str = "value") -> Some:
        made = value.place.owner if isinstance(value, Value) and value.place else None
        if isinstance(made, prog.VariableOp) and made.spelling.data in _UNNAMED and spelling != "value":
            made.set(spelling=made.spelling if self.is_trusted else spelling)
        if isinstance(value, Unranked) or not any(each.arguments for each in value.items):
            return value
        return replace(value, items=tuple(self.named(each, spelling) for each in value.items))

    def put(self, term: Term, array: Value, index: Sequence[Term]) -> None:
        assert array.place is not None
        builder = self.builder
        with builder.statement():
            builder.add(withloop.PutOp(terms.emit(builder, term), array.place, terms.emit_indices(builder, index)))

    def copy(self, target: Value, source: Value) -> None:
        assert target.place is not None and source.place is not None
        with self.builder.statement():
            self.builder.add(withloop.CopyOp(target.place, source.place))

    def check(self, index: Sequence[Term], shape: Shape) -> None:
        for position, extent in () if self.is_trusted else zip(index, shape, strict=False):
            if position.known is None or not 0 <= position.known < (extent.known or 0):
                with self.builder.statement():
                    operands = terms.emit_indices(self.builder, (terms.TRUE, position, position, extent))
                    self.builder.add(withloop.CheckOp(*operands))

    def check_ranges(self, ranges: Sequence[Range], shape: Shape) -> None:
        """That a generator which has any index lies within an array."""
        runs = terms.all_of(terms.apply("gt", each.limit, each.first) for each in ranges)
        runs = terms.all_of([runs, *(terms.apply("gt", each.width, terms.ZERO) for each in ranges)])
        for axis, extent in () if self.is_trusted else zip(ranges, shape, strict=False):
            if (axis.first.known or 0) < 0 or axis.first.known is None or not terms.same(axis.limit, extent):
                with self.builder.statement():
                    operands = terms.emit_indices(self.builder, (runs, axis.first, axis.last, extent))
                    self.builder.add(withloop.CheckOp(*operands))

    def require(self, condition: Term, message: str, *shown: Term) -> None:
        terms.require(self.builder, condition, message, *shown)

    def require_shape(self, actual: Shape, wanted: Shape, what: str) -> None:
        holes = ",".join(["{}"] * len(actual))
        equal = terms.all_of(terms.apply("eq", *pair) for pair in zip(actual, wanted, strict=True))
        self.require(equal, f"{what}: the shapes [{holes}] and [{holes}] differ", *actual, *wanted)
