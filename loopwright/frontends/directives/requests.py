"""A directive that has been read, but whose expressions only its language can evaluate."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from xdsl.ir import SSAValue

from loopwright.dialects import looptransform, prog
from loopwright.frontends.directives.clauses import Fragment

LARGEST_NUMBER = (1 << 31) - 1
_LITERAL = re.compile(r"-?(?:0|[1-9][0-9]{0,17})")


class Host(Protocol):
    """Evaluates expressions as the directive's language does. Each method may refuse."""

    def integer(self, expression: Fragment) -> int | None:
        """None if it is not an integer constant. Plain decimal numbers are not asked for."""

    def value(self, expression: Fragment) -> SSAValue:
        """Builds an integer with the builder that `build` was given."""

    def array(self, name: Fragment) -> SSAValue:
        """The variable."""


@dataclass(frozen=True)
class Number:
    """A constant of a clause."""

    expression: Fragment
    least: int = 1

    def evaluate(self, host: Host) -> int:
        text = self.expression.text
        value = int(text) if _LITERAL.fullmatch(text) else host.integer(self.expression)
        if value is None:
            raise self.expression.malformed(f"`{text}` is not an integer constant")
        if not self.least <= value <= LARGEST_NUMBER:
            raise self.expression.malformed(f"expected a number from {self.least} to {LARGEST_NUMBER}, not {value}")
        return value


Setting = Number | int | str | Sequence[Number | int] | Sequence[str]


@dataclass
class Request:
    kind: type[looptransform.RequestOp | looptransform.SectionOp]
    at: Fragment
    loops: list[Fragment] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    settings: dict[str, Setting] = field(default_factory=dict)
    other_names: list[Fragment] = field(default_factory=list)
    """The loops and sections that its clauses name."""
    points: list[Fragment] = field(default_factory=list)
    array: Fragment | None = None

    @property
    def names(self) -> list[Fragment]:
        """All that it refers to."""
        return [each for each in (*self.loops, *self.other_names) if each.text != looptransform.CHAIN]

    @property
    def expressions(self) -> list[Fragment]:
        """What `build` will ask its host for."""
        listed = [each if isinstance(each, list) else [each] for each in self.settings.values()]
        numbers = [each.expression for group in listed for each in group if isinstance(each, Number)]
        unknown = [each for each in (*numbers, *self.points) if not _LITERAL.fullmatch(each.text)]
        return [*unknown, *filter(None, [self.array])]

    def build(self, builder: prog.Builder, host: Host) -> prog.Op:
        """At the builder's location."""
        if not issubclass(self.kind, looptransform.RequestOp):
            return builder.add(looptransform.SectionOp(prog.ascii_text(self.ids[0])))
        settings = {key: _evaluated(setting, host) for key, setting in self.settings.items()}
        operands = [host.array(self.array)] if self.array else []
        loops = [prog.ascii_text(each.text) for each in self.loops]
        op = builder.add(self.kind(loops, map(prog.ascii_text, self.ids), self.flags, operands, **settings))
        if isinstance(op, looptransform.SplitOp) and self.points:
            builder.fill(
                op.at, lambda: [int(p.text) if _LITERAL.fullmatch(p.text) else host.value(p) for p in self.points]
            )
        return op


def _evaluated(setting: Setting, host: Host) -> int | str | list[int] | list[str]:
    if isinstance(setting, Number):
        return setting.evaluate(host)
    if isinstance(setting, int | str):
        return setting
    names = [prog.ascii_text(each) for each in setting if isinstance(each, str)]
    return names or [each.evaluate(host) if isinstance(each, Number) else int(each) for each in setting]
