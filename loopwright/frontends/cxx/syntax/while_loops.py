"""Sees a loop that counts in a `while`.

int i = 0; while (i < n) { S(i); i++; }  ->  for (i = 0; i < n; i++) S(i);
"""

from __future__ import annotations

from dataclasses import replace

from loopwright.frontends.cxx.syntax.kinds import is_integer
from loopwright.frontends.cxx.syntax.loop_headers import (
    Counting,
    Header,
    counting_in_test,
    first_value,
    limit_of,
    mentions,
    stepping_of,
)
from loopwright.frontends.cxx.syntax.tree import CASTS, Kind, Node
from loopwright.frontends.cxx.syntax.usage import Usage, assigned_in

_ARITHMETIC = ("+", "-", "*", "/", "%", "<<", ">>")
_ENTRIES = (Kind.LABEL, Kind.CASE, Kind.DEFAULT)


def while_counting(loop: Node, usage: Usage) -> Counting | None:
    if loop.kind != Kind.WHILE or len(loop.children) != 2:
        return None
    test, body = loop.children
    counting = counting_in_test(Header(None, test, None, body), test.bare) or _counting_in_body(test, body)
    if counting is None or not usage.is_private(counting.counter):
        return None
    return replace(counting, first=_value_before(loop, counting.counter, usage))


def _counting_in_body(test: Node, body: Node) -> Counting | None:
    statements = body.children if body.kind == Kind.COMPOUND else [body]
    if any(each.kind == Kind.CONTINUE for each in body.walk()):
        return None
    for position, statement in reversed(list(enumerate(statements))):
        for step in _certain_parts(statement):
            if (stepping := stepping_of(step)) is None:
                continue
            counter, sign, amount = stepping
            limits = [limit_of(each.bare, counter) for each in test.joined_by("&&")]
            is_whole = step in (each.bare for each in statement.joined_by(","))
            if not all(limits) or not (is_whole or step.is_unary("x++", "x--")):
                continue
            own = set(step.walk())
            later = [each for part in statements[position:] for each in part.walk() if each not in own]
            if any(each.variable is counter or each.kind in (Kind.BREAK, Kind.RETURN) for each in later):
                return None
            if amount is not None and mentions(amount, *assigned_in(body)):
                return None
            if is_integer(counter.type.content) and not counter.type.is_volatile:
                return Counting(counter, None, list(filter(None, limits)), sign, amount, False, [], [], step)
    return None


def _certain_parts(node: Node) -> list[Node]:
    """The expressions that a simple statement evaluates just once, whatever the values are."""
    if not node.is_expression or node.kind in (Kind.CONDITIONAL, Kind.LAMBDA, Kind.SIZEOF, Kind.STATEMENTS):
        return []
    if node.is_binary("&&", "||") or (node.kind == Kind.OTHER_EXPRESSION and not node.is_implicit):
        return []
    return [node, *(each for child in node.children for each in _certain_parts(child))]


def _value_before(loop: Node, counter: Node, usage: Usage) -> Node | None:
    """What the statements before a loop last gave its counter, if that is still the same when the loop starts."""
    block = loop.parent
    if block is None or block.kind != Kind.COMPOUND:
        return None
    changed = {counter.spelling, *_changed_in(loop)}
    for statement in reversed(block.children[: block.children.index(loop)]):
        parts = statement.children if statement.kind == Kind.DECLARATIONS else statement.joined_by(",")
        for part in reversed(parts):
            if (value := first_value(part, counter)) is not None:
                return value if all(_lasts(each, changed, usage) for each in value.walk()) else None
            if mentions(part, counter) or any(each.kind in _ENTRIES for each in part.walk()):
                return None
            changed |= _changed_in(part)
    return None


def _changed_in(node: Node) -> set[str]:
    """By their names, since a declaration may hide another. A call such as `swap` may change what it is given."""
    calls = (each for each in node.walk() if each.kind == Kind.CALL)
    given = (each.children[0] if each.is_unary("&") else each for call in calls for each in call.arguments)
    lent = (each.variable for each in given if not each.is_implicit)
    return {each.spelling for each in (*assigned_in(node), *lent) if each is not None}


def _lasts(node: Node, changed: set[str], usage: Usage) -> bool:
    if node.kind == Kind.NAME:
        variable = node.variable
        return node.spelling not in changed and (variable is None or usage.is_private(variable))
    is_plain = node.kind in (Kind.INTEGER, Kind.PARENTHESES, *CASTS) or node.is_implicit
    return is_plain or node.is_binary(*_ARITHMETIC) or node.is_unary("-")
