"""One launch: its arguments, the shape of its grid, and the copies before and after it.

Compiled code calls `begin`, then `add_word` or `add_place` for each argument, and then `run`.
"""

from __future__ import annotations

from collections.abc import Callable

from loopwright.dialects.offload import AXES, MOST_ARGUMENTS, MOST_PARTIAL_RESULTS, TILE_THREADS, WARP, Role, Shape
from loopwright.frontends.python.native import (
    Address,
    Pointer,
    Record,
    buffer,
    pointer_at,
    size_of,
    thread_local,
)
from loopwright.runtime import control, libc
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.gpu import calls, cuda, device, mirrors, twins
from loopwright.runtime.threads import omp_get_level

WORD, OFFSET, READ, WRITE, LOOSE_READ, LOOSE_WRITE, COPY_IN, COPY, PARTIALS, WORKSPACE = range(len(Role))
POINTS, TILES, ROWS = range(len(Shape))
TURNS_IN_A_ROW = 16
"""For each thread, to outweigh the combining of their results."""
DEEPEST_BLOCK = 64
MOST_BLOCKS_ALONG_X, MOST_BLOCKS_ALONG_Y = (1 << 31) - 1, (1 << 16) - 1
LARGEST_WORKSPACE = 2 << 30
LARGEST_UNTESTED = 16 << 20


class Program(Record):
    """The kernels of one object."""

    ptx: str
    module: Address


class Kernel(Record):
    """`lowering/gpu/runtime_calls.py` lays these out."""

    program: Program
    name: str
    emulate: Callable[[Pointer[int], Pointer[int]], None]
    """Is given the arguments and the shape."""
    function: Address
    shared_bytes: int
    threads: int
    shape: int


class Argument(Record):
    role: int
    value: int
    low: int
    high: int
    element_size: int
    name: str


class Launch(Record):
    number: int
    count: int
    arguments: Pointer[Argument]
    words: Pointer[int]
    shape: Pointer[int] = buffer(int, 3 * AXES)
    """Of the grid, and then of a block. For the emulator, the place of one block follows."""


own = thread_local(Launch())


def begin() -> None:
    if not own.arguments:
        own.arguments = mirrors.allocated(libc.calloc(MOST_ARGUMENTS, size_of(Argument)))
        own.words = mirrors.allocated(libc.calloc(MOST_ARGUMENTS, size_of(int)))
    own.number, own.count = own.number + 1, 0


def add_word(role: int, value: int) -> None:
    argument = own.arguments[own.count]
    argument.role, argument.value, argument.low, argument.high, argument.name = role, value, 0, 0, "work arrays"
    own.count += 1


def add_place(role: int, place: Descriptor | None, name: str) -> None:
    add_word(role, 0)
    if place is not None:
        argument = own.arguments[own.count - 1]
        argument.value, argument.element_size, argument.name = int(place.address), place.element_size, name
        argument.low, argument.high = mirrors.span_of(place)


def _is_array(argument: Argument) -> bool:
    return READ <= argument.role <= LOOSE_WRITE and argument.low < argument.high


def _is_loose(argument: Argument) -> bool:
    return argument.role == LOOSE_READ or argument.role == LOOSE_WRITE


