"""A checked reference to an intrinsic procedure, and the ways in which it becomes an expression."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import TYPE_CHECKING, Any, NoReturn

from xdsl.dialects.builtin import AnyFloat
from xdsl.ir import Attribute, SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import constants
from loopwright.frontends.fortran.semantics.builtin import Invocation
from loopwright.frontends.fortran.semantics.datatypes import KINDS, Category, Type
from loopwright.frontends.fortran.semantics.typed import (
    Computed,
    Constant,
    Designator,
    Expression,
    ProcedureDesignator,
    Scalar,
    Shape,
)
from loopwright.frontends.fortran.syntax.nodes import Node

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

Fold = Callable[..., Any]
"""The function on Python's numbers, bytes and truth values."""
Formula = Callable[..., SSAValue]
"""Takes a builder and the arguments' values, and builds the function from `prog.apply`."""

_ONLY_MOVING = ("merge", "transpose", "spread", "reshape", "cshift", "pack", "unpack")
"""These fold without a look at the elements."""


def size_of(shape: Shape) -> int | None:
    return None if None in shape else prod(extent or 0 for extent in shape)


def scalar_type(value: SSAValue) -> Attribute:
    return prog.element_of(value.type)


def call_library(builder: prog.Builder, name: str, *values: SSAValue, result: Attribute | None = None) -> SSAValue:
    """Calls a function of C's maths library on each element, in the precision of the arguments."""
    types = [scalar_type(value) for value in values]
    shape = max((value.type for value in values), key=prog.rank_of)
    kind = prog.shaped_like(shape, result or next(each for each in types if not hasattr(each, "signedness")))
    suffix = next(prog.LIBRARY_SUFFIXES.get(each.bitwidth, "") for each in types if isinstance(each, AnyFloat))
    flags = ("pure", "const", "elemental", "infallible")
    return builder.call(name + suffix, *values, result=kind, flags=flags).results[0]


