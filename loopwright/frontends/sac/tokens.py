"""A file's text to tokens."""

from __future__ import annotations

import re
from codecs import escape_decode
from collections.abc import Iterator
from typing import NamedTuple
from warnings import catch_warnings

from loopwright.support.diagnostics import Refusal
from loopwright.support.source import SourceFile

_TOKEN = re.compile(
    r"""(?P<space>(?:[ \t\r\f\v]|\\\r?\n|//[^\n]*|/\*.*?\*/)+)|(?P<newline>\n)|(?P<unclosed>/\*)
    |(?P<number>0[xX][\da-fA-F.]+[pP][-+]?\d+\w*|0[xX][\da-fA-F]+\w*|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\w*)|(?P<name>[A-Za-z_]\w*)
    |(?P<string>"(?:[^"\\\n]|\\.)*")|(?P<character>'(?:[^'\\\n]|\\[^\n][0-9a-fA-F]*)')
    |(?P<symbol>\.\.\.|::|->|\+\+|--|&&|\|\||<<|>>|\#\#|[-+*/%<>=!]=|.)""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)


class Token(NamedTuple):
    kind: str
    text: str
    file: SourceFile
    offset: int
    is_spaced: bool = False

    def refusal(self, code: str, text: str) -> Refusal:
        return Refusal(code, self.file.position(self.offset), text)

    @property
    def content(self) -> bytes:
        """What a string or character stands for."""
        try:
            with catch_warnings(action="ignore"):
                return escape_decode(self.text[1:-1].encode("latin-1"))[0]
        except ValueError:
            raise self.refusal("syntax", "this has a malformed escape") from None


def lines_of(file: SourceFile) -> Iterator[list[Token]]:
    """The tokens of each logical line."""
    line: list[Token] = []
    is_spaced = False
    for found in _TOKEN.finditer(file.content.decode("latin-1"), file.line_starts[0]):
        token = Token(found.lastgroup or "", found[0], file, found.start(), is_spaced)
        is_spaced = token.kind == "space"
        if token.kind == "unclosed":
            raise token.refusal("syntax", "this comment has no end")
        if token.kind == "newline":
            yield line
            line = []
        elif not is_spaced:
            line.append(token)
    yield line
