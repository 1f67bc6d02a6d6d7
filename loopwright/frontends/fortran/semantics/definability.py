"""Which variables a statement may change."""

from __future__ import annotations

from typing import TYPE_CHECKING

from loopwright.frontends.fortran.semantics.symbols import Variable
from loopwright.frontends.fortran.semantics.typed import Constant, Designator, Expression

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


def definable(lifter: Lifter, given: Expression, association: bool) -> Designator:
    if not isinstance(given, Designator) or given.has("read_only"):
        what = "a constant" if isinstance(given, Constant) else "a value"
        lifter.refuse(given.node, "intent", f"this is {what}, not a variable that can be changed")
    if obstacle := _obstacle(lifter, given, association):
        lifter.refuse(given.node, *obstacle)
    return given


def may_change(lifter: Lifter, given: Expression) -> bool:
    """Whether a procedure without intents could change this argument."""
    if not isinstance(given, Designator) or given.has("read_only") or given.has("vector_subscript"):
        return False
    # Programs do pass an intent(in) array on to old code that uses it as work space, so only counters are trusted.
    return not (given.root in lifter.frame.counters and not given.shape)


def _obstacle(lifter: Lifter, given: Designator, association: bool) -> tuple[str, str] | None:
    root = given.root
    if given.has("coindexed") and lifter.frame.op.has("pure"):
        return "purity", "a pure procedure cannot change the data of another image"
    if root is None:
        return None
    changes_target = given.has("through_pointer") or (given.has("pointer") and not association)
    if (selector := root.selector) is not None:
        if changes_target:
            return None
        if not isinstance(selector, Designator) or selector.has("read_only") or selector.has("vector_subscript"):
            return "intent", f"'{root.spelling}' names a value, and cannot be changed"
        return _obstacle(lifter, selector, association=False)
    if lifter.frame.op.has("pure") and (reason := _outside_pure_reach(lifter, root)):
        return "purity", f"a pure procedure cannot change '{root.spelling}', which is {reason}"
    if changes_target:
        return None
    if root.intent == "in":
        return "intent", f"'{root.spelling}' has intent(in), and cannot be changed"
    if root.has("protected") and root.module != lifter.scope.module:
        return "intent", f"'{root.spelling}' is protected, and only its module can change it"
    if root in lifter.frame.counters:
        return "intent", f"'{root.spelling}' is the counter of a loop around this statement, and cannot be changed"
    return None


def _outside_pure_reach(lifter: Lifter, root: Variable) -> str | None:
    if root.static is not None:
        return "a global or saved variable"
    if root in lifter.places and root not in lifter.frame.own:
        return "its host's variable"
    if root.has("dummy") and not root.has("value") and lifter.frame.op.result_variable is not None:
        return "an argument of a function"
    return None
