"""How the packages that define intrinsic procedures meet the rest of the frontend."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn

from loopwright.frontends.fortran.semantics.typed import Argument, Expression
from loopwright.frontends.fortran.syntax.nodes import Node

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


@dataclass(frozen=True)
class Invocation:
    """One reference to an intrinsic procedure, under its standard name."""

    lifter: Lifter
    node: Node
    name: str
    arguments: list[Argument]

    def bind(self, dummies: str) -> dict[str, Expression]:
        """The arguments that are given, by name, for dummies written as `array dim? mask?`."""
        names = [dummy.removesuffix("?") for dummy in dummies.split()]
        bound = match_arguments(names, self.arguments)
        if isinstance(bound, str):
            self.refuse(f"'{self.name}' {bound}")
        for dummy in dummies.split():
            if not dummy.endswith("?") and dummy not in bound:
                self.refuse(f"'{self.name}' needs its argument '{dummy}'")
        return {name: bound[name] for name in names if name in bound}

    def refuse(self, text: str, about: Expression | None = None) -> NoReturn:
        self.lifter.refuse(about.node if about else self.node, "argument", text)


@dataclass(frozen=True)
class Intrinsic:
    """A function's `lift` only analyses, and gives its result. A subroutine's builds ops in an open statement."""

    lift: Callable[[Invocation], Expression | None]
    is_subroutine: bool = False
    is_pure: bool = True


def match_arguments(names: list[str], arguments: list[Argument]) -> dict[str, Expression] | str:
    """Pairs arguments with the dummies of these names, or says what the procedure objects to."""
    bound: dict[str, Expression] = {}
    has_keywords = False
    for position, (keyword, value) in enumerate(arguments):
        if keyword is None and has_keywords:
            return "is given an argument without a keyword after one with a keyword"
        if keyword is None and position >= len(names):
            return f"takes at most {len(names)} argument{'' if len(names) == 1 else 's'}, not {len(arguments)}"
        has_keywords = keyword is not None
        name = keyword or names[position]
        if keyword is not None and name not in names:
            return f"has no argument '{name}'"
        if name in bound:
            return f"is given its argument '{name}' twice"
        bound[name] = value
    return bound
