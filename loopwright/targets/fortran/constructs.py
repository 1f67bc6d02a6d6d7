"""Writes loops, `if`, `where`, `forall` and `block`."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from xdsl.ir import Operation, Region

from loopwright.dialects import prog
from loopwright.targets.fortran.names import Looping, Nameable, only_jump
from loopwright.targets.fortran.parallel import is_marked
from loopwright.targets.fortran.phrases import unprintable
from loopwright.targets.fortran.writer import Edit

if TYPE_CHECKING:
    from loopwright.targets.fortran.printer import Printer

Construct = Nameable | prog.ConstructOp
Branching = prog.IfOp | prog.WhereOp

_LABELLED_DO = re.compile(r"(?:[\w$]+\s*:\s*)?do\s*0*(\d+)", re.IGNORECASE)


def write(printer: Printer, op: Operation) -> None:
    match op:
        case prog.LoopOp() | prog.WhileOp():
            _loop(printer, op)
        case prog.IfOp() | prog.WhereOp():
            _branching(printer, op)
        case prog.ForallOp():
            _forall(printer, op)
        case prog.BlockOp():
            _block(printer, op)
        case prog.ConstructOp():
            for part in op.parts:
                printer.body(part)
        case _:
            raise unprintable(op, f"'{op.name}'")


class _Lines:
    """A construct's own lines, each copied if it still holds."""

    def __init__(self, printer: Printer, op: Operation) -> None:
        self.printer = printer
        self.op = op
        self.writer = printer.writer
        self.place = prog.place_in_text(op)
        self.closing = prog.closing_spans(op)
        self.name = printer.names.constructs.get(op)
        self.code = printer.source.code(self.place) if self.place else ""
        self.fits = self.place is not None and self.name == printer.names.written_name(op)
        """The lines are of the right form, though the heading's expressions may have changed."""
        self.edits: list[Edit] | None = printer.expressions.edits(op)

    def open(self, heading: Callable[[], str]) -> None:
        if self.place is None:
            self.writer.statement(self._named(heading()))
            self.writer.forget_position()
        elif self.fits and self.edits is not None:
            self.writer.copy(self.place, self.edits)
        elif self.printer.source.has_preprocessor_line(*self.place):
            raise unprintable(self.op, "a change to a statement that has preprocessor lines in it")
        else:
            self.writer.replace(self.place, self._named(heading()))

    def _named(self, heading: str) -> str:
        return f"{self.name}: {heading}" if self.name else heading

    def body(self, region: Region) -> None:
        with self.writer.nested(self.place if self.closing else None):
            self.printer.body(region)

    def close(self, kind: str) -> None:
        if self.fits and self.closing:
            self.writer.copy(self.closing[-1], closes=True)
            return
        self.writer.replace(
            self.closing[-1] if self.closing else None, f"end {kind} {self.name or ''}".rstrip(), closes=True
        )
        if self.place is None:
            self.writer.forget_position()


def _written(printer: Printer, region: Region) -> list[Operation]:
    return [op for op in region.block.ops if printer.is_written(op)]


def _stays_on_one_line(printer: Printer, body: Region, lines: _Lines) -> bool:
    """Whether a one-line `if`, `where` or `forall` still holds just one simple statement."""
    source, written = printer.source, _written(printer, body)
    if lines.place is None or lines.closing or not lines.fits or lines.edits is None or len(written) != 1:
        return False
    if source.label_and_start(lines.place)[0] in printer.writer.labels or (source.fixed_form and lines.edits):
        return False
    action = written[0]
    sealed = prog.sealed_span(action)
    place = sealed or prog.place_in_text(action)
    is_own = place is not None and place.start == lines.place.end
    if isinstance(action, prog.WhereOp | prog.ForallOp) and not sealed:
        inner = action.then if isinstance(action, prog.WhereOp) else action.body
        return is_own and _stays_on_one_line(printer, inner, _Lines(printer, action))
    if not isinstance(action, prog.StatementOp | prog.JumpOp):
        return is_own and sealed is not None
    if source.fixed_form:
        return is_own and printer.expressions.edits(action) == [] and printer.jump_stands(action)
    return (is_own or place is None) and _is_one_statement(printer, action)


def _is_one_statement(printer: Printer, op: Operation) -> bool:
    if only_jump(op) is not None or printer.expressions.edits(op) is not None:
        return True
    parts = printer.actions(op)
    return len(parts) == 1 and not isinstance(parts[0], Construct | prog.StatementOp | prog.DeallocateOp)


def _one_line(printer: Printer, body: Region, lines: _Lines) -> None:
    assert lines.place is not None
    printer.writer.copy(lines.place, lines.edits or ())
    printer.writer.joins_next = True
    printer.body(body)


# Loops


def _loop(printer: Printer, op: prog.LoopOp | prog.WhileOp) -> None:
    writer, lines = printer.writer, _Lines(printer, op)
    if isinstance(op, prog.LoopOp) and (directive := printer.directives.directive(op)):
        writer.align_with(lines.place)
        writer.directive(directive)
    labelled = _LABELLED_DO.match(lines.code)
    if labelled and not _keeps_label(printer, op, labelled[1]):
        lines.fits = False
    lines.open(lambda: _loop_heading(printer, op))
    lines.body(op.body)
    if isinstance(op, prog.WhileOp) and not op.advance.block.is_empty:
        raise unprintable(op, "a loop with a step of its own")
    lines.close("do")


def _loop_heading(printer: Printer, op: prog.LoopOp | prog.WhileOp) -> str:
    if isinstance(op, prog.LoopOp):
        return f"do {printer.expressions.loop_control(op)}"
    condition = printer.expressions.text(op.condition)
    return "do" if condition == ".true." else f"do while ({condition})"


