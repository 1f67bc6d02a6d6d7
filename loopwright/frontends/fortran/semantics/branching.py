"""`if`, `select case`, and the old jumps that choose."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import constants, datatypes, operators, statements, variables
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.semantics.typed import Constant, Expression
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_LONGEST_CHAIN = 32


class Choice(NamedTuple):
    """One branch of a chain. The last may have no test."""

    node: nodes.Node
    test: Callable[[], SSAValue] | None
    body: Callable[[], None]


def chain(lifter: Lifter, choices: Sequence[Choice]) -> None:
    """Runs the first choice whose test holds."""
    builder = lifter.builder
    with ExitStack() as rest:
        # Each step of nesting makes the IR slower to change, so a long chain is a row of tests that leave a block.
        label = f"choice.{next(lifter.serial)}" if len(choices) > _LONGEST_CHAIN else None
        if label:
            rest.enter_context(builder.scope(label))
        for index, (node, test, body) in enumerate(choices):
            builder.location = lifter.location(node)
            if test is None:
                body()
                continue
            with builder.if_(test, ["chained"] * bool(index and not label)) as op:
                body()
                if label:
                    builder.add(prog.JumpOp(prog.Jump.EXIT, label))
            if not label:
                rest.enter_context(builder.inside(op.otherwise))


def if_(lifter: Lifter, node: nodes.If) -> None:
    builder = lifter.builder
    parts: list[nodes.If | nodes.Else] = [node, *node.branches]
    tests = [
        lifter.scalar(each.condition, Category.LOGICAL, "the condition") if each.condition else None for each in parts
    ]
    if len(parts) > _LONGEST_CHAIN and not lifter.is_source:
        choices = [
            Choice(part, partial(lifter.value, test) if test else None, partial(statements.lift_all, lifter, part.body))
            for part, test in zip(parts, tests, strict=True)
        ]
        with builder.scope() as block, statements.inside(lifter, node, block):
            chain(lifter, choices)
        return
    with ExitStack() as otherwise:
        for index, (part, test) in enumerate(zip(parts, tests, strict=True)):
            if test is None:
                statements.lift_all(lifter, part.body)
                continue
            builder.location = lifter.location(part)
            with builder.if_(partial(lifter.value, test), ["chained"] * bool(index)) as op:
                statements.mark(lifter, op, node, index - 1 if index else None)
                if node.name and not index:
                    otherwise.enter_context(statements.inside(lifter, node, op))
                statements.lift_all(lifter, part.body)
            otherwise.enter_context(builder.inside(op.otherwise))


def _evaluated(lifter: Lifter, given: Expression) -> Expression:
    """An expression that may be read again and again."""
    is_cheap = isinstance(given, Constant) or isinstance(given.node, nodes.Name)
    return given if is_cheap else variables.hold(lifter, "selector", given)


def select_case(lifter: Lifter, node: nodes.SelectCase) -> None:
    selector = lifter.expression(node.selector)
    lifter.expect(selector, Category.INTEGER, Category.CHARACTER, Category.LOGICAL, what="the selector")
    ranges = {branch: [_case_range(lifter, selector, each) for each in branch.values or ()] for branch in node.branches}
    _refuse_overlap(lifter, [each for listed in ranges.values() for each in listed])
    defaults = [branch for branch in node.branches if branch.values is None]
    if len(defaults) > 1:
        lifter.refuse(defaults[1], "declaration", "there is already a `case default`")
    with lifter.builder.scope() as op, statements.inside(lifter, node, op):
        selector = _evaluated(lifter, selector)
        chain(
            lifter,
            [
                Choice(
                    branch,
                    partial(_is_in_any, lifter, selector, ranges[branch]) if ranges[branch] else None,
                    partial(statements.lift_all, lifter, branch.body),
                )
                for branch in sorted(node.branches, key=lambda branch: branch.values is None)
            ],
        )


class _CaseRange(NamedTuple):
    node: nodes.Node
    low: Constant | None
    high: Constant | None


def _case_range(lifter: Lifter, selector: Expression, node: nodes.Expression) -> _CaseRange:
    def limit(written: nodes.Expression) -> Constant:
        value = lifter.constant(written, "a case")
        lifter.expect(value, selector.type.category, what="a case")
        return value

    if not isinstance(node, nodes.Range):
        return _CaseRange(node, (value := limit(node)), value)
    if selector.type.category is Category.LOGICAL or node.stride or not (node.lower or node.upper):
        lifter.refuse(node, "syntax", "this is not a range of cases")
    return _CaseRange(node, limit(node.lower) if node.lower else None, limit(node.upper) if node.upper else None)


def _refuse_overlap(lifter: Lifter, ranges: list[_CaseRange]) -> None:
    width = max((limit.type.length or 0 for each in ranges for limit in (each.low, each.high) if limit), default=0)

    def order(limit: Constant | None, missing: float) -> Any:
        value = missing if limit is None else limit.scalar
        return int.from_bytes(value.ljust(width)) if isinstance(value, bytes) else value

    spans = [(order(each.low, float("-inf")), order(each.high, float("inf")), each.node) for each in ranges]
    filled = sorted((each for each in spans if each[0] <= each[1]), key=lambda each: each[0])
    for (_, high, one), (low, _, other) in pairwise(filled):
        if low <= high:
            lifter.refuse(max(one, other, key=lambda node: node.start), "declaration", "this case overlaps another")


def _is_in_any(lifter: Lifter, selector: Expression, ranges: list[_CaseRange]) -> SSAValue:
    def compared(symbol: str, limit: Constant) -> SSAValue:
        return lifter.value(operators.operation(lifter, limit.node, symbol, selector, limit))

    result = None
    for _, low, high in ranges:
        if low is not None and low is high:
            test = compared(".eqv." if selector.type.category is Category.LOGICAL else "==", low)
        else:
            sides = [compared(symbol, limit) for symbol, limit in ((">=", low), ("<=", high)) if limit is not None]
            test = sides[0] if len(sides) == 1 else lifter.builder.apply("and", *sides)
        result = test if result is None else lifter.builder.apply("or", result, test)
    assert result is not None
    return result


def _jump_by(lifter: Lifter, node: nodes.Node, value: Expression, cases: Iterable[tuple[str | None, int, int]]) -> None:
    """Each case is a comparison with a number, or none, and the label to go to if it holds."""

    def test(symbol: str, number: int) -> SSAValue:
        limit = constants.constant(node, datatypes.INTEGER, number)
        return lifter.value(operators.operation(lifter, node, symbol, held, limit))

    with lifter.builder.scope():
        held = _evaluated(lifter, value)
        for symbol, number, label in cases:
            chain(
                lifter,
                [Choice(node, partial(test, symbol, number) if symbol else None, partial(lifter.goto, label, node))],
            )


def computed_goto(lifter: Lifter, node: nodes.ComputedGoTo) -> None:
    selector = lifter.scalar(node.selector, Category.INTEGER, "the selector")
    _jump_by(lifter, node, selector, [("==", number, label) for number, label in enumerate(node.targets, 1)])


def arithmetic_if(lifter: Lifter, node: nodes.ArithmeticIf) -> None:
    value = lifter.expect(lifter.expression(node.value), Category.INTEGER, Category.REAL, what="the value")
    _jump_by(lifter, node, value, zip(("<", "==", None), (0, 0, 0), node.targets, strict=True))
