"""What the passes of this stage share: finding requests and their statements, and moving those."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from xdsl.ir import Operation, SSAValue

from loopwright.dialects import claw, prog
from loopwright.lowering.claw.texts import Texts, words_in
from loopwright.lowering.procedures import twin_of
from loopwright.support.diagnostics import Note, Refusal

Kind = TypeVar("Kind", bound=Operation)
_LONGEST_NAME = 63
_LOOP_MARKERS = (claw.FusionOp, claw.InterchangeOp, claw.IfExtractOp, claw.ReshapeOp, claw.RecheckOp, claw.AccelerateOp)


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


def is_comment(op: Operation | None) -> bool:
    return isinstance(op, prog.TextOp) and op.kind.data == "comment"


def set_aside(op: Operation) -> None:
    """Takes an op out of its block. It can still be asked for its location, or be put back."""
    assert op.parent is not None
    op.parent.detach_op(op)


def executable(ops: Iterable[Operation]) -> list[Operation]:
    return [op for op in ops if not is_filler(op)]


def following(op: Operation) -> Iterator[Operation]:
    later = op.next_op
    while later is not None:
        current, later = later, later.next_op
        yield current


def next_statement(op: Operation) -> Operation | None:
    return next((later for later in following(op) if not is_filler(later)), None)


def previous_statement(op: Operation) -> Operation | None:
    earlier = op.prev_op
    while earlier is not None and is_filler(earlier):
        earlier = earlier.prev_op
    return earlier


def markers_of(op: Operation) -> list[Operation]:
    """The requests and loop directives just before a statement, which are about it, and the comments among them."""
    texts, found, earlier = Texts(op), list[Operation](), op.prev_op
    while isinstance(earlier, (*_LOOP_MARKERS, prog.TextOp, prog.DirectiveOp)):
        if not (is_comment(earlier) or isinstance(earlier, _LOOP_MARKERS) or texts.loop_directive(earlier)):
            break
        found.append(earlier)
        earlier = earlier.prev_op
    while found and is_comment(found[-1]):
        found.pop()
    return found[::-1]


def closers_of(loop: Operation) -> list[Operation]:
    """The line just after a loop that ends its directive."""
    texts = Texts(loop)
    after = next((op for op in following(loop) if not isinstance(op, prog.TextOp) or op.kind.data != "comment"), None)
    return [after] if after and texts.ends_loop_directive(after) else []


def ahead_of(op: Operation) -> prog.Builder:
    """Builds before a statement, and before the directives that are about it."""
    builder = prog.Builder.before([*markers_of(op), op][0])
    builder.location = op.location
    return builder


def loop_after(request: Operation, directive: str) -> prog.LoopOp:
    loop = next_statement(request)
    if not isinstance(loop, prog.LoopOp):
        raise refusal(
            "no-loop", request, f"`{directive}` is not followed by a loop once the other directives are applied"
        )
    return loop


def inner_loop(loop: prog.LoopOp) -> prog.LoopOp | None:
    """The loop that is all of this one's body."""
    inside = executable(loop.body.block.ops)
    return inside[0] if len(inside) == 1 and isinstance(inside[0], prog.LoopOp) else None


def nest_of(loop: prog.LoopOp) -> list[prog.LoopOp]:
    inner = inner_loop(loop)
    return [loop, *(nest_of(inner) if inner else ())]


def move_all(builder: prog.Builder, ops: Iterable[Operation]) -> None:
    for op in list(ops):
        builder.move(op)


def unwrap(op: Operation) -> None:
    """Puts what is in an op's last region in its place."""
    move_all(prog.Builder.before(op), op.regions[-1].block.ops)
    prog.erase(op)


def spelling_of(variable: SSAValue | Operation) -> str:
    op = variable.owner if isinstance(variable, SSAValue) else variable
    found = op.properties.get("spelling") if isinstance(op, Operation) else None
    return prog.plain_text(str(getattr(found, "data", "")))


def name_of(variable: SSAValue | Operation) -> str:
    return spelling_of(variable).lower()


def copy_procedure(procedure: prog.ProcedureOp, suffix: str) -> prog.ProcedureOp:
    """A copy under a name that the file does not have, after the original."""
    taken = words_in(Texts(procedure).content.decode(errors="replace").lower())
    taken.update(name_of(each) for each in prog.procedures_in(prog.module_of(procedure)))
    stem = (spelling_of(procedure) or procedure.symbol.data)[: _LONGEST_NAME - len(suffix) - 4]
    endings = (f"_{suffix}{number if number > 1 else ''}" for number in range(1, len(taken) + 2))
    ending = next(each for each in endings if (stem + each).lower() not in taken)
    copy = twin_of(procedure, ending)
    copy.set(spelling=stem + ending)
    return copy


def erase_dead(statement: Operation) -> None:
    """Erases whatever in a statement gives a value that is not used, calls too."""
    for op in reversed(list(statement.regions[0].block.ops)):
        if op.results and op.results[0].first_use is None:
            prog.erase(op)


@contextmanager
def scratch(near: Operation) -> Iterator[prog.Builder]:
    """Builds values that are needed only while a pass works."""
    holder = prog.Builder.at_end(procedure_around(near).body).add(prog.StatementOp())
    yield prog.Builder.at_end(holder.body)
    prog.erase(holder)
