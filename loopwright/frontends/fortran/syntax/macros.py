"""Macro definition and expansion, as in the traditional preprocessor that gfortran runs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from loopwright.frontends.fortran.syntax.lines import NAME, Line
from loopwright.frontends.fortran.syntax.malformed import Malformed

DEEPEST_MACRO = 200
LONGEST_EXPANSION = 1 << 20
"""Characters that the macros of one line may produce, on the way or in the end."""
ALL_EXPANSIONS = 1 << 23
"""The same for a file, with those that it includes."""

_STRING = r"""'[^']*+'|"[^"]*+\""""
_TOKEN = re.compile(rf"{_STRING}|\d+|[A-Za-z_][\w$]*|!(?![$=]).*", re.ASCII)
_CONDITION_TOKEN = re.compile(r"\d\w*|[A-Za-z_][\w$]*", re.ASCII)
_PUNCTUATION = re.compile(rf"{_STRING}|[(),]")
_DEFINITION = re.compile(r"\s*([A-Za-z_][\w$]*)(?:\(([^)]*)\))?(.*)", re.ASCII | re.DOTALL)
_C_COMMENT = re.compile(rf"({_STRING})|/\*.*?\*/", re.DOTALL)


class Macro(NamedTuple):
    parameters: list[str] | None
    body: str


class Unfinished(Malformed):
    """A macro's arguments go on after the end of the text."""


def without_c_comments(text: str) -> str:
    return _C_COMMENT.sub(lambda found: found[1] or "", text)


class Macros:
    def __init__(self) -> None:
        self.defined: dict[str, Macro] = {}
        self._produced = self._limit = 0
        self._offset = 0
        self._tokens = _TOKEN

    def define(self, definition: str, offset: int) -> None:
        """Takes what follows `#define`."""
        found = _DEFINITION.match(definition)
        if found is None:
            raise Malformed(offset, "expected the name of a macro", "preprocessor")
        name, listed, body = found.groups()
        parameters = None if listed is None else [each.strip() for each in listed.split(",") if each.strip()]
        self.defined[name] = Macro(parameters, body.strip())

    def expand_line(self, line: Line) -> Line:
        if self.defined.keys().isdisjoint(NAME.findall(line.text)):
            return line
        self._begin(line.start, _TOKEN)
        parts: list[str] = []
        origins: list[int] = []
        for start, text, is_copy in self._pieces(line.text, ()):
            parts.append(text)
            origins += (
                range(line.start + start, line.start + start + len(text))
                if is_copy
                else [line.start + start] * len(text)
            )
        return line._replace(text="".join(parts), origins=origins or None)

    def expand_condition(self, text: str, offset: int) -> str:
        self._begin(offset, _CONDITION_TOKEN)
        return self._expand(text, ())

    def _begin(self, offset: int, tokens: re.Pattern[str]) -> None:
        self._limit, self._offset, self._tokens = (
            min(self._produced + LONGEST_EXPANSION, ALL_EXPANSIONS),
            offset,
            tokens,
        )

    def _require_room(self, size: int) -> None:
        if self._produced + size > self._limit:
            where, most = (
                ("up to here", ALL_EXPANSIONS) if self._limit == ALL_EXPANSIONS else ("here", LONGEST_EXPANSION)
            )
            raise Malformed(self._offset, f"the macros {where} expand to more than {most} characters", "limit")

    def _expand(self, text: str, active: tuple[str, ...]) -> str:
        self._require_room(len(text) + 1)
        self._produced += len(text) + 1
        if len(active) > DEEPEST_MACRO:
            raise Malformed(self._offset, f"the macros here nest more than {DEEPEST_MACRO} deep", "limit")
        return "".join(piece for _, piece, _ in self._pieces(text, active))

    def _pieces(self, text: str, active: tuple[str, ...]) -> Iterator[tuple[int, str, bool]]:
        """Each piece's index in the text, what it becomes, and whether that is a copy."""
        copied = cursor = 0
        while found := self._tokens.search(text, cursor):
            cursor = found.end()
            if found[0] in self.defined and found[0] not in active and (call := self._call(text, found, active)):
                yield copied, text[copied : found.start()], True
                yield found.start(), call[0], False
                copied = cursor = call[1]
        yield copied, text[copied:], True

    def _call(self, text: str, name: re.Match[str], active: tuple[str, ...]) -> tuple[str, int] | None:
        """What a use of a macro becomes, and where it ends."""
        end, macro = name.end(), self.defined[name[0]]
        while macro.parameters is None:
            active = (*active, name[0])
            expanded = self._expand(without_c_comments(macro.body), active)
            inner = self.defined.get(expanded)
            if inner is None or inner.parameters is None or not text[end:].lstrip().startswith("("):
                return expanded, end
            macro = inner  # The name of a function-like macro, whose arguments follow.
        if not text[end:].lstrip().startswith("("):
            return None
        arguments, end = self._arguments(text, end)
        values = self._bind(name[0], macro.parameters, [self._expand(each, (*active, "")) for each in arguments])
        self._require_room(sum(len(values.get(each, "")) for each in NAME.findall(macro.body)))
        # The traditional preprocessor also substitutes inside strings, which is how Fortran programs quote an argument.
        body = NAME.sub(lambda found: values.get(found[0], found[0]), macro.body)
        return self._expand(without_c_comments(body), (*active, name[0])), end

    def _arguments(self, text: str, cursor: int) -> tuple[list[str], int]:
        arguments, depth = [], 0
        for found in _PUNCTUATION.finditer(text, cursor):
            depth += {"(": 1, ")": -1}.get(found[0], 0)
            if (found[0], depth) in ((",", 1), (")", 0)):
                arguments.append(text[cursor : found.start()])
            if (found[0], depth) in ((",", 1), ("(", 1)):
                cursor = found.end()
            if depth == 0:
                return arguments, found.end()
        raise Unfinished(self._offset, "the arguments of this macro have no closing parenthesis", "preprocessor")

    def _bind(self, name: str, parameters: list[str], arguments: list[str]) -> dict[str, str]:
        if parameters[-1:] == ["..."]:
            fixed = len(parameters) - 1
            parameters, arguments = [*parameters[:-1], "__VA_ARGS__"], [*arguments[:fixed], ",".join(arguments[fixed:])]
        if not parameters and not "".join(arguments).strip():
            return {}
        if len(parameters) != len(arguments):
            problem = f"the macro '{name}' takes {len(parameters)} arguments, not {len(arguments)}"
            raise Malformed(self._offset, problem, "preprocessor")
        return dict(zip(parameters, arguments, strict=True))
