"""The original file, as text with a character to a byte."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from urllib.parse import unquote

from loopwright.dialects import prog

NAME = re.compile(r"[A-Za-z_][\w$]*", re.ASCII)
STRING = r"""'[^']*+'|"[^"]*+\""""
FIXED_MARGIN = 6

_CODE = re.compile(rf"""(?:[^'"!]++|{STRING})*+""")
_LABEL = re.compile(r"\s*(\d+)\s+")
_FIXED_FIELDS = re.compile(r"[^\t]{0,5}\t[1-9]?|.{0,6}")


def from_property(text: str) -> str:
    """The bytes of text that `prog.ascii_text` escaped."""
    return unquote(text, encoding="latin-1")


def end_of_code(line: str, quote: str = "") -> tuple[int, str]:
    """Where a line's comment begins, and the quote of a string that it leaves open, given one that it continues."""
    start = line.find(quote) + 1 if quote else 0
    if quote and not start:
        return len(line), quote
    found = _CODE.match(line, start)
    assert found is not None
    return (len(line), line[found.end()]) if line.startswith(("'", '"'), found.end()) else (found.end(), "")


def _resumed(line: str, quote: str) -> str:
    """A free-form continuation line without its `&`, and with at most one blank before its code."""
    rest = line.lstrip()[1:] if line.lstrip().startswith("&") else " " * (not quote) + line.lstrip()
    return f" {rest.lstrip()}" if not quote and rest[:1].isspace() else rest


def _free_part(line: str, quote: str) -> tuple[str, str]:
    stop, quote = end_of_code(line, quote)
    code = line[:stop]
    return code.rstrip()[:-1] if code.rstrip().endswith("&") else code, quote


class SourceText:
    def __init__(self, source: prog.SourceOp) -> None:
        file = source.file
        self.text = file.content.decode("latin-1")
        self.first = len(BOM_UTF8) if file.content.startswith(BOM_UTF8) else 0
        self.line_end = file.line_end.decode()
        self.fixed_form = source.has("fixed_form")
        widths = [
            int(flag.removeprefix("columns_")) for flag in source.words_of("flags") if flag.startswith("columns_")
        ]
        self.width = next(iter(widths), None)
        """The last column that counts in fixed form."""

    def line_start(self, offset: int) -> int:
        return max(self.first, self.text.rfind("\n", 0, offset) + 1)

    def lines(self, start: int, end: int) -> Iterator[tuple[int, str]]:
        """Each line's offset and text, without its line end."""
        while start < end:
            stop = self.text.find("\n", start, end)
            stop = end if stop < 0 else stop
            yield start, self.text[start:stop].rstrip("\r")
            start = stop + 1

    def has_code(self, line: str) -> bool:
        code = line.lstrip()
        if self.fixed_form and (line[:1] in "cC*" or not line[: self.width].strip()):
            return False
        return code[:1] not in ("", "!", "#") or (self.fixed_form and line[:FIXED_MARGIN] in ("     !", "     #"))

    def has_preprocessor_line(self, start: int, end: int) -> bool:
        return re.search(r"\n[ \t]*(?:#|!\$[ &])", self.text[start:end]) is not None

    def indentation(self, line: str) -> str:
        """Of a line with code; a label counts as blanks."""
        if self.fixed_form:
            code = line[self._statement_field(line) :]
            return " " * FIXED_MARGIN + code[: len(code) - len(code.lstrip())]
        label = _LABEL.match(line)
        return " " * label.end() if label else line[: len(line) - len(line.lstrip())]

    def code_line_at(self, offset: int) -> str:
        """The first line with code that ends after an offset."""
        return next(
            (line for _, line in self.lines(self.line_start(offset), len(self.text)) if self.has_code(line)), ""
        )

    def indentation_at(self, offset: int) -> str:
        return self.indentation(self.code_line_at(offset))

    def _statement_field(self, line: str) -> int:
        found = _FIXED_FIELDS.match(line)
        assert found is not None
        return found.end()

    def label_and_start(self, span: prog.Span) -> tuple[str, int]:
        """The label of a statement, and where the rest of it begins."""
        if self.fixed_form and span.start == self.line_start(span.start):
            line = next(self.lines(*span), (0, ""))[1]
            field = self._statement_field(line)
            return re.sub(r"\D", "", line[: min(field, FIXED_MARGIN - 1)]).lstrip("0"), span.start + field
        found = _LABEL.match(self.text, *span)
        return (found[1].lstrip("0"), found.end()) if found else ("", span.start)

    def code(self, span: prog.Span) -> str:
        """A statement on one line, without its label and comments."""
        return self.flat(self.label_and_start(span)[1], span.end).strip(" \t;")

    def comments(self, span: prog.Span) -> list[str]:
        """The comments on and among a statement's lines."""
        found, quote = [], ""
        for offset, line in self.lines(*span):
            if offset > span.start and not self.has_code(line):
                found.append(line.strip() if line.lstrip().startswith("!") else f"!{line[1:]}" * bool(line.strip()))
            else:
                code = line[self._statement_field(line) :] if self.fixed_form else line
                stop, quote = end_of_code(code, quote)
                found.append(code[stop:])
        return [comment for comment in found if comment]

    def flat(self, start: int, end: int) -> str:
        """A range that begins and ends outside strings, without its comments and continuation marks."""
        parts, quote = [], ""
        for offset, line in self.lines(start, end):
            continues = offset > start
            if continues and not self.has_code(next(self.lines(offset, len(self.text)))[1]):
                continue
            if self.fixed_form:
                part, quote = self._fixed_part(offset, line, continues, quote)
            else:
                part, quote = _free_part(_resumed(line, quote) if continues else line, quote)
            parts.append(part)
        return "".join(parts)

    def _fixed_part(self, offset: int, line: str, continues: bool, quote: str) -> tuple[str, str]:
        line_start = self.line_start(offset)
        field = self._statement_field(self.text[line_start : line_start + FIXED_MARGIN + 1].split("\n")[0])
        skipped = max(0, field - (offset - line_start))
        room = None if self.width is None else max(0, self.width - FIXED_MARGIN + field - (offset - line_start))
        code = line[skipped:room]
        code = code.lstrip() if continues and not quote else code
        stop, quote = end_of_code(code, quote)
        if quote and room is not None:
            return code + " " * (room - max(len(line), skipped)), quote
        return code[:stop].rstrip() if room is not None and len(line) >= room else code[:stop], quote

    def names(self, start: int, end: int) -> set[str]:
        """The names that the code in a range mentions, in lower case."""
        found: set[str] = set()
        for _, line in self.lines(start, end):
            if self.has_code(line) or re.match(r"\s*#|\s*!\$[ &]", line):
                code = line[: end_of_code(line.replace("!$", "  ", 1))[0]].lower()
                found.update(NAME.findall(code), NAME.findall(code[FIXED_MARGIN:]) if self.fixed_form else ())
        return found
