"""The regular expressions that find tokens, made from the grammar's terminals."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from loopwright.frontends.fortran.syntax.grammar.tables import END_OF_TEXT, Tables

_FOUND_ANYWHERE = 2
_WORD_END = r"(?!(?<=[\w$])[\w$])"


class Scanner(NamedTuple):
    """Group k of a match is a token of the kind `kinds[k]`. Where that is None, the token's text is its kind."""

    pattern: re.Pattern[str]
    kinds: list[str | None]


def general_scanner(tables: Tables) -> Scanner:
    """Finds all but keywords, and always matches: what is no token has a kind that no state accepts."""
    punctuation = sorted((text for text in tables.literals if not text[0].isalpha()), key=len, reverse=True)
    ranked = sorted(tables.patterns.items(), key=lambda each: -each[1][0])
    tokens = [(name, pattern) for name, (priority, pattern) in ranked if priority >= _FOUND_ANYWHERE]
    return _scanner([(None, "|".join(map(re.escape, punctuation))), *tokens, (END_OF_TEXT, r"\Z"), ("?", ".")])


def keyword_scanner(tables: Tables, symbols: Iterable[str], *, fixed_form: bool) -> Scanner | None:
    """Finds the keywords among some symbols. Fixed form has no blanks, so there a keyword may run into a name."""
    ranked = []
    for symbol in symbols:
        if symbol in tables.patterns:
            priority, pattern = tables.patterns[symbol]
            if priority < _FOUND_ANYWHERE:
                ranked.append((priority, 0, symbol, pattern))
        elif symbol[0].isalpha():
            ranked.append((0, len(symbol), symbol, symbol.replace(" ", r"\s*")))
    keywords = [(symbol, pattern) for _, _, symbol, pattern in sorted(ranked, reverse=True)]
    return _scanner(keywords, "" if fixed_form else _WORD_END) if keywords else None


def _scanner(tokens: Sequence[tuple[str | None, str]], ending: str = "") -> Scanner:
    choices = "|".join(f"({pattern})" for _, pattern in tokens)
    return Scanner(re.compile(rf"\s*+(?:{choices}){ending}", re.ASCII | re.DOTALL), [None, *(k for k, _ in tokens)])
