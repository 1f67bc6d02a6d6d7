"""Typed values and places in one function, and the conversions between them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from types import FunctionType

from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.python import kinds, native
from loopwright.frontends.python.kinds import ADDRESS, BOOL, BYTES, FLOAT, INT, U64, Kind, SubsetError
from loopwright.frontends.python.program import Global, Program


@dataclass(frozen=True)
class Static:
    """A Python object that is known while compiling."""

    value: object


@dataclass(frozen=True)
class Scalar:
    kind: Kind
    ssa: SSAValue


@dataclass(frozen=True)
class Grouped:
    kind: kinds.Group
    items: tuple[Computed, ...]


@dataclass(frozen=True)
class Place:
    kind: Kind
    ssa: SSAValue


Computed = Scalar | Grouped
Value = Static | Computed
NONE = Grouped(kinds.NOTHING, ())


def flattened(value: Computed) -> Iterator[SSAValue]:
    if isinstance(value, Scalar):
        yield value.ssa
    else:
        for item in value.items:
            yield from flattened(item)


def _is_compatible(given: Kind, wanted: Kind) -> bool:
    if isinstance(given, kinds.Reference) and isinstance(wanted, kinds.Reference):
        return issubclass(given.record, wanted.record)
    return ADDRESS in (given, wanted) and given.stored == wanted.stored


def common_kind(left: Kind, right: Kind) -> Kind:
    if isinstance(left, kinds.Number) and isinstance(right, kinds.Number):
        widened = left.widened, right.widened
        return next(kind for kind in (FLOAT, U64, INT, BOOL) if kind in widened)
    return right if left == ADDRESS else left


class Frame:
    """Builds the variables of a function, which all stand at its start, and accesses to memory."""

    def __init__(self, program: Program, procedure: prog.ProcedureOp) -> None:
        self.program = program
        self.declarations = prog.Builder.at_end(procedure.body)
        body = self.declarations.add(prog.BlockOp())
        self.declarations = prog.Builder.before(body)
        self.builder = prog.Builder.at_end(body.body)
        self._globals: dict[str, Place] = {}

    def local(self, name: str, kind: Kind) -> Place:
        return Place(kind, self.declarations.variable(name, kind.stored))

    def global_place(self, variable: Global) -> Place:
        if variable.symbol not in self._globals:
            flags = ("target", *variable.flags)
            place = self.declarations.variable(
                variable.symbol, variable.kind.stored, None, prog.Storage.GLOBAL, flags, symbol=variable.symbol
            )
            self._globals[variable.symbol] = Place(variable.kind, place)
        return self._globals[variable.symbol]

    def place_at(self, address: SSAValue, kind: Kind) -> Place:
        return Place(kind, self.builder.value(prog.ViewOp(address, kind.stored)))

    def part(self, whole: Place, name: str, offset: int, kind: Kind) -> Place:
        return Place(kind, self.builder.value(prog.ComponentOp(whole.ssa, name, offset, kind.stored)))

    def item_places(self, whole: Place) -> list[Place]:
        assert isinstance(whole.kind, kinds.Group)
        placed = enumerate(zip(whole.kind.offsets, whole.kind.items, strict=False))
        return [self.part(whole, f"item{index}", offset, item) for index, (offset, item) in placed]

    def address(self, place: Place) -> SSAValue:
        root = place.ssa.owner
        while isinstance(root, prog.PartOp):
            root = root.base.owner
        if isinstance(root, prog.VariableOp):
            root.add_flags("target")
        return self.builder.inquire(prog.Inquiry.ADDRESS, place.ssa)

    def load(self, place: Place) -> Computed:
        match place.kind:
            case kinds.Struct(record):
                return Scalar(kinds.Reference(record), self.address(place))
            case kinds.Array(element):
                return Scalar(kinds.Pointer(element), self.address(place))
            case kinds.Group() as group:
                return Grouped(group, tuple(map(self.load, self.item_places(place))))
        return Scalar(place.kind, self.builder.load(place.ssa))

    def store(self, value: Value, place: Place) -> None:
        if isinstance(place.kind, kinds.Struct):
            source = self.scalar(value, kinds.Reference(place.kind.record))
            self.overwrite("memmove", place, source)
        elif isinstance(converted := self.convert(value, place.kind), Grouped):
            for item, target in zip(converted.items, self.item_places(place), strict=True):
                self.store(item, target)
        else:
            self.builder.store(converted.ssa, place.ssa)

    def call_c(self, symbol: str, *arguments: prog.Operand, result: Kind) -> SSAValue:
        return self.builder.call(symbol, *arguments, result=result.stored, flags=["infallible"]).results[0]

    def overwrite(self, function: str, place: Place, source: SSAValue) -> None:
        """By `memmove` or `memset`."""
        self.builder.call(function, self.address(place), source, place.kind.size, flags=["infallible"])

    def natural_kind(self, value: Value) -> Kind:
        if not isinstance(value, Static):
            return value.kind
        match known := value.value:
            case None | native.Pointer():
                return ADDRESS
            case bool() | float() | str() | bytes():
                return kinds.kind_of(type(known))
            case int():
                return U64 if known >= 1 << 63 else INT
            case tuple():
                return kinds.Group("tuple", tuple(self.natural_kind(Static(item)) for item in known))
            case native.Buffer():
                return kinds.Pointer(kinds.element_kind(known.element))
            case FunctionType():
                instance = self.program.instance(known, {})
                return kinds.Function(tuple(instance.parameters.values()), instance.result)
        raise SubsetError(f"a {type(known).__name__} has no value at run time")

    def computed(self, value: Value) -> Computed:
        if not isinstance(value, Static):
            return value
        kind, known, builder = self.natural_kind(value), value.value, self.builder
        if isinstance(known, str | bytes | native.Buffer):
            content = known.encode() if isinstance(known, str) else known
            start = self.load(self.global_place(self.program.constant(content, builder)))
            return Grouped(BYTES, (start, self.computed(Static(len(known))))) if isinstance(known, bytes) else start
        if isinstance(known, tuple):
            return self.group([Static(item) for item in known])
        if isinstance(known, FunctionType):
            symbol = self.program.instance(known, {}).symbol
            return Scalar(kind, builder.value(prog.ProcedureValueOp(symbol, prog.ADDRESS)))
        return Scalar(kind, builder.constant(known if isinstance(known, int | float) else 0, kind.stored))

    def group(self, values: list[Value]) -> Grouped:
        items = tuple(map(self.computed, values))
        return Grouped(kinds.Group("tuple", tuple(item.kind for item in items)), items)

    def convert(self, value: Value, kind: Kind) -> Computed:
        """What assignment may do: change the size of a number, or make an integer a real."""
        known = value.value if isinstance(value, Static) else None
        if isinstance(known, int) and isinstance(kind, kinds.Number) and kind != BOOL:
            return Scalar(kind, self.builder.constant(int(known), kind.stored))
        value = self.computed(value)
        if value.kind == kind:
            return value
        if isinstance(value, Grouped):
            if isinstance(kind, kinds.Group) and (kind.name, len(kind.items)) == (value.kind.name, len(value.items)):
                return Grouped(kind, tuple(map(self.convert, value.items, kind.items)))
        elif isinstance(value.kind, kinds.Number) and isinstance(kind, kinds.Number):
            if kind != BOOL and (kind.is_real or not value.kind.is_real):
                return self.cast(value, kind)
        elif isinstance(value.kind, kinds.Function) and kind == replace(value.kind, is_closure=True):
            return self.cast(value, kind)
        elif _is_compatible(value.kind, kind):
            return Scalar(kind, value.ssa)
        raise SubsetError(f"expected {kind}, not {value.kind}")

    def cast(self, value: Scalar, kind: Kind) -> Scalar:
        if value.kind == BOOL and kind != BOOL:
            return Scalar(kind, self.builder.apply("select", value.ssa, 1, 0, kind=kind.stored))
        return Scalar(kind, self.builder.convert(value.ssa, kind.stored))

    def scalar(self, value: Value, kind: Kind) -> SSAValue:
        (ssa,) = flattened(self.convert(value, kind))
        return ssa

    def truth(self, value: Value) -> SSAValue:
        if isinstance(value, Static):
            return self.builder.constant(bool(value.value) and value.value is not native.NULL, BOOL.stored)
        if isinstance(value, Grouped):
            return self.truth(self.convert(value, BYTES).items[1])  # type: ignore[union-attr]
        return value.ssa if value.kind == BOOL else self.builder.apply("ne", self.as_number(value), 0)

    def as_number(self, value: Scalar) -> SSAValue:
        return value.ssa if isinstance(value.kind, kinds.Number) else self.builder.convert(value.ssa, INT.stored)

    def span(self, value: Value) -> tuple[SSAValue, SSAValue]:
        """The start and length of `bytes`."""
        start, length = flattened(self.convert(value, BYTES))
        return start, length

    def view(self, start: SSAValue, length: SSAValue) -> Grouped:
        return Grouped(BYTES, (Scalar(kinds.STRING, start), Scalar(INT, length)))

    def advanced(self, pointer: Scalar, elements: Value, sign: int = 1) -> Scalar:
        assert isinstance(pointer.kind, kinds.Pointer)
        stride = sign * (pointer.kind.target.size if pointer.kind.target else 1)
        if isinstance(elements, Static) and isinstance(elements.value, int):
            if elements.value == 0:
                return pointer
            offset = self.builder.constant(elements.value * stride)
        else:
            offset = self.scalar(elements, INT)
            offset = offset if stride == 1 else self.builder.apply("mul", offset, stride)
        return Scalar(pointer.kind, self.builder.apply("offset", pointer.ssa, offset))
