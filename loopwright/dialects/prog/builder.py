"""Writes `prog` ops in order, each with a location. Frontends and passes all build through this."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Self, TypeVar

from xdsl.dialects.builtin import (
    AnyFloat,
    ComplexType,
    Float128Type,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    LocationAttr,
    StringAttr,
    VectorType,
    i1,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from loopwright.dialects.base import Property
from loopwright.dialects.prog import types
from loopwright.dialects.prog.lanes import LanesOp
from loopwright.dialects.prog.layout import size_of
from loopwright.dialects.prog.places import DerefOp, ElementOp, InquireOp, Inquiry
from loopwright.dialects.prog.quadruples import encode_quadruple
from loopwright.dialects.prog.statements import BlockOp, IfOp, LoopOp, StatementOp, WhileOp
from loopwright.dialects.prog.structure import AssociateOp, Declaration, Storage, VariableOp, YieldOp
from loopwright.dialects.prog.values import COMPARISONS, ApplyOp, CallOp, ConstantOp, LoadOp, StoreOp, integer_value
from loopwright.dialects.shortcuts import link

AnyOp = TypeVar("AnyOp", bound=Operation)
Operand = SSAValue | int
Values = Callable[[], Sequence[Operand]]
"""Builds expressions in a new op's own region, and gives what that region yields."""


@lru_cache(maxsize=4096)
def _integer_attribute(value: int, kind: IntegerType) -> Attribute:
    return IntegerAttr(value, kind, truncate_bits=True)


