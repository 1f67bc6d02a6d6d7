"""`!$omp target`, `teams` and `distribute`. The device is the host, which needs no mapping and has one team."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType
from xdsl.ir import SSAValue

from loopwright.analysis.places import storage_of
from loopwright.dialects import prog
from loopwright.frontends.fortran.loop_directives.clauses import clauses_of
from loopwright.frontends.fortran.openmp import privates, sharing
from loopwright.frontends.fortran.openmp.clauses import Clauses
from loopwright.frontends.fortran.semantics import statements
from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.lines import NAME

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_RETURNING = ("map", "reduction", "lastprivate", "linear", "has_device_addr")
"""The clauses that bring a scalar's new value back."""


def on_host(lifter: Lifter, node: nodes.OpenMP, lift: Callable[[], None]) -> None:
    """Builds a `target` construct, in which a scalar that no clause maps is a copy."""
    builder, written = lifter.builder, clauses_of(node.directive, lifter.parsed)
    if any(each.name == "depend" for each in written):
        privates.call_team(builder, "GOMP_taskwait")
    with builder.scope() as block:
        lift()
    texts = [(each.name, each.argument.text) for each in written if each.argument]
    if node.kind == "targetdata" or any(
        name == "defaultmap" and re.fullmatch(r"(tofrom|from)\s*(:\s*scalar)?", text) for name, text in texts
    ):
        return
    mapped = {word for name, text in texts if name in _RETURNING for word in _listed(text)}
    copied = [each for each in sharing.from_outside(block) if _is_changed_scalar(each, block, mapped)]
    saved = [lifter.places.get(each) for each in lifter.scope.unit.variables if each.has("save")]
    for variable in copied:
        # Under `declare target` it would be no copy.
        is_saved = storage_of(variable) == prog.Storage.GLOBAL or variable in saved
        if (is_saved and not sharing.counts_in(block, variable)) or not sharing.can_be_copied(variable):
            lifter.not_covered(node, "a `target` construct that may change a saved or optional scalar without a `map`")
    privates.Privates(block, copied).begin(copied, {})


def _listed(text: str) -> list[str]:
    """The names in a clause, outside parentheses."""
    count = 1
    while count:
        text, count = re.subn(r"\([^()]*\)", "", text)
    return NAME.findall(text.rpartition(":")[2])


def _is_changed_scalar(variable: SSAValue, block: prog.BlockOp, mapped: set[str]) -> bool:
    declaration = variable.owner
    if not isinstance(declaration, prog.VariableOp) or declaration.spelling.data.lower() in mapped:
        return False
    is_scalar = isinstance(declaration.content, IntegerType | AnyFloat | ComplexType | prog.LogicalType)
    uses = [use for use in variable.uses if block.is_ancestor(use.operation)]
    return is_scalar and not sharing.is_always_shared(variable) and any(not _reads(x.operation, x.index) for x in uses)


def _reads(op: object, index: int) -> bool:
    if isinstance(op, prog.CallOp):
        return op.words_of("intents")[index : index + 1] == ("in",)
    return isinstance(op, prog.LoadOp | prog.InquireOp)


def alone(lifter: Lifter, node: nodes.OpenMP) -> None:
    """A construct that one thread runs. What it reduces goes straight to the variable."""
    lists = Clauses(lifter, node).lists
    with lifter.builder.scope() as block:
        statements.lift_all(lifter, node.body)
    first = [each for each in lists["firstprivate"] if each not in lists["lastprivate"]]
    privates.Privates(block, [*lists["private"], *first]).begin(first, {})
