"""Program units, and the whole file."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

from loopwright.frontends.fortran.serial import declarations
from loopwright.frontends.fortran.serial.control import END_OF_PROGRAM
from loopwright.frontends.fortran.serial.rewriter import Flatten, Lines, Rewriter, indented, listed, quoted, words_of
from loopwright.frontends.fortran.serial.shadows import PREFIX
from loopwright.frontends.fortran.serial.starters import SUPPORT, starter_of
from loopwright.frontends.fortran.serial.statements import Frame, Walker, start_of_execution
from loopwright.frontends.fortran.serial.support import Support
from loopwright.frontends.fortran.serial.survey import Survey
from loopwright.frontends.fortran.syntax import nodes, spans
from loopwright.support.source import Revision

_NEW_NAME = re.compile(r"""'[^']*'|"[^"]*"|\b((?:prif|caf)_\w+)""")
_PARALLEL = (nodes.Coindexed, nodes.ImageControl, nodes.Critical, nodes.ChangeTeam)


def revisions(survey: Survey, flat: Flatten, starters: Callable[[nodes.Unit], Sequence[str]]) -> list[Revision]:
    """`starters` names the procedures that create the static coarrays which a unit may need."""
    units = [each for each in survey.parsed.items if isinstance(each, nodes.Unit)]
    if not units:
        return []
    name = SUPPORT + starter_of(units[0]).removeprefix("caf_start_")
    rewriter = Rewriter(survey, flat, Support(name, quoted(survey.parsed.files[0].path)))
    used = [each for unit in units for each in _Unit(rewriter, unit, starters(unit)).translate()]
    _check_names(rewriter, {*used, *rewriter.made})
    first = survey.parsed.items[0].tile[0]
    modules = [*rewriter.shadows.lines(), *(rewriter.support.lines(used) if used else ())]
    return [Revision(first, first, modules), *rewriter.revisions] if rewriter.revisions else []


def _check_names(rewriter: Rewriter, new: set[str]) -> None:
    for node in (each for item in rewriter.survey.parsed.items for each in nodes.walk(item)):
        if isinstance(node, nodes.Name) and node.name in new:
            rewriter.survey.refuse(node, "ambiguous", f"translated coarrays need the name '{node.name}'", "rename this")


