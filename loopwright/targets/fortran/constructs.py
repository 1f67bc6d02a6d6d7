"""Writes loops, `if`, `where`, `forall` and `block`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from xdsl.ir import Operation, Region

from loopwright.dialects import prog
from loopwright.targets.fortran.names import Nameable, only_jump
from loopwright.targets.fortran.phrases import unprintable
from loopwright.targets.fortran.writer import Edit

if TYPE_CHECKING:
    from loopwright.targets.fortran.printer import Printer

Construct = Nameable | prog.ConstructOp
Branching = prog.IfOp | prog.WhereOp

_LABELLED_DO = re.compile(r"(?:[\w$]+\s*:\s*)?do\s*(\d+)", re.IGNORECASE)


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
        self.writer = printer.writer
        self.place = prog.place_in_text(op)
        self.closing = prog.closing_spans(op)
        self.name = printer.names.constructs.get(op)
        self.code = printer.source.code(self.place) if self.place else ""
        self.fits = self.place is not None and self.name == printer.names.written_name(op)
        """The lines are of the right form, though the heading's expressions may have changed."""
        self.edits: list[Edit] | None = printer.expressions.edits(op)

    def open(self, heading: str | None = None) -> bool:
        """Copies the heading if no other is given. Says whether it wrote one."""
        if heading is None and self.fits and self.edits is not None and self.place is not None:
            self.writer.copy(self.place, self.edits)
        elif heading is not None:
            if self.place is not None and self.printer.source.has_preprocessor_line(*self.place):
                raise unprintable(self.printer.unit, "a change to a statement that has preprocessor lines in it")
            self.writer.replace(self.place, f"{self.name}: {heading}" if self.name else heading)
            if self.place is None:
                self.writer.forget_position()
        else:
            return False
        return True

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


def _stays_on_one_line(printer: Printer, op: Operation, body: Region, lines: _Lines) -> bool:
    written = [each for each in body.block.ops if printer.is_written(each)]
    if lines.closing or not lines.fits or lines.edits is None or len(written) != 1 or lines.place is None:
        return False
    action, source = written[0], printer.source
    place = prog.sealed_span(action) if "seal" in action.attributes else prog.place_in_text(action)
    is_own = place is not None and place.start == lines.place.end
    if isinstance(action, prog.WhereOp | prog.ForallOp) and is_own and "seal" not in action.attributes:
        inner = action.then if isinstance(action, prog.WhereOp) else action.body
        return not lines.edits and _stays_on_one_line(printer, action, inner, _Lines(printer, action))
    if not isinstance(action, prog.StatementOp | prog.JumpOp):
        return is_own and "seal" in action.attributes
    edits = printer.expressions.edits(action)
    if source.fixed_form:
        return is_own and not lines.edits and edits == [] and printer.jump_stands(action)
    if (
        place is not None
        and not is_own
        and (source.label_and_start(place)[0] or not source.text[place.start : place.end].endswith("\n"))
    ):
        return False
    parts = printer.actions(action)
    is_single = len(parts) == 1 and not isinstance(parts[0], Construct | prog.StatementOp | prog.DeallocateOp)
    return edits is not None or only_jump(action) is not None or is_single


def _one_line(printer: Printer, body: Region, lines: _Lines) -> None:
    lines.open()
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
    if not lines.open():
        lines.open(_loop_heading(printer, op))
    lines.body(op.body)
    if isinstance(op, prog.WhileOp) and not op.advance.block.is_empty:
        raise unprintable(op, "a loop with a step of its own")
    lines.close("do")


def _loop_heading(printer: Printer, op: prog.LoopOp | prog.WhileOp) -> str:
    if isinstance(op, prog.LoopOp):
        return f"do {printer.expressions.loop_control(op)}"
    condition = printer.expressions.text(op.condition)
    return "do" if condition == ".true." else f"do while ({condition})"


