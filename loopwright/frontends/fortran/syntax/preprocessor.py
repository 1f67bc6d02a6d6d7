"""A file to lines: conditionals, macros, `#include`, `include`, and OpenMP's `!$` lines.

For native code the lines are the program that the macros select. For source output they are the file's own, all of
them, marked with what the preprocessor would do.
"""

from __future__ import annotations

import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.conditions import holds
from loopwright.frontends.fortran.syntax.lines import NAME, Line
from loopwright.frontends.fortran.syntax.macros import Macro, Macros, Unfinished, without_c_comments
from loopwright.frontends.fortran.syntax.malformed import Malformed
from loopwright.frontends.fortran.syntax.options import Options
from loopwright.support.source import LARGEST_FILE, SourceFile

DEEPEST_INCLUDE = 100
MOST_INCLUDES = 20_000
_LONGEST_MACRO_CALL = 256
"""In lines."""

_DIRECTIVE = re.compile(
    r"(?! {5}#)[ \t]*#\s*(\w*)(.*)|[ \t]*#\s*(if|ifn?def|elif|else|endif|define|include)\b(.*)", re.A | re.S
)
_INCLUDE = re.compile(r"""[ \t]*include[ \t]*(?:'([^']+)'|"([^"]+)")[ \t]*(?:!.*)?$""", re.IGNORECASE)
_HEADER = re.compile(r'\s*(?:"([^"]+)"|<([^>]+)>)')
_OPENMP_FREE = re.compile(r"([ \t]*)!\$(?=[ \t&])")
_OPENMP_FIXED = re.compile(r"()[!cC*]\$(?=[ \d]{3}|\t)")
_COMMENT_LINE = re.compile(r"[cC*](?!\$)")


@dataclass
class _Conditional:
    start: int
    live: bool
    taken: bool
    has_else: bool = False


