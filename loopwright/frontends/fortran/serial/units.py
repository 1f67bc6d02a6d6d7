"""Program units, and the whole file."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from loopwright.frontends.fortran.semantics.scopes import Kind, Scope
from loopwright.frontends.fortran.serial import declarations
from loopwright.frontends.fortran.serial.control import END_OF_PROGRAM
from loopwright.frontends.fortran.serial.rewriter import Flatten, Lines, Rewriter, indented, listed, quoted, words_of
from loopwright.frontends.fortran.serial.starters import SUPPORT, starter_of
from loopwright.frontends.fortran.serial.statements import Frame, Walker, start_of_execution
from loopwright.frontends.fortran.serial.support import Support
from loopwright.frontends.fortran.serial.survey import Survey
from loopwright.frontends.fortran.syntax import nodes, spans
from loopwright.support.source import Revision

_PRIF_NAME = re.compile(r"\b(?:prif|caf)_\w+")


def revisions(survey: Survey, flat: Flatten, starters: Callable[[nodes.Unit], Sequence[str]]) -> list[Revision]:
    """`starters` names the procedures that create the static coarrays of what a unit may need from other units."""
    units = [each for each in survey.parsed.items if isinstance(each, nodes.Unit)]
    if not units:
        return []
    name = SUPPORT + starter_of(units[0]).removeprefix("caf_start_")
    support = Support(name, quoted(survey.parsed.files[0].path))
    rewriter = Rewriter(survey, flat, support)
    used = [each for unit in units for each in _Unit(rewriter, unit, starters(unit)).translate()]
    _check_names(rewriter, {*used, *rewriter.made})
    if used:
        first = survey.parsed.items[0].tile[0]
        rewriter.revisions.insert(0, Revision(first, first, support.lines(used)))
    return rewriter.revisions


def _check_names(rewriter: Rewriter, new: set[str]) -> None:
    for node in (each for item in rewriter.survey.parsed.items for each in nodes.walk(item)):
        if isinstance(node, nodes.Name) and node.name in new:
            rewriter.survey.refuse(node, "ambiguous", f"translated coarrays need the name '{node.name}'", "rename this")


class _Unit(Walker):
    """One that no other unit holds."""

    def __init__(self, rewriter: Rewriter, unit: nodes.Unit, starters: Sequence[str]) -> None:
        super().__init__(rewriter)
        self.outermost, self.starters = unit, starters
        self.used: set[str] = set()

    def translate(self) -> set[str]:
        """Gives the helpers that it needs."""
        self._importing(self.outermost, lambda: self._unit(self.outermost))
        return self.used

    def _importing(self, unit: nodes.Unit, translate: Callable[[], None]) -> None:
        rewriter, first = self.rewriter, len(self.rewriter.revisions)
        translate()
        text = " ".join(line for each in rewriter.revisions[first:] for line in each.lines)
        own = words_of(rewriter.flat(*spans.extent(unit)))
        names = sorted(set(_PRIF_NAME.findall(re.sub(r"'[^']*'|\"[^\"]*\"", "", text))))
        helpers = [each for each in names if rewriter.support.provides(each)]
        imports = {
            rewriter.support.name: helpers,
            "prif": [each for each in names if each.startswith("prif_") and each not in own],
        }
        self.used.update(helpers)
        lines = [f"use {module}, only: {listed(*each)}" for module, each in imports.items() if each]
        if lines:
            rewriter.revisions.insert(first, Revision(unit.tile[1], unit.tile[1], lines))
        if lines and isinstance(unit, nodes.Module):
            end = start_of_execution(rewriter.scope, unit.specification, (), unit)
            rewriter.revisions.insert(
                first + 1, Revision(end, end, [f"private :: {listed(*helpers, *imports['prif'])}"])
            )

    def _unit(self, unit: nodes.Unit) -> None:
        rewriter = self.rewriter
        scope = rewriter.survey.units.get(unit)
        if scope is None:
            if any(isinstance(each, nodes.Coindexed | nodes.ImageControl) for each in nodes.walk(unit)):
                rewriter.not_covered(unit, "coarrays in a procedure whose interface is not understood")
            return
        frame, prefixes = Frame(unit, unit.specification), getattr(unit, "prefixes", ())
        with self.inside(frame), rewriter.survey.within(scope):
            rewriter.unit, rewriter.is_pure = (
                unit,
                "pure" in prefixes or ("elemental" in prefixes and "impure" not in prefixes),
            )
            is_pure = rewriter.is_pure
            self._heading(unit)
            declared, entry = self.specify(frame, _dummies(unit))
            self._interfaces(unit.specification)
            start = len(rewriter.revisions)
            self.items(unit.body)
            ending = [END_OF_PROGRAM] if isinstance(unit, nodes.Program) else self.leaving([frame], unit.closing)
            for each in unit.procedures:
                if isinstance(each, nodes.Subprogram):
                    self._unit(each)
            contained: Lines = []
            if scope.kind is not Kind.MODULE and scope is rewriter.outermost_scope:
                contained, rewriter.siblings = rewriter.siblings, []
            following: Lines = []
            if isinstance(unit, nodes.Program):
                entry = ["call caf_start()", *_calls(self.starters), *self.startup, *entry]
            elif unit is self.outermost and self.startup:
                (contained if scope.kind is Kind.MODULE else following).extend(_starter(unit, self.startup))
            if isinstance(unit, nodes.Subprogram) and not is_pure and self._may_be_unknown_to_main(scope):
                entry = [*_calls(self.starters), *entry]
            offset = start_of_execution(scope, unit.specification, unit.body, unit)
            rewriter.revisions[start:start] = [Revision(offset, offset, [*declared, *entry])] * bool(declared or entry)
            self._end(unit, ending, contained)
        if following:
            self._external(unit, following)

    def _may_be_unknown_to_main(self, scope: Scope) -> bool:
        """A main program that is compiled separately knows only the modules that it uses."""
        return not isinstance(self.outermost, nodes.Module | nodes.Program) and scope is self.rewriter.outermost_scope

    def _external(self, unit: nodes.Unit, lines: Lines) -> None:
        self.rewriter.revisions.append(
            Revision(
                unit.closing.tile[1],
                unit.closing.tile[1],
                [lines[0], f"  use {self.rewriter.support.name}", *lines[1:]],
            )
        )

    def _heading(self, unit: nodes.Unit) -> None:
        if isinstance(unit, nodes.Subprogram) and unit.type and (text := self.rewriter.changed(unit.type)):
            self.rewriter.replace(unit, [self.rewriter.spliced(unit, [(unit.type, text)])])

    def _interfaces(self, items: Sequence[nodes.Item]) -> None:
        for body in _interface_bodies(items):
            self._importing(body, partial(self._interface, body))

    def _interface(self, body: nodes.Subprogram) -> None:
        rewriter = self.rewriter
        with rewriter.survey.within(rewriter.survey.units.get(body, rewriter.scope)):
            self._heading(body)
            declarations.translate(
                rewriter, body.specification, declarations.coarrays_in(rewriter, body.specification, _dummies(body))
            )
            self._interfaces(body.specification)

    def _end(self, unit: nodes.Unit, ending: Lines, contained: Lines) -> None:
        """A jump to the closing statement must not skip what now comes before it."""
        rewriter, closing = self.rewriter, unit.closing
        if ending and closing.label is not None:
            ending = [f"{closing.label} continue", *ending]
        last = unit.contains or closing
        rewriter.revisions += [Revision(last.tile[0], last.tile[0], ending)] * bool(ending)
        rewriter.insert(
            closing.tile[0], [*["contains"] * (unit.contains is None), *indented(contained)] if contained else []
        )
        if ending and closing.label is not None:
            rewriter.revise(closing.tile, [rewriter.written(closing)])


def _dummies(unit: nodes.Unit) -> list[str]:
    return [each.name for each in getattr(unit, "arguments", ()) if isinstance(each, nodes.Name)]


def _interface_bodies(items: Sequence[nodes.Item]) -> Iterator[nodes.Subprogram]:
    blocks = (each for each in items if isinstance(each, nodes.Interface))
    return (each for block in blocks for each in block.body if isinstance(each, nodes.Subprogram))


def _starter(unit: nodes.Unit, startup: Lines) -> Lines:
    body = ["logical, save :: caf_is_done = .false.", "if (caf_is_done) return", "caf_is_done = .true.", *startup]
    return [f"subroutine {starter_of(unit)}() bind(c)", *indented(body), "end subroutine"]


def _calls(starters: Sequence[str]) -> Lines:
    if not starters:
        return []
    bodies = [
        line
        for k, each in enumerate(starters)
        for line in (f"subroutine caf_starter{k}() bind(c, name='{each}')", "end subroutine")
    ]
    calls = [f"call caf_starter{k}()" for k in range(len(starters))]
    return ["block", *indented(["interface", *indented(bodies), "end interface", *calls]), "end block"]
