"""Runs the LALR tables over one statement, and gives each node its offsets in the file.

lark's own driver builds a token object and a list for every step; this one is several times faster.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.grammar import (
    build_declarations,
    build_expressions,
    build_statements,
    build_types,
)
from loopwright.frontends.fortran.syntax.grammar.build_tokens import TOKEN_BUILDERS
from loopwright.frontends.fortran.syntax.grammar.scanner import Scanner, general_scanner, keyword_scanner
from loopwright.frontends.fortran.syntax.grammar.tables import END_OF_TEXT, load_tables
from loopwright.frontends.fortran.syntax.malformed import Malformed

STRAY_CHARACTER = "outside strings and comments, Fortran allows only printable ASCII characters"
_MOST_SUGGESTIONS = 3
_DESCRIPTIONS = {"NAME": "a name", "DIGITS": "a number", "ACTION": "a statement", END_OF_TEXT: "nothing more"}


class Unexpected(Malformed):
    """The grammar does not allow a token, as opposed to a builder's refusal of what the grammar read."""


@cache
def _builder(alias: str) -> Callable[..., Any]:
    """The function `build_ALIAS`, or else the node class of that name."""
    for module in (build_expressions, build_types, build_declarations, build_statements):
        if hasattr(module, f"build_{alias}"):
            return getattr(module, f"build_{alias}")  # type: ignore[no-any-return]
    return getattr(nodes, alias.title().replace("_", ""))  # type: ignore[no-any-return]


class Machine:
    def __init__(self, *, fixed_form: bool) -> None:
        self.tables = load_tables()
        self.fixed_form = fixed_form
        self.general = general_scanner(self.tables)
        self.keywords: dict[int, Scanner | None] = {}
        self.rules = [
            (symbol, length, alias and _builder(alias), children, alias is None and children == (0,) and length == 1)
            for symbol, length, alias, children in self.tables.rules
        ]

    def begins_with_keyword(self, text: str) -> bool:
        scanner = self._keywords_in(self.tables.starts["statement"][0])
        return scanner is not None and scanner.pattern.match(text.lower()) is not None

    def _keywords_in(self, state: int) -> Scanner | None:
        if state not in self.keywords:
            self.keywords[state] = keyword_scanner(self.tables, self.tables.actions[state], fixed_form=self.fixed_form)
        return self.keywords[state]

    def parse(self, source: nodes.Joined, start: str) -> Any:
        """The whole compiler's speed on large files depends on this loop, so it calls as little as it can."""
        actions, rules, keywords, general = self.tables.actions, self.rules, self.keywords, self.general
        written, text = source.text, source.text.lower()
        base = source.origins[0] if len(source.cuts) == 1 else None
        state, final = self.tables.starts[start]
        states, starts = [state], [0]
        values: list[Any] = [None]
        cursor, last_end = 0, source.origins[0]
        while True:
            scanned_in = state
            scanner = keywords[state] if state in keywords else self._keywords_in(state)
            found = scanner.pattern.match(text, cursor) if scanner else None
            if scanner is None or found is None:
                scanner, found = general, general.pattern.match(text, cursor)
            assert found is not None and found.lastindex is not None
            first, after = found.span(found.lastindex)
            kind = scanner.kinds[found.lastindex] or text[first:after]
            token_start = base + first if base is not None else source.offset(first)

            while (action := actions[state].get(kind)) is not None and action < 0:
                symbol, length, build, children, passes_on = rules[~action]
                if passes_on:
                    state = states[-1] = actions[states[-2]][symbol]
                    continue
                bottom = len(states) - length
                parts = [None if index is None else values[bottom + index] for index in children]
                begin = starts[bottom] if length else token_start
                value = build(*parts) if build else parts[0] if parts else None
                if build and isinstance(value, nodes.Node):
                    value.start, value.end = begin, last_end
                state = actions[states[bottom - 1]][symbol]
                states[bottom:], values[bottom:], starts[bottom:] = (state,), (value,), (begin,)

            if action is None:
                if state == final and kind == END_OF_TEXT:
                    return values[-1]
                if (
                    state != scanned_in
                ):  # States are shared, so the first may have allowed a keyword that this does not.
                    continue
                raise self._unexpected(state, written[first:after], token_start if first < after else last_end)

            last_end = base + after if base is not None else source.offset(after - 1) + 1
            make = TOKEN_BUILDERS.get(kind)
            values.append(make(text[first:after], written[first:after], token_start, last_end) if make else kind)
            states.append(state := action)
            starts.append(token_start)
            cursor = after

    def _unexpected(self, state: int, token: str, offset: int) -> Malformed:
        if token in ("'", '"'):
            return Malformed(offset, "this string has no closing quote")
        if not (token.isascii() and token.isprintable()):
            return Malformed(offset, STRAY_CHARACTER)
        problem = f"unexpected '{token[:40]}'" if token else "the statement ends too early"
        allowed = [symbol for symbol in self.tables.actions[state] if symbol[0] != "<" or symbol[-1] != ">"]
        named = [
            _DESCRIPTIONS.get(each) or f"'{each}'" for each in allowed if each in _DESCRIPTIONS or not each.isupper()
        ]
        if 0 < len(named) <= _MOST_SUGGESTIONS:
            problem += f"; expected {' or '.join(sorted(named))}"
        return Unexpected(offset, problem)


@cache
def machine_for(*, fixed_form: bool) -> Machine:
    return Machine(fixed_form=fixed_form)