class Preprocessor:
    def __init__(self, parsed: nodes.ParsedFile, options: Options) -> None:
        self.parsed = parsed
        self.options = options
        self.macros = Macros()
        self.code_macros: set[str] = set()
        """Every macro that ever stood for more than a number."""
        self.misses_header = False
        self._included = 0
        for define in options.defines if options.preprocess else ():
            name, has_value, value = os.fsencode(define).decode("latin-1").partition("=")
            self._define(f"{name} {value if has_value else 1}", 0)

    def lines(self, number: int = 0, depth: int = 0, *, preprocess: bool = True) -> Iterator[Line]:
        """The lines of one of the parsed files."""
        conditionals: list[_Conditional] = []
        preprocess = preprocess and self.options.preprocess
        physical = _split(self.parsed.files[number], self.parsed.bases[number])
        for line in physical:
            live = not conditionals or conditionals[-1].live
            if "#" in line.text and _DIRECTIVE.match(line.text):
                yield from self._directive(_joined_directive(line, physical), conditionals, depth)
            elif preprocess and "/*" in line.text and line.text.lstrip().startswith("/*"):
                comment = _joined_directive(line, physical)
                yield from [comment._replace(keyword="comment")] if self.options.for_source else ()
            elif self.options.for_source:
                yield self._marked(line if live else line._replace(live=False))
            elif live:
                yield from self._compiled(self._expanded(line, physical) if preprocess else line, depth)
        if conditionals:
            raise Malformed(conditionals[-1].start, "this conditional has no '#endif'", "preprocessor")

    def _openmp_line(self, line: Line) -> re.Match[str] | None:
        return (
            (_OPENMP_FIXED if self.options.fixed_form else _OPENMP_FREE).match(line.text) if "$" in line.text else None
        )

    def _marked(self, line: Line) -> Line:
        if _INCLUDE.match(line.text):
            return line._replace(keyword="include")
        return line._replace(keyword="openmp") if self._openmp_line(line) else line

    def _compiled(self, line: Line, depth: int) -> Iterator[Line]:
        if self.options.openmp and (sentinel := self._openmp_line(line)):
            line = line._replace(text=f"{sentinel[1]}  {line.text[sentinel.end() :]}")
        if found := _INCLUDE.match(line.text[: self.options.width] if self.options.fixed_form else line.text):
            yield from self._include(found[1] or found[2], line, depth, preprocess=False)
        else:
            yield line

    def _expanded(self, line: Line, following: Iterator[Line]) -> Line:
        if self.options.fixed_form and _COMMENT_LINE.match(line.text):
            return line
        if "/*" in line.text:
            line = line._replace(text=_blank_c_comments(line.text))
        if "__" in line.text:
            position = self.parsed.position(line.start)
            path = os.fsencode(position.path).decode("latin-1").replace('"', '""')
            self.macros.defined.update(__LINE__=Macro(None, str(position.line)), __FILE__=Macro(None, f'"{path}"'))
        for _ in range(_LONGEST_MACRO_CALL):
            try:
                return self.macros.expand_line(line)
            except Unfinished:
                if (more := next(following, None)) is None:
                    raise
                line = _spliced(line, line.text.rstrip().removesuffix("&"), more, re.sub(r"^(\s*)&", r"\1 ", more.text))
        return self.macros.expand_line(line)

    def _directive(self, line: Line, conditionals: list[_Conditional], depth: int) -> Iterator[Line]:
        found = _DIRECTIVE.match(line.text)
        assert found is not None
        keyword, rest = found[1] or found[3] or "", found[2] or found[4] or ""
        if self.options.for_source:
            yield line._replace(keyword=keyword)
        if keyword in ("if", "ifdef", "ifndef", "elif", "else", "endif"):
            self._branch(keyword, without_c_comments(rest), line.start, conditionals)
        elif not conditionals or conditionals[-1].live:
            yield from self._command(keyword, rest, line, depth)
        elif keyword == "define":
            self.code_macros.update(NAME.findall(rest)[:1] if len(NAME.findall(rest)) > 1 else ())

    def _branch(self, keyword: str, rest: str, start: int, conditionals: list[_Conditional]) -> None:
        if keyword.startswith("if"):
            conditionals.append(_Conditional(start, live=False, taken=bool(conditionals) and not conditionals[-1].live))
        elif not conditionals or (conditionals[-1].has_else and keyword != "endif"):
            problem = "follows '#else'" if conditionals else "has no '#if'"
            raise Malformed(start, f"this '#{keyword}' {problem}", "preprocessor")
        if keyword == "endif":
            conditionals.pop()
            return
        current = conditionals[-1]
        current.has_else = keyword == "else"
        current.live = not current.taken and self._selects(keyword, rest, start)
        current.taken = current.taken or current.live

    def _selects(self, keyword: str, rest: str, start: int) -> bool:
        if keyword in ("ifdef", "ifndef"):
            return (self._macro_name(rest, start) in self.macros.defined) == (keyword == "ifdef")
        try:
            return keyword == "else" or holds(rest, self.macros, start)
        except Malformed:
            if self.options.for_source:  # It may use macros that only the later build has.
                return False
            raise

    def _macro_name(self, rest: str, start: int) -> str:
        if (name := NAME.match(rest.lstrip())) is None:
            raise Malformed(start, "expected the name of a macro", "preprocessor")
        return name[0]

    def _define(self, definition: str, start: int) -> None:
        self.macros.define(definition, start)
        name = self._macro_name(definition, start)
        macro = self.macros.defined[name]
        if macro.parameters is not None or not re.fullmatch(r"[\d.]+(?:[edED][-+]?\d+)?(?:_\w+)?", macro.body):
            self.code_macros.add(name)

    def _command(self, keyword: str, rest: str, line: Line, depth: int) -> Iterator[Line]:
        if keyword == "define":
            self._define(rest, line.start)
        elif keyword == "undef":
            self.macros.defined.pop(self._macro_name(rest, line.start), None)
        elif keyword == "include":
            header = _HEADER.match(rest) or _HEADER.match(self.macros.expand_condition(rest, line.start))
            if header is not None:
                yield from self._include(header[1] or header[2], line, depth, preprocess=True)
            elif self.options.for_source:
                self.misses_header = True
            else:
                raise Malformed(line.start, 'expected "file" or <file>', "preprocessor")
        elif self.options.for_source or keyword in ("", "line", "pragma", "warning", "ident") or keyword.isdigit():
            return
        else:
            problem = f"#error{rest.rstrip()}" if keyword == "error" else f"there is no directive '#{keyword}'"
            raise Malformed(line.start, problem.encode("latin-1").decode(errors="replace"), "preprocessor")

    def _include(self, name: str, line: Line, depth: int, *, preprocess: bool) -> Iterator[Line]:
        """For source output, a header only lends its macros."""
        name = os.fsdecode(name.encode("latin-1"))
        includer, main = self.parsed.locate(line.start)[0], self.parsed.files[0]
        folders = [Path(includer.path).parent, Path(main.path).parent, *self.options.include_folders]
        path = next((folder / name for folder in folders if os.path.isfile(folder / name)), None)  # noqa: PTH113
        if path is None and self.options.for_source:
            self.misses_header = True
            return
        if path is None and name == "omp_lib.h":
            path = Path(__file__).parent.parent / "modules" / name
        if path is None:
            raise Malformed(line.start, f"cannot find '{name}'; name its folder with -I", "missing-include")
        number = self._number_of(str(path))
        self._check_limits(line, depth, len(self.parsed.files[number].content))
        lines = self.lines(number, depth + 1, preprocess=preprocess)
        yield from (each for each in lines if not self.options.for_source)

    def _number_of(self, path: str) -> int:
        files, bases = self.parsed.files, self.parsed.bases
        known = next((number for number, file in enumerate(files) if file.path == path), None)
        if known is not None:
            return known
        bases.append(bases[-1] + len(files[-1].content) + 1)
        files.append(SourceFile.read(path))
        return len(files) - 1

    def _check_limits(self, line: Line, depth: int, size: int) -> None:
        self._included += size + LARGEST_FILE // MOST_INCLUDES
        if depth >= DEEPEST_INCLUDE:
            raise Malformed(line.start, f"files include each other more than {DEEPEST_INCLUDE} deep", "limit")
        if self._included > LARGEST_FILE:
            problem = f"more than {MOST_INCLUDES} files, or {LARGEST_FILE >> 20} MiB, are included"
            raise Malformed(line.start, problem, "limit")


