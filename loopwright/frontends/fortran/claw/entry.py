"""What the Fortran frontend calls, for a file that has CLAW directives or uses a module that has."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp

from loopwright.dialects import claw, prog
from loopwright.frontends.fortran.claw.requests import lift_items
from loopwright.frontends.fortran.claw.selection import Selection
from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.diagnostics import Refusal
from loopwright.support.settings import Reading, Settings

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


_DIRECTIVE = re.compile(rb"^[ \t]*([!c*]\$claw)\b(?![ \t]+nodep)", re.IGNORECASE | re.MULTILINE)


def prune(parsed: nodes.ParsedFile, settings: Settings, reading: Reading) -> None:
    """Checks the form of every directive, and takes out what the directives or the target leave out."""
    Selection(parsed, settings, reading).apply()


def lift_block(lifter: Lifter, items: list[nodes.Item]) -> None:
    """Lifts a list of statements that has directives in it."""
    lift_items(lifter, items)


def finish(module: ModuleOp, imported: Iterable[bytes]) -> None:
    """Records the promoted signatures that the summaries of other files hold."""
    _check_all_were_lifted(module)
    builder = prog.Builder.at_end(module.body)
    for signatures in imported:
        builder.add(claw.ImportedOp(signatures.decode()))


def _check_all_were_lifted(module: ModuleOp) -> None:
    """A unit that is kept as text would keep its directives too, without any effect."""
    source = prog.sources_of(module)[0].file
    for op in prog.statements_in(module):
        span = prog.span_of(op) if isinstance(op, prog.TextOp) and op.kind.data == "unit" else None
        if span and (found := _DIRECTIVE.search(source.content, span.start, span.end)):
            text = "this directive is in a procedure whose declarations could not be understood"
            raise Refusal("bad-directive", source.position(found.start(1)), text)
