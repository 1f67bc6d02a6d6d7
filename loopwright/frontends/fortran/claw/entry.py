"""What the Fortran frontend calls, for a file that has CLAW directives or uses a module that has."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp

from loopwright.dialects import claw, prog
from loopwright.frontends.fortran.claw.requests import lift_items
from loopwright.frontends.fortran.claw.selection import Selection
from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.settings import Reading, Settings

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


def prune(parsed: nodes.ParsedFile, settings: Settings, reading: Reading) -> None:
    """Checks the form of every directive, and takes out what the directives or the target leave out."""
    Selection(parsed, settings, reading).apply()


def lift_block(lifter: Lifter, items: list[nodes.Item]) -> None:
    """Lifts a list of statements that has directives in it."""
    lift_items(lifter, items)


def finish(module: ModuleOp, imported: Iterable[bytes]) -> None:
    """Records the promoted signatures that the summaries of other files hold."""
    builder = prog.Builder.at_end(module.body)
    for signatures in imported:
        builder.add(claw.ImportedOp(signatures.decode()))
