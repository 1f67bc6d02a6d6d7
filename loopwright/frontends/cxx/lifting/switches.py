"""For native code: a `switch` as a chain of `if`s."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import TYPE_CHECKING

from xdsl.ir import SSAValue

from loopwright.frontends.cxx.lifting.objects import Unliftable
from loopwright.frontends.cxx.syntax.tree import Kind, Node

if TYPE_CHECKING:
    from loopwright.frontends.cxx.lifting.statements import StatementLifter

_MOST_CASES = 16
_LABELS = (Kind.CASE, Kind.DEFAULT)


@dataclass
class _Case:
    labels: list[Node]
    statements: list[Node] = field(default_factory=list)
    """With those of the cases that it falls into, and without the `break`."""


def lift_switch(lifter: StatementLifter, node: Node) -> None:
    if lifter.rules.keeps_text or len(node.children) != 2 or node.children[1].kind != Kind.COMPOUND:
        raise Unliftable(node, "a `switch`")
    selector, builder = node.children[0], lifter.builder
    cases = sorted(_cases_of(node), key=_is_default)

    def matches(case: _Case) -> SSAValue:
        tests = (
            lifter.numbers.apply("eq", builder.load(chosen), lifter.scalar(each.children[0])) for each in case.labels
        )
        return reduce(partial(builder.apply, "or"), tests)

    lifter.expand_calls(selector)
    with builder.scope() as scope, lifter.switching(scope), ExitStack() as branches:
        chosen = builder.temporary("selector", lambda: lifter.scalar(selector))
        branches.enter_context(lifter.conditionally())
        for case in cases:
            if _is_default(case):
                lifter.block(case.statements)
                break
            with builder.if_(partial(matches, case)) as choice:
                lifter.block(case.statements)
            branches.enter_context(builder.inside(choice.otherwise))


def _is_default(case: _Case) -> bool:
    return any(each.kind == Kind.DEFAULT for each in case.labels)


def _cases_of(switch: Node) -> list[_Case]:
    cases, running = list[_Case](), list[_Case]()
    for statement in switch.children[1].children:
        labels = []
        while statement.kind in _LABELS:
            labels.append(statement)
            statement = statement.children[-1]
        is_range = any(len(each.children) > 2 for each in labels)
        if is_range or statement.kind == Kind.DECLARATIONS or len(cases) > _MOST_CASES or _hides_a_label(statement):
            raise Unliftable(switch, "this `switch`")
        if labels:
            cases.append(_Case(labels))
            running.append(cases[-1])
        parts = statement.children if statement.kind == Kind.COMPOUND else [statement]
        ends = bool(parts) and parts[-1].kind == Kind.BREAK
        is_idle = statement.kind == Kind.ATTRIBUTED and [each.kind for each in statement.children] == [Kind.EMPTY]
        for case in running:
            case.statements += parts[:-1] if ends else [] if is_idle else [statement]
        if ends or statement.kind in (Kind.CONTINUE, Kind.RETURN):
            running = []
    return cases


def _hides_a_label(statement: Node) -> bool:
    """As in Duff's device."""
    return statement.kind in _LABELS or (statement.kind != Kind.SWITCH and any(map(_hides_a_label, statement.children)))
