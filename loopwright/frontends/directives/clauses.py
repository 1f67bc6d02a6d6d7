"""Cuts a directive into its words and their arguments, keeping the place of each."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from loopwright.support.diagnostics import Position, Refusal

_WORD = re.compile(r"[\s,]*([^\W\d]\w*)?\s*")
_MOST_NESTED = 64


@dataclass(frozen=True)
class Fragment:
    """A piece of a directive. `locate` turns an offset into a position; Fortran gives its text in lower case."""

    text: str
    offset: int
    locate: Callable[[int], Position | None] = field(compare=False, repr=False)

    def part(self, start: int, end: int | None = None) -> Fragment:
        """Without the blanks around it."""
        text = self.text[start:end]
        return replace(self, text=text.strip(), offset=self.offset + start + len(text) - len(text.lstrip()))

    def malformed(self, problem: str, help: str | None = None) -> Refusal:
        return Refusal("bad-directive", self.locate(self.offset), problem, help=help)

    def split(self, separator: str = ",") -> list[Fragment]:
        """At the separators outside brackets."""
        parts, depth, start = [], 0, 0
        for index, character in enumerate(self.text):
            depth += (character in "([{") - (character in ")]}")
            if character == separator and not depth:
                parts.append(self.part(start, index))
                start = index + 1
        return [*parts, self.part(start)]

    def closing(self, opening: int) -> int:
        depth = 0
        for index in range(opening, len(self.text)):
            depth += (self.text[index] == "(") - (self.text[index] == ")")
            if depth > _MOST_NESTED:
                raise self.part(opening).malformed(f"parentheses are nested more than {_MOST_NESTED} deep")
            if not depth:
                return index
        raise self.part(opening).malformed("this parenthesis is not closed")

    def as_name(self) -> str:
        if not self.text.isidentifier():
            raise self.malformed(f"expected a name, not `{self.text}`")
        return self.text


@dataclass(frozen=True)
class Clause:
    word: Fragment
    argument: Fragment | None

    @property
    def name(self) -> str:
        return self.word.text

    @property
    def items(self) -> list[Fragment]:
        items = self.argument.split() if self.argument else []
        if not items or not all(each.text for each in items):
            raise self.word.malformed(f"`{self.name}` needs a value" + (" between its commas" if items[1:] else ""))
        return items

    @property
    def item(self) -> Fragment:
        if len(self.items) > 1:
            raise self.items[1].malformed(f"`{self.name}` takes one value")
        return self.items[0]

    def counted(self, count: int, what: str) -> list[Fragment]:
        if len(self.items) != count:
            given = f"{len(self.items)} value{'s' * (len(self.items) != 1)}"
            raise self.word.malformed(f"`{self.name}` has {given}, but needs {count}: one for each {what}")
        return self.items


def clauses_in(text: Fragment) -> list[Clause]:
    clauses, index = [], 0
    while word := _WORD.match(text.text, index):
        index = word.end()
        if word[1] is None:
            break
        argument = None
        if text.text[index : index + 1] == "(":
            closing = text.closing(index)
            argument, index = text.part(index + 1, closing), closing + 1
        clauses.append(Clause(text.part(*word.span(1)), argument))
    if index < len(text.text):
        raise text.part(index).malformed(f"expected a clause, not `{text.text[index]}`")
    return clauses


def unknown(word: Fragment, what: str, known: Collection[str]) -> Refusal:
    close = get_close_matches(word.text, known, n=1)
    choices = ", ".join(f"`{each}`" for each in known) or "none"
    return word.malformed(
        f"`{word.text}` is not {what}", f"did you mean `{close[0]}`?" if close else f"there are: {choices}"
    )


class Clauses(dict[str, Clause]):
    """Those of one transformation, each of which it knows and has once."""

    def __init__(self, verb: Clause, given: list[Clause], known: Collection[str], bare: Collection[str] = ()) -> None:
        self.verb = verb.word
        if verb.argument is not None:
            raise verb.argument.malformed(f"`{verb.name}` takes clauses, not arguments")
        for clause in given:
            if clause.name not in (*known, *bare):
                raise unknown(clause.word, f"a clause of `{verb.name}`", [*known, *bare])
            if clause.name in self:
                raise clause.word.malformed(f"`{clause.name}` is given twice")
            if clause.name in bare and clause.argument is not None:
                raise clause.argument.malformed(f"`{clause.name}` takes no value")
            self[clause.name] = clause

    def one_of(self, *names: str) -> Clause | None:
        given = [self[name] for name in names if name in self]
        if len(given) > 1:
            raise given[1].word.malformed(f"`{given[1].name}` cannot go with `{given[0].name}`")
        return given[0] if given else None

    def needed(self, *names: str) -> Clause:
        if (clause := self.one_of(*names)) is None:
            raise self.verb.malformed(f"`{self.verb.text}` needs {' or '.join(f'`{name}`' for name in names)}")
        return clause
