"""Reads the header of a `for` loop, to see whether it counts."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from loopwright.frontends.cxx.lifting.objects import Unliftable
from loopwright.frontends.cxx.syntax.kinds import is_integer
from loopwright.frontends.cxx.syntax.tree import STEPS, Kind, Node

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}


@dataclass(frozen=True)
class Header:
    start: Node | None
    test: Node | None
    advance: Node | None
    body: Node


@dataclass(frozen=True)
class Limit:
    """The loop goes on while `side relation bound`. A missing bound is zero."""

    relation: str
    bound: Node | None
    side: Node
    """The counter, perhaps with something added or subtracted."""
    shifts: Sequence[tuple[int, Node]] = ()
    """Those terms, each with its sign."""


@dataclass(frozen=True)
class Counting:
    counter: Node
    first: Node | None
    """None if the loop starts at whatever the counter holds."""
    limits: list[Limit]
    sign: int
    step: Node | None
    """None for one."""
    steps_in_test: bool
    """As in `i-- > 0`."""
    other_starts: list[Node]
    other_advances: list[Node]
    step_in_body: Node | None = None
    """Of a `while` loop: what steps its counter, after which the body has no more use for that."""


def header_of(loop: Node) -> Header:
    """libclang leaves out the parts that are absent, so the semicolons have to tell which those are."""
    *parts, body = loop.children
    if len(parts) == 3 and parts[1].is_expression:
        return Header(parts[0], parts[1], parts[2], body)
    if len(parts) == 2 and loop.is_from_system and parts[0].type.is_bool and not parts[1].type.is_bool:
        return Header(None, parts[0], parts[1], body)
    text, extent = loop.unit.text, loop.extent
    opening = re.compile(rb"for\s*\(").match(text.code, extent.start) if extent else None
    if opening is None or any(part.kind == Kind.VARIABLE or part.extent is None for part in parts):
        raise Unliftable(loop, "this form of `for`")
    semicolons = re.compile(rb";").finditer(text.code, opening.end(), text.closing(opening.end() - 1))
    ends = [each.start() for each in semicolons]
    placed = {sum(end < part.offset for end in ends): part for part in parts}
    if len(ends) != 2 or len(placed) != len(parts):
        raise Unliftable(loop, "this form of `for`")
    return Header(placed.get(0), placed.get(1), placed.get(2), body)


def counting_of(header: Header) -> Counting | None:
    if header.test is None:
        return None
    advances = header.advance.joined_by(",") if header.advance else []
    for advance in advances:
        if (stepped := stepping_of(advance.bare)) is not None:
            counter, sign, step = stepped
            limits = [limit_of(each.bare, counter) for each in header.test.joined_by("&&")]
            if all(limits):
                others = [each for each in advances if each is not advance]
                return _counting(header, counter, list(filter(None, limits)), sign, step, others)
    return None if advances else counting_in_test(header, header.test.bare)


def counter_of(loop: Node) -> Node | None:
    """The variable by which directives may know a loop."""
    if loop.kind == Kind.RANGE_FOR:
        return loop.children[0].declared if loop.children[0].kind == Kind.VARIABLE else None
    try:
        header = header_of(loop)
    except Unliftable:
        return None
    counting = counting_of(header)
    stepped = stepping_of(header.advance.bare) if header.advance else None
    return counting.counter if counting else stepped[0] if stepped else None


def counting_in_test(header: Header, test: Node) -> Counting | None:
    is_compared = test.is_binary(">", "!=")
    step = test.children[0].bare if is_compared else test
    counter = step.children[0].variable if step.is_unary("x--") else None
    if counter is None:
        return None
    limit = Limit(test.operator, test.children[1], test.children[0]) if is_compared else Limit("!=", None, step)
    return _counting(header, counter, [limit], -1, None, [], steps_in_test=True)


def _counting(
    header: Header,
    counter: Node,
    limits: list[Limit],
    sign: int,
    step: Node | None,
    advances: list[Node],
    steps_in_test: bool = False,
) -> Counting | None:
    if not is_integer(counter.type.content) or counter.type.is_volatile:
        return None
    start = header.start
    starts = [] if start is None else start.children if start.kind == Kind.DECLARATIONS else start.joined_by(",")
    firsts = {each: value for each in starts if (value := first_value(each, counter)) is not None}
    if len(firsts) > 1:
        return None
    own, first = next(iter(firsts.items()), (None, None))
    others = [each for each in starts if each is not own]
    # The other parts are moved before the counter's, which nothing must be able to tell.
    if own is not None and own is not starts[-1]:
        assigned = {each.declared if each.kind == Kind.VARIABLE else _target(each) for each in others}
        if None in assigned or any(mentions(each, counter) for each in others) or mentions(own, *assigned):
            first, others = None, starts
    if any(mentions(each, counter) for each in advances):
        return None
    return Counting(counter, first, limits, sign, step, steps_in_test, others, advances)


def mentions(node: Node, *variables: Node | None) -> bool:
    return any(each.kind == Kind.NAME and each.variable in variables for each in node.walk())


def _target(assignment: Node) -> Node | None:
    return assignment.bare.children[0].variable if assignment.bare.is_binary("=") else None


def first_value(start: Node, counter: Node) -> Node | None:
    if start.kind == Kind.VARIABLE:
        return start.initializer if start.declared is counter else None
    return start.bare.children[1] if start.is_expression and _target(start) is counter else None


def stepping_of(advance: Node) -> tuple[Node, int, Node | None] | None:
    """The variable that an expression steps, whether up or down, and by how much."""
    variable = advance.children[0].variable if advance.operator else None
    if variable is None:
        return None
    if advance.is_unary(*STEPS):
        return variable, STEPS[advance.operator], None
    if advance.is_binary("+=", "-="):
        return variable, 1 if advance.operator == "+=" else -1, advance.children[1]
    total = advance.children[1].bare if advance.is_binary("=") else advance
    if total.is_binary("+", "-") and total is not advance:
        left, right = total.children
        if left.variable is variable:
            return variable, 1 if total.operator == "+" else -1, right
        if right.variable is variable and total.operator == "+":
            return variable, 1, left
    return None


def limit_of(test: Node, counter: Node) -> Limit | None:
    if not test.is_binary(*_MIRRORED):
        return None
    left, right = test.children
    if not is_integer(left.type.content):
        return None
    for relation, side, bound in ((_MIRRORED[test.operator], right, left), (test.operator, left, right)):
        terms = _terms(side)
        shifts = [(sign, term) for sign, term in terms if sign < 0 or term.variable is not counter]
        if len(shifts) == len(terms) - 1 and not any(mentions(each, counter) for _, each in (*shifts, (1, bound))):
            return Limit(relation, bound, side, shifts)
    return None


def _terms(total: Node) -> list[tuple[int, Node]]:
    """Of a sum that is done in one type, as `i + 1 - r` is."""
    if not total.bare.is_binary("+", "-"):
        return [(1, total)]
    left, right = total.bare.children
    is_alike = left.bare.type.key == total.bare.type.key
    return [*(_terms(left) if is_alike else [(1, left)]), (1 if total.bare.operator == "+" else -1, right)]
