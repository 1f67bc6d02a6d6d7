"""Checks a file with its coarrays, and keeps what the translation must know."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from difflib import Match, SequenceMatcher

from loopwright.frontends.fortran.entry import has_unseen_text
from loopwright.frontends.fortran.semantics import units
from loopwright.frontends.fortran.semantics.arguments import Pair
from loopwright.frontends.fortran.semantics.externals import ImplicitCall
from loopwright.frontends.fortran.semantics.lifter import Lifter
from loopwright.frontends.fortran.semantics.scopes import Scope
from loopwright.frontends.fortran.semantics.symbols import Procedure, Variable
from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.parser import parse_file
from loopwright.support.diagnostics import Position
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile


class Survey(Lifter):
    """The ops that it builds are thrown away."""

    def __init__(
        self, file: SourceFile, settings: Settings, reading: Reading, original: SourceFile | None = None
    ) -> None:
        """If directives have changed the file, the `original` has been checked, and positions are its own."""
        settings = replace(settings, whole_program=True)
        super().__init__(parse_file(file, settings, reading, trusts_macros=True), settings, reading)
        self.lifts_coarrays, self.marks_spans = True, False
        self.original, self.matches = original, _matching_lines(file, original) if original else []
        self.has_gaps = original is not None or has_unseen_text(file, reading)
        self.scopes: dict[nodes.Item, Scope] = {}
        self.units: dict[nodes.Unit, Scope] = {}
        self.pure: set[nodes.Unit] = set()
        self.calls: dict[nodes.Node, bool] = {}
        """The references to procedures that are not intrinsic, and whether each is pure."""
        self.arguments: dict[nodes.Node, Pair] = {}
        self.dummies: dict[nodes.Node, Variable] = {}
        """Of the arguments whose procedure has an interface, or is in this file."""
        units.lift_file(self)
        self.has_gaps = self.accepts_unknown = True
        self.has_failed = False

    def position(self, node: nodes.Node) -> Position:
        """A line that directives have changed counts as the next one that they have not."""
        found = super().position(node)
        if self.original is None:
            return found
        match = next(each for each in self.matches if found.line <= each.a + each.size)
        return self.original.at(match.b + max(found.line - match.a, 1), found.column)

    def meet(self, item: nodes.Item) -> None:
        self.scopes[item] = self.scope

    def meet_unit(self, unit: nodes.Unit, is_pure: bool = False) -> None:
        self.units[unit] = self.scope
        self.pure.update([unit] * is_pure)

    def meet_call(self, node: nodes.Node, pairs: Sequence[Pair], is_pure: bool) -> None:
        self.calls[node] = is_pure
        self.arguments |= {pair.actual.node: pair for pair in pairs if pair.actual is not None}
        self.dummies |= {pair.actual.node: pair.dummy for pair in pairs if pair.actual and pair.dummy}

    def meet_definition(self, call: ImplicitCall, procedure: Procedure) -> None:
        pairs = zip(call.arguments, procedure.interface.dummies or (), strict=False)
        self.dummies |= {actual.node: dummy for (_, actual), dummy in pairs}


def _matching_lines(one: SourceFile, other: SourceFile) -> list[Match]:
    first, second = ([line.strip() for line in each.content.split(b"\n")] for each in (one, other))
    return SequenceMatcher(None, first, second).get_matching_blocks()