def _split(file: SourceFile, base: int) -> Iterator[Line]:
    start = len(BOM_UTF8) if file.content.startswith(BOM_UTF8) else 0
    size = len(file.content)
    if b"\n" not in file.content and b"\r" in file.content.rstrip():
        raise Malformed(base + start, "the lines end with a carriage return alone; save the file with LF or CRLF")
    for text in file.content[start:].decode("latin-1").split("\n"):
        if start < size:
            yield Line(text.rstrip("\r"), base + start, base + min(size, start + len(text) + 1))
        start += len(text) + 1


def _spliced(line: Line, kept: str, more: Line, added: str) -> Line:
    """One line of two, in which each character keeps its offset."""
    return Line(kept.ljust(more.start - line.start) + added, line.start, more.end)


def _joined_directive(line: Line, following: Iterator[Line]) -> Line:
    """Takes in the lines after a final backslash, and those of a C comment."""
    parts, end = [line.text], line.end
    in_comment = "/*" in without_c_comments(line.text)
    while (in_comment or parts[-1].rstrip().endswith("\\")) and (more := next(following, None)):
        parts[-1] = parts[-1].rstrip().removesuffix("\\") if parts[-1].rstrip().endswith("\\") else parts[-1]
        parts.append(more.text)
        in_comment, end = "/*" in without_c_comments("/* " * in_comment + more.text), more.end
    return Line("".join(parts), line.start, end)


def _blank_c_comments(text: str) -> str:
    found = re.compile(r"""'[^']*'|"[^"]*"|!.*|(/\*.*?\*/)""")
    return found.sub(lambda match: " " * len(match[0]) if match[1] else match[0], text)
