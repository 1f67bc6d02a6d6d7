"""Arithmetic on constants, and their bytes in memory."""

from __future__ import annotations

import cmath
import math
import struct
from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.typed import Constant, Scalar, Shape
from loopwright.frontends.fortran.syntax.nodes import Node

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter
    from loopwright.frontends.fortran.semantics.symbols import Component, DerivedType

LARGEST_CONSTANT = 1 << 20
"""Elements in an array constant."""
LARGEST_IMAGE = 1 << 29
"""Bytes of initial values in one variable."""
_LONGEST_TEXT = 1 << 28
_REAL_FORMATS = {4: "f", 8: "d"}


def constant(node: Node, kind: Type, scalar: Scalar) -> Constant:
    return Constant(node, kind, (), (scalar,))


def element_count(shape: Shape) -> int:
    return math.prod(extent or 0 for extent in shape)


def fold(lifter: Lifter, node: Node, kind: Type, function: Callable[..., Any], *operands: Constant) -> Constant:
    """Applies a function to each element, and rounds its results to the type. A scalar operand meets every element."""
    lifter.require_covered(node, kind)
    shape = lifter.conform(node, *operands)
    if (kind.length or 0) * element_count(shape) > _LONGEST_TEXT:
        lifter.refuse(node, "limit", f"a constant may have at most {_LONGEST_TEXT} characters")
    columns = [each.elements if each.shape else each.elements * element_count(shape) for each in operands]
    if kind.is_wide or any(each.type.is_wide for each in operands):
        function = _in_quadruple_precision(function, [each.type for each in operands], kind)
    try:
        elements = tuple(rounded(function(*row), kind) for row in zip(*columns, strict=True))
    except ZeroDivisionError:
        lifter.refuse(node, "constant", "this constant expression divides by zero")
    except OverflowError:
        lifter.refuse(node, "constant", f"this value does not fit in {kind}")
    except ValueError:
        lifter.refuse(node, "constant", "this constant expression has no value: an argument is out of range")
    return Constant(node, kind, shape, elements)


def _in_quadruple_precision(function: Callable[..., Any], kinds: list[Type], kind: Type) -> Callable[..., Any]:
    from loopwright.frontends.fortran.semantics import wide_constants  # Few programs need wait for mpmath.

    return lambda *row: wide_constants.evaluate(function, row, kinds, kind)


def rounded(value: Any, kind: Type) -> Scalar:
    """The value as a variable of this type would hold it. Raises OverflowError if none can."""
    match kind.category:
        case _ if kind.is_wide:
            return value if isinstance(value, bytes) else prog.encode_quadruple(value)
        case Category.INTEGER:
            whole = int(value.real)
            if not -(1 << 8 * kind.kind - 1) <= whole < 1 << 8 * kind.kind - 1:
                raise OverflowError
            return whole
        case Category.REAL:
            return _rounded_real(value.real, kind.kind)
        case Category.COMPLEX:
            return complex(_rounded_real(value.real, kind.kind), _rounded_real(value.imag, kind.kind))
        case Category.LOGICAL:
            return bool(value)
        case Category.CHARACTER if kind.length is not None:
            return bytes(value[: kind.length].ljust(kind.length))
    scalar: Scalar = value
    return scalar


def is_tie(value: float, kind: int) -> bool:
    """Whether a double lies halfway between two reals of a narrower kind."""
    fraction, power = math.frexp(value)
    return kind == 4 and math.ldexp(fraction, 24 - max(0, -125 - power)) % 1 == 0.5


def _rounded_real(value: float | Fraction, kind: int) -> float:
    double = float(value)
    if double != value and is_tie(double, kind):  # Rounding twice would go to the even neighbour, not the nearer.
        double = math.nextafter(double, math.inf if value > double else -math.inf)
    return double if kind == 8 else float(struct.unpack("<f", struct.pack("<f", double))[0])