class Builder:
    def __init__(self, block: Block, location: LocationAttr, before: Operation | None = None) -> None:
        self.block = block
        self.location = location
        self.next_op = before

    @classmethod
    def before(cls, op: Operation) -> Self:
        assert op.parent is not None
        return cls(op.parent, op.location, op)

    @classmethod
    def after(cls, op: Operation) -> Self:
        assert op.parent is not None
        return cls(op.parent, op.location, op.next_op)

    @classmethod
    def at_start(cls, region: Region) -> Self:
        assert region.parent is not None
        return cls(region.block, region.parent.location, region.block.first_op)

    @classmethod
    def at_end(cls, region: Region) -> Self:
        assert region.parent is not None
        return cls(region.block, region.parent.location)

    def add(self, op: AnyOp) -> AnyOp:
        """Inserts a new op, at the builder's location."""
        op.location = self.location
        return self.move(op)

    def move(self, op: AnyOp) -> AnyOp:
        """Inserts an op that keeps its location, taking it from where it is."""
        if op is self.next_op:
            self.next_op = op.next_op
            return op
        if op.parent is not None:
            op.parent.detach_op(op)
        assert self.next_op is None or self.next_op.parent is self.block, "the builder's position has moved"
        link(self.block, op, self.next_op)
        return op

    def value(self, op: Operation) -> SSAValue:
        return self.add(op).results[0]

    @contextmanager
    def inside(self, region: Region) -> Iterator[None]:
        """Builds at the end of a region for a while."""
        outside = self.block, self.next_op
        self.block, self.next_op = region.block, None
        try:
            yield
        finally:
            self.block, self.next_op = outside

    def fill(self, region: Region, values: Values, kind: Attribute | None = None) -> None:
        """Ends a region with the values, converted to `kind` if it is given."""
        with self.inside(region):
            built = [self.operand(value, kind or i64) for value in values()]
            self.add(YieldOp(*(self.convert(value, kind) if kind else value for value in built)))

    # Expressions

    def constant(self, number: int | float, kind: Attribute = i64) -> SSAValue:
        """An integer, real or logical; a vector of one; or the null address."""
        if isinstance(kind, IntegerType):
            return self.value(ConstantOp(_integer_attribute(int(number), kind), kind))
        if isinstance(kind, Float128Type):
            return self.literal(encode_quadruple(number), kind)
        if isinstance(kind, AnyFloat):
            return self.value(ConstantOp(FloatAttr(float(number), kind), kind))
        if isinstance(kind, VectorType):
            return self.value(LanesOp("broadcast", [self.constant(number, kind.element_type)], kind))
        if isinstance(kind, types.LogicalType | types.AddressType):
            return self.convert(self.constant(number, i1 if isinstance(kind, types.LogicalType) else i64), kind)
        part = self.constant(number, kind.element_type)  # type: ignore[attr-defined]
        return self.apply("complex", part, self.constant(0, part.type), kind=kind)

    def literal(self, content: bytes, kind: Attribute | None = None) -> SSAValue:
        """A string, or the bytes of a constant of another type."""
        return self.value(ConstantOp(StringAttr(content.hex()), kind or types.character(len(content))))

    def decoded(self, content: bytes, kind: Attribute) -> SSAValue:
        """The constant whose bytes these begin with. Those that are missing are zero."""
        size = size_of(kind) or 0
        content = content[:size].ljust(size, b"\0")
        if isinstance(kind, IntegerType | types.LogicalType):
            return self.constant(int.from_bytes(content, "little", signed=True), kind)
        if isinstance(kind, ComplexType):
            parts = (self.decoded(content[start:], kind.element_type) for start in (0, size // 2))
            return self.apply("complex", *parts, kind=kind)
        if isinstance(kind, AnyFloat) and size in (4, 8):
            return self.constant(struct.unpack("<f" if size == 4 else "<d", content)[0], kind)
        return self.literal(content, kind)

    def operand(self, value: Operand | float, kind: Attribute) -> SSAValue:
        return value if isinstance(value, SSAValue) else self.constant(value, kind)

    def apply(self, function: str, *arguments: Operand | float, kind: Attribute | None = None) -> SSAValue:
        """A Python number takes the type of the other operands. The result's type follows them too, if not given."""
        typed = [each.type for each in arguments[function == "select" :] if isinstance(each, SSAValue)]
        element = types.element_of(typed[0] if typed else kind or i64)
        values = [self.operand(each, element) for each in arguments]
        if kind is None:
            shape = next((each.type for each in values if isinstance(each.type, types.ArrayType)), element)
            kind = types.shaped_like(shape, i1 if function in COMPARISONS else types.lane_of(element))
        return self.value(ApplyOp(function, values, kind))

    def convert(self, value: SSAValue, element: Attribute) -> SSAValue:
        kind = types.shaped_like(value.type, element)
        if value.type == kind:
            return value
        if isinstance(kind, IntegerType) and kind != i1 and (number := integer_value(value)) is not None:
            return self.constant(number, kind)
        return self.value(ApplyOp("convert", [value], kind))

    def load(self, place: SSAValue) -> SSAValue:
        return self.value(LoadOp(place))

    def store(self, value: Operand | float, place: SSAValue) -> None:
        self.add(StoreOp(self.operand(value, types.content_of(place)), place))

    def element(self, base: SSAValue, *subscripts: Operand) -> SSAValue:
        return self.value(ElementOp(base, [self.operand(subscript, i64) for subscript in subscripts]))

    def target(self, place: SSAValue) -> SSAValue:
        """What an allocatable or pointer holds; any other place itself."""
        return self.value(DerefOp(place)) if isinstance(types.content_of(place), types.BoxType) else place

    def inquire(self, what: Inquiry, place: SSAValue, dimension: int | None = None) -> SSAValue:
        return self.value(InquireOp(what, place, dimension))

    def call(
        self, symbol: str, *arguments: Operand, result: Attribute | None = None, flags: Iterable[str] = ()
    ) -> CallOp:
        """Calls a function of the C ABI, such as the runtime's: places go by address, and values as they are."""
        values = [self.operand(argument, i64) for argument in arguments]
        return self.add(CallOp(symbol, values, result, flags=("bind_c", *flags)))

    def copy(self, value: SSAValue, copies: dict[SSAValue, SSAValue] | None = None) -> SSAValue:
        """Builds an expression again here, as far down as its variables and the values already in `copies`."""
        copies = {} if copies is None else copies
        pending = [value]
        rewritten: set[SSAValue] = set()  # The text of what uses these no longer says what it computes.
        while pending:
            op = pending[-1].owner
            if pending[-1] in copies or not isinstance(op, Operation) or isinstance(op, Declaration):
                pending.pop()
                continue
            used = [each for inner in op.walk() for each in inner.operands if not op.is_ancestor(each.owner)]
            missing = [each for each in used if each not in copies and not isinstance(each.owner, Declaration)]
            if missing:
                pending += reversed(missing)
            else:
                clone = self.move(op.clone(copies))
                if is_stale := not rewritten.isdisjoint(used):
                    clone.attributes.pop("span", None)
                if clone.attributes.pop("replaces", None) is not None or is_stale:
                    rewritten.update(op.results)
        return copies.get(value, value)

    # Declarations and statements

    def variable(
        self,
        spelling: str,
        content: Attribute,
        bounds: Values | None = None,
        storage: Storage = Storage.LOCAL,
        flags: Iterable[str] = (),
        **properties: Property,
    ) -> SSAValue:
        """Spellings need not be unique: a source target renames those it declares."""
        op = self.add(VariableOp(spelling, content, storage, flags, **properties))
        if bounds is not None:
            self.fill(op.bounds, bounds)
        return op.place

    def temporary(self, spelling: str, value: Callable[[], SSAValue]) -> SSAValue:
        """A new variable, and a statement that sets it."""
        with self.statement() as statement:
            computed = value()
            variable = VariableOp(spelling, computed.type)
            self.store(computed, variable.place)
        return Builder.before(statement).value(variable)

    def associate(self, spelling: str, selector: Callable[[], SSAValue]) -> SSAValue:
        region = Region(Block())
        self.fill(region, lambda: [selector()])
        assert region.block.last_op is not None
        op = self.add(AssociateOp(spelling, types.content_of(region.block.last_op.operands[0])))
        op.selector.detach_block(0)
        region.move_blocks(op.selector)
        return op.place

    def set(self, variable: SSAValue, value: Callable[[], Operand | float]) -> None:
        """A statement that stores to a variable."""
        with self.statement():
            self.store(value(), variable)

    @contextmanager
    def statement(self) -> Iterator[StatementOp]:
        op = self.add(StatementOp())
        with self.inside(op.body):
            yield op

    @contextmanager
    def scope(self, label: str | None = None) -> Iterator[BlockOp]:
        op = self.add(BlockOp(label))
        with self.inside(op.body):
            yield op

    @contextmanager
    def loop(
        self, counter: SSAValue, bounds: Values, label: str | None = None, flags: Iterable[str] = ()
    ) -> Iterator[LoopOp]:
        """`bounds` gives first, last and step."""
        op = self.add(LoopOp(counter, label, flags))
        self.fill(op.bounds, bounds, types.content_of(counter))
        with self.inside(op.body):
            yield op

    @contextmanager
    def while_(self, test: Callable[[], Operand], label: str | None = None) -> Iterator[WhileOp]:
        op = self.add(WhileOp(label))
        self.fill(op.test, lambda: [test()], i1)
        with self.inside(op.body):
            yield op

    @contextmanager
    def if_(self, test: Callable[[], Operand], flags: Iterable[str] = ()) -> Iterator[IfOp]:
        """Builds `then`. For the other branch, go `inside(op.otherwise)` afterwards."""
        op = self.add(IfOp(flags=flags))
        self.fill(op.test, lambda: [test()], i1)
        with self.inside(op.then):
            yield op
