"""Replaces the loads and stores of remote places by calls of the runtime.

Such a place is still named as in `access`, by an address with the window added, but nothing may look there. Sections
move whole. Single elements go one by one, and the runtime merges those of a segment into blocks.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from xdsl.dialects.builtin import AnyFloat, IntegerType, ModuleOp, i1, i64
from xdsl.ir import Attribute, Operation, SSAValue, Use

from loopwright.analysis.places import path_of
from loopwright.dialects import coarray, prog
from loopwright.dialects.io import ops as io
from loopwright.lowering.arrays.places import has_vector_subscript
from loopwright.lowering.coarray import access
from loopwright.lowering.coarray.holdings import holdings_of
from loopwright.lowering.io.runtime_call import RuntimeCall, is_array
from loopwright.lowering.objects.catalogue import Catalogue
from loopwright.support.diagnostics import NotCovered

_INQUIRIES = ("size", "shape", "lbound", "ubound", "len")


def _uses(place: SSAValue) -> Iterator[Use]:
    """Those of a place and of its parts, as far as the first allocatable or pointer."""
    for use in list(place.uses):
        part = use.operation
        if isinstance(part, prog.PartOp) and not isinstance(part, prog.DerefOp) and use.index == 0:
            yield from _uses(part.place)
        else:
            yield use


def _needs_only_address(use: Use) -> bool:
    op = use.operation
    if isinstance(op, coarray.ControlOp):
        return op.words_of("keywords")[use.index] in ("lock", "event")
    if isinstance(op, prog.LoadOp):
        return all(_is_inquiry(each.operation) for each in op.result.uses)
    is_offer = isinstance(op, prog.CallOp) and op.symbol.data.startswith("lw_halos_")
    return is_offer or isinstance(op, coarray.AtomicOp | prog.InquireOp) or _is_inquiry(op)


def _is_inquiry(op: Operation) -> bool:
    return isinstance(op, prog.IntrinsicOp) and op.function.data in _INQUIRIES


def _is_box(use: Use) -> bool:
    return isinstance(prog.content_of(use.operation.operands[use.index]), prog.BoxType)


def is_located_only(remote: coarray.RemoteOp) -> bool:
    return all(_needs_only_address(use) and not _is_box(use) for use in _uses(remote.place))


def _is_within(op: Operation, *kinds: type[Operation]) -> bool:
    parent = op.parent_op()
    return parent is not None and (isinstance(parent, kinds) or _is_within(parent, *kinds))


def _may_change(use: Use) -> bool:
    op = use.operation
    if isinstance(op, prog.CallOp):
        is_read = op.words_of("intents")[use.index : use.index + 1] == ("in",) or (op.has("pure") and bool(op.results))
        return not is_read and op.words_of("passing")[use.index] != prog.Passing.VALUE
    return (isinstance(op, prog.IntrinsicOp) and op.has("impure")) or getattr(op, "changes_places", False)


def _element(value: SSAValue) -> Attribute:
    return prog.element_of(prog.content_of(value))


def _place_or_value(value: SSAValue) -> SSAValue:
    op = value.owner
    return op.place if isinstance(op, prog.LoadOp) and not has_vector_subscript(op.place) else value


class Transfers:
    def __init__(self, module: ModuleOp) -> None:
        self.catalogue = Catalogue(module)

    def replace(self, remotes: Iterable[coarray.RemoteOp]) -> None:
        """Reads come first, so that what a put takes for its source is on this image."""
        puts: list[prog.AssignOp | prog.StoreOp] = []
        for remote in remotes:
            base, window = remote.base, remote.window
            place = access.shifted(prog.Builder.before(remote), base, window)
            prog.replace_op(remote, place)
            access.erase_if_unused(base)
            _Access(self.catalogue, window, puts).replace_uses(place)
        for put in puts:
            _put(prog.Builder.before(put), put.value, put.place)
            prog.erase(put)


@dataclass(frozen=True)
class _Access:
    catalogue: Catalogue
    window: SSAValue
    puts: list[prog.AssignOp | prog.StoreOp]

    def replace_uses(self, remote: SSAValue) -> None:
        for use in list(_uses(remote)):
            op, builder = use.operation, prog.Builder.before(use.operation)
            place = op.operands[use.index]
            if _is_box(use):
                self._use_box(builder, use)
            elif _needs_only_address(use):
                continue
            elif isinstance(op, prog.AssignOp | prog.StoreOp):
                self.puts.append(op)
            elif isinstance(op, prog.LoadOp):
                self._load(builder, op)
            else:
                op.operands[use.index] = copy = self._copy(builder, place)
                if _may_change(use):
                    _put_back(op, copy, place)

    def _use_box(self, builder: prog.Builder, use: Use) -> None:
        op, box = use.operation, use.operation.operands[use.index]
        content = prog.content_of(box)
        assert isinstance(content, prog.BoxType)
        call = RuntimeCall(builder, "images_remote_follow").storage(box).number(self.window).where()
        pointer = call.build(prog.ref(prog.PointerType(content.target)), "pure").results[0]
        is_owned = isinstance(content, prog.AllocatableType) and not isinstance(op, prog.DerefOp | prog.InquireOp)
        op.operands[use.index] = self._fetch(builder, builder.target(pointer)) if is_owned else pointer
        if isinstance(op, prog.DerefOp):
            self.replace_uses(op.place)

    def _load(self, builder: prog.Builder, load: prog.LoadOp) -> None:
        place, element = load.place, _element(load.place)
        is_word = isinstance(element, IntegerType | AnyFloat | prog.LogicalType) and (prog.size_of(element) or 0) <= 8
        if is_word and (not is_array(place) or has_vector_subscript(place)):
            prog.replace_op(load, _words(builder, place))
        elif (assignment := self._plain_assignment_of(load)) is not None:
            call = RuntimeCall(prog.Builder.before(assignment), "images_transfers_get_strided")
            call.descriptor(assignment.place, "inout").descriptor(place).build()
            prog.erase(assignment)
            prog.erase(load)
        else:
            load.operands[0] = self._copy(builder, place)

    def _plain_assignment_of(self, load: prog.LoadOp) -> prog.AssignOp | None:
        """The statement that only copies a section to this image's variable."""
        user = load.result.get_user_of_unique_use()
        if not isinstance(user, prog.AssignOp) or user.next_op or not isinstance(user.parent_op(), prog.StatementOp):
            return None
        is_local = not isinstance(path_of(user.place).root.owner, coarray.RemoteOp | prog.ViewOp | prog.CallOp)
        is_plain = _is_block(user.place, load.place, user) and not self.catalogue.needs_ending(_element(load.place))
        return user if is_local and is_plain and not has_vector_subscript(load.place) else None

    def _copy(self, builder: prog.Builder, place: SSAValue) -> SSAValue:
        """A place here with the same value. Vector subscripts select from a copy of their whole array."""
        op = place.owner
        if isinstance(op, prog.PartOp) and has_vector_subscript(place):
            return builder.value(op.clone({op.base: self._copy(builder, op.base)}))
        copy = builder.target(access.with_lowers_of(builder, self._fetch(builder, place), place))
        return copy if copy.type == place.type else builder.value(prog.CastOp(copy, prog.content_of(place)))

    def _fetch(self, builder: prog.Builder, place: SSAValue) -> SSAValue:
        """An allocatable that lasts for the statement."""
        rank, element = prog.rank_of(prog.content_of(place)), _element(place)
        content = prog.array([None] * rank, element) if rank else element
        kind = prog.AllocatableType(content)
        call = access.with_descriptor(RuntimeCall(builder, "images_remote_fetch"), place)
        call.table(holdings_of(kind, self.catalogue)).number(self.window).where()
        return call.build(prog.ref(kind), "pure", "copies").results[0]


