"""Gets and puts, atomic subroutines, events and locks."""

from __future__ import annotations

from loopwright.frontends.python.native import I32, U8, Address, Pointer, size_of
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.images import atomics, events, locks, reports, transfers
from loopwright.runtime.images.atomics import Operation
from loopwright.runtime.images.reports import NOBODY
from loopwright.runtime.prif.arguments import Array, Handle, Stat, coarray_of, place_of, report, tell_failure, window_of


def transfer(
    is_put: int,
    image_num: Pointer[I32],
    coarray_handle: Handle,
    offset: Pointer[int],
    remote_ptr: Pointer[Address],
    current_image_buffer: Pointer[Address],
    size_in_bytes: Pointer[int],
    remote_stride: Array | None,
    current_image_stride: Array | None,
    element_size: Pointer[int],
    extent: Array | None,
    notify_coarray_handle: Handle,
    notify_offset: Pointer[int],
    notify_ptr: Pointer[Address],
    stat: Stat,
    errmsg: Array | None,
) -> None:
    window, own = window_of(image_num), current_image_buffer[0]
    place = place_of(window, coarray_handle, offset, remote_ptr)
    if extent is not None and remote_stride is not None and current_image_stride is not None:
        remote = _describe(Descriptor(), place, element_size[0], extent, remote_stride)
        local = _describe(Descriptor(), own, element_size[0], extent, current_image_stride)
        if is_put:
            transfers.put_strided(remote, local)
        else:
            transfers.get_strided(local, remote)
    elif is_put:
        transfers.put(place, own, size_in_bytes[0])
    else:
        transfers.get(own, place, size_in_bytes[0])
    if notify_coarray_handle or notify_ptr:
        atomics.fence()
        events.post(place_of(window, notify_coarray_handle, notify_offset, notify_ptr), window, report(stat, errmsg))
    else:
        tell_failure(window, stat)


def _describe(array: Descriptor, start: Address, element_size: int, extents: Array, strides: Array) -> Descriptor:
    array.address, array.element_size, array.rank = start, element_size, extents.length()
    for index in range(array.rank):
        array.dimensions[index].extent, array.dimensions[index].stride = extents.word(index)[0], strides.word(index)[0]
    return array


def atomic(
    operation: int,
    image_num: Pointer[I32],
    coarray_handle: Handle,
    offset: Pointer[int],
    atom_remote_ptr: Pointer[Address],
    value: Pointer[I32],
    old: Pointer[I32],
    compare: Pointer[I32],
    new: Pointer[I32],
    stat: Stat,
) -> None:
    window = window_of(image_num)
    atom = place_of(window, coarray_handle, offset, atom_remote_ptr)
    operand = new[0] if new else 0 if operation == Operation.REF else value[0]
    held = atomics.apply(operation, atom, size_of(I32), operand, compare[0] if compare else 0)
    if old or operation == Operation.REF:
        (old or value)[0] = held
    tell_failure(window, stat)


def event_post(
    image_num: Pointer[I32],
    coarray_handle: Handle,
    offset: Pointer[int],
    event_var_ptr: Pointer[Address],
    stat: Stat,
    errmsg: Array | None,
) -> None:
    window = window_of(image_num)
    events.post(place_of(window, coarray_handle, offset, event_var_ptr), window, report(stat, errmsg))


def wait(
    event_var_ptr: Pointer[Address],
    notify_var_ptr: Pointer[Address],
    until_count: Pointer[int],
    stat: Stat,
    errmsg: Array | None,
) -> None:
    events.wait((event_var_ptr or notify_var_ptr)[0], until_count[0] if until_count else 1, report(stat, errmsg))


def event_query(event_var_ptr: Pointer[Address], count: Pointer[int], stat: Stat) -> None:
    count[0] = atomics.apply(Operation.REF, event_var_ptr[0], size_of(int), 0, 0)
    reports.conclude(NOBODY, report(stat, None))


def lock(
    is_unlock: int,
    image_num: Pointer[I32],
    coarray_handle: Handle,
    offset: Pointer[int],
    lock_var_ptr: Pointer[Address],
    acquired_lock: Pointer[U8],
    stat: Stat,
    errmsg: Array | None,
) -> None:
    variable = place_of(window_of(image_num), coarray_handle, offset, lock_var_ptr)
    if is_unlock:
        locks.unlock(variable, report(stat, errmsg))
    else:
        locks.lock(variable, acquired_lock.view(1 if acquired_lock else 0), report(stat, errmsg))


def critical(critical_coarray: Handle, stat: Stat, errmsg: Array | None) -> None:
    locks.enter_critical(coarray_of(critical_coarray).data, report(stat, errmsg))


def end_critical(critical_coarray: Handle) -> None:
    locks.leave_critical(coarray_of(critical_coarray).data)
