"""How ops remember their text, so that source targets copy it and print only what changed.

Three attributes hold byte ranges of the module's first file:

- `span`: the op's text. For a construct or procedure, its opening line only. For a variable, its entity in a
  declaration. An op with a span is copied, with each op inside it that has `replaces` printed in that range instead.
- `closing`: the ranges of a construct's other own lines, such as `else` and `end do`, end to end.
- `replaces`: the op is new, and stands where that text stood.

A pass changes an expression with `replace_value`. After any other change it calls `forget_spelling`.

The Fortran frontend also `stamp`s each op that has a span with a checksum of what the text says. So the target notices
an operand that was swapped, and a procedure's new name or arguments. Statements may be moved, cloned and erased freely.
A variable without a span is declared under a name of its own; one that has changed is declared anew, name unchanged.
A construct whose ops do not match its lines one to one is `seal`ed: it is copied whole until it changes at all.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple
from zlib import crc32

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation, SSAValue

from loopwright.dialects.base import NumbersAttr
from loopwright.dialects.prog.arrays import ForallOp, WhereOp
from loopwright.dialects.prog.statements import BlockOp, IfOp, LoopOp, StatementOp, WhileOp
from loopwright.dialects.prog.structure import Declaration, NamespaceOp, ProcedureOp, VariableOp, YieldOp
from loopwright.dialects.prog.types import BoxType, rank_of
from loopwright.dialects.prog.values import CallOp, ConstantOp
from loopwright.support.cache import digest

_HEADING_REGIONS: dict[type[Operation], int] = {
    **dict.fromkeys([LoopOp, WhileOp, IfOp, WhereOp], 1),
    **dict.fromkeys([BlockOp, ProcedureOp, NamespaceOp], 0),
    ForallOp: 2,
}
"""How many of a construct's regions its opening line spells."""


class Span(NamedTuple):
    start: int
    end: int


def span_of(op: Operation, key: str = "span") -> Span | None:
    found = op.attributes.get(key)
    return Span(*found.data[:2]) if isinstance(found, NumbersAttr) else None


def closing_spans(op: Operation) -> list[Span]:
    return spans_of(op, "closing")


def spans_of(op: Operation, key: str) -> list[Span]:
    found = op.attributes.get(key)
    offsets = found.data if isinstance(found, NumbersAttr) else ()
    return [Span(*offsets[index : index + 2]) for index in range(0, len(offsets), 2)]


def set_span(op: Operation, *spans: tuple[int, int], key: str = "span") -> None:
    op.attributes[key] = NumbersAttr(tuple(offset for span in spans for offset in span))


def place_in_text(op: Operation) -> Span | None:
    """The range of the enclosing text that this op fills."""
    return span_of(op, "replaces") or span_of(op)


def forget_spelling(op: Operation) -> None:
    """Has a changed op printed anew. Where it has no place in the text, so are the expressions that use it."""
    pending = [op]
    seen = {op}
    while pending:
        changed = pending.pop()
        place = place_in_text(changed)
        changed.attributes.pop("span", None)
        parent = changed.parent_op()
        if place is not None:
            set_span(changed, place, key="replaces")
            continue
        users = [use.operation for result in changed.results for use in result.uses]
        if not users and parent is not None and (isinstance(parent, StatementOp) or isinstance(changed, YieldOp)):
            users = [parent]
        pending += [user for user in users if user not in seen]
        seen.update(users)


def replace_value(old: SSAValue, new: SSAValue) -> None:
    """Puts `new`, the result of a new op in the same statement, in the place of `old`, whose op is erased.

    If `new` is a variable, wrap it in `prog.name` first.
    """
    old_op, new_op = old.owner, new.owner
    assert isinstance(old_op, Operation) and isinstance(new_op, Operation)
    old.replace_all_uses_with(new)
    if (place := place_in_text(old_op)) is not None:
        set_span(new_op, place, key="replaces")
    else:
        for use in list(new.uses):
            forget_spelling(use.operation)
    old_op.detach()
    old_op.erase()


