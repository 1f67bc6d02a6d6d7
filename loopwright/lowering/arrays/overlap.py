"""Whether loops may store each element as soon as it is computed, and in which direction they must then run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import gcd

from xdsl.ir import SSAValue

from loopwright.analysis.effects import Callees, is_reached_by_callee
from loopwright.analysis.places import may_overlap
from loopwright.dialects import prog
from loopwright.lowering.arrays.terms import Index, Node, Term, function_of, subterms

Ranges = Mapping[Term, tuple[Index, Index]]
"""The least and greatest value of each counter."""
Distance = dict[Term, int]
"""How far each counter has advanced from the read of an element to the write of it. One that is missing is unknown."""
Pairs = list[tuple[Index, Index]]
"""Subscripts of a write and of a read, which meet only if every pair is equal."""


def overlaps(place: Term, other: SSAValue | None) -> bool:
    return place.origin is not None and other is not None and may_overlap(place.origin, other)


def places_read(*roots: Term) -> Iterator[Term]:
    for term in subterms(*roots):
        if not term.is_place and not term.is_a(prog.InquireOp):
            for operand in term.operands:
                yield from _alternatives(operand) if operand.is_place else ()


def _alternatives(place: Term) -> Iterable[Term]:
    return place.operands[1:] if place.label == "choice" else [place]


def calls_in(*roots: Term) -> list[prog.CallOp]:
    return [term.detail for term in subterms(*roots) if isinstance(term, Node) and isinstance(term.detail, prog.CallOp)]


def reads_from(place: SSAValue | None, roots: Sequence[Term], callees: Callees) -> bool:
    if place is None:
        return False
    return any(overlaps(read, place) for read in places_read(*roots)) or any(
        is_reached_by_callee(place, call, callees) for call in calls_in(*roots)
    )


def directions(written: Term, computed: Sequence[Term], ranges: Ranges, callees: Callees) -> list[bool] | None:
    """For each loop, innermost first, whether it runs upwards. None if no choice reads every element in time."""
    if written.origin is None:
        return [True] * len(ranges)
    calls = calls_in(*computed)
    if any(is_reached_by_callee(written.origin, call, callees) for call in calls):
        return None
    reads = [read for read in places_read(*computed) if overlaps(read, written.origin) and read != written]
    found = [distance(_subscript_pairs(written, read), ranges) for read in reads]
    pending, upwards = [each for each in found if each is not None], []
    for counter in reversed(list(ranges)):
        steps = [each.get(counter) for each in pending]
        signs = {step > 0 for step in steps if step}
        if None in steps or len(signs) > 1:
            return None
        upwards.append(signs != {False})
        pending = [each for each in pending if each[counter] == 0]
    return upwards[::-1] if all(upwards) or all(call.has("pure") for call in calls) else None


def needs_order(written: Term, computed: Sequence[Term], ranges: Ranges) -> bool:
    """Whether one iteration may read what another writes."""
    reads = [read for read in places_read(*computed) if overlaps(read, written.origin) and read != written]
    found = (distance(_subscript_pairs(written, read), ranges) for read in reads)
    return any(each is not None and any(each.get(counter) != 0 for counter in ranges) for each in found)


def is_free(written: Term, computed: Sequence[Term]) -> bool:
    """Given that a direction exists: whether any order would do. Programs do give vector subscripts twice."""
    has_vector = any(place.is_a(prog.ElementOp) for place in places_read(written))
    is_alone = not any(overlaps(read, written.origin) and read != written for read in places_read(*computed))
    return is_alone and not has_vector and all(call.has("pure") for call in calls_in(*computed))


def _steps(place: Term) -> list[Term]:
    """From the variable, or from the last pointer on the way, to the place."""
    steps = [place]
    while place.is_a(prog.PartOp) and not isinstance(place.operands[0].content, prog.PointerType):
        steps.append(place := place.operands[0])
    return steps[::-1]


def _subscript_pairs(written: Term, read: Term) -> Pairs:
    (start, *ours), (other_start, *theirs) = _steps(written), _steps(read)
    pairs: Pairs = []
    for one, other in zip(ours, theirs, strict=False) if start == other_start else ():
        if one.label != other.label or one.is_a(prog.SectionOp):
            break
        if one.is_a(prog.ElementOp):
            pairs += zip(map(Index.of, one.operands[1:]), map(Index.of, other.operands[1:]), strict=True)
    return pairs


def distance(pairs: Pairs, ranges: Ranges) -> Distance | None:
    """None if the two never meet. No element may be written twice."""
    known = {counter: 0 for counter, (low, high) in ranges.items() if low == high}
    for ours, theirs in pairs:
        moving = [atom for atom in {*ours.parts, *theirs.parts} if any(each in ranges for each in subterms(atom))]
        if any(atom not in ranges for atom in moving):
            counters = [each for each in subterms(*moving) if each in ranges]
            if ours == theirs and len(counters) == 1 and len(moving) == 1 and _is_strided(moving[0]):
                known[counters[0]] = 0
        elif _never_equal(ours, theirs, moving, ranges):
            return None
        elif len(moving) == 1 and (gap := (theirs - ours).number) is not None:
            known[moving[0]] = gap // ours.parts[moving[0]]
    return known


def _is_strided(atom: Term) -> bool:
    """A counter times a stride, which is not zero."""
    return function_of(atom) == "mul"


def _never_equal(ours: Index, theirs: Index, counters: Sequence[Term], ranges: Ranges) -> bool:
    factors = [(counter, side.parts.get(counter, 0)) for side in (ours, -theirs) for counter in counters]
    rest = ours - theirs - sum((Index(0, {counter: factor}) for counter, factor in factors), Index(0))
    least = sum((ranges[counter][factor < 0] * factor for counter, factor in factors), rest)
    greatest = sum((ranges[counter][factor > 0] * factor for counter, factor in factors), rest)
    divisor = gcd(*(factor for _, factor in factors), *rest.parts.values())
    return (least - 1).is_natural or (-greatest - 1).is_natural or (divisor > 1 and rest.offset % divisor != 0)
