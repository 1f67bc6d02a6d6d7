"""Allocatable coarrays. Each is allocated and freed as any allocatable is, and shared with the images between."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from loopwright.dialects import prog
from loopwright.frontends.fortran.coarrays import access, declarations
from loopwright.frontends.fortran.coarrays.control import check_allowed, control, reports, unless_failed
from loopwright.frontends.fortran.semantics import designators
from loopwright.frontends.fortran.semantics.builtin import Invocation
from loopwright.frontends.fortran.semantics.typed import Designator, Expression
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_Options = Mapping[str, Expression]


def share(lifter: Lifter, box: Designator, written: nodes.Expression, options: _Options) -> None:
    """Follows the ordinary allocation."""
    check_allowed(lifter, written, "the allocation of a coarray")
    corank = access.coarray_of(lifter, box).declared.corank
    if not isinstance(written, nodes.Coindexed) or len(written.arguments) != corank:
        lifter.refuse(written, "rank", f"this coarray has corank {corank}, and needs as many cobounds")
    cobounds = declarations.cobounds_of(lifter, declarations.pairs_of(written.arguments), written)
    is_defined = "source" in options or box.type.derived or box.type.is_polymorphic
    with unless_failed(lifter, options), lifter.builder.statement():
        operands = {f"cobound{position}": lifter.index(each) for position, each in enumerate(cobounds)}
        operands = {"box": lifter.box(box), **operands, **reports(lifter, options)}
        control(lifter, "share", operands, [] if is_defined else ["undefined"])


def finish_allocation(lifter: Lifter, options: _Options) -> None:
    with unless_failed(lifter, options), lifter.builder.statement():
        control(lifter, "sync_all", reports(lifter, options))


def _release(lifter: Lifter, box: Designator, options: _Options) -> prog.IfOp:
    builder = lifter.builder
    with builder.if_(lambda: builder.inquire(prog.Inquiry.ALLOCATED, lifter.box(box))) as choice:
        with builder.statement():
            flags = [] if box.type.derived or box.type.is_polymorphic else ["undefined"]
            control(lifter, "unshare", {"box": lifter.box(box), **reports(lifter, options)}, flags)
        with builder.statement():
            builder.add(prog.DeallocateOp(lifter.box(box), flags=["if_allocated"]))
    return choice


def deallocate(lifter: Lifter, box: Designator, options: _Options) -> None:
    check_allowed(lifter, box.node, "the deallocation of a coarray")
    with lifter.builder.inside(_release(lifter, box, options).otherwise), lifter.builder.statement():
        lifter.builder.add(prog.DeallocateOp(lifter.box(box), options=reports(lifter, options)))


def _coarrays_in(lifter: Lifter, holder: Designator) -> Iterator[Designator]:
    if holder.is_box:
        yield from [holder] if holder.coarray else []
    elif holder.type.derived and holder.type.derived.has_coarrays:
        for component in holder.type.derived.components:
            yield from _coarrays_in(lifter, designators.component(lifter, holder, component, holder.node))


def release_on_exit(lifter: Lifter, local: Designator) -> None:
    for box in _coarrays_in(lifter, local):
        with lifter.builder.inside(lifter.builder.add(prog.DeferOp()).body):
            _release(lifter, box, {})


def move_alloc(invocation: Invocation) -> None:
    lifter, builder = invocation.lifter, invocation.lifter.builder
    check_allowed(lifter, invocation.node, "`move_alloc` of coarrays")
    given = invocation.bind("from to stat? errmsg?")
    origin, goal = lifter.definable(given["from"]), lifter.definable(given["to"])
    forms = {
        (each.has("allocatable"), each.rank, access.coarray_of(lifter, each).declared.corank) for each in (origin, goal)
    }
    if len(forms) > 1 or not origin.has("allocatable") or not goal.type.accepts(origin.type):
        invocation.refuse("the arguments of 'move_alloc' must be allocatables of the same type, rank and corank")
    _release(lifter, goal, given)
    with builder.if_(lambda: builder.inquire(prog.Inquiry.ALLOCATED, lifter.box(origin))):
        with builder.statement():
            builder.add(prog.PointOp(lifter.box(goal), options={"target": lifter.place(origin)}))
            builder.add(prog.PointOp(lifter.box(origin)))
        with builder.statement():
            control(lifter, "moved", {"box": lifter.box(goal)})
    with builder.statement():
        control(lifter, "sync_all", reports(lifter, given))
