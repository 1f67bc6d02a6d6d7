"""The text of a directive, in the form that the parser of all languages' directives takes."""

from __future__ import annotations

import re

from loopwright.frontends.directives import Fragment
from loopwright.frontends.directives.clauses import Clause, clauses_in
from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.parser import parse_expression

_NAME = re.compile(
    r"(?:end\s*)?(?:target\s*(?:(?:enter|exit)?\s*data|update)|declare\s*(?:simd|target)"
    r"|(?=target|teams|distribute)(?:target\s*)?(?:teams\s*(?:loop)?)?(?:distribute\s*)?"
    r"(?:parallel\s*(?:do\s*simd|do|loop)?|simd\b)?"
    r"|parallel\s*(?:do\s*simd|do|loop|sections|workshare)|(?:do|taskloop)\s*simd\b|\w*)",
    re.ASCII,
)


def fragment_of(directive: nodes.Directive, parsed: nodes.ParsedFile) -> Fragment:
    """Its offsets count on from the directive's own, so that those of two directives differ."""
    body = directive.body
    return Fragment(body.text.lower(), directive.start, lambda at: parsed.position(body.offset(at - directive.start)))


def parse_fragment(fragment: Fragment, directive: nodes.Directive, parsed: nodes.ParsedFile) -> nodes.Expression:
    start = fragment.offset - directive.start
    return parse_expression(directive.body.part(start, start + len(fragment.text)), parsed)


def _written_name(directive: nodes.Directive) -> str:
    found = _NAME.match(directive.body.text.lower())
    assert found is not None
    return found[0]


def name_of(directive: nodes.Directive) -> str:
    """Of an OpenMP line, without blanks: `paralleldo` or `endtile`."""
    return "".join(_written_name(directive).split())


def clauses_of(directive: nodes.Directive, parsed: nodes.ParsedFile) -> list[Clause]:
    return clauses_in(fragment_of(directive, parsed).part(len(_written_name(directive))))
