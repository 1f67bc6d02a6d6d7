"""Finds the strided puts and gets that may be a halo's. `runtime/halos.py` says why they are offered instead."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import combinations, groupby
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType, ModuleOp, i1, i64
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import expression_ops
from loopwright.analysis.linear import linear_form, structure_of
from loopwright.analysis.places import has_flag, may_overlap, root_of
from loopwright.dialects import coarray, prog
from loopwright.lowering.arrays.places import has_vector_subscript
from loopwright.lowering.io.runtime_call import RuntimeCall

_PLAIN = (
    *(prog.ConstantOp, prog.ApplyOp, prog.LoadOp, prog.PartOp, prog.InquireOp, prog.YieldOp),
    *(coarray.CoboundOp, coarray.WindowOp, coarray.RemoteOp),
)
_SYNCHRONISATIONS = ("sync_all", "sync_images", "sync_team", "event_post", "event_wait")


class _Transfer(NamedTuple):
    """An assignment of a section; or of an element, with the loops that run only it, from the inside out."""

    assignment: prog.AssignOp | prog.StoreOp
    load: prog.LoadOp
    loops: tuple[prog.LoopOp, ...]

    @property
    def is_put(self) -> bool:
        return _is_remote(self.assignment.place)

    @property
    def sides(self) -> tuple[SSAValue, SSAValue]:
        """The other image's, and this one's."""
        goal, source = self.assignment.place, self.load.place
        return (goal, source) if self.is_put else (source, goal)

    @property
    def statement(self) -> Operation:
        whole = self.loops[-1] if self.loops else self.assignment.parent_op()
        assert whole is not None
        return whole


@dataclass(frozen=True)
class OfferHalosPass(ModulePass):
    """Lets the owner scatter or gather the strided transfers among statements that also synchronise.

    u(0, :)[k] = u(n, :); sync all  ->  if (.not. offer(u(0, :)[k], u(n, :))) u(0, :)[k] = u(n, :); settle; sync all

    Only one thread of an image synchronises, and so only that one makes offers.
    """

    name = "offer-halos"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        settings = prog.settings_of(op)
        if settings.level < 2 or settings.check_bounds or settings.shared:
            return
        for block in _blocks_that_synchronise(op):
            for loop in [each for each in block.ops if isinstance(each, prog.LoopOp)]:
                _distribute(loop)
            for is_run, run in groupby(list(block.ops), lambda each: bool(_transfers(each))):
                if is_run:
                    _offer_all(list(run))


def _blocks_that_synchronise(module: ModuleOp) -> Iterable[Block]:
    """Also under a condition, but not in an inner loop."""
    blocks: dict[Block, None] = {}
    for op in prog.walk(module):
        if isinstance(op, coarray.ControlOp) and op.action.data in _SYNCHRONISATIONS:
            statement = op.parent_op()
            while isinstance(statement, prog.StatementOp | prog.IfOp) and statement.parent is not None:
                blocks[statement.parent], statement = None, statement.parent_op()
    return blocks


def _is_remote(place: SSAValue) -> bool:
    return isinstance(root_of(place).owner, coarray.RemoteOp)


def _transfers(op: Operation) -> list[_Transfer]:
    """There are none unless the op does nothing else."""
    if (transfer := _transfer(op)) is not None:
        return [transfer]
    if isinstance(op, prog.IfOp):
        inner = [_transfers(each) for each in (*op.then.block.ops, *op.otherwise.block.ops)]
    elif isinstance(op, prog.LoopOp) and not op.words_of("flags"):  # Those may let threads run it.
        inner = [_transfers(each) for each in op.body.block.ops]
    else:
        return []
    return [each for found in inner for each in found] if all(inner) else []


def _transfer(op: Operation, loops: tuple[prog.LoopOp, ...] = ()) -> _Transfer | None:
    if isinstance(op, prog.LoopOp):
        body = list(op.body.block.ops)
        return _transfer(body[0], (op, *loops)) if len(body) == 1 and prog.integer_value(op.range[2]) == 1 else None
    last = op.body.block.last_op if isinstance(op, prog.StatementOp) else None
    if not isinstance(last, prog.AssignOp | prog.StoreOp) or not isinstance(last.value.owner, prog.LoadOp):
        return None
    transfer = _Transfer(last, last.value.owner, loops)
    return transfer if _is_worth_offering(transfer) else None


def _distribute(loop: prog.LoopOp) -> None:
    """Gives each transfer a loop of its own, if each iteration has its own elements of every array."""
    body = list(loop.body.block.ops)
    transfers = [found for each in body if (found := _transfer(each, (loop,)))]
    if not 1 < len(transfers) == len(body) or prog.integer_value(loop.range[2]) != 1:
        return
    elements = [op for each in transfers for op in map(_selection, each.sides) if isinstance(op, prog.ElementOp)]
    slices = {op: (structure_of(op.base), [bool(_loop_of(each, [loop])) for each in op.subscripts]) for op in elements}
    if any(
        slices[one] != slices[other] and may_overlap(one.base, other.base) for one, other in combinations(slices, 2)
    ):
        return
    # What an array in another image's component overlaps is not known, and the image may be this one.
    arrays = [op.base for op in elements]
    if any(map(_is_remote, arrays)) or not _are_blind([loop], transfers, arrays):
        return
    for kept in range(len(body)):
        for index, statement in enumerate(list(prog.Builder.before(loop).move(loop.clone()).body.block.ops)):
            if index != kept:
                prog.erase(statement)
    prog.erase(loop)


def _is_worth_offering(transfer: _Transfer) -> bool:
    theirs, own = transfer.sides
    content = prog.content_of(theirs)
    is_plain = isinstance(prog.element_of(content), AnyFloat | IntegerType | ComplexType)
    # What `settle` writes must be a place that any call may write.
    is_known = transfer.is_put or has_flag(root_of(own), "target")
    if not (is_plain and is_known and _is_remote(theirs)) or _is_remote(own):
        return False
    if transfer.loops:
        return all(_counts_along(each, transfer) for each in transfer.sides) and _may_be_strided(theirs, transfer.loops)
    is_alike = prog.rank_of(content) == prog.rank_of(prog.content_of(own)) > 0
    return is_alike and not any(map(has_vector_subscript, transfer.sides)) and _may_be_strided(theirs, ())


def _selection(place: SSAValue) -> Operation | None:
    """The op that gives its subscripts."""
    op = place.owner
    return _selection(op.base) if isinstance(op, coarray.RemoteOp) else op if isinstance(op, Operation) else None


def _loop_of(subscript: SSAValue | prog.Range, loops: Sequence[prog.LoopOp]) -> prog.LoopOp | None:
    """That whose counter it is."""
    form = None if isinstance(subscript, prog.Range) else linear_form(subscript)
    terms = [(term.variable, factor) for term, factor in form.terms.items()] if form and not form.constant else []
    return next((loop for loop in loops if terms == [(loop.counter, 1)]), None)


def _counts_along(place: SSAValue, transfer: _Transfer) -> bool:
    """Whether the loops go through a section of its array, in the order of its elements."""
    element, loops = _selection(place), transfer.loops
    if not isinstance(element, prog.ElementOp):
        return False
    moving = {each: loop for each in element.subscripts if (loop := _loop_of(each, loops))}
    ranges = [bound for loop in loops for bound in loop.range]
    counting = {op for each in moving for op in expression_ops(each)}
    others = [op for each in (place, *ranges) for op in expression_ops(each) if op not in counting]
    is_fixed = not any(isinstance(op, prog.LoadOp) and op.place in [each.counter for each in loops] for op in others)
    return is_fixed and tuple(moving[each] for each in element.subscripts if each in moving) == loops


def _may_be_strided(place: SSAValue, loops: Sequence[prog.LoopOp]) -> bool:
    op = _selection(place)
    if not isinstance(op, prog.SectionOp | prog.ElementOp):
        return False
    first = op.subscripts[0]
    if not isinstance(first, prog.Range):
        return _loop_of(first, loops) is None or len(loops) > 1
    return first.step is not None or (first != prog.Range() and prog.rank_of(prog.content_of(place)) > 1)


def _offer_all(run: list[Operation]) -> None:
    """Nothing between an offer and the end of the run may see whether it is complete."""
    transfers = [each for op in run for each in _transfers(op)]
    if not _are_blind(run, transfers, [each.assignment.place for each in transfers if not each.is_put]):
        return
    builder = prog.Builder.after(run[-1])
    with builder.statement():
        RuntimeCall(builder, "halos_settle").build()
    for transfer in transfers:
        _offer(transfer)


def _are_blind(run: list[Operation], transfers: Sequence[_Transfer], written: Sequence[SSAValue]) -> bool:
    """Whether nothing but the transfers themselves reads these places, or another image."""
    moves = {op for each in transfers for op in (each.assignment, each.load)}
    others = (op for each in run for op in prog.walk(each) if op not in moves)
    return all(isinstance(op, prog.StatementOp | prog.IfOp | prog.LoopOp) or _is_blind(op, written) for op in others)


def _is_blind(op: Operation, written: Sequence[SSAValue]) -> bool:
    if isinstance(op, prog.LoadOp):
        return not _is_remote(op.place) and not any(may_overlap(op.place, each) for each in written)
    return isinstance(op, _PLAIN) or (isinstance(op, coarray.QueryOp) and not op.values)


def _offer(transfer: _Transfer) -> None:
    builder = prog.Builder.before(transfer.statement)
    remote = root_of(transfer.sides[0]).owner
    assert isinstance(remote, coarray.RemoteOp)

    def is_declined() -> SSAValue:
        copies: dict[SSAValue, SSAValue] = {}
        call = RuntimeCall(builder, "halos_offer").number(int(transfer.is_put))
        for side in transfer.sides:
            call.descriptor(_whole(builder, side, transfer.loops, copies), "inout")
        return builder.apply("eq", call.number(builder.copy(remote.window, copies)).build(i64).results[0], 0)

    def is_empty() -> SSAValue:
        """Then the image need not exist."""
        tests = [builder.apply("gt", *map(builder.copy, loop.range[:2])) for loop in transfer.loops]
        return reduce(partial(builder.apply, "or"), tests)

    with builder.if_(lambda: _either(builder, is_empty, is_declined) if transfer.loops else is_declined()) as choice:
        builder.move(transfer.statement)
    with builder.inside(choice.otherwise):
        for loop in transfer.loops:
            with builder.statement():
                builder.store(builder.apply("add", builder.copy(loop.range[1]), 1), loop.counter)


def _either(builder: prog.Builder, first: Callable[[], SSAValue], second: Callable[[], SSAValue]) -> SSAValue:
    choice = builder.add(prog.ConditionalOp(first(), i1))
    builder.fill(choice.then, lambda: [builder.constant(1, i1)])
    builder.fill(choice.otherwise, lambda: [second()])
    return choice.result


def _whole(
    builder: prog.Builder, place: SSAValue, loops: Sequence[prog.LoopOp], copies: dict[SSAValue, SSAValue]
) -> SSAValue:
    """A copy of a section; or for an element, all that the loops go through."""
    op = place.owner
    if not loops:
        return builder.copy(place, copies)
    if isinstance(op, coarray.RemoteOp):
        return builder.value(coarray.RemoteOp(_whole(builder, op.base, loops, copies), builder.copy(op.window, copies)))
    assert isinstance(op, prog.ElementOp)
    base = builder.copy(op.base, copies)
    subscripts = [
        prog.Range(*map(builder.copy, loop.range[:2])) if (loop := _loop_of(each, loops)) else builder.copy(each)
        for each in op.subscripts
    ]
    return builder.value(prog.SectionOp(base, subscripts))