@dataclass(frozen=True)
class Call:
    invocation: Invocation
    arguments: dict[str, Expression]
    """Those that are given, in the order of the signature."""
    optional: frozenset[str] = frozenset()

    @property
    def lifter(self) -> Lifter:
        return self.invocation.lifter

    @property
    def builder(self) -> prog.Builder:
        return self.lifter.builder

    @property
    def node(self) -> Node:
        return self.invocation.node

    @property
    def name(self) -> str:
        return self.invocation.name

    @property
    def data(self) -> list[Expression]:
        """The arguments that the result's value depends on."""
        return [argument for name, argument in self.arguments.items() if name != "kind"]

    @property
    def first(self) -> Expression:
        return next(iter(self.arguments.values()))

    def __getitem__(self, name: str) -> Expression:
        return self.arguments[name]

    def get(self, name: str) -> Expression | None:
        return self.arguments.get(name)

    def without(self, name: str) -> Call:
        return replace(self, arguments={key: value for key, value in self.arguments.items() if key != name})

    def named(self, name: str) -> Call:
        """As a reference to a function that does the same."""
        return replace(self, invocation=replace(self.invocation, name=name))

    def converted(self, kind: Type, *names: str) -> Call:
        """With those of the named arguments that are given converted to a type."""
        changed = {name: self.lifter.convert(self[name], kind) for name in names if name in self.arguments}
        return replace(self, arguments=self.arguments | changed)

    def refuse(self, name: str, demand: str) -> NoReturn:
        self.invocation.refuse(f"the argument '{name}' of '{self.name}' must {demand}", self[name])

    # Arguments that must be, or may be, constants

    def kind(self, category: Category, default: int = 4) -> Type:
        """The type that the argument `kind` selects."""
        kind = self.lifter.integer_constant(self["kind"]) if self.get("kind") else default
        if kind not in KINDS[category]:
            self.refuse("kind", f"be a kind of {category}: {', '.join(map(str, KINDS[category]))}")
        return Type(category, kind)

    def known(self, name: str, default: Any = None) -> Any:
        """A scalar argument's constant value; `default` if it is not given, and None if only the program knows."""
        argument = self.get(name)
        if argument is None:
            return default
        return argument.scalar if isinstance(argument, Constant) and not argument.rank else None

    def check_range(self, name: str, lowest: int, highest: int | None = None) -> None:
        argument = self.get(name)
        for value in argument.elements if isinstance(argument, Constant) else ():
            assert isinstance(value, int)
            if value < lowest or (highest is not None and value > highest):
                allowed = f"at least {lowest}" if highest is None else f"from {lowest} to {highest}"
                self.refuse(name, f"be {allowed}, not {value}")

    def dimension(self, rank: int, default: int | None = None) -> int | None:
        """The argument `dim`, counted from 0, if it is a constant."""
        self.check_range("dim", 1, rank)
        dim: int | None = self.known("dim", default)
        return None if dim is None else dim - 1

    def can_fold(self, shape: Shape = ()) -> bool:
        if not self._are_constants(shape):
            return False
        if any(each.type.is_wide for each in self.data) and self.name not in _ONLY_MOVING:
            self._leave_to_the_program()
            return False
        return True

    def _leave_to_the_program(self) -> None:
        if self.lifter.wants_constant:
            self.lifter.not_covered(self.node, f"'{self.name}' of quadruple precision in a constant expression")

    def _are_constants(self, shape: Shape) -> bool:
        size = size_of(shape)
        is_small = size is not None and size <= constants.LARGEST_CONSTANT
        return is_small and all(isinstance(argument, Constant) for argument in self.data)

    def elements(self, name: str) -> Sequence[Any]:
        argument = self[name]
        assert isinstance(argument, Constant)
        return argument.elements

    # Results

    def constant(self, kind: Type, value: Scalar) -> Constant:
        return self.constant_array(kind, (), [value])

    def constant_array(self, kind: Type, shape: Shape, elements: Iterable[Scalar]) -> Constant:
        exact = Constant(self.node, kind, shape, tuple(elements))
        return constants.fold(self.lifter, self.node, kind, lambda value: value, exact) if kind.is_numeric else exact

    def operand(self, name: str) -> SSAValue:
        argument = self[name]
        if isinstance(argument, Designator):
            return argument.locate()
        return argument.build() if isinstance(argument, ProcedureDesignator) else self.lifter.value(argument)

    def as_written(self, kind: Type, shape: Shape, flags: Sequence[str] = ()) -> Computed:
        """A `prog.intrinsic` of the arguments' values; an `inquiry` takes variables as places."""

        def build() -> SSAValue:
            names = [name for name in self.arguments if name != "kind" or self.lifter.is_source]
            takes_places = "inquiry" in flags or kind.category is Category.UNKNOWN
            operands = {
                name: self.operand(name) if takes_places and name != "dim" else self.lifter.value(self[name])
                for name in names
            }
            return self.builder.value(prog.IntrinsicOp(self.name, operands, self.lifter.value_type(kind, shape), flags))

        return Computed(self.node, kind, shape, build)

    def inquiry(self, kind: Type, build: Callable[[], SSAValue], shape: Shape = ()) -> Computed:
        """A fact about the arguments that reads no element. What `build` gives is converted to the result's type."""
        if self.lifter.is_source:
            return self.as_written(kind, shape, ["inquiry"])
        return self.computed(kind, build, shape)

    def computed(self, kind: Type, build: Callable[[], SSAValue], shape: Shape = ()) -> Computed:
        return Computed(self.node, kind, shape, lambda: self.builder.convert(build(), self.lifter.value_type(kind)))

    def elemental(self, kind: Type, fold: Fold | None, formula: Formula | None = None) -> Expression:
        """Source output keeps the function's name, where native code has the formula."""
        shape, kinds = self.lifter.conform(self.node, *self.data), [kind, *(each.type for each in self.data)]
        if fold is not None and self._are_constants(shape) and any(each.is_wide for each in kinds):
            from loopwright.frontends.fortran.semantics.wide_constants import INTRINSICS

            if (fold := INTRINSICS.get(self.name)) is None:
                self._leave_to_the_program()
        if fold is not None and self._are_constants(shape):
            given = [argument for argument in self.data if isinstance(argument, Constant)]
            return constants.fold(self.lifter, self.node, kind, fold, *given)
        if formula is None or self.lifter.is_source:
            return self.as_written(kind, shape, ["elemental"])
        return self.computed(kind, lambda: formula(self.builder, *map(self.lifter.value, self.data)), shape)

    def apply(self, function: str, kind: Type, fold: Fold | None) -> Expression:
        """An elemental function that `prog.apply` has. More than two arguments are combined from the left."""
        result = self.elemental(kind, fold)
        if isinstance(result, Constant):
            return result

        def build() -> SSAValue:
            values = [self.lifter.value(argument) for argument in self.data]
            arity, element = prog.ARITIES[function], self.lifter.value_type(kind)
            while True:
                shape = max((value.type for value in values[:arity]), key=prog.rank_of)
                values[:arity] = [self.builder.apply(function, *values[:arity], kind=prog.shaped_like(shape, element))]
                if len(values) == 1:
                    return values[0]

        return Computed(self.node, kind, result.shape, build)