class _Unit(Walker):
    """One that no other unit holds."""

    def __init__(self, rewriter: Rewriter, unit: nodes.Unit, starters: Sequence[str]) -> None:
        super().__init__(rewriter)
        self.outermost, self.starters = unit, starters
        self.is_module = isinstance(unit, nodes.Module | nodes.Submodule)
        self.helpers: set[str] = set()
        self.served: set[int] = set()
        """The identities of the revisions whose names an inner unit has imported."""

    def translate(self) -> set[str]:
        """Gives the helpers that it needs."""
        unit = self.outermost
        with self._importing(unit):
            self._unit(unit)
        if self.startup and not isinstance(unit, nodes.Program):
            self._add_starter(unit)
        return self.helpers

    # Names

    def _imports(self, lines: Lines, unit: nodes.Unit) -> dict[str, list[str]]:
        """By module. The unit may use some of PRIF itself."""
        support, shadows = self.rewriter.support, self.rewriter.shadows
        own = words_of(self.rewriter.flat(*spans.extent(unit)))
        names = sorted({name for line in lines for name in _NEW_NAME.findall(line) if name})
        found = {
            support.name: [each for each in names if support.provides(each)],
            shadows.module: [each for each in names if each.startswith(PREFIX)],
            "prif": [each for each in names if each.startswith("prif_") and each not in own],
        }
        self.helpers.update(found[support.name])
        return {module: names for module, names in found.items() if names}

    @contextmanager
    def _importing(self, unit: nodes.Unit) -> Iterator[None]:
        made = self.rewriter.revisions
        first = len(made)
        yield
        imports = self._imports(
            [line for each in made[first:] if id(each) not in self.served for line in each.lines], unit
        )
        added = [Revision(unit.tile[1], unit.tile[1], _uses(imports))] if imports else []
        if imports and isinstance(unit, nodes.Module):
            end = start_of_execution(self.rewriter.scope, unit.specification, (), unit)
            added.append(Revision(end, end, [f"private :: {listed(*(listed(*each) for each in imports.values()))}"]))
        made[first:first] = added
        self.served.update(map(id, made[first:]))

    # Parts of a unit

    def _unit(self, unit: nodes.Unit) -> None:
        rewriter = self.rewriter
        if (scope := rewriter.survey.units.get(unit)) is None:
            if any(isinstance(each, _PARALLEL) for each in nodes.walk(unit)):
                rewriter.not_covered(unit, "coarrays in a procedure whose interface is not understood")
            return
        frame, is_pure = Frame(unit, unit.specification), unit in rewriter.survey.pure
        is_host = not isinstance(unit, nodes.Module | nodes.Submodule) and len(self.frames) == self.is_module
        rewriter.unit, rewriter.is_pure = unit, is_pure
        with self.inside(frame), rewriter.survey.within(scope):
            self._heading(unit)
            declared, entry = self.specify(frame, _dummies(unit))
            self._interfaces(unit.specification)
            first = len(rewriter.revisions)
            self.items(unit.body)
            self._end(
                unit, [END_OF_PROGRAM] if isinstance(unit, nodes.Program) else self.leaving([frame], unit.closing)
            )
            for each in (each for each in unit.procedures if isinstance(each, nodes.Subprogram)):
                # gfortran does not let a submodule use a name that its ancestor has from another module.
                with self._importing(each) if isinstance(unit, nodes.Submodule) else nullcontext():
                    self._unit(each)
        if isinstance(unit, nodes.Program):
            entry = ["call caf_start()", *_calls(self.starters), *self.startup, *entry]
        elif is_host and not is_pure and not isinstance(self.outermost, nodes.Module):
            # A main program that is compiled separately knows only the modules that it uses.
            entry = [*_calls(self.starters), *entry]
        if declared or entry:
            offset = start_of_execution(scope, unit.specification, unit.body, unit)
            rewriter.revisions.insert(first, rewriter.revision(offset, offset, [*declared, *entry]))
        if is_host:
            self._contain(unit, rewriter.siblings)
            rewriter.siblings = []

    def _heading(self, unit: nodes.Unit) -> None:
        if isinstance(unit, nodes.Subprogram) and unit.type and (text := self.rewriter.changed(unit.type)):
            self.rewriter.replace(unit, [self.rewriter.spliced(unit, [(unit.type, text)])])

    def _interfaces(self, items: Sequence[nodes.Item]) -> None:
        rewriter, blocks = self.rewriter, (each for each in items if isinstance(each, nodes.Interface))
        for body in (each for block in blocks for each in block.body if isinstance(each, nodes.Subprogram)):
            with self._importing(body), rewriter.survey.within(rewriter.survey.units.get(body, rewriter.scope)):
                self._heading(body)
                coarrays = declarations.coarrays_in(rewriter, body.specification, _dummies(body))
                declarations.translate(rewriter, body.specification, coarrays)
                self._interfaces(body.specification)

    def _end(self, unit: nodes.Unit, ending: Lines) -> None:
        """A jump to the closing statement must not skip what now comes before it."""
        rewriter, closing = self.rewriter, unit.closing
        if ending and closing.label is not None:
            ending = [f"{closing.label} continue", *ending]
            rewriter.revise(closing.tile, [rewriter.written(closing)])
        rewriter.insert((unit.contains or closing).tile[0], ending)

    def _contain(self, unit: nodes.Unit, procedures: Lines) -> None:
        if procedures:
            self.rewriter.insert(
                unit.closing.tile[0], procedures if unit.contains else ["contains", *indented(procedures)]
            )

    def _add_starter(self, unit: nodes.Unit) -> None:
        once = ["logical, save :: caf_is_done = .false.", "if (caf_is_done) return", "caf_is_done = .true."]
        body = [*_uses(self._imports([*map(self.rewriter.shadows.resolved, self.startup)], unit)), *once, *self.startup]
        lines = [f"subroutine {starter_of(unit)}() bind(c)", *indented(body), "end subroutine"]
        if self.is_module:
            self._contain(unit, lines)
        else:
            self.rewriter.insert(unit.closing.tile[1], lines)


def _uses(imports: dict[str, list[str]]) -> Lines:
    def renamed(name: str) -> str:
        return f"{name} => {name.removeprefix(PREFIX)}" if name.startswith(PREFIX) else name

    return [f"use {module}, only: {listed(*map(renamed, names))}" for module, names in imports.items()]


def _dummies(unit: nodes.Unit) -> list[str]:
    arguments = unit.arguments if isinstance(unit, nodes.Subprogram) else ()
    return [each.name for each in arguments if isinstance(each, nodes.Name)]


def _calls(starters: Sequence[str]) -> Lines:
    names = {f"caf_starter{index}": label for index, label in enumerate(starters, 1)}
    bodies = [
        line for name in names for line in (f"subroutine {name}() bind(c, name='{names[name]}')", "end subroutine")
    ]
    lines = ["interface", *indented(bodies), "end interface", *(f"call {name}()" for name in names)]
    return ["block", *indented(lines), "end block"] if starters else []
