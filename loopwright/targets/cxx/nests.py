"""Writes a file back with its nests rewritten. The rest keeps every byte."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import cached_property, partial

from xdsl.dialects.builtin import ModuleOp

from loopwright.dialects import cxx, prog
from loopwright.support.diagnostics import Refusal
from loopwright.targets.cxx.code import Code, Lines, declares, heads_of
from loopwright.targets.cxx.copying import Copier
from loopwright.targets.cxx.edits import Edit, edited, line_mark, margin_at, removal
from loopwright.targets.cxx.names import Names, Types
from loopwright.targets.cxx.statements import StatementPrinter

_WORD = re.compile(rb""""(?:\\.|[^"\\\n])*"|//[^\n]*|/\*.*?\*/|([A-Za-z_]\w*)""", re.DOTALL)
_WIDEST_LINE = 100
OWN_OPENMP = "#pragma /* loopwright */ omp"
"""Tells the lines that were generated from the user's, in a file that keeps its line numbers."""
Printed = list[tuple[int, str]]


class Rewriting:
    def __init__(self, module: ModuleOp, keeps_lines: bool = False) -> None:
        """With `keeps_lines`, `__LINE__` and the system compiler's messages stay those of the original."""
        self.module = module
        self.source = prog.sources_of(module)[0]
        self.file = self.source.file
        self.keeps_lines = keeps_lines
        self.line_end = os.fsdecode(self.file.line_end)
        consumed = (prog.span_of(op) for op in module.body.block.ops if isinstance(op, cxx.ConsumedOp))
        self.removals = [removal(self.file, span, keeps_lines) for span in consumed if span is not None]

    @cached_property
    def words(self) -> frozenset[str]:
        code = edited(self.file.content, self.removals)
        return frozenset(os.fsdecode(each) for each in _WORD.findall(code))

    def printer(self, procedure: prog.ProcedureOp) -> StatementPrinter:
        names = Names(self.words)
        types = Types(names, self.source.has(cxx.CPLUSPLUS), has_user_records=True)
        mark = partial(line_mark, self.file) if self.keeps_lines else None
        openmp = OWN_OPENMP if self.keeps_lines else "#pragma omp"
        return StatementPrinter(procedure, self.file.content, names, types, mark, openmp)

    def text(self, other_edits: Iterable[Edit] = ()) -> bytes:
        edits = [*self.removals, *other_edits]
        for span, procedures in by_span(prog.procedures_in(self.module)).items():
            changed = [each for each in procedures if prog.sealed_span(each) is None]
            if changed:
                edits += [*self.leading_removals(changed[0]), Edit(span, self._nest(span, changed))]
        return edited(self.file.content, edits)

    def leading_removals(self, procedure: prog.ProcedureOp) -> list[Edit]:
        return [removal(self.file, span, self.keeps_lines) for span in prog.spans_of(procedure, "leading")]

    def _nest(self, span: prog.Span, procedures: Sequence[prog.ProcedureOp]) -> str:
        margin, is_first = margin_at(self.file, span.start)
        lines, original = Lines(), partial(self._original, span, procedures[0])
        versions = [(cxx.text_of(each, "instance"), self._version(each, original)) for each in procedures]
        with lines.aside() as inner:
            if versions[0][0] is None:
                lines.extend(versions[0][1])
            else:
                self._instances(lines, versions, original, procedures[0])
        with nullcontext() if _needs_no_braces(inner, procedures[0]) else lines.braces():
            lines.extend(inner)
        text = lines.joined(margin, self._step(span, margin), self.line_end)
        if text.startswith("#") and not is_first:
            text = self.line_end + margin + text
        return text + (f"{self.line_end}{line_mark(self.file, span.end)}{self.line_end}" if self.keeps_lines else "")

    def _version(self, procedure: prog.ProcedureOp, original: Callable[[], Printed]) -> Printed:
        printer = self.printer(procedure)
        printer.block(procedure.body.block)
        test = precondition(printer)
        body = [*((0, each) for each in printer.types.definitions), *printer.lines.lines]
        if test is None:
            unused = (cxx.text_of(procedure, "unused") or "").split()
            return [*((0, f"(void)sizeof {name};") for name in unused), *body]
        lines = Lines()
        *tests, last = _wrapped(test)
        for index, part in enumerate(tests):
            lines.add(f"{'    ' if index else 'if ('}{part}")
        with lines.braces(f"{'    ' if tests else 'if ('}{last})"):
            lines.extend(body)
        lines.lines.pop()
        with lines.braces("} else"):
            lines.extend(original())
        return lines.lines

    def _instances(
        self, lines: Lines, versions: list[tuple[str | None, Printed]], original: Callable[[], Printed], op: prog.Op
    ) -> None:
        """An instantiation that was not checked keeps the original."""
        groups: dict[tuple[tuple[int, str], ...], list[str]] = defaultdict(list)
        for test, printed in dict.fromkeys((test or "", tuple(printed)) for test, printed in versions):
            if any(test in tests for tests in groups.values()):
                text = "instantiations of this template need different loops, and C++ cannot tell them apart here"
                raise Refusal("cannot-print", prog.position_of(op), text, help="declare the types before the template")
            groups[printed].append(test)
        opening = "if"
        for printed, tests in groups.items():
            condition = " || ".join(f"({each})" if len(tests) > 1 and "&&" in each else each for each in tests)
            with lines.braces(f"{opening} constexpr ({condition})"):
                lines.extend(list(printed))
            lines.lines.pop()
            opening = "} else if"
        with lines.braces("} else"):
            lines.extend(original())

    def _original(self, span: prog.Span, procedure: prog.ProcedureOp) -> Printed:
        copier = Copier(self.file.content, procedure, Names())
        above = [copier.text(each) for each in prog.spans_of(procedure, "leading")]
        body = copier.lines_of(os.fsdecode(edited(self.file.content, self.removals, span)), span.start)
        return [(0, each) for each in (*above, *[line_mark(self.file, span.start)] * self.keeps_lines, *body)]

    def _step(self, span: prog.Span, margin: str) -> str:
        """The file's own indentation."""
        deeper = re.compile(rb"\n%b([ \t]+)[^\s#]" % margin.encode()).search(self.file.content, *span)
        return (
            deeper[1].decode() if deeper and len(deeper[1]) <= 8 else "\t" if "\t" in margin else margin[:4] or "    "
        )


def _needs_no_braces(lines: Printed, procedure: prog.ProcedureOp) -> bool:
    heads = heads_of(lines)
    if not heads or "//" in lines[-1][1] or any(map(declares, heads)):
        return False
    return procedure.has(cxx.IN_BLOCK) or (len(heads) == 1 and heads[0].startswith("for"))


def by_span(procedures: Iterable[prog.ProcedureOp]) -> dict[prog.Span, list[prog.ProcedureOp]]:
    """The instantiations of a template share one."""
    groups = defaultdict(list)
    for procedure in procedures:
        if (span := prog.place_in_text(procedure)) is not None:
            groups[span].append(procedure)
    return groups


def precondition(printer: StatementPrinter) -> Code | None:
    statement = cxx.precondition_of(printer.procedure)
    if statement is None:
        return None
    store = statement.body.block.last_op
    assert isinstance(store, prog.StoreOp)
    with printer.in_one_expression():
        return printer.code(store.value)


def _wrapped(test: Code) -> list[str]:
    lines = [""]
    for part in re.split(r"(?<= &&) ", test.text):
        if lines[-1] and len(lines[-1]) + len(part) > _WIDEST_LINE:
            lines.append("")
        lines[-1] = f"{lines[-1]} {part}".lstrip()
    return lines
