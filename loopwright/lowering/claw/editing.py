"""What the passes of this stage share: finding requests and their statements, and the text around them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

from xdsl.dialects.builtin import i64
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.analysis.linear import Linear
from loopwright.dialects import claw, prog
from loopwright.support.diagnostics import Note, Refusal

Kind = TypeVar("Kind", bound=Operation)
_LONGEST_NAME = 63


def requests(root: Operation, kind: type[Kind]) -> list[Kind]:
    return [op for op in prog.statements_in(root) if isinstance(op, kind)]


def procedure_around(op: Operation) -> prog.ProcedureOp:
    procedure = prog.procedure_of(op)
    assert procedure is not None
    return procedure


def refusal(code: str, op: Operation, text: str, *notes: tuple[Operation, str], help: str | None = None) -> Refusal:
    return Refusal(code, prog.position_of(op), text, [Note(prog.position_of(at), note) for at, note in notes], help)


def is_source(op: Operation) -> bool:
    return prog.settings_of(op).output == "source"


def is_filler(op: Operation) -> bool:
    """Whether the op does nothing where it stands."""
    if isinstance(op, claw.Request):
        return not op.regions or isinstance(op, claw.OnTheFlyOp)
    return isinstance(op, prog.TextOp | prog.DirectiveOp | prog.ProcedureOp | prog.VariableOp)


def executable(ops: Iterable[Operation]) -> list[Operation]:
    return [op for op in ops if not is_filler(op)]


def following(op: Operation) -> Iterator[Operation]:
    later = op.next_op
    while later is not None:
        current, later = later, later.next_op
        yield current


def next_statement(op: Operation) -> Operation | None:
    return next((later for later in following(op) if not is_filler(later)), None)


def unwrap(op: Operation) -> None:
    """Puts what is in an op's last region in its place."""
    builder = prog.Builder.before(op)
    for inner in list(op.regions[-1].block.ops):
        builder.move(inner)
    prog.erase(op)


def spelling_of(variable: SSAValue | Operation) -> str:
    op = variable.owner if isinstance(variable, SSAValue) else variable
    found = op.properties.get("spelling") if isinstance(op, Operation) else None
    return prog.plain_text(str(getattr(found, "data", "")))


def name_of(variable: SSAValue | Operation) -> str:
    return spelling_of(variable).lower()


class Texts:
    """The text that ops stand for."""

    def __init__(self, op: Operation) -> None:
        sources = prog.sources_of(op)
        self.content = sources[0].content.data.decode("latin-1").lower() if sources else ""

    def of(self, op: Operation) -> str:
        if isinstance(op, prog.TextOp | prog.DirectiveOp) and op.text is not None:
            return op.text.data.lower()
        span = prog.span_of(op)
        return self.content[span.start : span.end] if span else ""

    def words(self, op: Operation) -> set[str]:
        return set(re.findall(r"[a-z]\w*", re.sub(r"!.*", "", self.of(op))))

    def directive(self, op: Operation | None) -> tuple[str, str] | None:
        """The language and the rest of an OpenACC or OpenMP line."""
        is_line = isinstance(op, prog.DirectiveOp) or (isinstance(op, prog.TextOp) and op.kind.data == "directive")
        found = re.match(r"\s*[!c*]\$(acc|omp)\s*(.*)", self.of(op), re.DOTALL) if op and is_line else None
        return (found[1], found[2]) if found else None

    def conditional(self, op: Operation) -> str | None:
        """`if`, `el` or `endif`, for such a preprocessor line."""
        is_line = isinstance(op, prog.TextOp) and op.kind.data == "preprocessor"
        found = re.match(r"\s*#\s*(if|el|endif)", self.of(op)) if is_line else None
        return found[1] if found else None

    def unbalanced(self, ops: Iterable[Operation]) -> Operation | None:
        """A line of a preprocessor conditional that is only partly among the ops."""
        opened: list[Operation] = []
        for op in ops:
            keyword = self.conditional(op)
            if keyword == "if":
                opened.append(op)
            elif keyword and not opened:
                return op
            elif keyword == "endif":
                opened.pop()
        return opened[0] if opened else None

    def require_balanced(self, ops: Iterable[Operation], request: Operation) -> None:
        if line := self.unbalanced(ops):
            text = "the directive would move only a part of a preprocessor conditional"
            raise refusal("split-conditional", request, text, (line, "this line belongs to it"))


def copy_procedure(procedure: prog.ProcedureOp, suffix: str) -> prog.ProcedureOp:
    """A copy under a name that the file does not have, after the original."""
    taken = set(re.findall(r"\w+", Texts(procedure).content))
    taken.update(name_of(each) for each in prog.procedures_in(prog.module_of(procedure)))
    stem = (spelling_of(procedure) or procedure.symbol.data)[: _LONGEST_NAME - len(suffix) - 4]
    endings = (f"_{suffix}{number if number > 1 else ''}" for number in range(1, len(taken) + 2))
    ending = next(each for each in endings if (stem + each).lower() not in taken)
    copy = prog.Builder.after(procedure).move(procedure.clone())
    copy.set(spelling=stem + ending)
    renamed = {each.symbol.data: f"{each.symbol.data}.{ending}" for each in (copy, *prog.procedures_in(copy))}
    for op in (copy, *prog.walk(copy)):
        if isinstance(op, prog.ProcedureOp | prog.CallOp | prog.ProcedureValueOp) and op.symbol.data in renamed:
            if op is copy or op.symbol != procedure.symbol:
                op.set(symbol=renamed[op.symbol.data])
    return copy


def build_linear(builder: prog.Builder, form: Linear, kind: Attribute = i64) -> SSAValue:
    """Builds a sum as a person would write it. Its terms are copied."""
    terms = sorted(form.terms.items(), key=lambda item: item[1] < 0)
    inner = terms[0][0].value.type if len({term.value.type for term, _ in terms}) == 1 else kind
    total, constant = None, form.constant
    if not terms or terms[0][1] < 0:
        total, constant = builder.constant(constant, inner), 0
    for term, factor in terms:
        value = builder.convert(builder.copy(term.value), inner)
        value = value if abs(factor) == 1 else builder.apply("mul", abs(factor), value)
        total = value if total is None else builder.apply("add" if factor > 0 else "sub", total, value)
    assert total is not None
    if constant:
        total = builder.apply("add" if constant > 0 else "sub", total, abs(constant))
    return builder.convert(total, kind)
