"""Parses a file, or a piece of a directive."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.classifier import check_depth, classify
from loopwright.frontends.fortran.syntax.fixed_form import read_fixed_form
from loopwright.frontends.fortran.syntax.free_form import read_free_form
from loopwright.frontends.fortran.syntax.grammar.machine import machine_for
from loopwright.frontends.fortran.syntax.lines import NAME, Line, Statement
from loopwright.frontends.fortran.syntax.malformed import Malformed
from loopwright.frontends.fortran.syntax.nester import Nester
from loopwright.frontends.fortran.syntax.options import options_for
from loopwright.frontends.fortran.syntax.preprocessor import Preprocessor
from loopwright.frontends.fortran.syntax.verbatim import with_verbatim_text
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

_EXTENSION = re.compile(
    r"^\s*(?:@|attributes\s*\(|(?:end\s*)?(?:structure|union|map|unsigned)\b|record\s*/)|<<<|%\s*(?:val|ref|loc)\s*\("
    r"|,\s*(?:device|managed|pinned|shared|constant|texture|automatic|static)\s*(?:,|::)",
    re.IGNORECASE,
)
"""Signs of the vendors' extensions, which source output keeps and native code does not cover."""
_PROCEDURE_EDGE = re.compile(r"(?:^(end)\s*|(?<![\w$]))(subroutine|function)\s+[a-z_]", re.IGNORECASE)
_OUR_DIRECTIVE = re.compile(
    rb"^[ \t]*[!c*]\$(?:claw|loop|omp\s+(?:tile|unroll|interchange|reverse|fuse|stripe|split))\b(?![ \t]+nodep)",
    re.IGNORECASE | re.MULTILINE,
)


def parse_file(
    file: SourceFile, settings: Settings, reading: Reading, *, trusts_macros: bool = False
) -> nodes.ParsedFile:
    """For native output, preprocesses and follows includes. For source output, keeps such lines as items.

    Offsets count bytes of the result's `files`, the first of which has its `!$claw verbatim` lines put in.
    If it `trusts_macros`, one that stands in a statement is taken for a name.
    """
    parser = _FileParser(file, settings, reading)
    parser.trusts_macros = trusts_macros
    with _located(parser.parsed):
        parser.parsed.items = parser.items()
    return parser.parsed


def parse_expression(text: nodes.Joined, parsed: nodes.ParsedFile) -> nodes.Expression:
    """Parses part of a directive's body, such as `directive.body.part(4, 9)`."""
    with _located(parsed):
        expression: nodes.Expression = machine_for(fixed_form=False).parse(text, "expression")
        check_depth(expression, len(text.text))
    return expression


@contextmanager
def _located(parsed: nodes.ParsedFile) -> Iterator[None]:
    try:
        yield
    except Malformed as error:
        raise error.refusal(parsed) from None


