"""Sorts a file's `#pragma` lines into loop directives, legacy hints, and what belongs to the system's compiler."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto

from loopwright.dialects.prog import Span
from loopwright.frontends import directives
from loopwright.frontends.cxx.files.text import Line, Text
from loopwright.frontends.directives import Fragment, Request
from loopwright.support.diagnostics import Refusal

_HEAD = re.compile(r"\s*(?:(clang\s+loop|omp|acc)\b|(clang\s+section)\s+(?=id\b))")
_HINT = re.compile(r"\s*(?:(?:GCC\s+)?(?:unroll|ivdep|novector)|nounroll|(?:no)?unroll_and_jam)\b")
_INDEPENDENT = re.compile(r"\bivdep\b|\bvectorize\s*\(\s*assume_safety\s*\)")
_TAKES_A_LOOP = re.compile(r"\b(?:for|simd|loop|taskloop|distribute)\b")
_DEPTH = re.compile(r"\b(?:collapse|ordered)\s*\(([^)]*)\)")


class Role(Enum):
    DIRECTIVE = auto()
    HINT = auto()
    PARALLEL = auto()
    """OpenMP or OpenACC that the system's compiler follows."""


@dataclass(eq=False)
class Pragma:
    role: Role
    span: Span
    text: str
    requests: list[Request] = field(default_factory=list)
    problem: Refusal | None = None
    """Why a directive cannot be read, which matters only if the preprocessor keeps it."""

    @property
    def is_openmp(self) -> bool:
        return self.text.split()[0] == "omp"

    @property
    def asserts_independence(self) -> bool:
        return bool(_INDEPENDENT.search(self.text))

    @property
    def loops_taken(self) -> int:
        """By a parallel construct. A depth that is not a plain number may be any."""
        if not _TAKES_A_LOOP.search(self.text.partition("(")[0]):
            return 0
        return max([1, *(int(each) if each.strip().isdecimal() else 1 << 30 for each in _DEPTH.findall(self.text))])

    @property
    def reduced(self) -> list[str]:
        """The names in its `reduction` clauses."""
        return re.findall(r"\w+", " ".join(re.findall(r"\breduction\s*\([^:]*:([^)]*)\)", self.text)))

    @property
    def expressions(self) -> list[Fragment]:
        return [each for request in self.requests for each in request.expressions]


def pragmas_in(text: Text) -> list[Pragma]:
    found = (_classified(line, text) for line in text.lines if line.keyword == "pragma")
    return [each for each in found if each is not None]


def hides_directive(definition: str) -> bool:
    """Whether a macro's `_Pragma` spells one."""
    return any(_parser_of(text) is not None for text in re.findall(r'_Pragma\s*\(\s*"([^"]*)"', definition))


def _parser_of(text: str) -> Callable[[Fragment], list[Request]] | None:
    head = _HEAD.match(text)
    if head is None or head[1] == "acc":
        return None
    rest = text[head.end() :]
    if head[1] == "omp":
        return directives.parse_openmp if directives.is_openmp_transformation(rest) else None
    return directives.parse_section if head[2] else None if directives.is_legacy_hint(rest) else directives.parse_loop


def _classified(line: Line, text: Text) -> Pragma | None:
    head, parse = _HEAD.match(line.text), _parser_of(line.text)
    if head is None:
        return Pragma(Role.HINT, line.span, line.text) if _HINT.match(line.text) else None
    if parse is None:
        return Pragma(Role.PARALLEL if head[1] in ("omp", "acc") else Role.HINT, line.span, line.text)
    rest = Fragment(line.text[head.end() :], line.text_start + head.end(), text.file.position)
    try:
        return Pragma(Role.DIRECTIVE, line.span, line.text, parse(rest))
    except Refusal as problem:
        return Pragma(Role.DIRECTIVE, line.span, line.text, problem=problem)