def _keeps_label(printer: Printer, loop: Operation, label: str) -> bool:
    """Whether `do 10` may stay: what is labelled 10 is still the loop's last line, and is written only once."""
    lines = _Lines(printer, loop)
    if label in printer.writer.labels or lines.edits is None or not lines.fits or not lines.closing or is_marked(loop):
        return False
    end = lines.closing[-1]
    if end.start < end.end:
        return all(prog.closing_spans(each) != lines.closing for each in prog.statements_in(loop))
    written = _written(printer, loop.regions[1])
    if not written or [each for each in written if _end_of(each) == end.end] != written[-1:]:
        return False
    last = written[-1]
    if isinstance(last, Looping) and _LABELLED_DO.match(_Lines(printer, last).code):
        return _keeps_label(printer, last, label)
    if isinstance(last, prog.IfOp | prog.WhereOp | prog.ForallOp) and not prog.closing_spans(last):
        body = last.body if isinstance(last, prog.ForallOp) else last.then
        return _stays_on_one_line(printer, body, _Lines(printer, last))
    if isinstance(last, Construct):
        return isinstance(last, prog.ConstructOp) or bool(prog.closing_spans(last) or prog.sealed_span(last))
    return printer.expressions.edits(last) is not None


def _end_of(op: Operation) -> int | None:
    """Where the text of a statement or construct ended."""
    if spans := prog.spans_of(op, "sealed") or prog.closing_spans(op):
        return spans[-1].end
    inner = [each for region in op.regions for each in region.block.ops] if isinstance(op, Construct) else []
    ends = [span.end] if (span := prog.place_in_text(op)) else []
    return max([*ends, *(_end_of(each) or 0 for each in inner if not each.results)], default=None)


def _forall(printer: Printer, op: prog.ForallOp) -> None:
    lines = _Lines(printer, op)
    if _stays_on_one_line(printer, op.body, lines):
        _one_line(printer, op.body, lines)
        return
    lines.fits = lines.fits and bool(lines.closing)
    lines.open(lambda: f"forall ({_forall_header(printer, op)})")
    lines.body(op.body)
    lines.close("forall")


def _forall_header(printer: Printer, op: prog.ForallOp) -> str:
    text, bounds = printer.expressions.text, prog.yielded(op)
    ranges = [
        f"{text(counter)} = {text(first)}:{text(last)}" + (f":{text(step)}" if text(step) != "1" else "")
        for counter, first, last, step in zip(op.counters, bounds[::3], bounds[1::3], bounds[2::3], strict=True)
    ]
    return ", ".join([*ranges, *map(text, prog.yielded(op, 1))])


def _block(printer: Printer, op: prog.BlockOp) -> None:
    lines = _Lines(printer, op)
    if lines.place is None and lines.name is None:
        printer.body(op.body)
        return
    lines.open(lambda: "block")
    with printer.writer.nested(lines.place):
        printer.scope(op.body)
    lines.close("block")


# Branches


def _branching(printer: Printer, op: Branching) -> None:
    lines = _Lines(printer, op)
    kind = "if" if isinstance(op, prog.IfOp) else "where"
    then, otherwise = _written(printer, op.then), _written(printer, op.otherwise)
    if not otherwise and _stays_on_one_line(printer, op.then, lines):
        _one_line(printer, op.then, lines)
        return
    jump = only_jump(then[0]) if len(then) == 1 and not otherwise else None
    if jump is not None and lines.place is None and lines.name is None and prog.place_in_text(then[0]) is None:
        printer.writer.statement(f"if ({_condition(printer, op)}) {printer.jump_text(jump)}")
        return
    lines.fits = lines.fits and bool(lines.closing) and not _is_else(lines)
    lines.open(lambda: f"{kind} ({_condition(printer, op)})" + " then" * (kind == "if"))
    lines.body(op.then)
    branch = op
    while (following := _chained(printer, branch)) is not None:
        branch = following
        _else_branch(printer, branch, lines)
    _otherwise(printer, branch, lines)
    lines.close(kind)


def _condition(printer: Printer, op: Branching) -> str:
    return printer.expressions.text(prog.yielded(op)[0])


def _is_else(lines: _Lines) -> bool:
    return re.match(r"else\s*(?:if|where)\s*\(", lines.code, re.IGNORECASE) is not None


def _chained(printer: Printer, op: Branching) -> Branching | None:
    written = _written(printer, op.otherwise)
    only = written[0] if len(written) == 1 else None
    if not isinstance(only, Branching) or type(only) is not type(op) or only in printer.names.constructs:
        return None
    lines = _Lines(printer, only)
    return only if lines.place is None or _is_else(lines) else None


def _belongs(branch: Operation, head: _Lines) -> bool:
    return head.fits and prog.closing_spans(branch)[-1:] == head.closing[-1:]


def _else_branch(printer: Printer, branch: Branching, head: _Lines) -> None:
    lines = _Lines(printer, branch)
    if lines.place is not None and lines.edits is not None and _belongs(branch, head):
        printer.writer.copy(lines.place, lines.edits, closes=True)
    else:
        condition = _condition(printer, branch)
        text = f"else if ({condition}) then" if isinstance(branch, prog.IfOp) else f"elsewhere ({condition})"
        printer.writer.replace(lines.place, text, closes=True)
    lines.body(branch.then)


def _otherwise(printer: Printer, last: Branching, head: _Lines) -> None:
    own = prog.closing_spans(last)[:-1]
    if own and _belongs(last, head):
        printer.writer.copy(own[0], closes=True)
    elif _written(printer, last.otherwise):
        printer.writer.statement("else" if isinstance(last, prog.IfOp) else "elsewhere")
        printer.writer.forget_position()
    with printer.writer.nested(own[0] if own else None):
        printer.body(last.otherwise)
