"""`!$omp parallel`: a nested procedure that each thread of a team runs."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import i64
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.analysis.places import root_of
from loopwright.dialects import prog
from loopwright.frontends.fortran.openmp import privates, sharing
from loopwright.frontends.fortran.openmp.clauses import Clauses
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.support.diagnostics import NotCovered

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_DEFAULTS = (None, "shared", "none", "private", "firstprivate")


def region(lifter: Lifter, clauses: Clauses, body: Callable[[], object], *, is_combined: bool) -> None:
    """In a combined construct, the one inside sees to the variables that the clauses name."""
    builder, location = lifter.builder, lifter.builder.location
    default = default_of(clauses)
    originals = {variable: _kept_for_team(builder, variable) for variable in clauses.lists["copyin"]}
    symbol = f"{lifter.frame.op.symbol.data}.team.{next(lifter.serial)}"
    with builder.statement():
        size = _size_of_team(lifter, clauses)
        builder.call("lw_openmp_parallel", builder.value(prog.ProcedureValueOp(symbol)), size, flags=["infallible"])
    procedure = builder.add(prog.ProcedureOp(symbol, flags=["private", "team"]))
    lifter.frame.regions.append(procedure)
    with builder.inside(procedure.body):
        for variable, original in originals.items():
            privates.transfer(builder, original, variable)
        with builder.scope() as block:
            body()
        builder.location = location
        listed = {variable for variables in clauses.lists.values() for variable in variables}
        unlisted = [
            each for each in sharing.from_outside(block) if each not in listed and not sharing.is_always_shared(each)
        ]
        counters = [each for each in unlisted if sharing.counts_in(block, each)]
        by_default = [
            each for each in unlisted if default in ("private", "firstprivate") and sharing.follows_default(each)
        ]
        is_deep = default == "private" and any(
            sharing.has_allocatables(lifter, prog.content_of(each)) for each in by_default
        )
        if is_deep or not all(map(sharing.can_be_copied, (*counters, *by_default))):
            raise NotCovered(prog.position_of(procedure), "a private copy of some variable in this region")
        own = {name: [] if is_combined else variables for name, variables in clauses.lists.items()}
        operators = {} if is_combined else clauses.operators
        copies = privates.Privates(block, [*own["private"], *own["firstprivate"], *operators, *counters, *by_default])
        copies.begin([*own["firstprivate"], *(by_default if default == "firstprivate" else ())], operators)
        copies.reduce(builder, operators)


def default_of(clauses: Clauses) -> str | None:
    if (default := clauses.word("default")) not in _DEFAULTS:
        clauses.not_covered("default")
    return default


def _size_of_team(lifter: Lifter, clauses: Clauses) -> SSAValue:
    """Zero leaves the choice to the library."""
    builder = lifter.builder
    wanted, condition = clauses.scalar("num_threads", Category.INTEGER), clauses.scalar("if", Category.LOGICAL)
    size = builder.apply("max", lifter.index(wanted), 1) if wanted else builder.constant(0)
    return builder.apply("select", lifter.value(condition), size, 1, kind=i64) if condition else size


def _kept_for_team(builder: prog.Builder, variable: SSAValue) -> SSAValue:
    """What the first thread's `threadprivate` variable holds, in one that all threads see."""
    declaration, host = variable.owner, builder.block.parent_op()
    assert isinstance(declaration, prog.VariableOp) and host is not None
    host = host if isinstance(host, prog.ProcedureOp) else prog.procedure_of(host)
    assert host is not None
    is_beside = declaration.parent_op() is host
    kept = privates.declare_like(
        prog.Builder.after(declaration) if is_beside else prog.Builder.at_start(host.body), variable
    )
    assert isinstance(kept.owner, prog.VariableOp)
    kept.owner.add_flags("unseen")
    privates.transfer(builder, variable, kept)
    return kept


def finish(lifter: Lifter) -> None:
    """Moves a procedure's regions and tasks to its end, where passes expect nested procedures."""
    for capture in lifter.frame.captures:
        capture()
    _expose_arguments(lifter.frame.op)
    for procedure in lifter.frame.regions:
        host = prog.procedure_of(procedure)
        assert host is not None
        for variable in list(sharing.from_outside(procedure)):
            assert isinstance(variable.owner, Operation)
            if not isinstance(variable.owner.parent_op(), prog.ProcedureOp):
                _relay(variable, procedure, host)
        prog.Builder.at_end(host.body).move(procedure)


def _relay(variable: SSAValue, procedure: prog.ProcedureOp, host: prog.ProcedureOp) -> None:
    """A name of a `block` or an `associate` is out of sight at the end, so a pointer of the host's stands in for it."""
    content, declaration, start = prog.content_of(variable), variable.owner, procedure.prev_op
    assert isinstance(declaration, prog.Declaration) and start is not None
    if isinstance(content, prog.BoxType | prog.AssumedRankType | prog.ProcedureType) or declaration.has("assumed_size"):
        raise NotCovered(
            prog.position_of(procedure), f"a region that shares '{declaration.spelling.data}' of a construct"
        )
    if isinstance(root := root_of(variable).owner, prog.VariableOp):
        root.add_flags("target")
    uses = [use for use in variable.uses if procedure.is_ancestor(use.operation)]
    rank, element = prog.rank_of(content), prog.element_of(content)
    target = prog.array([None] * rank, element) if rank else element
    pointer = prog.Builder.at_start(host.body).variable(declaration.spelling.data, prog.PointerType(target))
    before, inside = prog.Builder.before(start), prog.Builder.at_start(procedure.body)
    with before.statement():
        before.add(prog.PointOp(pointer, options={"target": variable}))
    name = inside.associate(declaration.spelling.data, partial(_pointed_at, inside, pointer, content))
    for use in uses:
        use.operation.operands[use.index] = name


def _pointed_at(builder: prog.Builder, pointer: SSAValue, content: Attribute) -> SSAValue:
    place = builder.target(pointer)
    return place if prog.content_of(place) == content else builder.value(prog.CastOp(place, content))


def _expose_arguments(procedure: prog.ProcedureOp) -> None:
    """Other threads may change what a procedure is handed, while a call that it makes waits for them."""
    if any(isinstance(op, prog.CallOp | prog.AtomicOp) and not op.has("pure") for op in prog.walk(procedure)):
        for argument in procedure.arguments:
            if argument.passing is not None and argument.passing.data != prog.Passing.VALUE:
                argument.add_flags(*["among_threads"] * (not argument.has("intent_in")))
