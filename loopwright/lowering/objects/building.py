"""A builder that knows records: their fields, their tables, and loops over arrays of them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from xdsl.dialects.builtin import i64
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.dialects import prog
from loopwright.dialects.prog import Inquiry
from loopwright.lowering.objects.catalogue import Catalogue
from loopwright.support.diagnostics import NotCovered


def is_class(place: SSAValue) -> bool:
    return isinstance(prog.element_of(prog.content_of(place)), prog.ClassType)


def rank_of(place: SSAValue) -> int:
    return prog.rank_of(prog.content_of(place))


class ObjectBuilder(prog.Builder):
    """It is always inside a statement, so what it builds may use any value before it there."""

    def __init__(self, catalogue: Catalogue, start: prog.Builder) -> None:
        super().__init__(start.block, start.location, start.next_op)
        self.catalogue = catalogue

    def not_covered(self, construct: str) -> NotCovered:
        holder = self.block.parent_op()
        assert isinstance(holder, Operation)
        return NotCovered(prog.position_of(holder), construct)

    @contextmanager
    def when(self, condition: SSAValue) -> Iterator[prog.IfOp]:
        with self.if_(lambda: condition) as op, self.statement():
            yield op

    @contextmanager
    def otherwise(self, op: prog.IfOp) -> Iterator[None]:
        with self.inside(op.otherwise), self.statement():
            yield

    def is_set(self, address: SSAValue) -> SSAValue:
        return self.apply("ne", address, 0)

    def field(self, place: SSAValue, field: prog.FieldOp) -> SSAValue:
        name, offset = field.spelling.data, field.offset.data
        return self.value(prog.ComponentOp(place, name, offset, field.content, field.numbers_of("lowers")))

    def cast(self, place: SSAValue, element: Attribute) -> SSAValue:
        content = prog.shaped_like(prog.content_of(place), element)
        return place if content == prog.content_of(place) else self.value(prog.CastOp(place, content))

    def bounds_of(self, place: SSAValue) -> list[SSAValue]:
        ends = Inquiry.LOWER, Inquiry.UPPER
        return [self.inquire(end, place, dimension) for dimension in range(rank_of(place)) for end in ends]

    @contextmanager
    def elements(self, *places: SSAValue) -> Iterator[list[SSAValue]]:
        """Runs through the elements of the first place, and with it of each other that is an array too."""
        first = places[0]
        if isinstance(prog.content_of(first), prog.AssumedRankType):
            with self._elements_of_any_rank(first) as element:
                yield [element, *places[1:]]
            return
        if not rank_of(first):
            yield list(places)
            return
        with ExitStack() as loops:
            counters = [self.variable("position", i64) for _ in range(rank_of(first))]
            for dimension in reversed(range(len(counters))):
                loops.enter_context(self.loop(counters[dimension], partial(self._positions, first, dimension)))
            loops.enter_context(self.statement())
            yield [self._element(place, counters) if rank_of(place) else place for place in places]

    @contextmanager
    def _elements_of_any_rank(self, array: SSAValue) -> Iterator[SSAValue]:
        """Counts through the elements, and takes each number apart into subscripts."""

        def dimensions() -> Iterator[tuple[SSAValue, SSAValue]]:
            for dimension in range(prog.HIGHEST_RANK):
                with self.when(self.apply("gt", self.inquire(Inquiry.RANK, array), dimension)):
                    yield self.inquire(Inquiry.EXTENT, array, dimension), self.inquire(Inquiry.STRIDE, array, dimension)

        count, position, rest, offset = (self.variable(name, i64) for name in ("count", "position", "rest", "offset"))
        self.store(1, count)
        for extent, _ in dimensions():
            self.store(self.apply("mul", self.load(count), extent), count)
        with self.loop(position, lambda: [0, self.apply("sub", self.load(count), 1), 1]), self.statement():
            self.store(self.load(position), rest)
            self.store(0, offset)
            for extent, stride in dimensions():
                step = self.apply("mul", self.apply("rem", self.load(rest), extent), stride)
                self.store(self.apply("add", self.load(offset), step), offset)
                self.store(self.apply("div", self.load(rest), extent), rest)
            address = self.apply("offset", self.inquire(Inquiry.ADDRESS, array), self.load(offset))
            yield self.value(prog.ViewOp(address, prog.element_of(prog.content_of(array))))

    def _positions(self, place: SSAValue, dimension: int) -> list[prog.Operand]:
        return [0, self.apply("sub", self.inquire(Inquiry.EXTENT, place, dimension), 1), 1]

    def _element(self, place: SSAValue, counters: list[SSAValue]) -> SSAValue:
        lowers = [self.inquire(Inquiry.LOWER, place, dimension) for dimension in range(len(counters))]
        return self.element(place, *map(partial(self.apply, "add"), lowers, map(self.load, counters)))

    def word(self, address: SSAValue, position: prog.Operand, kind: Attribute = prog.ADDRESS) -> SSAValue:
        offset = prog.WORD * position if isinstance(position, int) else self.apply("mul", position, prog.WORD)
        at = self.apply("offset", address, self.operand(offset, i64))
        return self.load(self.value(prog.ViewOp(at, kind)))

    def entry(self, table: SSAValue, name: str) -> SSAValue:
        return self.word(table, prog.TABLE_HEAD.index(name), i64 if name in ("size", "depth") else prog.ADDRESS)

    def invoke(self, callee: str | SSAValue, *arguments: prog.Operand, by_descriptor: bool = False) -> None:
        """Calls a subroutine that may change its first argument."""
        values = [self.operand(argument, i64) for argument in arguments]
        if isinstance(callee, str):
            call = self.add(prog.CallOp(callee, values))
        else:
            call = self.add(prog.CallOp("", [*values, callee], flags=["indirect"]))
        if by_descriptor:
            call.set(passing=prog.words([prog.Passing.DESCRIPTOR]))

    def move_bytes(self, symbol: str, target: SSAValue, source: SSAValue, size: prog.Operand) -> None:
        call = self.call(symbol, target, source, size, flags=("pure", "infallible"))
        call.set(intents=prog.words(["inout", "in", "in"]))
