"""What the lifter keeps for one procedure."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from xdsl.ir import Region, SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import labels as statement_labels
from loopwright.frontends.fortran.semantics.symbols import Procedure, Variable
from loopwright.frontends.fortran.semantics.typed import Constant, Expression

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.statements import Around


@dataclass
class Frame:
    """What belongs to the procedure whose body is being lifted."""

    op: prog.ProcedureOp
    labels: statement_labels.Labels = field(default_factory=lambda: statement_labels.Labels())
    home: Region | None = None
    """Where the declarations of the innermost `block` go."""
    statics: dict[object, SSAValue] = field(default_factory=dict)
    """The globals that it has declared so far."""
    constants: list[Constant] = field(default_factory=list)
    """Keeps alive those whose identity is a key of `statics`."""
    own: set[Variable] = field(default_factory=set)
    declaring: set[Variable] = field(default_factory=set)
    """Those whose bounds are being built."""
    callees: dict[str, Procedure] = field(default_factory=dict)
    expansions: int = 0
    """Of statement functions, in the current statement."""
    counters: list[Variable] = field(default_factory=list)
    """Of the loops around the current statement."""
    constructs: list[Around] = field(default_factory=list)
    masks: list[Expression] = field(default_factory=list)
    """Of the `where` constructs around the current statement."""
    regions: list[prog.ProcedureOp] = field(default_factory=list)
    """Its OpenMP regions and tasks, each before those in it."""
    captures: list[Callable[[], None]] = field(default_factory=list)
    """What completes each task, once all are lifted."""
    forall_scope: Region | None = None
    concurrent: str | None = None
    """The construct around the current statement that allows only pure procedures, for messages."""