def _why_not(work: int) -> str:
    """Why the host should do the work, if it should."""
    if omp_get_level() or calls.shared_loops:
        return "the host's threads are at work"
    is_on_device = False
    for index in range(own.count):
        argument = own.arguments[index]
        if _is_array(argument):
            size = argument.high - argument.low
            if _is_loose(argument) and size > LARGEST_UNTESTED and not twins.is_readable(argument.low + size // 2):
                return "its subscripts cannot be bounded"
            is_on_device = is_on_device or (
                work < device.least_work and mirrors.is_newer_on_device(argument.low, argument.high)
            )
    return "it is too small" if work < device.least_work and not is_on_device else ""


def _power_of_two(least: int, most: int) -> int:
    power = 1
    while power < least and power < most:
        power *= 2
    return power


def _choose_shape(kernel: Kernel, extents: Pointer[int]) -> int:
    """Gives the number of blocks. It depends on the sizes alone, and so do the bits of a reduction."""
    grid, block, threads = own.shape, own.shape + AXES, kernel.threads
    if kernel.shape == TILES:
        block[0], block[1], block[2] = TILE_THREADS, TILE_THREADS, 1
    elif kernel.shape == ROWS:
        block[0], block[1], block[2] = max(_power_of_two(extents[0] // TURNS_IN_A_ROW, threads), WARP), 1, 1
        extents[0] = 1
    else:
        # A compact block shares the most neighbours of a stencil.
        row = _power_of_two(extents[0], WARP)
        block[1] = _power_of_two(extents[1], threads // row // min(extents[2], 2))
        block[2] = _power_of_two(extents[2], min(threads // (row * block[1]), DEEPEST_BLOCK))
        block[0] = threads // (block[1] * block[2])
    most, workspace = 1 << 62, 0
    for index in range(own.count):
        workspace += own.arguments[index].value if own.arguments[index].role == WORKSPACE else 0
        most = MOST_PARTIAL_RESULTS if own.arguments[index].role == PARTIALS else most
    if workspace:
        most = min(most, max(LARGEST_WORKSPACE // threads // workspace, 1))
    blocks = 1
    for axis in range(AXES):
        needed = (extents[axis] - 1) // block[axis] + 1
        grid[axis] = min(min(needed, most // blocks), MOST_BLOCKS_ALONG_Y if axis else MOST_BLOCKS_ALONG_X)
        blocks *= grid[axis]
    return blocks


def _bring_arrays() -> None:
    is_shared = control.image > 0 or calls.foreign_callers > 0
    for index in range(own.count):
        argument = own.arguments[index]
        if _is_array(argument):
            size = argument.element_size
            unit = size if (size == 4 or size == 8) and argument.low % size == 0 else 1
            is_written = argument.role == WRITE or argument.role == LOOSE_WRITE
            mirrors.cover(argument.low, argument.high, unit, _is_loose(argument), is_shared and is_written)
    for index in range(own.count):
        if _is_array(own.arguments[index]):
            mirrors.holding(own.arguments[index].low).pinned_by = own.number
    for index in range(own.count):
        argument = own.arguments[index]
        own.words[index] = argument.value if argument.role == WORD else 0
        if _is_array(argument) and not control.status:
            mirror = mirrors.holding(argument.low)
            mirror.name = argument.name
            mirrors.lend(mirror, argument.low, argument.high, own.number)
            own.words[index] = int(mirror.on_device(argument.value))


def _own_size(argument: Argument, blocks: int, threads: int) -> int:
    """Of the device memory that an argument has for this launch alone."""
    if argument.role == WORKSPACE:
        return argument.value * blocks * threads
    if argument.role == PARTIALS:
        return argument.element_size * blocks
    return argument.high - argument.low if argument.role >= COPY_IN else 0


def _bring_others(blocks: int, threads: int) -> None:
    for index in range(own.count):
        argument = own.arguments[index]
        if (size := _own_size(argument, blocks, threads)) > 0 and not control.status:
            block = mirrors.allocate(size, own.number, argument.name)
            own.words[index] = int(block)
            if block and argument.role <= COPY:
                device.copy(block, pointer_at(argument.low), size, True, argument.name)


def _digit(number: int, extents: Pointer[int], axis: int) -> int:
    """Where a box's element of this number lies along an axis."""
    for each in range(axis):
        number //= extents[each]
    return number % extents[axis]


def _emulate(kernel: Kernel) -> None:
    """Last to first, so that a block that counted on an earlier one gives a wrong result."""
    grid, place = own.shape, own.shape + 2 * AXES
    for block in range(grid[0] * grid[1] * grid[2] - 1, -1, -1):
        for axis in range(AXES):
            place[axis] = _digit(block, grid, axis)
        kernel.emulate(own.words, own.shape)


def _start(kernel: Kernel) -> None:
    if device.is_traced:
        shape = own.shape
        template = "gpu: launch %s, grid %ldx%ldx%ld, block %ldx%ldx%ld\n"
        libc.dprintf(2, template, kernel.name, shape[0], shape[1], shape[2], shape[3], shape[4], shape[5])
    if device.mode == device.EMULATED:
        _emulate(kernel)
        return
    with device.lock:
        if not kernel.program.module:
            kernel.program.module = cuda.load(kernel.program.ptx)
        if kernel.program.module and not kernel.function:
            kernel.function = cuda.find(kernel.program.module, kernel.name)
    addresses = buffer(Address, MOST_ARGUMENTS)
    for index in range(own.count):
        addresses[index] = own.words + index
    if kernel.function:
        cuda.launch(kernel.function, kernel.name, own.shape, kernel.shared_bytes, addresses)


def _cover(kernel: Kernel, extents: Pointer[int]) -> None:
    """Starts as many grids as the axes with an offset need, which is nearly always one."""
    counts, lengths = buffer(int, AXES), buffer(int, AXES)
    for axis in range(AXES):
        counts[axis], lengths[axis] = 1, own.shape[axis] * own.shape[AXES + axis]
    for index in range(own.count):
        if own.arguments[index].role == OFFSET:
            along = own.arguments[index].value
            counts[along] = (extents[along] - 1) // lengths[along] + 1
    for grid in range(counts[0] * counts[1] * counts[2]):
        for index in range(own.count):
            if own.arguments[index].role == OFFSET:
                along = own.arguments[index].value
                own.words[index] = _digit(grid, counts, along) * lengths[along]
        if not control.status:
            _start(kernel)


def _take_results(blocks: int, threads: int) -> None:
    for index in range(own.count):
        argument, block = own.arguments[index], pointer_at(own.words[index])
        if _is_array(argument) and (argument.role == WRITE or argument.role == LOOSE_WRITE) and not control.status:
            mirrors.note_written(argument.low, argument.high)
        if block and (size := _own_size(argument, blocks, threads)) > 0:
            if (argument.role == COPY or argument.role == PARTIALS) and not control.status:
                device.copy(pointer_at(argument.low), block, size, False, argument.name)
            device.release(block, size)


def run(kernel: Kernel, work: int, along_x: int, along_y: int, along_z: int) -> int:
    """Gives the number of blocks, or zero if the host is to do the work."""
    if not device.start() or work <= 0:
        return 0
    reason = _why_not(work)
    if reason.encode():
        if device.is_traced:
            libc.dprintf(2, "gpu: the host runs %s, since %s\n", kernel.name, reason)
        return 0
    extents = buffer(int, AXES)
    extents[0], extents[1], extents[2] = max(along_x, 1), max(along_y, 1), max(along_z, 1)
    blocks = _choose_shape(kernel, extents)
    _bring_arrays()
    _bring_others(blocks, kernel.threads)
    _cover(kernel, extents)
    _take_results(blocks, kernel.threads)
    return blocks
