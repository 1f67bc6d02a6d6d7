"""The grammar's LALR tables. lark makes them once; later runs read them from the cache and never import it."""

from __future__ import annotations

import marshal
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from loopwright.support.cache import cache_folder, digest, load_entry, store_entry
from loopwright.support.diagnostics import Refusal

if TYPE_CHECKING:
    from lark import Lark
    from lark.grammar import Rule

GRAMMAR = Path(__file__).with_name("fortran.lark")
_STARTS = ["assignment", "expression", "header", "statement"]
END_OF_TEXT = "$END"


class Tables(NamedTuple):
    """A terminal that the grammar spells out is named by its text."""

    actions: list[dict[str, int]]
    """For each state and symbol, the next state, or `~k` to reduce by rule k."""
    rules: list[tuple[str, int, str | None, tuple[int | None, ...]]]
    """The symbol made, how many it replaces, the alias, and which of them are children. None is a missing child."""
    starts: dict[str, tuple[int, int]]
    """The first and the final state."""
    patterns: dict[str, tuple[int, str]]
    """The priority and regular expression of each terminal that is not spelled out."""
    literals: list[str]


def load_tables() -> Tables:
    grammar = GRAMMAR.read_text()
    try:
        entry = cache_folder("grammars") / digest(grammar, Path(__file__).read_bytes(), sys.version)
    except Refusal:  # Translating source needs no cache, so a home that cannot be written only makes it slower.
        return _make_tables(grammar)
    if stored := load_entry(entry):
        return Tables(*marshal.loads(stored))
    tables = _make_tables(grammar)
    with suppress(Refusal):
        store_entry(entry, marshal.dumps(tuple(tables)))
    return tables


def analyse(grammar: str, *, debug: bool = False) -> Lark:
    """Under `debug`, lark logs each conflict that it resolves."""
    from lark import Lark

    return Lark(grammar, parser="lalr", lexer="basic", start=_STARTS, debug=debug)


def _make_tables(grammar: str) -> Tables:
    from lark.parsers.lalr_analysis import Shift

    parser = analyse(grammar)
    table = parser.parse_interactive("", _STARTS[0]).parser_state.parse_conf.parse_table
    literals = {each.name: each.pattern.value for each in parser.terminals if each.pattern.type == "str"}
    numbers = {rule: number for number, rule in enumerate(parser.rules)}
    # Rules and keywords may have the same name.
    symbols = literals | {rule.origin.name: f"<{rule.origin.name}>" for rule in parser.rules}
    actions = [
        {
            sys.intern(str(symbols.get(symbol, symbol))): target if action is Shift else ~numbers[target]
            for symbol, (action, target) in table.states[state].items()
        }
        for state in range(len(table.states))
    ]
    rules = [
        (sys.intern(symbols[rule.origin.name]), len(rule.expansion), rule.alias and str(rule.alias), _children(rule))
        for rule in parser.rules
    ]
    starts = {start: (table.start_states[start], table.end_states[start]) for start in _STARTS}
    patterns = {
        str(each.name): (each.priority, each.pattern.value) for each in parser.terminals if each.name not in literals
    }
    return Tables(actions, rules, starts, patterns, [str(text) for text in literals.values()])


def _children(rule: Rule) -> tuple[int | None, ...]:
    symbols = iter(enumerate(rule.expansion))
    children: list[int | None] = []
    for missing in rule.options.empty_indices or [False] * len(rule.expansion):
        if missing:
            children.append(None)
            continue
        index, symbol = next(symbols)
        if rule.options.keep_all_tokens or not getattr(symbol, "filter_out", False):
            children.append(index)
    return tuple(children)
