"""What the C and C++ frontend tells the target and the driver about the text around a nest.

A nest is a `prog.procedure` whose span is the statements that it stands for. Each of its variables that lives outside
it has a `host`: the C expression that names it there. The attributes, all optional:

| On | Attribute | Holds |
|---|---|---|
| variable | `host` | a scalar as an lvalue, or an array as what may be subscripted |
| variable | `host_value` | a plainer way to read the scalar, such as a call of its accessor |
| variable | `host_address` | the address of an array's first element, if `host` does not decay to it |
| variable | `widens` | the span of the counter that it stands for, whose type is another |
| expression | `operator` | the outermost operator in its span: a binary one, `?` or `unary` |
| statement | `comments`, `trailing` | the spans of the comments before it, and after it on its line |
| loop | `hints` | the spans of the legacy hints before it |
| procedure | `casts` | by offset, the declared type of each name of a counter that the IR has as an `i64` |
| procedure | `leading` | the spans of the hints and parallel constructs above it, which must stay right above a loop |
| procedure | `unused` | the outside variables that the nest had for counters, and now declares for itself |
| procedure | `worksharing` | the spans of those constructs, which take each outermost loop of the result |
| procedure | `instance` | the condition under which a template is the instantiation that was lifted |
"""

from __future__ import annotations

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation
from xdsl.irdl import irdl_op_definition

from loopwright.dialects import prog
from loopwright.dialects.base import Op, dialect_of

PRECONDITION = "precondition"
"""Flags a procedure's first statement, whose last op stores whether the lifted nest may run instead of the text."""
SOURCE_ONLY = "source_only"
"""Flags a procedure that has to be written back as source."""
UNSHARED = "unshared"
"""Flags a scalar argument that no pointer can reach, so that a copy of it may be passed."""
DECLARES = "declares"
"""Flags an opaque statement whose text needs a scope of its own."""
ASCENDS = "ascends"
"""Flags a loop whose step is not constant, but positive."""
IN_BLOCK = "in_block"
"""Flags a procedure whose text may be replaced by several statements."""
DIRECTED = "directed"
"""Flags a procedure that was lifted for its directives."""
CPLUSPLUS = "cplusplus"
"""Flags the `prog.source` of a C++ file."""


@irdl_op_definition
class TimedOp(Op):
    """Under `--profile`: its span is one or more loops whose time is to be measured."""

    name = "cxx.timed"

    def __init__(self, span: prog.Span) -> None:
        self.build_from()
        prog.set_span(self, span)


@irdl_op_definition
class ConsumedOp(Op):
    """Its span is a directive that was taken into the IR, and that the system's compiler must not see."""

    name = "cxx.consumed"

    def __init__(self, span: prog.Span) -> None:
        self.build_from()
        prog.set_span(self, span)


@irdl_op_definition
class RewrittenOp(Op):
    """Some of the module's nests will be written back as C or C++."""

    name = "cxx.rewritten"

    def __init__(self) -> None:
        self.build_from()


def text_of(op: Operation, key: str) -> str | None:
    found = op.attributes.get(key)
    return prog.plain_text(found.data) if isinstance(found, StringAttr) else None


def set_text(op: Operation, **texts: str | None) -> None:
    op.attributes.update((key, StringAttr(prog.ascii_text(text))) for key, text in texts.items() if text is not None)


def precondition_of(procedure: prog.ProcedureOp) -> prog.StatementOp | None:
    statements = (op for op in procedure.body.block.ops if isinstance(op, prog.StatementOp))
    return next((op for op in statements if op.has(PRECONDITION)), None)


DIALECT = dialect_of("cxx", globals())
