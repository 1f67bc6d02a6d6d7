"""Explains why a schedule cannot be used: both accesses, two example iterations, and a way out."""

from __future__ import annotations

import islpy as isl

from loopwright.analysis.effects import Effect
from loopwright.analysis.places import variable_of
from loopwright.analysis.polyhedral.dependences import Kind
from loopwright.analysis.polyhedral.legality import Violation
from loopwright.analysis.polyhedral.model import Nest, Reference, Statement, spelling_of
from loopwright.dialects import prog
from loopwright.dialects.looptransform import RequestOp
from loopwright.support.diagnostics import Note, Position, Refusal

_WAYS_OUT = {
    "interchange": "skew the inner loop first, or keep these loops in their order",
    "tile": "skew the inner loop first, or tile only one of the loops",
    "stripe": "tile the loop instead, which keeps its order",
    "fuse": "shift the later loop, or leave the loops apart",
    "shift": "delay the statement that reads at least as much as the one that writes",
    "distribute": "keep these two statements in one loop",
    "unroll": "unroll without jamming, or skew the inner loop first",
    "reverse": "leave this loop in its direction",
    "vectorize": "distribute the loop first and vectorize the other statements, or choose another loop",
    "parallelize": "choose a loop whose iterations are independent; skewing and interchanging two loops can make one",
}


def refusal_for(nest: Nest, request: RequestOp, violation: Violation) -> Refusal:
    dependence, position = violation.dependence, prog.position_of(request)
    causes = (dependence.source_cause, dependence.target_cause)
    if dependence.kind is Kind.UNKNOWN:
        notes = [Note(_position(cause), _doubt(cause)) for cause in dict.fromkeys(causes)]
        text = f"cannot tell whether it is safe to {request.verb} here"
        return Refusal("cannot-tell", position, text, notes, "if these never conflict, add `assume_safety`")
    first, second, sizes = _example(nest, violation)
    outcome = "at the same time" if violation.band else "first"
    notes = [
        Note(_position(causes[0]), f"{_deed(causes[0], True)} here{first}"),
        Note(_position(causes[1]), f"{_deed(causes[1], False)} here{second}, which would now run {outcome}{sizes}"),
    ]
    subject = f" on `{causes[0].array.spelling}`" if isinstance(causes[0], Reference) else ""
    text = f"cannot {request.verb}: that would break a dependence{subject}"
    is_sum = all(isinstance(each, Reference) and each.update and not each.may_reorder for each in causes)
    way_out = "a floating-point sum is reordered only under `-ffast-math`" if is_sum else _WAYS_OUT.get(request.verb)
    return Refusal("broken-dependence", position, text, notes, way_out or "leave this directive out")


def _position(cause: Reference | Effect) -> Position | None:
    if isinstance(cause, Effect):
        return prog.position_of(cause.op)
    place = cause.access.place.owner
    is_shown = isinstance(place, prog.PartOp) and place.parent is cause.access.op.parent
    return prog.position_of(place if isinstance(place, prog.PartOp) and is_shown else cause.access.op)


def _deed(cause: Reference | Effect, is_first: bool) -> str:
    if isinstance(cause, Effect):
        return f"there is {cause.kind}"
    element = "the same element" if cause.subscripts else "it"
    subject = f"`{cause.array.spelling}`" if is_first else f"and then {element}"
    return f"{subject} is {'written' if cause.writes else 'read'}"


def _doubt(cause: Reference | Effect) -> str:
    if isinstance(cause, Effect):
        return "this may stop the program" if cause.kind == "stop" else f"what {cause.reason} does is not known"
    verb = "written" if cause.writes else "read"
    if cause.is_exact:
        return f"`{cause.array.spelling}` is {verb} here, and may be the same memory"
    return f"which part of `{cause.array.spelling}` is {verb} here is not known"


def _example(nest: Nest, violation: Violation) -> tuple[str, str, str]:
    """The earliest pair at the smallest sizes."""
    pairs, dependence = violation.pairs, violation.dependence
    parameters = [str(pairs.get_dim_name(isl.dim_type.param, index)) for index in range(pairs.dim(isl.dim_type.param))]
    points = pairs.wrap().flatten().move_dims(isl.dim_type.set, 0, isl.dim_type.param, 0, len(parameters))
    count = points.dim(isl.dim_type.set)
    for index in range(count):
        natural = points.lower_bound_val(isl.dim_type.set, index, 0)
        if not natural.is_empty():
            line = natural.project_out(isl.dim_type.set, index + 1, count - index - 1).project_out(
                isl.dim_type.set, 0, index
            )
            points = natural.fix_val(
                isl.dim_type.set, index, line.lexmin().sample_point().get_coordinate_val(isl.dim_type.set, 0)
            )
    point = points.sample_point()
    numbers = iter(point.get_coordinate_val(isl.dim_type.set, index).to_python() for index in range(count))
    sizes = [(_parameter_name(nest, name), number) for name, number in zip(parameters, numbers, strict=False)]

    def iteration(statement: Statement) -> str:
        return _listed(
            " when ", [(loop.spelling, number) for loop, number in zip(statement.loops, numbers, strict=False)]
        )

    return iteration(dependence.source), iteration(dependence.target), _listed(" (with ", sizes, ")")


def _listed(opening: str, values: list[tuple[str, int]], closing: str = "") -> str:
    shown = ", ".join(f"{name} = {number}" for name, number in values if name)
    return f"{opening}{shown}{closing}" if shown else ""


def _parameter_name(nest: Nest, name: str) -> str:
    value = nest.invariants.parameters[name].value
    op = value and value.owner
    return spelling_of(op.place) if isinstance(op, prog.LoadOp) and variable_of(op.place) else ""
