"""The modules that a file defines and uses."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import LocationAttr

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import entities, intrinsic_modules, message_passing, statements
from loopwright.frontends.fortran.semantics.scopes import Kind, Scope
from loopwright.frontends.fortran.semantics.symbols import Symbol
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_LIBRARIES = ("openacc", "mpi", "mpi_f08", "netcdf", "hdf5", "cudafor", "prif")
"""Modules that come with the system's compiler, or are built for it."""


class Modules:
    def __init__(self, lifter: Lifter) -> None:
        self._lifter = lifter
        self._scopes: dict[str, Scope] = {}
        self._exports: dict[Scope, dict[str, Symbol]] = {}
        self._reached: dict[str, None] = {}
        """The modules of this file, and all that it uses directly or through others."""
        self._published: list[tuple[str, list[str], LocationAttr]] = []
        self._reaches_openmp = False
        self.imported_columns: list[bytes] = []
        """The signatures that CLAW has changed in those of other files."""

    def publish(self, name: str, scope: Scope) -> None:
        """Makes a settled module or submodule known, here and to other files."""
        self._scopes[name] = scope
        scope.has_gaps = self._lifter.has_gaps
        self._reached[name] = None
        self._published.append((name, list(self._reached), self._lifter.builder.location))

    def summaries(self) -> Iterator[prog.SummaryOp]:
        """Once the file is lifted, since they hold small procedures too."""
        for name, reached, location in () if self._lifter.settings.whole_program else self._published:
            op = prog.SummaryOp(name, statements.hook("semantics.summaries:encode")(self._scopes[name], reached))
            op.location = location
            yield op

    def find(self, name: str, mention: nodes.Node) -> Scope | None:
        if name not in self._scopes and (content := self._load(name, mention)) is not None:
            self._scopes[name], reached = statements.hook("semantics.summaries:decode")(self._lifter, content, mention)
            for each in reached:
                if each not in self._reached and (columns := self._load(each, mention, "claw")):
                    self.imported_columns.append(columns)
                self._reached[each] = None
        return self._scopes.get(name)

    def _load(self, name: str, mention: nodes.Node, part: str = "") -> bytes | None:
        lifter = self._lifter
        load = statements.hook("module_files:load")
        content: bytes | None = load(name, lifter.settings, lifter.reading, lifter.position(mention), part)
        return content

    def _missing(self, name: str, mention: nodes.Node) -> Scope:
        lifter = self._lifter
        if not lifter.is_source:
            if name in _LIBRARIES or statements.hook("module_files:is_foreign")(name, lifter.reading):
                lifter.not_covered(mention, f"the module {name}, which belongs to another compiler")
            advice = "give its file too, or compile that first and name the folder of its summary with -I"
            lifter.refuse(mention, "module", f"cannot find the module {name}", advice)
        scope = Scope(Kind.MODULE, None)
        scope.is_incomplete = True
        return scope

    def parent_of(self, unit: nodes.Submodule) -> Scope:
        name = unit.ancestor.name + (f"@{unit.parent.name}" if unit.parent else "")
        scope = self.find(name, unit.ancestor) or self._missing(name, unit.parent or unit.ancestor)
        self._lifter.has_gaps |= any(each.is_incomplete or each.has_gaps for each in scope.chain())
        return scope

    def require_known(self, undeclared: nodes.Name) -> None:
        """The system's `omp_lib` has more names than ours."""
        if self._reaches_openmp and undeclared.name.startswith("omp_"):
            self._lifter.not_covered(undeclared, f"'{undeclared.spelling}' of the module omp_lib")

    def use(self, item: nodes.Use, all_uses: list[nodes.Use]) -> None:
        lifter, name = self._lifter, item.module.name
        module = None if item.nature == "intrinsic" else self.find(name, item.module)
        if module is None and item.nature != "non_intrinsic":
            module = intrinsic_modules.scope_of(name)
        is_mpi = module is None and name == message_passing.MODULE and not lifter.is_source
        module = message_passing.scope_in(lifter.reading) if is_mpi else module
        module = module or self._missing(name, item.module)
        if lifter.is_source and any(each.original.name not in module.names for each in item.names):
            lifter.has_gaps |= module is intrinsic_modules.scope_of(name)
        lifter.has_gaps |= module.is_incomplete or module.has_gaps
        self._reaches_openmp |= name in ("omp_lib", "omp_lib_kinds")
        if module not in self._exports:
            self._exports[module] = module.exported()
        exported = self._exports[module]
        if not item.only:
            lifter.scope.is_incomplete |= module.is_incomplete and module.access.get("") != "private"
            listed = [each for other in all_uses if other.module.name == name for each in other.names]
            renamed = {each.original.name for each in listed if each.local.name != each.original.name}
            lifter.scope.use({key: exported[key] for key in exported if key not in renamed} if renamed else exported)
        for each in item.names:
            symbol = exported.get(each.original.name)
            if symbol is None and is_mpi and message_passing.is_own(each.original.name):
                symbol = message_passing.subroutine(each.original)
            if symbol is None and not lifter.has_gaps and "(" not in each.original.name:
                if module is intrinsic_modules.scope_of(name):
                    lifter.not_covered(each.original, f"'{each.original.spelling}' of the module {name}")
                lifter.refuse(each.original, "module", f"the module {name} has no public '{each.original.spelling}'")
            if symbol is not None or lifter.has_gaps:
                lifter.scope.use({each.local.name: symbol or _unseen(name, each.original)})


def _unseen(module: str, name: nodes.Name) -> Symbol:
    variable = entities.unknown(name, f"__{module}_MOD_{name.name}")
    variable.module = module
    return variable
