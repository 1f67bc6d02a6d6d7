"""Executable statements: which function lifts each, and the jumps."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import calls
from loopwright.frontends.fortran.syntax import nodes, spans
from loopwright.support.diagnostics import Refusal

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_PACKAGE = "loopwright.frontends.fortran"
_LIFTERS: dict[type[nodes.Item], str] = {
    nodes.Assignment: "semantics.assignment:assignment_statement",
    nodes.PointerAssignment: "semantics.assignment:pointer_assignment",
    nodes.Nullify: "semantics.assignment:nullify",
    nodes.Allocate: "semantics.allocation:allocate",
    nodes.Deallocate: "semantics.allocation:deallocate",
    nodes.Call: "semantics.statements:call",
    nodes.Continue: "semantics.statements:do_nothing",
    nodes.Exit: "semantics.statements:exit_or_cycle",
    nodes.Cycle: "semantics.statements:exit_or_cycle",
    nodes.Return: "semantics.statements:return_",
    nodes.GoTo: "semantics.statements:goto",
    nodes.ComputedGoTo: "semantics.branching:computed_goto",
    nodes.ArithmeticIf: "semantics.branching:arithmetic_if",
    nodes.If: "semantics.branching:if_",
    nodes.SelectCase: "semantics.branching:select_case",
    nodes.Do: "semantics.loops:do",
    nodes.DoWhile: "semantics.loops:do_while",
    nodes.DoConcurrent: "semantics.concurrent:do_concurrent",
    nodes.Forall: "semantics.concurrent:forall",
    nodes.Where: "semantics.concurrent:where",
    nodes.Block: "semantics.association:block",
    nodes.Associate: "semantics.association:associate",
    nodes.SelectType: "semantics.association:select_type",
    nodes.SelectRank: "semantics.association:select_rank",
    nodes.ImageControl: "coarrays.control:statement",
    nodes.Critical: "coarrays.control:critical",
    nodes.ChangeTeam: "coarrays.control:change_team",
    nodes.OpenMP: "openmp.constructs:lift",
    nodes.InputOutput: "io.statements:lift",
    nodes.Stop: "io.statements:lift",
}
"""Named, so that a program loads only what it uses."""
_UNCOVERED: dict[type[nodes.Item], str] = {
    nodes.AssignLabel: "assigned labels",
    nodes.AssignedGoTo: "assigned labels",
    nodes.Entry: "`entry` in this place",
}
_KEPT_AS_TEXT = (
    nodes.InputOutput,
    nodes.Stop,
    nodes.ComputedGoTo,
    nodes.ArithmeticIf,
    nodes.SelectCase,
    *_UNCOVERED,
)
"""For source output, since their ops would not match their lines."""
ENDS_INSIDE = (nodes.Loop, nodes.Critical, nodes.ChangeTeam)
"""A jump to the closing statement of these does not leave them."""
CLOSED: dict[type[nodes.Item], str] = {
    nodes.DoConcurrent: "a `do concurrent` loop",
    nodes.Critical: "`critical`",
    nodes.ChangeTeam: "`change team`",
    nodes.OpenMP: "an OpenMP construct",
}
"""The constructs that no jump may leave."""


@cache
def hook(name: str) -> Callable[..., Any]:
    found: Callable[..., Any] = resolve_name(f"{_PACKAGE}.{name}")
    return found


def parts_of(construct: nodes.Construct) -> Sequence[nodes.Construct | nodes.Branch]:
    return [construct, *getattr(construct, "branches", ())]


def is_claw(item: nodes.Item) -> bool:
    return isinstance(item, nodes.Directive) and item.sentinel == "claw"


def asks_for_change(item: nodes.Item) -> bool:
    return isinstance(item, nodes.Directive) and item.sentinel != "acc"


def lift_all(lifter: Lifter, items: Sequence[nodes.Item]) -> None:
    try:
        if any(map(is_claw, items)):
            hook("claw.entry:lift_block")(lifter, list(items))
        else:
            for item in items:
                lift(lifter, item)
    except Refusal:
        lifter.has_failed = True
        raise


def lift(lifter: Lifter, item: nodes.Item) -> None:
    if isinstance(item, nodes.Directive) and item.sentinel in ("loop", "omp") and item.rewritten is None:
        hook("loop_directives.transformations:lift")(lifter, item)
        return
    if not isinstance(item, nodes.Executable | nodes.Unparsed | nodes.Entry):
        keep(lifter, item)
        return
    lifter.meet(item)
    lifter.frame.labels.place(lifter, item)
    lifter.frame.expansions = 0
    lifter.builder.location = lifter.location(item)
    if lifter.is_source:
        _lift_or_keep(lifter, item)
    elif type(item) in _UNCOVERED:
        lifter.not_covered(item, _UNCOVERED[type(item)])
    else:
        hook(_LIFTERS[type(item)])(lifter, item)
    if isinstance(item, nodes.Construct) and not isinstance(item, ENDS_INSIDE):
        lifter.frame.labels.place(lifter, item.closing)


def keep(lifter: Lifter, item: nodes.Item | None) -> None:
    """For source output, keeps lines that do not run."""
    if lifter.is_source and item is not None and spans.extent(item) != (0, 0):
        lifter.meet(item)
        lifter.builder.location = lifter.location(item)
        lifter.builder.add(spans.text_op(item))


def _lift_or_keep(lifter: Lifter, item: nodes.Item) -> None:
    block = lifter.builder.block
    previous = block.last_op
    if not isinstance(item, (nodes.Unparsed, *_KEPT_AS_TEXT)):
        try:
            hook(_LIFTERS[type(item)])(lifter, item)
        except Refusal as refusal:
            if not lifter.tolerates(refusal):
                raise
        else:
            if not isinstance(item, nodes.Construct) and block.last_op is not None:
                spans.mark_statement(block.last_op, item)
            return
    # Variables stay: they were declared at the start of the procedure, and may be named again.
    while (built := block.last_op) is not None and built is not previous and not isinstance(built, prog.VariableOp):
        prog.erase(built)
    hook("semantics.opaque:lift")(lifter, item)


class Around(NamedTuple):
    """A construct around the current statement, and the ops that `exit` and `cycle` act on."""

    node: nodes.Construct
    outer: prog.Op
    inner: prog.Op


@contextmanager
def inside(lifter: Lifter, node: nodes.Construct, outer: prog.Op, inner: prog.Op | None = None) -> Iterator[None]:
    if node.name:
        (inner or outer).set(label=node.name)
    lifter.frame.constructs.append(Around(node, outer, inner or outer))
    try:
        yield
    finally:
        lifter.frame.constructs.pop()


def mark(lifter: Lifter, op: prog.Op, node: nodes.Construct, branch: int | None = None) -> None:
    if lifter.is_source:
        spans.mark_construct(op, node, branch)


def leave(lifter: Lifter, kind: prog.Jump, around: Around) -> None:
    op = around.inner if kind is prog.Jump.CYCLE else around.outer
    if "label" not in op.properties:
        op.set(label=f"loop.{next(lifter.serial)}")
    jump = lifter.builder.add(prog.JumpOp(kind))
    jump.set(target=op.properties["label"])


def _refuse_leaving(lifter: Lifter, jump: nodes.Node, around: Around) -> None:
    lifter.refuse(jump, "label", f"nothing may leave {CLOSED[type(around.node)]}")


def _sharing(lifter: Lifter, loop: nodes.Construct) -> Around | None:
    """The OpenMP directive whose loop this is."""
    holders = (each for each in lifter.frame.constructs if isinstance(each.node, nodes.OpenMP) and each.node.has_loop)
    return next((each for each in holders if each.node.body[-1] is loop), None)


def exit_or_cycle(lifter: Lifter, node: nodes.Exit | nodes.Cycle) -> None:
    kind = prog.Jump.EXIT if isinstance(node, nodes.Exit) else prog.Jump.CYCLE
    for around in reversed(lifter.frame.constructs):
        is_loop = isinstance(around.node, nodes.Loop)
        is_meant = around.node.name == node.construct if node.construct else is_loop
        if is_meant and not is_loop and kind is prog.Jump.CYCLE:
            lifter.refuse(node, "label", f"'{node.construct}' is not a loop")
        if isinstance(around.node, nodes.DoConcurrent) and not (is_meant and kind is prog.Jump.CYCLE):
            _refuse_leaving(lifter, node, around)
        if isinstance(around.node, nodes.Critical | nodes.ChangeTeam | nodes.OpenMP) and not is_meant:
            _refuse_leaving(lifter, node, around)
        if is_meant and kind is prog.Jump.EXIT and (directive := _sharing(lifter, around.node)):
            _refuse_leaving(lifter, node, directive)
        if is_meant:
            leave(lifter, kind, around)
            return
    wanted = f"a construct named '{node.construct}'" if node.construct else "a loop"
    lifter.refuse(node, "label", f"this `{kind}` is not inside {wanted}")


def return_(lifter: Lifter, node: nodes.Return) -> None:
    if node.alternate is not None:
        lifter.not_covered(node, "alternate returns")
    for around in lifter.frame.constructs:
        if type(around.node) in CLOSED:
            _refuse_leaving(lifter, node, around)
    lifter.builder.add(prog.JumpOp(prog.Jump.RETURN))


def goto(lifter: Lifter, node: nodes.GoTo) -> None:
    lifter.goto(node.target, node)


def call(lifter: Lifter, node: nodes.Call) -> None:
    with lifter.statement(node):
        calls.call_statement(lifter, node)


def do_nothing(lifter: Lifter, node: nodes.Continue) -> None:
    if lifter.is_source:
        lifter.builder.add(prog.StatementOp())
