"""How ops remember their text, so that source targets copy it and print only what changed.

Three attributes hold byte ranges of the module's first file:

- `span`: the op's text. For a construct or procedure, its opening line only. For a variable, its entity in a
  declaration. An op with a span is copied, with each op inside it that has `replaces` printed in that range instead.
- `closing`: the ranges of a construct's other own lines, such as `else` and `end do`, end to end.
- `replaces`: the op is new, and stands where that text stood.

A pass changes an expression with `replace_value`. After any other change it calls `forget_spelling`.
"""

from __future__ import annotations

from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from loopwright.dialects.base import NumbersAttr
from loopwright.dialects.prog.statements import StatementOp
from loopwright.dialects.prog.structure import YieldOp


class Span(NamedTuple):
    start: int
    end: int


def span_of(op: Operation, key: str = "span") -> Span | None:
    found = op.attributes.get(key)
    return Span(*found.data[:2]) if isinstance(found, NumbersAttr) else None


def closing_spans(op: Operation) -> list[Span]:
    found = op.attributes.get("closing")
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
