"""Gives code that reaches other images a second version, for when they are spread over a network."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i64
from xdsl.ir import Operation, Region
from xdsl.passes import ModulePass

from loopwright.analysis.effects import Callees, effects_of
from loopwright.dialects import coarray, prog
from loopwright.lowering.coarray.transfers import Transfers, is_located_only
from loopwright.lowering.io.runtime_call import RuntimeCall
from loopwright.support.diagnostics import NotCovered

_LARGEST_COPY = 2000
"""In ops."""
_SIMPLE = (prog.StatementOp, prog.WhereOp, prog.ForallOp)


@dataclass(frozen=True)
class AllowSpreadImages(ModulePass):
    """Copies each loop nest or statement with remote accesses, and lets the copy call the runtime for them.

    x = a(i)[k]  ->  if (spread) then x = get(address of a(i)[k]) else x = a(i)[k]

    Those calls work on one node too, so the condition of a construct that is not copied always makes them.
    """

    name = "allow-spread-images"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not prog.settings_of(op).may_spread:
            return
        transfers, remotes = Transfers(op), [each for each in _remotes_in(op) if not is_located_only(each)]
        units = {remote: _unit_around(remote) for remote in remotes}
        for unit in dict.fromkeys(units.values()):
            if unit is not None:
                branch = _second_version(unit)
                for forall in _outermost_foralls(branch):
                    _assign_afterwards(forall)
                transfers.replace(list(_remotes_in(branch.then)))
        transfers.replace([remote for remote, unit in units.items() if unit is None])


def _remotes_in(root: Operation | Region) -> Iterator[coarray.RemoteOp]:
    return (op for op in prog.walk(root) if isinstance(op, coarray.RemoteOp))


def _unit_around(remote: coarray.RemoteOp) -> Operation | None:
    """The outermost loop that is worth copying, so that the usual version is scheduled as if there were no other."""
    unit = None
    for op in prog.ancestors(remote):
        if isinstance(op, prog.Declaration | prog.ConstructorOp):  # No `if` can stand in these.
            unit = None
        elif isinstance(op, _SIMPLE) or (isinstance(op, prog.LoopOp | prog.WhileOp) and is_worth_copying(op)):
            unit = op
    return unit


def is_worth_copying(loop: Operation) -> bool:
    inner = list(islice(prog.walk(loop), _LARGEST_COPY))
    return len(inner) < _LARGEST_COPY and not any(isinstance(op, coarray.ControlOp | prog.LabelOp) for op in inner)


def _second_version(unit: Operation) -> prog.IfOp:
    procedure, builder = prog.procedure_of(unit), prog.Builder.before(unit)
    assert procedure is not None
    is_spread = prog.Builder.at_start(procedure.body).variable(
        "is_spread", i64, None, prog.Storage.GLOBAL, symbol="lw_images_state_is_spread"
    )
    with builder.if_(lambda: builder.apply("ne", builder.load(is_spread), 0)) as branch:
        builder.move(unit.clone())
    prog.Builder.at_end(branch.otherwise).move(unit)
    return branch


def _outermost_foralls(branch: prog.IfOp) -> list[prog.ForallOp]:
    foralls = [op for op in prog.walk(branch.then) if isinstance(op, prog.ForallOp) and any(_remotes_in(op))]
    return [op for op in foralls if not any(isinstance(each, prog.ForallOp) for each in prog.ancestors(op))]


def _assignments_in(forall: Operation) -> list[Operation]:
    return [op for op in prog.statements_in(forall) if isinstance(op, prog.StatementOp) and _is_a_step(op)]


def _is_a_step(statement: prog.StatementOp) -> bool:
    return not any(isinstance(each, prog.ConstructorOp) for each in prog.ancestors(statement))


def _assign_afterwards(forall: prog.ForallOp) -> None:
    """Each statement gets a construct of its own, after which the runtime makes the puts that it has collected."""
    count, callees = len(_assignments_in(forall)), Callees()
    constructs = [forall, *(op for op in prog.walk(forall) if isinstance(op, prog.ForallOp | prog.WhereOp))]
    heads = [region for op in constructs for region in op.regions if isinstance(region.block.last_op, prog.YieldOp)]
    read = effects_of([op for head in heads for op in head.block.ops], callees).reads
    counters = {counter for op in constructs if isinstance(op, prog.ForallOp) for counter in op.counters}
    written = [each for each in effects_of(forall, callees).writes if each.place not in counters]
    is_changed = any(each.overlaps(write) for each in read for write in written if each.place not in counters)
    # The outermost mask is computed first. The other heads would read copies, which cannot be made of far arrays.
    has_far_heads = any(any(_remotes_in(head)) for head in heads if head is not forall.regions[1])
    if is_changed and (count > 1 or has_far_heads):
        raise NotCovered(prog.position_of(forall), "a `forall` with coindices that may change its own mask under MPI")
    builder = prog.Builder.before(forall)
    for kept in range(count):
        for index, statement in enumerate(_assignments_in(builder.move(forall.clone()))):
            if index != kept:
                prog.erase(statement)
        with builder.statement():
            RuntimeCall(builder, "images_remote_catch_up").build()
    prog.erase(forall)