def _keeps_label(printer: Printer, op: Operation, label: str) -> bool:
    """Whether `do 10` may stay: what is labelled 10 is still the loop's last line, and is written only once."""
    lines = _Lines(printer, op)
    is_marked = isinstance(op, prog.LoopOp) and (
        op.width or op.unroll or op.has("parallel") or op.has("grid") or op.has("sequential")
    )
    if label in printer.writer.labels or lines.edits is None or not lines.fits or not lines.closing or is_marked:
        return False
    end = lines.closing[-1]
    if end.start < end.end:
        return sum(prog.closing_spans(each) == lines.closing for each in prog.statements_in(op)) == 0
    written = [each for each in op.regions[1].block.ops if printer.is_written(each)]
    endings = [each for each in written if _end_of(each) == end.end]
    if endings != written[-1:] or not endings:
        return False
    last = endings[0]
    if isinstance(last, prog.LoopOp | prog.WhileOp) and _LABELLED_DO.match(_Lines(printer, last).code):
        return _keeps_label(printer, last, label)
    is_plain = isinstance(last, prog.StatementOp | prog.JumpOp) and printer.expressions.edits(last) is not None
    is_one_line = isinstance(last, prog.IfOp) and _stays_on_one_line(printer, last, last.then, _Lines(printer, last))
    return (
        is_plain
        or is_one_line
        or bool(prog.closing_spans(last))
        or "seal" in last.attributes
        or isinstance(last, prog.ConstructOp)
    )


def _end_of(op: Operation) -> int | None:
    """Where the text of a statement or construct ended."""
    if spans := prog.spans_of(op, "sealed") or prog.closing_spans(op):
        return spans[-1].end
    inner = [each for region in op.regions for each in region.block.ops] if isinstance(op, Construct) else []
    ends = [span.end] if (span := prog.place_in_text(op)) else []
    return max([*ends, *(_end_of(each) or 0 for each in inner if not each.results)], default=None)


def _forall(printer: Printer, op: prog.ForallOp) -> None:
    lines = _Lines(printer, op)
    if _stays_on_one_line(printer, op, op.body, lines):
        _one_line(printer, op.body, lines)
        return
    lines.fits = lines.fits and bool(lines.closing)
    if not lines.open():
        lines.open(f"forall ({_forall_header(printer, op)})")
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
    if not lines.open():
        lines.open("block")
    with printer.writer.nested(lines.place):
        printer.scope(op.body)
    lines.close("block")


# Branches


def _branching(printer: Printer, op: Branching) -> None:
    lines = _Lines(printer, op)
    kind = "if" if isinstance(op, prog.IfOp) else "where"
    written = [[each for each in region.block.ops if printer.is_written(each)] for region in (op.then, op.otherwise)]
    if not written[1] and _stays_on_one_line(printer, op, op.then, lines):
        _one_line(printer, op.then, lines)
        return
    jump = only_jump(written[0][0]) if len(written[0]) == 1 and not written[1] else None
    if jump is not None and lines.place is None and lines.name is None and prog.place_in_text(written[0][0]) is None:
        printer.writer.statement(f"if ({_condition(printer, op)}) {printer.jump_text(jump)}")
        return
    lines.fits = lines.fits and bool(lines.closing) and not _is_else(lines)
    if not lines.open():
        lines.open(f"{kind} ({_condition(printer, op)})" + " then" * (kind == "if"))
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
    written = [each for each in op.otherwise.block.ops if printer.is_written(each)]
    only = written[0] if len(written) == 1 else None
    if not isinstance(only, Branching) or type(only) is not type(op) or only in printer.names.constructs:
        return None
    lines = _Lines(printer, only)
    return only if (_is_else(lines) if lines.place else only.has("chained")) else None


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
    elif any(printer.is_written(each) for each in last.otherwise.block.ops):
        printer.writer.statement("else" if isinstance(last, prog.IfOp) else "elsewhere")
        printer.writer.forget_position()
    with printer.writer.nested(own[0] if own else None):
        printer.body(last.otherwise)
