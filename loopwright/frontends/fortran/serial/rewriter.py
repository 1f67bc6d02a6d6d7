"""The state of translating one file, and the text of its expressions."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import NoReturn

from loopwright.frontends.fortran.semantics import statements
from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.scopes import Kind, Scope
from loopwright.frontends.fortran.semantics.symbols import DerivedType, Generic, Variable
from loopwright.frontends.fortran.semantics.typed import Expression
from loopwright.frontends.fortran.serial.shadows import Shadows
from loopwright.frontends.fortran.serial.support import Support
from loopwright.frontends.fortran.serial.survey import Survey
from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.diagnostics import Refusal
from loopwright.support.source import Revision

Lines = list[str]
Flatten = Callable[[int, int], str]
"""Gives a range of the file on one line, without its comments."""
USE_C = "use, intrinsic :: iso_c_binding, only: c_f_pointer, c_loc, c_ptr"
_DIRECTIVE = re.compile(rb"\$(?:omp|acc)", re.IGNORECASE)
_WORD = re.compile(r"[a-z_][\w$]*")


def indented(lines: Iterable[str]) -> Lines:
    return [f"  {line}" for line in lines]


def listed(*parts: object) -> str:
    """Without those that are None or empty."""
    return ", ".join(text for part in parts if part is not None and (text := str(part)))


def guarded(condition: str, lines: Lines) -> Lines:
    if len(lines) == 1 and not lines[0].startswith("if "):
        return [f"if ({condition}) {lines[0]}"]
    return [f"if ({condition}) then", *indented(lines), "end if"]


def colons(rank: int) -> str:
    return f"({', '.join(':' * rank)})" if rank else ""


def quoted(text: str) -> str:
    return "'" + re.sub(r"[^ -~]", "?", text).replace("'", "''") + "'"


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


@dataclass(frozen=True)
class Reports:
    """The variables of `stat=` and `errmsg=`."""

    stat: str | None = None
    errmsg: str | None = None

    def __str__(self) -> str:
        return listed(self.stat and f"stat={self.stat}", self.errmsg and f"errmsg={self.errmsg}")


class Varies(Exception):
    """What was to be done before a statement depends on a counter inside it."""


@dataclass
class Block:
    """What is declared and done around one statement."""

    uses: Lines = field(default_factory=list)
    declarations: Lines = field(default_factory=list)
    before: Lines = field(default_factory=list)
    after: Lines = field(default_factory=list)
    counters: frozenset[str] = frozenset()
    """Those of the implied loops around the expression that is being translated."""

    @property
    def opening(self) -> Lines:
        heading = [*dict.fromkeys(self.uses), *self.declarations]
        return ["block", *indented([*heading, *self.before])] if heading else self.before

    @property
    def closing(self) -> Lines:
        return [*indented(self.after), "end block"] if self.uses or self.declarations else self.after

    def around(self, lines: Lines) -> Lines:
        return [*self.opening, *(indented(lines) if self.uses or self.declarations else lines), *self.closing]

    def require_fixed(self, text: str) -> None:
        if self.counters & words_of(text):
            raise Varies


class Rewriter:
    def __init__(self, survey: Survey, flat: Flatten, support: Support) -> None:
        self.survey, self.support, self.shadows = survey, support, Shadows(survey, f"{support.name[:50]}_intrinsics")
        self.flat = self.shadows.marking(flat)
        self.revisions: list[Revision] = []
        self.block = Block()
        self.unit: nodes.Unit | None = None
        self.is_pure = False
        self.siblings: Lines = []
        """New internal procedures for the outermost procedure."""
        self.cobounds: dict[Variable, str] = {}
        """The arrays that hold those which are fixed on entry."""
        self.has_atomic_kinds = b"atomic_" in survey.parsed.files[0].content.lower()
        """What these kinds are depends on the `prif` module."""
        self.has_directives = _DIRECTIVE.search(survey.parsed.files[0].content) is not None
        """Nothing may come between such a line and its loop."""
        self.substitutes: dict[nodes.Node, str] = {}
        self.made: set[str] = set()
        self._serials: dict[str, Iterator[int]] = {}

    @property
    def scope(self) -> Scope:
        return self.survey.scope

    @property
    def outermost_scope(self) -> Scope:
        """Of the main program, or the external or module procedure, that holds the statement."""
        return [each for each in self.scope.chain() if each.kind in (Kind.PROGRAM, Kind.PROCEDURE)][-1]

    def not_covered(self, node: nodes.Node, what: str) -> NoReturn:
        raise Refusal("not-covered", self.survey.position(node), f"translated source does not cover {what}")

    def line(self, node: nodes.Node) -> int:
        return self.survey.position(node).line

    def at(self, node: nodes.Node) -> str:
        """The statement that tells the runtime where an error would be."""
        return f"call caf_at({quoted(str(self.survey.position(node)))})"

    # Meanings

    def meaning(self, node: nodes.Expression) -> Expression | None:
        try:
            found = self.survey.expression(node)
        except Refusal:
            return None
        return None if found.type.category is Category.UNKNOWN else found

    def names_coarray(self, name: str) -> bool:
        return isinstance(found := self.scope.find(name), Variable) and found.has_coarrays

    def known(self, node: nodes.Expression) -> Expression:
        return self.meaning(node) or self.not_covered(node, f"'{self.written(node)}', whose declaration is not known")

    def type_text(self, kind: Type, node: nodes.Node) -> str:
        if kind.derived:
            return f"type({self.type_name(kind.derived, node)})"
        length = f", len={':' if kind.length is None else kind.length}" * (kind.category is Category.CHARACTER)
        return f"{kind.category}(kind={kind.kind}{length})"

    def type_name(self, definition: DerivedType, node: nodes.Node) -> str:
        """As this scope knows it, or else as the block does."""
        if definition.module == "iso_fortran_env":
            return f"prif_{definition.name}"
        for name in (name for scope in self.scope.chain() for name in scope.names):
            symbol = self.scope.find(name)
            symbol = symbol.hidden if isinstance(symbol, Generic) else symbol
            if isinstance(symbol, DerivedType) and symbol.same_as(definition):
                return name
        module = self.survey.modules.find(definition.module, node) if definition.module else None
        if definition.module != "iso_c_binding" and (module is None or definition.name not in module.exported()):
            self.not_covered(node, f"this use of the type '{definition.spelling}', which cannot be named here")
        name = self.fresh("type")
        self.block.uses.append(f"use {definition.module}, only: {name} => {definition.spelling}")
        return name

    # Text

    def written(self, node: nodes.Node) -> str:
        return self.flat(node.start, node.end).strip()

    def text(self, node: nodes.Node) -> str:
        return self.changed(node) or self.written(node)

    def changed(self, node: nodes.Node) -> str | None:
        """The new text of an expression, or of a statement's own line, unless it stays as it is."""
        if node in self.substitutes:
            return self.substitutes[node]
        found: str | None = statements.hook("serial.expressions:translated")(self, node)
        return found or self.changed_inside(node)

    def changed_inside(self, node: nodes.Node) -> str | None:
        # A component's name is not one of the scope's.
        children = [node.base] if isinstance(node, nodes.Component) else nodes.children(node)
        parts = (each for each in children if not isinstance(each, nodes.Item))
        changes = [(each, text) for each in parts if (text := self.changed(each)) is not None]
        return self.spliced(node, changes) if changes else None

    def spliced(self, node: nodes.Node, changes: Sequence[tuple[nodes.Node, str]]) -> str:
        pieces, start = [], node.start
        for part, text in sorted(changes, key=lambda change: change[0].start):
            pieces += [self.flat(start, part.start), text]
            start = part.end
        return "".join([*pieces, self.flat(start, node.end)]).strip()

    def integer(self, node: nodes.Expression) -> str:
        """Of the default kind. An optional argument stays one."""
        found = self.meaning(node)
        return self.text(node) if found and found.type.kind == 4 else f"int({self.text(node)})"

    # New names and statements

    def fresh(self, stem: str) -> str:
        name = f"caf_{stem}{next(self._serials.setdefault(stem, count(1)))}"
        self.made.add(name)
        return name

    def declare(self, stem: str, declaration: str, shape: str = "") -> str:
        name = self.fresh(stem)
        self.block.declarations.append(f"{declaration} :: {name}{shape}")
        return name

    @contextmanager
    def new_block(self) -> Iterator[Block]:
        outer, self.block = self.block, Block()
        try:
            yield self.block
        finally:
            self.block = outer

    def result(self, node: nodes.Expression, declaration: str, kind: int | None = None) -> str:
        """What a call may set in the place of a variable that could be of another kind."""
        if kind is not None and self.known(node).type.kind == kind:
            return str(statements.hook("serial.access:variable")(self, node, is_certain=True))
        name = self.declare("result", declaration)
        self.block.after += statements.hook("serial.access:stored")(self, node, name)
        return name

    def reports(self, options: dict[str, nodes.Expression]) -> Reports:
        stat, errmsg = options.get("stat"), options.get("errmsg")
        return Reports(self.result(stat, "integer", 4) if stat else None, self.text(errmsg) if errmsg else None)

    def revision(self, start: int, end: int, lines: Lines) -> Revision:
        return Revision(start, end, [self.shadows.resolved(each) for each in lines])

    def replace(self, item: nodes.Item, lines: Lines) -> None:
        """The first line gets the item's label."""
        if item.label is not None:
            lines = [f"{item.label} {lines[0]}", *lines[1:]] if lines else [f"{item.label} continue"]
        self.revise(item.tile, lines)

    def revise(self, span: tuple[int, int], lines: Lines) -> None:
        self.revisions.append(self.revision(*span, lines))

    def insert(self, offset: int, lines: Lines) -> None:
        if lines:
            self.revisions.append(self.revision(offset, offset, lines))
