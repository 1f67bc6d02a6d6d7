"""Collective subroutines. Images are combined in their order, so all get the same bits in every run.

A few bytes travel with one barrier. Otherwise the images of each level share the work on the copies of its parts'
first images, in place: they fold them on the way up, and hand the result on on the way down.
"""

from __future__ import annotations

from loopwright.frontends.python.native import NULL, U8, Address, Pointer, address_of, buffer, inline, start_of
from loopwright.runtime import libc, memory, packing
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.images import barriers, mapping, reports, world
from loopwright.runtime.images.folds import Combine, Fold, Operation
from loopwright.runtime.images.reports import NOBODY, Report
from loopwright.runtime.images.world import NETWORK_PAYLOAD, PAYLOAD, RADIX, Exchange, Level, Team

BLOCK = 8192

offered: Address = NULL
"""Where the others find this image's data."""


def combine_scalar(operation: int, category: int, data: bytes, image: int, report: Report) -> None:
    fold = Fold()
    fold.operation, fold.category, fold.image = operation, category, image
    _on_scalar(fold, data, report)


def combine_array(operation: int, category: int, data: Descriptor, image: int, report: Report) -> None:
    fold = Fold()
    fold.operation, fold.category, fold.image = operation, category, image
    _on_array(fold, data, report)


def broadcast_scalar(data: bytes, image: int, report: Report) -> None:
    combine_scalar(Operation.BROADCAST, 0, data, image, report)


def broadcast_array(data: Descriptor, image: int, report: Report) -> None:
    combine_array(Operation.BROADCAST, 0, data, image, report)


def reduce_scalar(data: bytes, image: int, report: Report, combine: Combine) -> None:
    fold = Fold()
    fold.operation, fold.image, fold.combine = Operation.REDUCE, image, combine
    _on_scalar(fold, data, report)


def reduce_array(data: Descriptor, image: int, report: Report, combine: Combine) -> None:
    fold = Fold()
    fold.operation, fold.image, fold.combine = Operation.REDUCE, image, combine
    _on_array(fold, data, report)


def _on_scalar(fold: Fold, data: bytes, report: Report) -> None:
    fold.element_size = len(data)
    _run(fold, data, report)


def _on_array(fold: Fold, data: Descriptor, report: Report) -> None:
    fold.element_size, size = data.element_size, data.count() * data.element_size
    if packing.is_contiguous(data):
        _run(fold, data.address.view(size), report)
        return
    packed = reports.vital(memory.allocate(size))
    packing.pack(packed, data)
    _run(fold, packed.view(size), report)
    packing.unpack(data, packed)
    memory.release(packed)


def _run(fold: Fold, data: bytes, report: Report) -> None:
    team = world.current_team()
    has_image = fold.image != 0 or fold.operation == Operation.BROADCAST
    if not has_image or reports.is_member(fold.image, team.count, report):
        reports.conclude(combine(team, fold, data, report[2]), report)


def combine(team: Team, fold: Fold, data: bytes, where: bytes) -> int:
    """Gives the absence. Images that are not to get the result keep their data."""
    exchange = Exchange()
    exchange.signature, exchange.fold, exchange.where = fold.signature(len(data)), fold, where
    if len(data) <= (PAYLOAD if world.network is None else NETWORK_PAYLOAD):
        return _with_the_barrier(team, fold, exchange, data)
    gets_result = fold.gives_to(team.index)
    is_kept = fold.operation == Operation.BROADCAST or (world.network is None and team.count <= RADIX)
    is_reachable = world.network is not None or bool(mapping.shared_address(world.me, start_of(data)))
    if is_reachable and (gets_result or is_kept):
        return _in_place(team, fold, exchange, data)
    copy = reports.vital(memory.allocate(len(data)))
    libc.memcpy(copy, start_of(data), len(data))
    if (absence := _in_place(team, fold, exchange, copy.view(len(data)))) == NOBODY and gets_result:
        libc.memcpy(start_of(data), copy, len(data))
    memory.release(copy)
    return absence


@inline
def _with_the_barrier(team: Team, fold: Fold, exchange: Exchange, data: bytes) -> int:
    carried, gets_result = buffer(int, NETWORK_PAYLOAD // 8), fold.gives_to(team.index)
    if gets_result and fold.operation == Operation.BROADCAST:
        libc.memset(carried, 0, len(data))
    else:
        packing.copy_value(carried, start_of(data), len(data))
    exchange.data = carried.view(len(data))
    if (absence := barriers.run(team, exchange)) == NOBODY and gets_result:
        packing.copy_value(start_of(data), carried, len(data))
    return absence


def _in_place(team: Team, fold: Fold, exchange: Exchange, data: bytes) -> int:
    global offered
    if world.network is None:
        offered = mapping.shared_address(world.me, start_of(data))
    if (absence := barriers.run(team, exchange)) != NOBODY or team.count == 1:
        return absence
    if world.network is not None:
        world.network.combine(team, fold, start_of(data), len(data))
        return NOBODY
    deepest = barriers.depth_of(team.count) - 1
    for turn in range(0 if fold.operation == Operation.BROADCAST else -deepest, deepest + 1):
        if abs(turn) < team.depth:
            _work_on_share(team, team.levels[abs(turn)], fold, turn, len(data))
        barriers.meet(team, exchange.where)
    return NOBODY


@inline
def _copy_of(team: Team, index: int) -> Pointer[U8]:
    return (address_of(offered).cast(U8) + world.window_of(team.image(index))).cast(Address)[0]


def _work_on_share(team: Team, level: Level, fold: Fold, turn: int, size: int) -> None:
    """Turns before zero go up, and those after it down."""
    is_folded = turn <= 0 and fold.operation != Operation.BROADCAST
    source = _copy_of(team, level.start if turn or is_folded else fold.image - 1)
    copies, targets, target_count = buffer(Pointer[U8], RADIX), buffer(Pointer[U8], RADIX), 0
    for part in range(level.parts):
        copies[part] = _copy_of(team, level.start_of_part(part))
        is_wanted = (turn >= 0 or not part) and (team.count > RADIX or fold.gives_to(part))
        if is_wanted and (is_folded or int(copies[part]) != int(source)):
            targets[target_count] = copies[part]
            target_count += 1
    step = max(BLOCK // fold.element_size, 1) * fold.element_size if is_folded else 4 * BLOCK
    blocks, share = (size + step - 1) // step, team.index - level.start
    # The first copy takes the total itself, unless its image is to keep its data.
    is_apart = is_folded and int(targets[0]) != int(source)
    spare = reports.vital(memory.allocate(step)) if is_apart else NULL
    for block in range(blocks * share // level.size, blocks * (share + 1) // level.size):
        start, length = block * step, min(step, size - block * step)
        total = spare or source + start
        if is_apart:
            libc.memcpy(total, source + start, length)
        for part in range(1, level.parts if is_folded else 0):
            fold.apply(total, copies[part] + start, length)
        for target in range(1 if is_folded and not is_apart else 0, target_count):
            libc.memcpy(targets[target] + start, total, length)
    memory.release(spare)
