"""Finds where a file names one of its functions or variables."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

from loopwright.frontends.cxx.syntax.libclang import clang
from loopwright.frontends.cxx.syntax.tree import Kind, Node
from loopwright.frontends.cxx.syntax.unit import Unit

_INTERNAL_LINKAGE = 2
_OTHER_WAY_IN = re.compile(
    rb"\b_*asm_*\b|(?:__attribute|\[\[|pragma)[^;{]{0,200}\b_*(?:alias|weak|weakref|used|ifunc|constructor)_*\b"
)


class Mentions:
    def __init__(self, unit: Unit, definitions: Sequence[Node], is_whole_program: bool) -> None:
        self._unit, self._definitions, self._is_whole_program = unit, definitions, is_whole_program

    def is_hidden(self, declaration: Node) -> bool:
        """Whether no other file can name it."""
        return self._is_whole_program or clang.getCursorLinkage(declaration.cursor) == _INTERNAL_LINKAGE

    def of(self, declaration: Node) -> list[tuple[Node, Node]]:
        """Each with the definition that it is in. Macros, headers and templates may have more."""
        return [
            (name, definition)
            for definition in self._by_word.get(declaration.spelling, ())
            for name in definition.walk()
            if name.kind == Kind.NAME and name.referenced and name.referenced.canonical is declaration.canonical
        ]

    def all_of(self, declaration: Node) -> list[tuple[Node, Node]] | None:
        """None unless it is certain that the program has no other."""
        unit, word = self._unit, re.compile(os.fsencode(rf"\b{re.escape(declaration.spelling)}\b|##"))
        elsewhere = [*(each.content for each in unit.headers), *(os.fsencode(each.text) for each in unit.text.lines)]
        is_plain = declaration.spelling.isidentifier() and not unit.errors and not self._has_other_ways_in
        if not is_plain or not self.is_hidden(declaration) or any(map(word.search, elsewhere)):
            return None
        found, counts = self.of(declaration), self._by_word[declaration.spelling]
        # In a template, or a lambda that is one, a call may not have found its function yet.
        is_resolved = declaration.kind == Kind.VARIABLE or len(found) == sum(counts.values())
        return found if is_resolved and not any(each.is_templated for each in counts) else None

    @cached_property
    def _has_other_ways_in(self) -> bool:
        return any(_OTHER_WAY_IN.search(each.content) for each in (self._unit.text.file, *self._unit.headers))

    @cached_property
    def _by_word(self) -> dict[str, dict[Node, int]]:
        """How often each definition has a word, apart from its own name."""
        found: dict[str, dict[Node, int]] = defaultdict(dict)
        for definition in self._definitions:
            words = re.findall(r"\w+", self._unit.text.code_in(definition.extent)) if definition.extent else []
            for word, count in (Counter(words) - Counter([definition.spelling])).items():
                found[word][definition] = count
        return found


def argument_at(name: Node, position: int) -> Node | None:
    """Of the call in which a function is named, if that is where it is named."""
    call = next((each for each in name.ancestors() if not each.is_implicit), name)
    arguments = call.arguments if call.kind == Kind.CALL and call.children[0].bare is name else []
    return arguments[position] if position < len(arguments) else None