def finite(function: Callable[..., Any]) -> Callable[..., Any]:
    """Has an operation on finite numbers raise OverflowError instead of giving an infinity."""

    def checked(*operands: Any) -> Any:
        result = function(*operands)
        if isinstance(result, float | complex) and cmath.isinf(result) and all(map(cmath.isfinite, operands)):
            raise OverflowError
        return result

    return checked


def element_size(kind: Type) -> int:
    if kind.derived:
        return kind.derived.size
    if kind.category is Category.CHARACTER:
        return kind.length or 0
    return kind.kind * (2 if kind.category is Category.COMPLEX else 1)


def encode(value: Constant) -> bytes:
    if value.encoded is None:
        value.encoded = b"".join([_encode_scalar(element, value.type) for element in value.elements])
    return value.encoded


def _repeats(component: Component, value: Constant) -> int:
    return 1 if value.shape or component.is_box else element_count(component.shape)


def _encode_scalar(value: Scalar, kind: Type) -> bytes:
    match value:
        case bytes():
            return value
        case str():
            return b""
        case int():
            return value.to_bytes(kind.kind, "little", signed=True)
        case float():
            return struct.pack(f"<{_REAL_FORMATS[kind.kind]}", value)
        case complex():
            return struct.pack(f"<2{_REAL_FORMATS[kind.kind]}", value.real, value.imag)
    assert kind.derived is not None
    image = bytearray(kind.derived.size)
    for component in kind.derived.components:
        if component.name in value:
            content = encode(value[component.name]) * _repeats(component, value[component.name])
            image[component.offset : component.offset + len(content)] = content
    return bytes(image)


def addresses(value: Constant) -> dict[int, str]:
    """The symbols whose addresses the linker must put into the encoded value, by their offsets."""
    definition, found = value.type.derived, {}
    if definition is None or not definition.has_targets:
        return {0: value.scalar} if value.elements and isinstance(value.scalar, str) and value.scalar else {}
    for index, structure in enumerate(value.elements):
        for component in definition.components:
            if isinstance(structure, dict) and (part := structure.get(component.name)) and (inner := addresses(part)):
                for repeat in range(_repeats(component, part)):
                    start = index * definition.size + component.offset + repeat * element_size(part.type)
                    found.update({start + at: symbol for at, symbol in inner.items()})
    return found


def decode(node: Node, kind: Type, shape: Shape, content: bytes) -> Constant:
    size = element_size(kind)
    pieces = [content[index * size : (index + 1) * size] for index in range(element_count(shape))]
    return Constant(node, kind, shape, tuple(_decode_scalar(node, kind, piece.ljust(size, b"\0")) for piece in pieces))


def _decode_scalar(node: Node, kind: Type, content: bytes) -> Scalar:
    match kind.category:
        case _ if kind.is_wide:
            return content
        case Category.INTEGER:
            return int.from_bytes(content, "little", signed=True)
        case Category.LOGICAL:
            return any(content)
        case Category.REAL:
            return float(struct.unpack(f"<{_REAL_FORMATS[kind.kind]}", content)[0])
        case Category.COMPLEX:
            return complex(*struct.unpack(f"<2{_REAL_FORMATS[kind.kind]}", content))
    if kind.derived is None:
        return content
    plain = [each for each in kind.derived.components if not each.is_box and each.interface is None]
    return {each.name: decode(node, each.type, each.shape, content[each.offset :]) for each in plain}


def default_value(definition: DerivedType) -> dict[str, Constant]:
    return {each.name: each.constant for each in definition.components if each.constant is not None}


def default_of(kind: Type) -> Constant | None:
    """The default initialisation of a type that has some."""
    return kind.derived.default if kind.derived else None


def spread(value: Constant, shape: Shape) -> Constant:
    """A scalar as an array of this shape; an array as it is."""
    elements = value.elements if value.shape else value.elements * element_count(shape)
    return Constant(value.node, value.type, shape, elements)