class _FileParser:
    trusts_macros = False

    def __init__(self, file: SourceFile, settings: Settings, reading: Reading) -> None:
        self.options = options_for(file, settings, reading)
        fixed_form = self.options.fixed_form
        files = [with_verbatim_text(file, fixed_form=fixed_form)]
        self.parsed = nodes.ParsedFile([], files, [0], fixed_form, self.options.width)
        self.preprocessor = Preprocessor(self.parsed, self.options)
        self.machine = machine_for(fixed_form=fixed_form)
        self.unparsed: list[nodes.Unparsed] = []

    def items(self) -> list[nodes.Item]:
        lines = list(self.preprocessor.lines())
        items = self._read(lines)
        content = self.parsed.files[0].content
        for item in self.unparsed:  # It may stand for a whole procedure, whose directives nothing would follow.
            if _OUR_DIRECTIVE.search(content, item.end, item.tile[1]):
                raise item.error
        return items

    def _read(self, lines: list[Line]) -> list[nodes.Item]:
        if self.options.for_source and not all(line.live for line in lines):
            try:
                return self._nest(lines, lenient=True)
            except Malformed:  # The branches do not nest together, so only those that are selected are read.
                lines = [line if line.live or line.keyword else line._replace(keyword="skipped") for line in lines]
                self.unparsed.clear()
        try:
            return self._nest(lines, lenient=False)
        except Malformed:
            if not self.unparsed or _OUR_DIRECTIVE.search(self.parsed.files[0].content):
                raise
        # A macro or an extension opens or closes something. No directive asks for a change, so the file is kept whole.
        start, end = lines[0].start, lines[-1].end
        return [nodes.Unparsed(self.unparsed[0].error, [], start=start, end=end, tile=(start, end))]

    def _nest(self, lines: list[Line], *, lenient: bool) -> list[nodes.Item]:
        nester = Nester(lenient=lenient)
        for piece in read_fixed_form(lines, self.options.width) if self.options.fixed_form else read_free_form(lines):
            if not isinstance(piece, Statement):
                nester.add(piece)
                continue
            item = self._item(piece, nester.expects_unit)
            edge = _PROCEDURE_EDGE.search(piece.source.text) if isinstance(item, nodes.Unparsed) else None
            if edge and edge[1]:
                nester.add(nodes.End(edge[2].lower(), start=item.start, end=item.end, tile=item.tile))
            elif edge and isinstance(item, nodes.Unparsed) and nester.expects_unit:
                nester.open_unparsed(item, edge[2].lower())
            else:
                nester.add(item)
        return nester.finish()

    def _item(self, statement: Statement, expects_unit: bool) -> nodes.Item:
        try:
            item = classify(self.machine, statement.source, expects_unit=expects_unit)
        except Malformed as error:
            return self._excused(statement, error)
        if self.options.for_source and self._is_incomplete(item, statement):
            problem = Malformed(item.start, "what this statement does depends on the preprocessor", "preprocessor")
            return self._unparsed(statement, problem)
        _set_tiles(item, statement.tile)
        return item

    def _is_incomplete(self, item: nodes.Item, statement: Statement) -> bool:
        if isinstance(item, nodes.Subprogram):
            return "include" in statement.interruptions or "skipped" in statement.interruptions
        return _is_simple(item) and (bool(statement.interruptions) or self._has_macro(statement))

    def _has_macro(self, statement: Statement) -> bool:
        macros = set() if self.trusts_macros else self.preprocessor.code_macros
        return bool(macros) and not macros.isdisjoint(NAME.findall(statement.source.text))

    def _excused(self, statement: Statement, error: Malformed) -> nodes.Item:
        """Source output keeps a statement that does not parse, if there is reason to think that it will compile."""
        if error.code == "syntax" and _EXTENSION.search(statement.source.text):
            error = Malformed(error.offset, "this extension of Fortran", "not-covered")
        preprocessed = not statement.live or bool(statement.interruptions) or self.preprocessor.misses_header
        macros = {*self.preprocessor.macros.defined, *self.preprocessor.code_macros, "__LINE__", "__FILE__"}
        excused = (
            error.code == "not-covered" or preprocessed or not macros.isdisjoint(NAME.findall(statement.source.text))
        )
        if not self.options.for_source or not excused or error.code == "limit":
            raise error
        return self._unparsed(statement, error)

    def _unparsed(self, statement: Statement, error: Malformed) -> nodes.Item:
        source = statement.source
        names = list(dict.fromkeys(NAME.findall(source.text.lower())))
        start, end = source.offset(0), source.offset(len(source.text) - 1) + 1
        item = nodes.Unparsed(error.refusal(self.parsed), names, start=start, end=end, tile=statement.tile)
        label = re.match(r"(\d{1,5})\s", source.text)
        item.label = int(label[1]) if label else None
        if self.trusts_macros:
            with suppress(Malformed):
                item.reference = self.machine.parse(source, "expression")
        self.unparsed.append(item)
        return item


def _is_simple(item: nodes.Item) -> bool:
    """Whether the statement runs, and neither opens nor closes anything."""
    return bool(item.body) if isinstance(item, nodes.Construct) else isinstance(item, nodes.Executable)


def _set_tiles(item: nodes.Item, tile: tuple[int, int]) -> None:
    start, end = tile
    while isinstance(item, nodes.Construct) and item.body:
        action = item.body[0]
        item.tile = start, action.start
        item, start = action, action.start
    item.tile = start, end
