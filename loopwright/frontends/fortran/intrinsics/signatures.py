"""The notation in which intrinsic procedures are declared, and the checks that it stands for.

A signature lists dummies as `name[?][:types[rank]]`, as in `array:irz+ dim?:i0 mask?:l`. A `?` makes one optional.
Types are `i`nteger, `r`eal, complex (`z`), `l`ogical, `s`tring, `b`oz, `d`erived, `p`rocedure, `n`ull or `*` for
any data; `=other` is the type and kind of another dummy. A rank is a digit, `+` for any array, or `.` to allow an
assumed rank. `|` parts alternative signatures.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple, TypeVar

from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.intrinsics.calls import Call
from loopwright.frontends.fortran.semantics.builtin import Intrinsic, Invocation, match_arguments
from loopwright.frontends.fortran.semantics.datatypes import UNKNOWN, Category
from loopwright.frontends.fortran.semantics.intrinsic_modules import COARRAY_PROCEDURES
from loopwright.frontends.fortran.semantics.typed import Computed, Designator, Expression

Handler = Callable[[Call], Expression | None]
AnyHandler = TypeVar("AnyHandler", bound=Handler)

FUNCTIONS: dict[str, Intrinsic] = {}
SUBROUTINES: dict[str, Intrinsic] = {}
"""Both are filled as the modules of this package are imported."""

_LETTERS = {
    "i": (Category.INTEGER,),
    "r": (Category.REAL,),
    "z": (Category.COMPLEX,),
    "l": (Category.LOGICAL,),
    "s": (Category.CHARACTER,),
    "b": (Category.BOZ,),
    "d": (Category.DERIVED, Category.UNLIMITED),
    "p": (Category.PROCEDURE,),
    "n": (Category.NULL,),
    "*": tuple(each for each in Category if each not in (Category.BOZ, Category.PROCEDURE, Category.NULL)),
}
_DUMMY = re.compile(r"(\w+)(\??)(?::(?:=([a-z_]+)|([a-z*]+))([0-9+.]?))?")


class Dummy(NamedTuple):
    name: str
    is_optional: bool
    like: str | None
    categories: tuple[Category, ...]
    rank: str

    def objection(self, given: Expression, bound: dict[str, Expression]) -> str | None:
        """What the argument must be, if it is not."""
        model = bound.get(self.like or "")
        if Category.UNKNOWN in (given.type.category, model and model.type.category):
            return None
        if model and not model.type.same_as(given.type):
            return f"of the type and kind of '{self.like}', {model.type}, not {given.type}"
        if given.type.category not in self.categories:
            wanted = "data" if self.categories == _LETTERS["*"] else " or ".join(self.categories)
            return f"{wanted}, not {given.type}"
        if given.has("assumed_rank"):
            return None if self.rank == "." else "of known rank"
        if self.rank == "+" and not given.rank:
            return "an array"
        if self.rank.isdigit() and given.rank != int(self.rank):
            return "a scalar" if self.rank == "0" else f"of rank {self.rank}, not {given.rank}"
        return None


@cache
def _dummies(signature: str) -> list[Dummy]:
    dummies = []
    for word in signature.split():
        parts = _DUMMY.fullmatch(word)
        assert parts is not None, word
        name, optional, like, letters, rank = parts.groups()
        categories = tuple(category for letter in letters or "*" for category in _LETTERS[letter])
        dummies.append(Dummy(name, bool(optional), like, categories, "0" if name == "kind" else rank or ""))
    return dummies


def _fits(signature: str, invocation: Invocation) -> bool:
    dummies = _dummies(signature)
    bound = match_arguments([dummy.name for dummy in dummies], invocation.arguments)
    return not isinstance(bound, str) and all(
        dummy.objection(bound[dummy.name], bound) is None if dummy.name in bound else dummy.is_optional
        for dummy in dummies
    )


def checked(invocation: Invocation, signatures: str) -> Call:
    """Binds the arguments to the first signature that they fit, or says why they do not fit the first."""
    choices = signatures.split("|")
    dummies = _dummies(next((each for each in choices if len(choices) > 1 and _fits(each, invocation)), choices[0]))
    bound = invocation.bind(" ".join(dummy.name + "?" * dummy.is_optional for dummy in dummies))
    for dummy in dummies:
        if dummy.name in bound and (objection := dummy.objection(bound[dummy.name], bound)):
            invocation.refuse(
                f"the argument '{dummy.name}' of '{invocation.name}' must be {objection}", bound[dummy.name]
            )
    return Call(invocation, bound, frozenset(dummy.name for dummy in _dummies(choices[0]) if dummy.is_optional))


@dataclass(frozen=True)
class _Function:
    signature: str
    handler: Handler

    def __call__(self, invocation: Invocation) -> Expression | None:
        call = checked(invocation, self.signature)
        if any(argument.type.category is Category.UNKNOWN for argument in call.arguments.values()):
            return call.as_written(UNKNOWN, ())
        return lifted_for_presence(call, self.handler)


def lifted_for_presence(call: Call, handler: Handler) -> Expression | None:
    """An optional argument that is itself an optional dummy counts only if it is there when the program runs."""
    result = handler(call)
    doubtful = next(
        (name for name in sorted(call.optional & call.arguments.keys()) if call[name].has("optional")), None
    )
    if doubtful is None or result is None or call.lifter.is_source:
        return result
    argument = call[doubtful]
    assert isinstance(argument, Designator)
    rest = replace(call, optional=call.optional - {doubtful})
    with_it = lifted_for_presence(rest, handler)
    without = lifted_for_presence(rest.without(doubtful), handler)
    assert with_it is not None and without is not None
    if with_it.rank != without.rank:
        return result if doubtful == "dim" else call.lifter.not_covered(argument.node, "an absent array here")
    shape = tuple(one if one == other else None for one, other in zip(with_it.shape, without.shape, strict=True))

    def build() -> SSAValue:
        builder, lifter = call.builder, call.lifter
        is_present = builder.inquire(prog.Inquiry.PRESENT, argument.locate())
        choice = builder.add(prog.ConditionalOp(is_present, lifter.value_type(result.type, shape)))
        builder.fill(choice.then, lambda: [lifter.value(with_it)])
        builder.fill(choice.otherwise, lambda: [lifter.value(without)])
        return choice.result

    return Computed(call.node, result.type, shape, build)


def function(names: str, signature: str) -> Callable[[AnyHandler], AnyHandler]:
    """Declares the intrinsic functions of these names."""

    def declare(handler: AnyHandler) -> AnyHandler:
        FUNCTIONS.update(dict.fromkeys(names.split(), Intrinsic(_Function(signature, handler))))
        return handler

    return declare


def subroutine(names: str, signature: str, is_pure: bool = True) -> Callable[[AnyHandler], AnyHandler]:
    """Declares intrinsic subroutines. For source output they stay calls that may write each variable they are given."""

    def declare(handler: AnyHandler) -> AnyHandler:
        def lift(invocation: Invocation) -> None:
            call = checked(invocation, signature)
            if call.lifter.is_source and not COARRAY_PROCEDURES.fullmatch(call.name):
                operands = {name: call.operand(name) for name in call.arguments}
                call.builder.add(prog.IntrinsicOp(call.name, operands, None, ["impure"]))
            else:
                handler(call)

        SUBROUTINES.update(dict.fromkeys(names.split(), Intrinsic(lift, is_subroutine=True, is_pure=is_pure)))
        return handler

    return declare