def _words(builder: prog.Builder, place: SSAValue) -> SSAValue:
    element, content = _element(place), prog.content_of(place)
    size = prog.size_of(element) or 0
    call = RuntimeCall(builder, "images_remote_word").add(place, prog.Passing.REFERENCE).number(size)
    words = call.build(prog.shaped_like(content, i64), "pure", "elemental").results[0]
    if isinstance(element, prog.LogicalType):
        return builder.convert(builder.apply("ne", words, 0), element)
    if isinstance(element, IntegerType):
        return builder.convert(words, element)
    return builder.apply("bitcast", builder.convert(words, IntegerType(8 * size)), kind=content)


def _is_block(target: SSAValue, source: SSAValue, statement: Operation) -> bool:
    """Whether an assignment copies all the bytes of an array, and no mask selects among them."""
    element = _element(target)
    is_whole = is_array(target) and is_array(source) and not has_vector_subscript(target)
    is_alike = element == _element(source) and prog.size_of(element) is not None
    return is_whole and is_alike and not _is_within(statement, prog.WhereOp, prog.ForallOp)


def _put(builder: prog.Builder, value: SSAValue, place: SSAValue) -> None:
    position = builder.next_op or builder.block.last_op
    assert position is not None
    if _is_block(place, value, position):
        call = RuntimeCall(builder, "images_transfers_put_strided")
        call.descriptor(place, "inout").descriptor(_place_or_value(value)).build()
        return
    # The runtime keeps what a `forall` assigns until it is over, so the construct need not.
    is_later = _is_within(position, prog.ForallOp)
    size = prog.size_of(_element(place))
    sizes = [builder.inquire(prog.Inquiry.ELEMENT_SIZE, place) if size is None else size] * 2
    if isinstance(_element(place), prog.CharacterType):
        sizes[1] = builder.value(prog.IntrinsicOp("len", {"string": value}, i64))
    call = RuntimeCall(builder, "images_remote_assign_later" if is_later else "images_remote_assign")
    call.add(place, prog.Passing.REFERENCE, "in" if is_later else "inout").number(sizes[0])
    call.add(value, prog.Passing.REFERENCE).number(sizes[1]).build(None, "elemental")


def _put_back(user: Operation, copy: SSAValue, place: SSAValue) -> None:
    """After an op that may have changed the copy that it was given."""
    assert user.parent is not None
    final, refusal = user.parent.last_op, "changing another image's variable here under MPI"
    if _is_within(user, prog.WhereOp, prog.ForallOp) or isinstance(user, io.BeginOp | io.MemberOp):
        raise NotCovered(prog.position_of(user), refusal)
    if not isinstance(final, prog.YieldOp):
        builder = prog.Builder.after(user)
        _put(builder, builder.load(copy), place)
    elif not has_vector_subscript(place):
        builder = prog.Builder.before(final)
        for index, value in enumerate(final.operands):
            if not isinstance(value.type, IntegerType):
                raise NotCovered(prog.position_of(user), refusal)
            call = RuntimeCall(builder, "images_remote_put_back").number(value)
            passed = call.descriptor(place, "inout").descriptor(copy).build(i64).results[0]
            final.operands[index] = (
                builder.apply("ne", passed, 0) if value.type == i1 else builder.convert(passed, value.type)
            )
