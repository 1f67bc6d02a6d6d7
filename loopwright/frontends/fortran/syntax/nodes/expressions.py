"""Expressions, and the other things that stand in parenthesised lists."""

from __future__ import annotations

from dataclasses import field

from loopwright.frontends.fortran.syntax.nodes.base import Node, node


@node
class Expression(Node):
    """The parser accepts `Range`, `Keyword`, `Star` and `AlternateReturn` in any `Apply`; their user checks them."""


@node
class Name(Expression):
    """A name. Where a generic specification may stand, also `operator(==)`, `assignment(=)` or `read(formatted)`."""

    name: str
    spelling: str


@node
class IntegerLiteral(Expression):
    """`12_kind`; never negative."""

    value: int
    kind: IntegerLiteral | Name | None = None


@node
class RealLiteral(Expression):
    """`1.5d0`, in lower case and without its kind. The exponent letter is `e`, `d` or `q`."""

    digits: str
    kind: IntegerLiteral | Name | None = None


@node
class ComplexLiteral(Expression):
    """`(1.0, -half)`. The parts may be any expressions."""

    real: Expression
    imaginary: Expression


@node
class LogicalLiteral(Expression):
    """`.true._kind`."""

    value: bool
    kind: IntegerLiteral | Name | None = None


@node
class StringLiteral(Expression):
    """`kind_'text'`, as the file's bytes with doubled quotes made single."""

    value: bytes
    kind: IntegerLiteral | Name | None = None


@node
class BozLiteral(Expression):
    """`z'ff'`, `o'17'` or `b'101'`."""

    value: int


@node
class Unary(Expression):
    """`+`, `-`, `.not.` or a defined operator such as `.inverse.`."""

    operator: str
    operand: Expression


@node
class Binary(Expression):
    """`+ - * / ** // == /= < <= > >= .and. .or. .eqv. .neqv.` or a defined operator. `.eq.` is given as `==`."""

    operator: str
    left: Expression
    right: Expression


@node
class Parenthesised(Expression):
    """`(inner)`, which is a value even if `inner` is a variable."""

    inner: Expression


@node
class Apply(Expression):
    """`base(arguments)`: an element, section, substring, function reference or structure constructor."""

    base: Expression
    arguments: list[Expression]


@node
class Component(Expression):
    """`base%name`."""

    base: Expression
    name: Name


@node
class Coindexed(Expression):
    """`base[arguments]`."""

    base: Expression
    arguments: list[Expression]


@node
class Range(Expression):
    """`lower:upper:stride`. In cobounds, `upper` may be a `Star`."""

    lower: Expression | None = None
    upper: Expression | None = None
    stride: Expression | None = None


@node
class Keyword(Expression):
    """`name=value` in a list."""

    name: str
    value: Expression


@node
class Star(Expression):
    """`*` as a unit, format, length, bound or set of images."""


@node
class AssumedRank(Expression):
    """The `..` of `a(..)`."""


@node
class AlternateReturn(Expression):
    """`*10` as an argument."""

    target: int


@node
class ImpliedDo(Expression):
    """`(items, counter = first, last, step)` in an array constructor, an input or output list, or `data`."""

    items: list[Expression]
    counter: Name
    first: Expression
    last: Expression
    step: Expression | None = None


@node
class TypeSpec(Node):
    """`name` is `integer`, `real`, `double precision`, `complex`, `double complex`, `logical`, `character`, `type` or
    `class`. `type(integer)` is given as `integer`, and a derived type's bare name, as in `allocate`, as `type`.

    `length` is an expression, a `Star`, or an empty `Range` for `:`. `size` is the 8 of `real*8`. `derived` is None
    in `class(*)` and `type(*)`, and `parameters` are a derived type's.
    """

    name: str
    kind: Expression | None = None
    length: Expression | None = None
    size: int | None = None
    derived: Name | None = None
    parameters: list[Expression] = field(default_factory=list)


@node
class ArrayConstructor(Expression):
    """`[type :: items]` or `(/ items /)`."""

    type: TypeSpec | None
    items: list[Expression]
