"""Cobounds, and the way from cosubscripts to another image's data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from loopwright.dialects import coarray, prog
from loopwright.frontends.fortran.semantics import designators
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.semantics.typed import Coarray, Designator, Expression
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


def coarray_of(lifter: Lifter, given: Expression, what: str = "this") -> Coarray:
    if not isinstance(given, Designator) or given.coarray is None:
        lifter.refuse(given.node, "coarray", f"{what} must be a coarray")
    return given.coarray


def cobound(lifter: Lifter, described: Coarray, position: int) -> SSAValue:
    """They count from 0: lower and upper in turn."""
    declared = described.declared
    if declared.has("allocatable"):
        return lifter.builder.value(coarray.CoboundOp(described.locate(), position))
    known = declared.known_cobounds[position]
    return lifter.index(declared.cobounds[position]) if known is None else lifter.builder.constant(known)


def coextent(lifter: Lifter, described: Coarray, dimension: int) -> SSAValue:
    """Of any codimension but the last."""
    lower, upper = (cobound(lifter, described, 2 * dimension + end) for end in (0, 1))
    return lifter.builder.apply("add", lifter.builder.apply("sub", upper, lower), 1)


def image_of(lifter: Lifter, described: Coarray, cosubscripts: Sequence[SSAValue]) -> SSAValue:
    builder, position = lifter.builder, None
    for dimension in reversed(range(len(cosubscripts))):
        step = builder.apply("sub", cosubscripts[dimension], cobound(lifter, described, 2 * dimension))
        if position is not None:
            step = builder.apply("add", step, builder.apply("mul", position, coextent(lifter, described, dimension)))
        position = step
    assert position is not None
    return builder.apply("add", position, 1)


def require_type(lifter: Lifter, given: Expression, name: str, what: str) -> Expression:
    """For the types of `iso_fortran_env`."""
    if not given.type.same_as(lifter.intrinsic_type("iso_fortran_env", name)):
        lifter.refuse(given.node, "type", f"{what} must be type({name}), not {given.type}")
    return lifter.expect(given, what=what)


def word_of(lifter: Lifter, given: Expression) -> SSAValue:
    """The place of the one integer that a team, an event or a lock is."""
    place = designators.declared_place(lifter, designators.in_memory(lifter, given))
    return lifter.builder.value(prog.ComponentOp(place, "word", 0, i64))


def team_of(lifter: Lifter, given: Expression) -> Callable[[], SSAValue]:
    require_type(lifter, given, "team_type", "the team")
    return lambda: lifter.builder.load(word_of(lifter, given))


def coindexed(lifter: Lifter, node: nodes.Coindexed) -> Designator:
    base = lifter.expression(node.base)
    described = coarray_of(lifter, base, "what is given cosubscripts")
    assert isinstance(base, Designator)
    written = [each for each in node.arguments if not isinstance(each, nodes.Keyword)]
    if len(written) != (corank := described.declared.corank):
        lifter.refuse(node, "rank", f"this coarray has corank {corank}, but is given {len(written)} cosubscripts")
    if base.has("assumed_size") or base.has("assumed_rank"):
        lifter.refuse(node.base, "rank", "an array whose shape is not known cannot be used whole")
    cosubscripts = [lifter.scalar(each, Category.INTEGER, "a cosubscript") for each in written]
    keywords = [each for each in node.arguments if isinstance(each, nodes.Keyword)]
    options = _selector_options(lifter, [each for each in keywords if each.name != "stat"])
    stats = _stats(lifter, [each for each in keywords if each.name == "stat"])

    def window() -> SSAValue:
        image = image_of(lifter, described, [lifter.index(each) for each in cosubscripts])
        named = {"image": image, **{key: build() for key, build in options.items()}}
        found = lifter.builder.value(coarray.WindowOp(named))
        for stat in stats:
            _report_failure(lifter, stat, found)
        return found

    def locate() -> SSAValue:
        return lifter.builder.value(coarray.RemoteOp(lifter.place(base), window()))

    attributes = base.attributes - {"allocatable", "optional", "deferred_length"} | {"coindexed"}
    return replace(base, node=node, locate=locate, attributes=attributes, coarray=None, length=None)


def _stats(lifter: Lifter, written: list[nodes.Keyword]) -> list[Designator]:
    if len(written) > 1:
        lifter.refuse(written[1], "syntax", "stat= is repeated")
    stats = [lifter.definable(lifter.scalar(each.value, Category.INTEGER, "stat=")) for each in written]
    if stats and stats[0].has("coindexed"):
        lifter.refuse(stats[0].node, "coarray", "stat= cannot be on another image")
    return stats


def _report_failure(lifter: Lifter, stat: Designator, window: SSAValue) -> None:
    builder, statement = lifter.builder, lifter.builder.block.parent_op()
    is_condition = isinstance(statement, prog.IfOp | prog.WhileOp) and stat.type.kind >= 4
    is_plain = (
        (is_condition or isinstance(statement, prog.StatementOp))
        and not lifter.frame.masks
        and not lifter.frame.concurrent
    )
    while statement is not None and is_plain:
        is_plain, statement = not isinstance(statement, prog.ConstructorOp), statement.parent_op()
    if not is_plain:
        lifter.not_covered(stat.node, "stat= among these cosubscripts")
    reported = failure_of(builder, window)
    if is_condition:  # Only a call may have an effect there.
        builder.add(coarray.AtomicOp("define", lifter.place(stat), builder.convert(reported, i64)))
    else:
        builder.store(builder.convert(reported, lifter.ir_type(stat.type)), lifter.place(stat))


def failure_of(builder: prog.Builder, window: SSAValue) -> SSAValue:
    """What `stat=` tells of an access to an image."""
    status = builder.value(coarray.QueryOp("image_status", {"window": window}))
    return builder.apply("select", builder.apply("eq", status, coarray.FAILED), status, 0)


def window_of(place: SSAValue) -> SSAValue | None:
    """None for a place on this image."""
    while isinstance(op := place.owner, prog.PartOp):
        place = op.base
    return op.window if isinstance(op, coarray.RemoteOp) else None


def _selector_options(lifter: Lifter, written: list[nodes.Keyword]) -> dict[str, Callable[[], SSAValue]]:
    options: dict[str, Callable[[], SSAValue]] = {}
    for option in written:
        if option.name not in ("team", "team_number") or options:
            lifter.refuse(option, "syntax", "expected one of team= and team_number=")
        if option.name == "team":
            options["team"] = team_of(lifter, lifter.expression(option.value))
        else:
            number = lifter.scalar(option.value, Category.INTEGER, "the team number")
            options["team_number"] = partial(lifter.index, number)
    return options