def drop_spelling(op: Operation) -> None:
    """Makes an op, such as the clone of a variable, one that the source never had."""
    for key in ("span", "replaces", "closing"):
        op.attributes.pop(key, None)


def seal(op: Operation, span: tuple[int, int]) -> None:
    """Records that a finished op, with all that is in it, stands for this text."""
    set_span(op, span, key="sealed")
    op.attributes["seal"] = StringAttr(_fingerprint(op))


def sealed_span(op: Operation) -> Span | None:
    """The text of a sealed op in which nothing has changed."""
    stamp = op.attributes.get("seal")
    return span_of(op, "sealed") if isinstance(stamp, StringAttr) and stamp.data == _fingerprint(op) else None


def _fingerprint(root: Operation) -> str:
    numbers: dict[SSAValue, str] = {}
    facts = []
    for op in root.walk():
        numbers.update((result, str(len(numbers))) for result in op.results)
        details = {**op.properties, **op.attributes}
        facts += [op.name, *(f"{key}={details[key]}" for key in sorted(details) if key not in ("seal", "span"))]
        facts.append(str(span_of(op)))
        facts += [str(len(region.block.ops)) for region in op.regions]
        for operand in op.operands:
            outside = operand.owner.properties.get("spelling") if isinstance(operand.owner, Operation) else None
            facts.append(numbers.get(operand) or f"{outside}{operand.type}")
    return digest(*facts)


def spelled_by(op: Operation, *, is_nested: bool = False) -> list[Operation]:
    """The ops that an op's own text spells directly: those of its operands, and the last of each expression in it.

    The text of a construct is its opening line, unless it `is_nested` in a statement, as an implied `do` is.
    """
    operands = op.operands[:1] if isinstance(op, LoopOp) else op.operands
    parts = [owner for operand in operands if isinstance(owner := operand.owner, Operation)]
    for region in op.regions if is_nested else op.regions[: _HEADING_REGIONS.get(type(op))]:
        parts += [each for each in region.block.ops if not each.results or isinstance(each, CallOp)]
    return parts


def stamp(root: Operation) -> None:
    """Adds its checksum to each span, once all is lifted."""
    pending = [root]
    while pending:
        op = pending.pop()
        pending += [each for region in op.regions for each in region.block.ops]
        if (span := span_of(op)) is not None:
            op.attributes["span"] = NumbersAttr((*span, _checksum(op, lambda variable: variable.spelling.data)))


def is_as_written(op: Operation, name_of: Callable[[Declaration], str]) -> bool:
    """Whether the op has a span that still spells it, apart from the ops in it that have places of their own."""
    found = op.attributes.get("span")
    return isinstance(found, NumbersAttr) and (len(found.data) < 3 or found.data[2] == _checksum(op, name_of))


def _checksum(root: Operation, name_of: Callable[[Declaration], str]) -> int:
    facts = [_own_facts(root)]
    pending, seen = spelled_by(root), set()
    while pending:
        op = pending.pop()
        if isinstance(op, Declaration):
            facts.append(name_of(op).lower())
        elif (place := place_in_text(op)) is not None:
            facts.append(f"{place.start}")
        elif op not in seen:
            seen.add(op)
            facts.append(_own_facts(op))
            pending += spelled_by(op, is_nested=True)
    return crc32(" ".join(facts).encode())


def _own_facts(op: Operation) -> str:
    if isinstance(op, ConstantOp):
        return f"{op.number}"
    if isinstance(op, VariableOp):
        content = op.content
        intents = [flag for flag in op.words_of("flags") if flag.startswith("intent")]
        return f"{rank_of(content.target if isinstance(content, BoxType) else content)}{intents}"
    if isinstance(op, ProcedureOp):
        return f"{op.spelling}{op.has('pure')}{op.has('elemental')}{[each.spelling.data for each in op.arguments]}"
    named = op.properties.get("function", op.properties.get("spelling"))
    return f"{op.name}{named.data}" if isinstance(named, StringAttr) else op.name
