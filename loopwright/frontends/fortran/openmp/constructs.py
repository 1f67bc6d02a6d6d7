"""Lifts each OpenMP construct, and has the small ones that order threads."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.directives.clauses import clauses_in
from loopwright.frontends.fortran.loop_directives.clauses import fragment_of, name_of
from loopwright.frontends.fortran.openmp import atomics, devices, plain_loops, privates, regions, tasks, worksharing
from loopwright.frontends.fortran.openmp.clauses import Clauses
from loopwright.frontends.fortran.openmp.nesting import SHARED_LOOPS
from loopwright.frontends.fortran.semantics import statements
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.semantics.symbols import Static
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_SHARERS: dict[str, Callable[[Lifter, nodes.OpenMP, Clauses, bool], None]] = {
    **dict.fromkeys([*SHARED_LOOPS, "loop"], worksharing.loop),
    "sections": worksharing.sections,
    "single": worksharing.single,
    "workshare": worksharing.single,
}


def lift(lifter: Lifter, node: nodes.OpenMP) -> None:
    if node.kind != "simd":
        lifter.require_impure(node, "this OpenMP directive")
    holder = prog.BlockOp()
    with statements.inside(lifter, node, holder):
        if name_of(node.directive).startswith("target"):
            devices.on_host(lifter, node, partial(_lift, lifter, node))
        else:
            _lift(lifter, node)


def _lift(lifter: Lifter, node: nodes.OpenMP) -> None:
    if not plain_loops.lift_if_plain(lifter, node):
        _LIFTERS.get(node.kind, _parallel if node.kind.startswith("parallel") else _shared)(lifter, node)


def _parallel(lifter: Lifter, node: nodes.OpenMP) -> None:
    clauses, inner = Clauses(lifter, node), node.kind.removeprefix("parallel")
    if inner == "workshare":
        body = partial(_first_thread_only, lifter, node, worksharing.with_helpers)
    elif inner:
        body = partial(_SHARERS[inner], lifter, node, clauses, False)
    else:
        body = partial(_plainly, lifter, node)
    regions.region(lifter, clauses, body, is_combined=inner not in ("", "workshare"))


def _shared(lifter: Lifter, node: nodes.OpenMP) -> None:
    clauses = Clauses(lifter, node)
    _SHARERS[node.kind](lifter, node, clauses, "nowait" not in clauses)


def _plainly(lifter: Lifter, node: nodes.OpenMP) -> None:
    statements.lift_all(lifter, node.body)


def _first_thread_only(
    lifter: Lifter, node: nodes.OpenMP, lift_body: Callable[[Lifter, nodes.OpenMP], None] = _plainly
) -> None:
    builder, chosen = lifter.builder, Clauses(lifter, node).scalar("filter", Category.INTEGER)

    def is_chosen() -> SSAValue:
        own = privates.ask_team(builder, "omp_get_thread_num")
        return builder.apply("eq", own, builder.convert(lifter.value(chosen), i32) if chosen else 0)

    with builder.if_(is_chosen):
        lift_body(lifter, node)


def _between_calls(lifter: Lifter, node: nodes.OpenMP, prefix: str, *lock: SSAValue) -> None:
    builder = lifter.builder
    with builder.scope():
        privates.call_team(builder, f"{prefix}_start", *lock)
        with builder.inside(builder.add(prog.DeferOp()).body):
            privates.call_team(builder, f"{prefix}_end", *lock)
        statements.lift_all(lifter, node.body)


def _critical(lifter: Lifter, node: nodes.OpenMP) -> None:
    name = clauses_in(fragment_of(node.directive, lifter.parsed))[0].argument
    if name is None:
        _between_calls(lifter, node, "GOMP_critical")
        return
    symbol = f".gomp_critical_user_{name.as_name()}"
    lifter.statics.reserve(Static(symbol), prog.WORD, lifter.builder.location, ("merged",))
    top = prog.Builder.at_start(lifter.frame.op.body)
    lock = top.variable("lock", prog.ADDRESS, None, prog.Storage.GLOBAL, ["unseen"], symbol=symbol)
    _between_calls(lifter, node, "GOMP_critical_name", lock)


def _bracketed(lifter: Lifter, node: nodes.OpenMP) -> None:
    Clauses(lifter, node)
    _between_calls(lifter, node, f"GOMP_{node.kind}")


def _called(symbol: str, lifter: Lifter, node: nodes.OpenMP) -> None:
    privates.call_team(lifter.builder, symbol)


_LIFTERS: dict[str, Callable[[Lifter, nodes.OpenMP], None]] = {
    "master": _first_thread_only,
    "masked": _first_thread_only,
    "critical": _critical,
    "ordered": _bracketed,
    "atomic": atomics.lift,
    "barrier": partial(_called, "lw_openmp_barrier"),
    "flush": partial(_called, "lw_openmp_flush"),
    "task": tasks.task,
    "taskloop": tasks.taskloop,
    "taskloopsimd": tasks.taskloop,
    "taskgroup": _bracketed,
    "taskwait": partial(_called, "GOMP_taskwait"),
    "taskyield": partial(_called, "GOMP_taskyield"),
    **dict.fromkeys(("target", "targetdata", "targetupdate", "teams", "distribute"), devices.alone),
}
