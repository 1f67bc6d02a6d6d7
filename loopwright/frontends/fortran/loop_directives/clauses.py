"""An OpenMP line as its name and clauses."""

from __future__ import annotations

import re
from typing import NamedTuple

from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.diagnostics import Refusal

TRANSFORMATIONS = ("tile", "unroll", "interchange", "reverse", "fuse", "stripe", "split")

_NAME = re.compile(
    rf"(end\s*)?(parallel\s*do\s*simd|parallel\s*do|parallel\s*loop|do\s*simd|declare\s*simd|{'|'.join(TRANSFORMATIONS)}|\w*)",
    re.IGNORECASE | re.ASCII,
)
_CLAUSE = re.compile(r"[\s,]*(?:(\w+)\s*(\()?|$)", re.ASCII)


class Clause(NamedTuple):
    name: str
    start: int
    argument: nodes.Joined | None


def name_of(directive: nodes.Directive) -> str:
    """Such as `paralleldo` or `endtile`, without blanks."""
    found = _NAME.match(directive.body.text)
    assert found is not None
    return "".join(found[0].lower().split())


def clauses_of(directive: nodes.Directive, parsed: nodes.ParsedFile) -> list[Clause]:
    body, found = directive.body, _NAME.match(directive.body.text)
    assert found is not None
    clauses, cursor = [], found.end()
    while (clause := _CLAUSE.match(body.text, cursor)) is not None and clause[1]:
        cursor, argument = clause.end(), None
        if clause[2]:
            closing = _closing(body.text, cursor)
            if closing is None:
                raise Refusal("directive", parsed.position(body.offset(cursor - 1)), "this parenthesis is not closed")
            cursor, argument = closing + 1, body.part(cursor, closing)
        clauses.append(Clause(clause[1].lower(), body.offset(clause.start(1)), argument))
    if clause is None:
        raise Refusal("directive", parsed.position(body.offset(cursor)), "expected a clause")
    return clauses


def _closing(text: str, start: int) -> int | None:
    depth = 1
    for found in re.compile(r"[()]").finditer(text, start):
        depth += 1 if found[0] == "(" else -1
        if depth == 0:
            return found.start()
    return None
