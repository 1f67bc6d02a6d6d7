"""Finds the strided puts that only a synchronisation follows. `runtime/halos.py` says why they are offered instead."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import AnyFloat, IntegerType, ModuleOp, i64
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import coarray, prog
from loopwright.lowering.io.runtime_call import RuntimeCall

_LOCAL_READS = (
    prog.ConstantOp,
    prog.ApplyOp,
    prog.LoadOp,
    prog.PartOp,
    prog.InquireOp,
    prog.YieldOp,
    coarray.CoboundOp,
)


@dataclass(frozen=True)
class OfferHalosPass(ModulePass):
    """Lets the receiver scatter a strided put that comes just before `sync images` or `sync all`.

    u(0, :)[k] = u(n, :); sync all  ->  if (.not. offer(u(0, :)[k], u(n, :))) u(0, :)[k] = u(n, :); settle; sync all
    """

    name = "offer-halos"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        settings = prog.settings_of(op)
        if settings.level < 2 or settings.check_bounds or settings.shared:
            return
        for sync in [each for each in prog.walk(op) if isinstance(each, coarray.ControlOp)]:
            statement = sync.parent_op()
            if sync.action.data in ("sync_images", "sync_all") and statement and (puts := _puts_before(statement)):
                for put in puts:
                    _offer(put)
                builder = prog.Builder.before(statement)
                with builder.statement():
                    RuntimeCall(builder, "halos_settle").build()


def _puts_before(statement: Operation) -> list[prog.AssignOp]:
    """Nothing between such a put and the statement can see whether it is complete."""
    puts: list[prog.AssignOp] = []
    earlier = statement.prev_op
    while earlier is not None and (found := _only_puts(earlier)) is not None:
        puts += found
        earlier = earlier.prev_op
    return puts


def _only_puts(op: Operation) -> list[prog.AssignOp] | None:
    if isinstance(op, prog.StatementOp):
        last = op.body.block.last_op
        return [last] if isinstance(last, prog.AssignOp) and _is_strided_put(last) else None
    if not isinstance(op, prog.IfOp) or not all(map(_is_local_read, op.test.block.ops)):
        return None
    inner = [_only_puts(each) for region in (op.then, op.otherwise) for each in region.block.ops]
    return None if None in inner else [put for found in inner for put in found or ()]


def _is_local_read(op: Operation) -> bool:
    return isinstance(op, _LOCAL_READS) or (isinstance(op, coarray.QueryOp) and not op.values)


def _is_strided_put(assignment: prog.AssignOp) -> bool:
    remote, content = assignment.place.owner, prog.content_of(assignment.place)
    element = prog.element_of(content)
    is_plain = isinstance(element, AnyFloat | IntegerType) and prog.size_of(element) in (4, 8)
    if not isinstance(remote, coarray.RemoteOp) or not is_plain or prog.rank_of(content) != 1:
        return False
    if not isinstance(assignment.value.owner, prog.LoadOp) or prog.rank_of(assignment.value.type) != 1:
        return False
    assert assignment.parent is not None
    others = [op for op in assignment.parent.ops if op not in (assignment, remote, remote.window.owner)]
    has_vectors = any(isinstance(op, prog.SectionOp) and any(prog.rank_of(v.type) for v in op.values) for op in others)
    return all(map(_is_local_read, others)) and not has_vectors and _may_be_strided(remote.base)


def _may_be_strided(place: SSAValue) -> bool:
    section = place.owner
    first = section.subscripts[0] if isinstance(section, prog.SectionOp) else None
    return first is not None and not (isinstance(first, prog.Range) and first.step is None)


def _offer(put: prog.AssignOp) -> None:
    statement, remote, load = put.parent_op(), put.place.owner, put.value.owner
    assert statement is not None and isinstance(remote, coarray.RemoteOp) and isinstance(load, prog.LoadOp)
    builder = prog.Builder.before(statement)

    def is_declined() -> SSAValue:
        copies: dict[SSAValue, SSAValue] = {}
        destination, source, window = (builder.copy(each, copies) for each in (put.place, load.place, remote.window))
        call = RuntimeCall(builder, "halos_offer").descriptor(destination, "inout").descriptor(source).number(window)
        return builder.apply("eq", call.build(i64).results[0], 0)

    with builder.if_(is_declined):
        builder.move(statement)
