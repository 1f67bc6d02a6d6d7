"""What the ops of all our dialects share: one printed form, and cheap construction.

%result = dialect.op HEADLINE(%operands) <property = value> attributes {..} : type {region} {region}
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, Self

from xdsl.dialects.builtin import BytesAttr, IntAttr, StringAttr, UnknownLoc
from xdsl.ir import (
    Attribute,
    Block,
    Data,
    Dialect,
    Operation,
    Region,
    SSAValue,
    TypedAttribute,
)
from xdsl.irdl import IRDLOperation, VarIRConstruct, irdl_attr_definition
from xdsl.irdl.operations import BeforeVariadicSingleAccessor, UniqueVariadicAccessor
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer

from loopwright.dialects.shortcuts import Concrete, Operands, Values, empty_region, link, results_for, use_all


@irdl_attr_definition
class WordsAttr(Data[tuple[str, ...]]):
    """A list of names or keywords."""

    name = "prog.words"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[str, ...]:
        with parser.in_angle_brackets():
            return cls.parse_items(parser)

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            self.print_items(printer)

    @staticmethod
    def parse_items(parser: AttrParser) -> tuple[str, ...]:
        return tuple(parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_identifier_or_str_literal))

    def print_items(self, printer: Printer) -> None:
        with printer.in_square_brackets():
            printer.print_list(self.data, printer.print_identifier_or_string_literal)


@irdl_attr_definition
class NumbersAttr(Data[tuple[int, ...]]):
    """A list of integers."""

    name = "prog.numbers"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[int, ...]:
        with parser.in_angle_brackets():
            return cls.parse_items(parser)

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            self.print_items(printer)

    @staticmethod
    def parse_items(parser: AttrParser) -> tuple[int, ...]:
        return tuple(parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer))

    def print_items(self, printer: Printer) -> None:
        printer.print_string(str(list(self.data)))


Property = Attribute | str | int | bytes | None
_PLAIN = (str, int, bytes)


@lru_cache(maxsize=4096, typed=True)
def _plain_attribute(value: str | int | bytes) -> Attribute:
    if isinstance(value, str):
        return StringAttr(str(value))
    return BytesAttr(value) if isinstance(value, bytes) else IntAttr(value)


@lru_cache(maxsize=4096)
def _words(items: tuple[str, ...]) -> WordsAttr:
    return WordsAttr(tuple(map(str, items)))


def words(items: Iterable[str]) -> WordsAttr | None:
    """An empty list is an absent property."""
    listed = tuple(items)
    return _words(listed) if listed else None


def numbers(items: Iterable[int]) -> NumbersAttr | None:
    listed = tuple(items)
    return NumbersAttr(listed) if listed else None


_NOWHERE = UnknownLoc()


class Op(IRDLOperation, metaclass=Concrete):
    """Subclasses declare fields as usual, and call `build_from` in their constructor."""

    HEADLINE: ClassVar[str | None] = None
    """A required property that is printed first, without its name."""

    def build_from(
        self,
        operands: Sequence[SSAValue] = (),
        result: Attribute | None = None,
        regions: int = 0,
        /,
        **properties: Property,
    ) -> None:
        """Leaves out properties that are None, wraps plain values, and gives each region one empty block."""
        self._begin(operands, () if result is None else (result,), regions)
        self.attributes, self.location = {}, _NOWHERE
        self.properties = {
            key: _plain_attribute(value) if isinstance(value, _PLAIN) else value
            for key, value in properties.items()
            if value is not None
        }

    def _begin(self, operands: Iterable[SSAValue], results: Sequence[Attribute], regions: int) -> None:
        own = Operands(operands)
        own.op = self
        use_all(self, own)
        self.results = results_for(self, results)
        if regions:
            self.regions = tuple([empty_region(self) for _ in range(regions)])

    def _set_operands(self, values: Iterable[SSAValue]) -> None:
        own = Operands(values)
        own.op = self
        for operand, use in zip(self._operands, self._operand_uses, strict=False):
            operand.remove_use(use)
        use_all(self, own)

    if not TYPE_CHECKING:
        operands = property(attrgetter("_operands"), _set_operands)

    def clone(
        self,
        value_mapper: dict[SSAValue, SSAValue] | None = None,
        block_mapper: dict[Block, Block] | None = None,
        **options: bool,
    ) -> Self:
        """In one sweep, since our regions have one block, in which values are defined before they are used."""
        if options:
            return super().clone(value_mapper, block_mapper, **options)
        copies = {} if value_mapper is None else value_mapper
        copy = object.__new__(type(self))
        operands = [copies.get(operand, operand) for operand in self._operands]
        copy._begin(operands, [result._type for result in self.results], len(self.regions))
        copy.properties, copy.attributes, copy.location = self.properties.copy(), self.attributes.copy(), self.location
        for old, new in zip(self.results, copy.results, strict=True):
            copies[old] = new
            if old._name is not None:
                new._name = old._name
        for region, copied in zip(self.regions, copy.regions, strict=True):
            block = copied.block
            if block_mapper is not None:
                block_mapper[region.block] = block
            for op in region.block.ops:
                link(block, op.clone(copies, block_mapper))
        return copy

    def clone_without_regions(self, *mappers: Any, **options: Any) -> Self:
        if self.regions or options:
            return super().clone_without_regions(*mappers, **options)
        return self.clone(*mappers)

    def __post_init__(self) -> None:
        # No property has a default, so xDSL's search for them is skipped.
        for key in _bytes_properties(type(self)):
            # xDSL's parser takes bytes that happen to be text for a string.
            if isinstance(text := self.properties.get(key), StringAttr):
                self.properties[key] = BytesAttr(text.data.encode())

    def set(self, /, **properties: Property) -> None:
        """Changes properties; None removes one."""
        for key, value in properties.items():
            if value is None:
                self.properties.pop(key, None)
            else:
                self.properties[key] = _plain_attribute(value) if isinstance(value, _PLAIN) else value

    def words_of(self, key: str) -> tuple[str, ...]:
        found = self.properties.get(key)
        return found.data if type(found) is WordsAttr else ()

    def numbers_of(self, key: str) -> tuple[int, ...]:
        found = self.properties.get(key)
        return found.data if type(found) is NumbersAttr else ()

    def has(self, flag: str) -> bool:
        found = self.properties.get("flags")
        return type(found) is WordsAttr and flag in found.data

    def add_flags(self, *flags: str) -> None:
        self.set(flags=words(dict.fromkeys((*self.words_of("flags"), *flags))))

    def remove_flags(self, *flags: str) -> None:
        self.set(flags=words(flag for flag in self.words_of("flags") if flag not in flags))

    def print(self, printer: Printer) -> None:
        def show(value: Attribute) -> None:
            if isinstance(value, WordsAttr | NumbersAttr):
                value.print_items(printer)
            elif isinstance(value, IntAttr):
                printer.print_int(value.data)
            elif isinstance(value, BytesAttr):
                printer.print_bytes_literal(value.data)
            else:
                printer.print_attribute(value)

        def show_named(key: str) -> None:
            printer.print_string(f"{key} = ")
            show(self.properties[key])

        if self.HEADLINE:
            printer.print_string(" ")
            show(self.properties[self.HEADLINE])
        if self.operands:
            with printer.in_parens():
                printer.print_list(self.operands, printer.print_ssa_value)
        if keys := [key for key in _property_classes(type(self)) if key in self.properties and key != self.HEADLINE]:
            printer.print_string(" ")
            with printer.in_angle_brackets():
                printer.print_list(keys, show_named)
        printer.print_op_attributes(self.attributes, print_keyword=True)
        if self.results and self.results[0].type != _own_type(self.properties.get(self.HEADLINE or "")):
            printer.print_string(" : ")
            printer.print_list(self.result_types, printer.print_attribute)
        shown = list(self.regions)
        while shown and shown[-1].block.is_empty:
            shown.pop()
        for region in shown:
            printer.print_string(" ")
            printer.print_region(region, print_empty_block=False)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        classes = _property_classes(cls)

        def read(key: str) -> tuple[str, Attribute]:
            if key not in classes:
                parser.raise_error(f"{cls.name} has no property '{key}'")
            kind = classes[key]
            if kind in (WordsAttr, NumbersAttr):
                return key, kind(kind.parse_items(parser))
            if kind is StringAttr:
                return key, StringAttr(parser.parse_str_literal())
            return key, IntAttr(parser.parse_integer()) if kind is IntAttr else parser.parse_attribute()

        def read_named() -> tuple[str, Attribute]:
            key = parser.parse_identifier()
            parser.parse_punctuation("=")
            return read(key)

        def read_operand() -> SSAValue:
            operand = parser.parse_unresolved_operand()
            defined = parser.ssa_values.get(operand.operand_name, ())
            if operand.index >= len(defined):
                parser.raise_error(f"%{operand.operand_name} is not defined", operand.span)
            return defined[operand.index]

        properties = dict([read(cls.HEADLINE)] if cls.HEADLINE else [])
        operands = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, read_operand) or []
        properties.update(parser.parse_optional_comma_separated_list(parser.Delimiter.ANGLE, read_named) or [])
        attributes = parser.parse_optional_attr_dict_with_keyword()
        own_type = _own_type(properties.get(cls.HEADLINE or ""))
        results = [] if own_type is None else [own_type]
        if parser.parse_optional_punctuation(":"):
            results = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        regions = []
        while (region := parser.parse_optional_region()) is not None:
            regions.append(region)
        regions += [Region() for _ in cls.get_irdl_definition().regions[len(regions) :]]
        for region in regions:
            if not region.blocks:
                region.add_block(Block())
        return cls.create(
            operands=operands,
            result_types=results,
            properties=properties,
            attributes=attributes.data if attributes else {},
            regions=regions,
        )


def _own_type(headline: Attribute | None) -> Attribute | None:
    """A number shows its type, which the result need not repeat."""
    return headline.get_type() if isinstance(headline, TypedAttribute) else None


@cache
def _bytes_properties(op: type[Op]) -> list[str]:
    return [key for key, kind in _property_classes(op).items() if kind is BytesAttr]


@cache
def _property_classes(op: type[Op]) -> dict[str, Any]:
    definitions = op.get_irdl_definition().properties
    return {key: getattr(definition.constr, "attr", None) for key, definition in definitions.items()}


def _shorten_accessors(op: type[Operation]) -> None:
    """xDSL reaches a named operand, result or region through five calls."""
    for name, accessor in list(vars(op).items()):
        if isinstance(accessor, BeforeVariadicSingleAccessor) and accessor.construct in _ITEM_READERS:
            setattr(op, name, property(_ITEM_READERS[accessor.construct](accessor.idx)))
        elif isinstance(accessor, UniqueVariadicAccessor) and accessor.construct is VarIRConstruct.OPERAND:
            setattr(op, name, _operands_in(slice(accessor.idx, accessor.idx + 1 - accessor.num_defs or None)))


def _operands_in(part: slice) -> property:
    return property(lambda op: Values(op._operands[part]))


_ITEM_READERS: dict[VarIRConstruct, Callable[[int], Callable[[Operation], object]]] = {
    VarIRConstruct.OPERAND: lambda index: lambda op: op._operands[index],
    VarIRConstruct.RESULT: lambda index: lambda op: op.results[index],
    VarIRConstruct.REGION: lambda index: lambda op: op.regions[index],
}


def dialect_of(name: str, namespace: Mapping[str, object]) -> Dialect:
    """The dialect of all ops and attributes in a module's `globals()` whose names begin with `name`."""
    classes = [each for each in namespace.values() if isinstance(each, type)]
    own = dict.fromkeys(each for each in classes if str(vars(each).get("name")).startswith(f"{name}."))
    operations = [each for each in own if issubclass(each, Operation)]
    for op in operations:
        _shorten_accessors(op)
    return Dialect(name, operations, [each for each in own if issubclass(each, Attribute)])
