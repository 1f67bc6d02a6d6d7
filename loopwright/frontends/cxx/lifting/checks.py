"""For native code: assertions and checks of subscripts, which become a part of the test before the nest.

If that test fails the original runs, and so reports the error where it always did.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.cxx.lifting import library
from loopwright.frontends.cxx.lifting.objects import Unliftable
from loopwright.frontends.cxx.syntax.kinds import is_integer
from loopwright.frontends.cxx.syntax.tree import CASTS, Kind, Node

if TYPE_CHECKING:
    from loopwright.frontends.cxx.lifting.expressions import ExpressionLifter

_ENDINGS = ("__assert_fail", "abort", "exit", "_Exit", "terminate")
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


def lift_check(lifter: ExpressionLifter, node: Node) -> bool:
    """True if the statement or expression does nothing unless it ends the program or throws, and now cannot."""
    if lifter.rules.keeps_text or (found := _checked(node)) is None:
        return False
    stores = lifter.stores
    if not _require(lifter, *found) or lifter.stores != stores:
        raise Unliftable(node, "a check that cannot be made beforehand")
    return True


def require_order(lifter: ExpressionLifter, low: SSAValue, high: SSAValue, gap: int) -> bool:
    """Sees to it that `low + gap <= high` wherever the nest computes them."""
    lesser, greater = lifter.widening.exact(low), lifter.widening.exact(high)
    ranges = lifter.ranges
    return bool(lesser and greater and ranges.require(ranges.polynomial(greater) - ranges.polynomial(lesser) - gap))


def is_check(node: Node) -> bool:
    return _checked(node) is not None


def _checked(node: Node) -> tuple[Node, bool] | None:
    """The condition of a check, and the value with which it passes."""
    if node.kind == Kind.STATEMENTS and len(inside := node.children[0].children) == 1:
        return _checked(inside[0])
    if node.kind not in (Kind.IF, Kind.CONDITIONAL) or not 2 <= len(node.children) <= 3:
        return None
    test, *branches = node.children
    if test.is_expression and _never_returns(branches[0]) and all(map(_is_idle, branches[1:])):
        return test, False
    return (test, True) if test.is_expression and _is_idle(branches[0]) and _never_returns(branches[-1]) else None


def _is_idle(branch: Node) -> bool:
    is_discarded = branch.kind in CASTS and branch.type.is_void and branch.children[-1].bare.kind == Kind.INTEGER
    return is_discarded or branch.kind == Kind.EMPTY


def _never_returns(branch: Node) -> bool:
    statements = branch.children if branch.kind == Kind.COMPOUND else [branch]
    if not statements or not all(each.is_expression for each in statements):
        return False
    last = statements[-1].bare
    callee = last.referenced if last.kind == Kind.CALL else None
    return last.kind == Kind.THROW or (callee is not None and library.library_name(callee) in _ENDINGS)


def _require(lifter: ExpressionLifter, test: Node, wanted: bool) -> bool:
    test = test.bare
    if test.kind in CASTS and test.type.is_bool:
        return _require(lifter, test.children[-1], wanted)
    if test.is_unary("!"):
        return _require(lifter, test.children[0], not wanted)
    if test.is_binary("&&" if wanted else "||"):
        return all(_require(lifter, each, wanted) for each in test.children)
    if test.kind == Kind.STRING:
        return wanted
    if not test.is_binary(*_OPPOSITES) or not all(is_integer(each.type.content) for each in test.children):
        return prog.integer_value(lifter.condition(test)) == wanted
    relation, (left, right) = test.operator if wanted else _OPPOSITES[test.operator], map(lifter.scalar, test.children)
    gap = int(relation in ("<", ">"))
    orders = {"<": [(left, right)], ">": [(right, left)], "=": [(left, right), (right, left)]}.get(relation[0])
    return orders is not None and all(require_order(lifter, low, high, gap) for low, high in orders)
