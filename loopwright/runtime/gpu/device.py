"""The device's memory: a GPU's, or under `LOOPWRIGHT_GPU=emulate` blocks that the program's own code never sees.

Freed blocks are kept for reuse, since the driver waits for every kernel before it frees one. All work goes to one
stream, so a block may be reused while the kernels that had it are still queued.
"""

from __future__ import annotations

from loopwright.frontends.python.native import NULL, Address, Pointer, Record, address_of, buffer, c_string
from loopwright.runtime import control, libc
from loopwright.runtime.gpu import cuda

UNSTARTED, REAL, EMULATED = range(3)
ALIGNMENT = 256
"""The driver's."""
POISON = 0xFF
"""New emulated memory is not-a-number, so that what was never copied shows."""
MOST_KEPT = 64


class Block(Record):
    address: Address
    size: int


lock = libc.Mutex()
mode: int = UNSTARTED
is_traced: bool = False
least_work: int = 256
"""The host runs fewer statements than this in a small part of the time of a launch."""
kept: Pointer[Block] = buffer(Block, MOST_KEPT)
"""The oldest first."""
kept_count: int = 0


def start() -> bool:
    """Whether there is a device. If not, the program is ending."""
    global mode, is_traced, least_work
    with lock:
        if mode == UNSTARTED:
            choice, trace = libc.getenv("LOOPWRIGHT_GPU"), libc.getenv("LOOPWRIGHT_TRACE")
            is_traced = bool(trace and libc.strstr(c_string(trace), "gpu"))
            if work := libc.getenv("LOOPWRIGHT_GPU_LEAST_WORK"):
                least_work = int(libc.strtod(work, NULL))
            if not choice or not choice[0]:
                mode = REAL if cuda.start() else UNSTARTED
            elif c_string(choice).encode() == b"emulate":
                mode = EMULATED
            else:
                cuda.fail("LOOPWRIGHT_GPU has an unknown value", c_string(choice), "unset it, or set it to emulate")
        return mode != UNSTARTED


def _rounded(size: int) -> int:
    return (size + ALIGNMENT - 1) // ALIGNMENT * ALIGNMENT


def allocate(size: int) -> Address:
    """Null if there is no room."""
    global kept_count
    if mode == EMULATED:
        block: Address = NULL
        if libc.posix_memalign(address_of(block), ALIGNMENT, size):
            return NULL
        libc.memset(block, POISON, size)
        return block
    with lock:
        for index in range(kept_count - 1, -1, -1):
            if kept[index].size == _rounded(size):
                return _take(index)
        block = cuda.allocate(_rounded(size))
        while not block and kept_count and not control.status:
            cuda.release(_take(0))
            block = cuda.allocate(_rounded(size))
        return block


def _take(index: int) -> Address:
    global kept_count
    block = kept[index].address
    kept_count -= 1
    for each in range(index, kept_count):
        kept[each].address, kept[each].size = kept[each + 1].address, kept[each + 1].size
    return block


def release(block: Address, size: int) -> None:
    global kept_count
    if mode == EMULATED:
        libc.free(block)
        return
    with lock:
        if kept_count == MOST_KEPT:
            cuda.release(_take(0))
        kept[kept_count].address, kept[kept_count].size = block, _rounded(size)
        kept_count += 1


def copy(target: Address, source: Address, size: int, is_to_device: bool, name: str) -> None:
    if is_traced:
        libc.dprintf(2, "gpu: copy %s to %s, %ld bytes\n", name, "device" if is_to_device else "host", size)
    if mode == EMULATED:
        libc.memcpy(target, source, size)
    else:
        cuda.copy(target, source, size, is_to_device)


def wait() -> None:
    if mode == REAL:
        cuda.wait()
