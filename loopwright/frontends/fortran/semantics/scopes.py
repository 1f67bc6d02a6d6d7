"""Scoping units and constructs, and the search for a name through their hosts."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto

from loopwright.frontends.fortran.semantics.symbols import (
    Ambiguous,
    Generic,
    IntrinsicName,
    Procedure,
    Symbol,
    Variable,
    made_name,
)
from loopwright.frontends.fortran.syntax import nodes


class Kind(Enum):
    FILE = auto()
    MODULE = auto()
    PROGRAM = auto()
    PROCEDURE = auto()
    INTERFACE = auto()
    BLOCK = auto()
    CONSTRUCT = auto()
    """Holds only counters or associate names."""


class Scope:
    def __init__(self, kind: Kind, host: Scope | None, prefix: str | None = None) -> None:
        self.kind = kind
        self.host = host
        self.prefix: str = prefix if prefix is not None else host.prefix if host else ""
        """What the link symbols of the things declared here begin with."""
        self.module: str | None = host.module if host else None
        """The module that this is, or is in, or is a submodule of."""
        self.names: dict[str, Symbol] = {}
        self.declared: list[Symbol] = []
        """Its own symbols, as opposed to those of modules."""
        self.implicit: dict[str, nodes.TypeSpec | None] = {}
        self.imports: set[str] | None = None
        """The host's names that are visible, if not all are."""
        self.access: dict[str, str] = {}
        """`public` or `private` by name; the default is under the empty name."""
        self.bodies: dict[nodes.Item, Procedure] = {}
        """The procedures that it contains."""
        self.checks: list[Callable[[], None]] = []
        """To run once all its symbols are settled."""
        self.saves_all = False
        self.forbids_implicit_externals: bool = bool(host and host.forbids_implicit_externals)
        self.has_gaps = False
        """For source output: the file of this module depends on text that was not seen."""
        self.is_incomplete = False
        """For source output: a missing module or include may declare any name."""

    def find(self, name: str) -> Symbol | None:
        """The symbol as it is, perhaps not yet settled."""
        scope: Scope | None = self
        while scope is not None:
            if (symbol := scope.names.get(name)) is not None:
                return symbol
            scope = scope.host if scope.imports is None or name in scope.imports else None
        return None

    def lookup(self, name: str) -> Symbol | None:
        symbol = self.find(name)
        return symbol and symbol.settle()

    def generics(self, name: str) -> list[Generic]:
        """A generic name adds to those of its hosts, so there may be several."""
        found = []
        for scope in self.chain():
            if isinstance(symbol := scope.names.get(name), Generic):
                found.append(symbol.settle())
            elif symbol is not None:
                break
        return found

    def chain(self) -> list[Scope]:
        return [self, *self.host.chain()] if self.host else [self]

    @property
    def unit(self) -> Scope:
        """The scope that implicitly declared variables belong to."""
        return self.host.unit if self.host and self.kind in (Kind.BLOCK, Kind.CONSTRUCT) else self

    @property
    def variables(self) -> list[Variable]:
        return [symbol for symbol in self.declared if isinstance(symbol, Variable)]

    @property
    def imported(self) -> list[str]:
        """The names that come from modules."""
        own = set(self.declared)
        return [name for name, symbol in self.names.items() if symbol not in own]

    def add(self, symbol: Symbol) -> None:
        self.names[symbol.name] = symbol
        self.declared.append(symbol)
        if self.kind is Kind.MODULE:
            symbol.module = self.module

    def implicit_rule(self, name: str) -> nodes.TypeSpec | None:
        """None under `implicit none`."""
        if name[0] in self.implicit:
            return self.implicit[name[0]]
        if self.host and self.kind not in (Kind.INTERFACE, Kind.MODULE):
            return self.host.implicit_rule(name)
        return nodes.TypeSpec("integer" if "i" <= name[0] <= "n" else "real")

    def exported(self) -> dict[str, Symbol]:
        default = self.access.get("", "public")
        return {name: symbol for name, symbol in self.names.items() if self.access.get(name, default) == "public"}

    def use(self, symbols: dict[str, Symbol]) -> None:
        """Makes a module's symbols visible."""
        clashes = {name: _merged(self.names[name], symbols[name]) for name in self.names.keys() & symbols.keys()}
        self.names.update(symbols)
        self.names.update(clashes)


def _merged(one: Symbol, other: Symbol) -> Symbol:
    if one is other or (one.is_same(other) and type(one) is type(other)):
        return one
    if isinstance(one, IntrinsicName) and isinstance(other, IntrinsicName) and one.name == other.name:
        return one
    if isinstance(one, Generic) and isinstance(other, Generic):
        both = Generic(made_name(one.name))
        both.hidden = one.hidden or other.hidden
        both.specifics = [*one.specifics, *(s for s in other.specifics if not any(map(s.is_same, one.specifics)))]
        return both
    for generic, plain in ((one, other), (other, one)):
        if isinstance(generic, Generic) and generic.hidden and generic.hidden.is_same(plain):
            return generic
    # An interface to an external procedure may be repeated in several modules.
    link = getattr(one, "symbol", None)
    return one if link and link == getattr(other, "symbol", None) else Ambiguous(made_name(one.name))
