"""Finds a macro that would expand beyond all reason, before libclang tries to."""

from __future__ import annotations

import re

from loopwright.frontends.cxx.text import Text
from loopwright.support.diagnostics import Refusal

MOST_WORDS = 1 << 20
_WORD = re.compile(r"\w+")


def check_macros(text: Text) -> None:
    """Sees the file's own definitions, and leaves their arguments out of account."""
    lines = (_WORD.findall(line.text) for line in text.lines if line.keyword == "define")
    bodies = {words[0]: words[1:] for words in lines if words}
    sizes: dict[str, int] = {}

    def size_of(word: str) -> int:
        if word in bodies and word not in sizes:
            sizes[word] = 1  # A macro is not expanded inside itself.
            sizes[word] = min(sum(map(size_of, bodies[word])), MOST_WORDS + 1)
        return sizes.get(word, 1)

    if huge := {name for name in bodies if size_of(name) > MOST_WORDS}:
        for use in (each for each in _WORD.finditer(text.code.decode("latin-1")) if each[0] in huge):
            problem = f"this macro expands to more than {MOST_WORDS} names and numbers"
            raise Refusal("limit", text.file.position(use.start()), problem)
