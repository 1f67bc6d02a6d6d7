"""Writes units, lists of statements and simple statements. `constructs` writes the rest."""

from __future__ import annotations

import re
from collections.abc import Sequence

from xdsl.ir import Operation, Region

from loopwright.dialects import prog
from loopwright.targets.fortran import constructs, headers
from loopwright.targets.fortran.declarations import Declarer, Plan, is_declared_in_place, is_executable
from loopwright.targets.fortran.expressions import Expressions
from loopwright.targets.fortran.labels import Labels
from loopwright.targets.fortran.names import Nameable, Names, is_new, jump_target, needs_name, only_jump
from loopwright.targets.fortran.parallel import LoopDirectives
from loopwright.targets.fortran.phrases import unprintable
from loopwright.targets.fortran.source_text import from_property
from loopwright.targets.fortran.writer import Edit, Writer

_NOT_TEXT = (prog.SourceOp, prog.GlobalOp, prog.RecordOp, prog.SummaryOp, prog.RemarkOp)


class Printer:
    """Writes the statements of one unit, or the units of a file."""

    def __init__(self, unit: Operation, writer: Writer, dialect: str, host: Names | None = None) -> None:
        self.unit = unit
        self.writer = writer
        self.source = writer.source
        self.names = Names(unit, self.source, host)
        self.expressions = Expressions(self.source, self.names)
        self.labels = Labels(self.names.statements, self.source)
        self.declarer = Declarer(self.expressions)
        self.directives = LoopDirectives(self.expressions, dialect)
        self.has_contains = False

    # Units

    def write_unit(self) -> None:
        unit, writer = self.unit, self.writer
        place, closing = prog.place_in_text(unit), prog.closing_spans(unit)
        outer_labels, writer.labels = writer.labels, set()
        if isinstance(unit, prog.ProcedureOp) and place is None:
            writer.statement(headers.new_header(unit, self.names))
        elif place is not None:
            edits = (
                headers.header_edits(unit, place, self.source, self.names) if isinstance(unit, prog.ProcedureOp) else []
            )
            writer.copy(place, edits)
        hoisted = (op for op in self.names.statements if isinstance(op, prog.VariableOp) and self._is_hoisted(op))
        new = list({self.names.of(op): op for op in hoisted}.values())
        with writer.nested(place):
            self.scope(unit.regions[0], new)
        if isinstance(unit, prog.ProcedureOp) and (not closing or headers.is_renamed(unit, self.source)):
            text = f"end {headers.keyword_of(unit)} {headers.name_of(unit)}"
            writer.replace(closing[0] if closing else None, text, closes=True)
        elif closing:
            writer.copy(closing[0], closes=True)
        writer.labels = outer_labels

    def _is_hoisted(self, op: prog.VariableOp) -> bool:
        is_needed = op.place.first_use is not None or op.storage.data != prog.Storage.LOCAL
        return is_new(op) and is_needed and not is_declared_in_place(op)

    def _inner_unit(self, op: prog.ProcedureOp | prog.NamespaceOp) -> None:
        if op.has("interface") and prog.place_in_text(op) is None:
            return
        if not self.has_contains and self.unit.parent is not None:
            self.has_contains = True
            self.writer.statement("contains")
        if (place := prog.place_in_text(op)) is not None:
            self.writer.leave_in_place(place)
        Printer(op, self.writer, self.directives.dialect, self.names).write_unit()

    # Lists of statements

    def scope(self, region: Region, new: Sequence[prog.VariableOp] = ()) -> None:
        """Writes a list that may have declarations."""
        ops = list(region.block.ops)
        plan = self.declarer.plan(ops, list(new))
        planned = max([*plan.inserted, *(ops.index(op) + 1 for op in (*plan.removed, *plan.edits))], default=0)
        for index, op in enumerate(ops[:planned]):
            for text in plan.inserted.get(index, ()):
                self.writer.statement(text)
            self._specification(op, plan)
        for text in plan.inserted.get(planned, ()):
            self.writer.statement(text)
        deferred = [op for op in ops[:planned] if self._opens_scope(op)]
        self.statements([*deferred, *ops[planned:]])

    def _specification(self, op: Operation, plan: Plan) -> None:
        span = prog.span_of(op)
        if span is None or (op not in plan.removed and op not in plan.edits):
            self.statement(op)
        elif self.source.has_preprocessor_line(*span):
            raise unprintable(op, "a change to a declaration that has preprocessor lines in it")
        elif (edits := self.declarer.without(op, plan.removed[op])) is not None:
            self.writer.copy(span, [*edits, *plan.edits[op]])
        else:
            self.writer.skip(span)

    def body(self, region: Region) -> None:
        self.statements(list(region.block.ops))

    def statements(self, ops: Sequence[Operation]) -> None:
        for index, op in enumerate(ops):
            if self._opens_scope(op):
                end = next((i for i in range(index, len(ops)) if _follows_statements(ops[i])), len(ops))
                self._new_scope(ops[index:end])
                self.statements(ops[end:])
                return
            self.statement(op)

    def _opens_scope(self, op: Operation) -> bool:
        if not isinstance(op, prog.Declaration) or not is_new(op) or op.place.first_use is None:
            return False
        return isinstance(op, prog.AssociateOp) or is_declared_in_place(op)

    def _new_scope(self, ops: Sequence[Operation]) -> None:
        """Writes a new `associate` or `block` around the rest of a list."""
        first, writer = ops[0], self.writer
        if isinstance(first, prog.AssociateOp):
            if not first.lowers.block.is_empty:
                raise unprintable(first, "an association with other lower bounds")
            kind, count = "associate", 1
            writer.statement(f"associate ({self.names.of(first)} => {self.expressions.exact(first.selected).text})")
        else:
            kind = "block"
            count = next((i for i, op in enumerate(ops) if not isinstance(op, prog.VariableOp)), len(ops))
            writer.statement(kind)
        writer.forget_position()
        with writer.nested():
            variables = [op for op in ops[:count] if isinstance(op, prog.VariableOp) and self._opens_scope(op)]
            for variable in variables:
                writer.statement(self.declarer.declaration(variable))
            for variable in (each for each in variables if each.has("heap")):
                shape = self.expressions.explicit_shape(variable.bound_values)
                writer.statement(f"allocate ({self.names.of(variable)}{shape})")
            self.statements(ops[count:])
        writer.statement(f"end {kind}")
        writer.forget_position()

    def is_written(self, op: Operation) -> bool:
        return self._opens_scope(op) or not isinstance(op, (*_NOT_TEXT, prog.VariableOp, prog.AssociateOp))

    # Statements

    def statement(self, op: Operation) -> None:
        if "seal" in op.attributes and (sealed := prog.sealed_span(op)):
            self.writer.copy_lines(sealed)
        elif isinstance(op, prog.StatementOp | prog.JumpOp):
            self._simple(op)
        elif isinstance(op, prog.LabelOp):
            self._label(op)
        elif isinstance(op, prog.TextOp):
            self._text(op)
        elif isinstance(op, prog.DirectiveOp):
            self._line(self.expressions.filled(op.text.data, op.variables))
        elif isinstance(op, prog.ProcedureOp | prog.NamespaceOp):
            self._inner_unit(op)
        elif is_executable(op) and not isinstance(op, _NOT_TEXT) and op.parent_op() is not prog.module_of(op):
            constructs.write(self, op)

    def _label(self, op: prog.LabelOp) -> None:
        number = self.labels.number(op)
        if number not in self.writer.labels and not self.labels.is_carried(op):
            self.writer.statement("continue", number)

    def _text(self, op: prog.TextOp) -> None:
        if op.text is not None:
            for line in from_property(op.text.data).split("\n"):
                self._line(line.strip())
        elif (span := prog.span_of(op)) is not None:
            if op.kind.data == "unit":
                self.has_contains = True
                self.writer.leave_in_place(span)
            self.writer.copy_lines(span)

    def _line(self, text: str) -> None:
        if re.match(r"!\w*\$", text):
            self.writer.directive(text)
        elif text.startswith("!") or not text:
            self.writer.comment(text)
        else:
            self.writer.statement(text)

    def _simple(self, op: prog.StatementOp | prog.JumpOp) -> None:
        jump, place = only_jump(op), prog.place_in_text(op)
        edits = self.expressions.edits(op)
        if place is not None and edits is not None and self.jump_stands(op):
            span = prog.span_of(op)
            assert span is not None
            self.writer.copy(span, [*edits, *self._selector_edits(op, span)])
        elif jump is not None:
            self.writer.replace(place, self.jump_text(jump))
        elif op.has("opaque") or (place is not None and self.source.has_preprocessor_line(*place)):
            raise unprintable(op, "a change to this statement")
        else:
            for part in self.actions(op):
                if isinstance(part, constructs.Construct | prog.StatementOp | prog.JumpOp):
                    self.statement(part)
                else:
                    self.writer.replace(place, self.expressions.action(part))
                    place = None

    def actions(self, op: Operation) -> list[Operation]:
        """The ops of a statement that each become a line."""
        return [each for each in prog.spelled_by(op) if not each.results or each.results[0].first_use is None]

    def _selector_edits(self, line: Operation, span: prog.Span) -> list[Edit]:
        """The selectors of an `associate` are in the ops beside its line."""
        edits = []
        for neighbour in ("prev_op", "next_op"):
            op = getattr(line, neighbour)
            while isinstance(op, prog.Declaration):
                if isinstance(op, prog.AssociateOp) and not is_new(op):
                    if (found := self.expressions.edits(op)) is None:
                        raise unprintable(op, "a change to this association")
                    edits += [edit for edit in found if span.start <= edit.start < span.end]
                op = getattr(op, neighbour)
        return edits

    def jump_stands(self, op: Operation) -> bool:
        """Whether a statement's text still says where it jumps, if it does."""
        jump, place = only_jump(op), prog.place_in_text(op)
        if jump is None or place is None:
            return jump is None
        written, kind = self.source.code(place).replace(" ", "").lower(), jump.kind.data
        if kind == prog.Jump.GOTO:
            return written.removeprefix("goto").lstrip("0") == self.labels.destination(jump)
        target = jump_target(jump) if kind != prog.Jump.RETURN else None
        if not isinstance(target, Nameable):
            return written.startswith(kind)
        return (
            not needs_name(jump) if written == kind else written == kind + self.names.constructs.get(target, "").lower()
        )

    def jump_text(self, jump: prog.JumpOp) -> str:
        kind = jump.kind.data
        if kind == prog.Jump.GOTO:
            return f"go to {self.labels.destination(jump)}"
        if kind == prog.Jump.RETURN or not needs_name(jump):
            return kind
        target = jump_target(jump)
        if target is None or target not in self.names.constructs:
            raise unprintable(jump, "this jump")
        return f"{kind} {self.names.constructs[target]}"


def _follows_statements(op: Operation) -> bool:
    return isinstance(op, prog.ProcedureOp) or (isinstance(op, prog.TextOp) and op.kind.data == "unit")
