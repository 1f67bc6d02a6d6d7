# mypy: disable-error-code="empty-body"
"""One-sided MPI, through the standard ABI of MPI 5. Each image exposes its slice as a window.

A *position* is an offset in the row of all slices. Callers of the transfers hold `lock`.
Errors are fatal within MPI itself.
"""

from __future__ import annotations

from loopwright.frontends.python.native import (
    I32,
    NULL,
    Address,
    Pointer,
    address_of,
    atomic_load,
    atomic_store,
    buffer,
    external,
    table,
)
from loopwright.runtime import libc
from loopwright.runtime.images import linux, world
from loopwright.runtime.images.atomics import Operation

COMM_WORLD, INFO_NULL, BYTE, INT32, INT64 = 0x101, 0x130, 0x247, 0x250, 0x258
ANY_SOURCE, ANY_TAG, MODE_NOCHECK, THREAD_SERIALIZED, COMM_TYPE_SHARED = -1, -2, 1024, 2048, 221
NO_OP, REPLACE, SUM, BAND, BOR, BXOR = 0x3D, 0x3C, 0x21, 0x28, 0x29, 0x2A
OPERATORS = table(int, (NO_OP, REPLACE, SUM, BAND, BOR, BXOR))
"""By `Operation`."""
SPINS = 30
HELPER_MICROSECONDS = 100


@external
def MPI_Init_thread(count: Address, values: Address, wanted: I32, provided: Pointer[I32]) -> I32: ...
@external
def MPI_Finalize() -> I32: ...
@external
def MPI_Abort(communicator: int, status: I32) -> I32: ...
@external
def MPI_Comm_rank(communicator: int, rank: Pointer[I32]) -> I32: ...
@external
def MPI_Comm_size(communicator: int, size: Pointer[I32]) -> I32: ...
@external
def MPI_Comm_split_type(communicator: int, kind: I32, key: I32, info: int, made: Pointer[int]) -> I32: ...
@external
def MPI_Comm_free(communicator: Pointer[int]) -> I32: ...
@external
def MPI_Bcast(data: Address, count: I32, kind: int, root: I32, communicator: int) -> I32: ...
@external
def MPI_Iprobe(source: I32, tag: I32, communicator: int, found: Pointer[I32], status: Address) -> I32: ...
@external
def MPI_Win_create(start: Address, size: int, unit: I32, info: int, communicator: int, window: Pointer[int]) -> I32: ...
@external
def MPI_Win_free(window: Pointer[int]) -> I32: ...
@external
def MPI_Win_lock_all(assertion: I32, window: int) -> I32: ...
@external
def MPI_Win_unlock_all(window: int) -> I32: ...
@external
def MPI_Win_flush(rank: I32, window: int) -> I32: ...
@external
def MPI_Win_sync(window: int) -> I32: ...
@external
def MPI_Type_create_hindexed(
    count: I32, lengths: Pointer[I32], offsets: Pointer[int], element: int, made: Pointer[int]
) -> I32: ...
@external
def MPI_Type_commit(kind: Pointer[int]) -> I32: ...
@external
def MPI_Type_free(kind: Pointer[int]) -> I32: ...
@external
def MPI_Put(
    own: Address, count: I32, kind: int, rank: I32, at: int, count_there: I32, kind_there: int, window: int
) -> I32: ...
@external
def MPI_Compare_and_swap(
    value: Address, compare: Address, old: Address, kind: int, rank: I32, at: int, window: int
) -> I32: ...
@external
def MPI_Rget(
    own: Address,
    count: I32,
    kind: int,
    rank: I32,
    at: int,
    count_there: I32,
    kind_there: int,
    window: int,
    request: Pointer[int],
) -> I32: ...
@external
def MPI_Rget_accumulate(
    value: Address,
    count: I32,
    kind: int,
    old: Address,
    old_count: I32,
    old_kind: int,
    rank: I32,
    at: int,
    count_there: I32,
    kind_there: int,
    operator: int,
    window: int,
    request: Pointer[int],
) -> I32: ...
@external
def MPI_Test(request: Pointer[int], is_done: Pointer[I32], status: Address) -> I32: ...


window: int = 0
helper: int = 0
is_leaving: int = 0
lock = libc.Mutex()


def join() -> None:
    answer = buffer(I32, 1)
    MPI_Init_thread(NULL, NULL, THREAD_SERIALIZED, answer)
    MPI_Comm_rank(COMM_WORLD, answer)
    world.me = answer[0]
    MPI_Comm_size(COMM_WORLD, answer)
    world.count = answer[0]


def is_one_node() -> bool:
    node, size = 0, buffer(I32, 1)
    MPI_Comm_split_type(COMM_WORLD, COMM_TYPE_SHARED, 0, INFO_NULL, address_of(node))
    MPI_Comm_size(node, size)
    MPI_Comm_free(address_of(node))
    return size[0] == world.count


def from_first_image(value: int) -> int:
    MPI_Bcast(address_of(value), 1, INT64, 0, COMM_WORLD)
    return value


def expose(own_slice: Address) -> None:
    MPI_Win_create(own_slice, world.stride, 1, INFO_NULL, COMM_WORLD, address_of(window))
    MPI_Win_lock_all(MODE_NOCHECK, window)
    if linux.pthread_create(address_of(helper), NULL, _serve_meanwhile, NULL):
        world.give_up("cannot start a thread")


def _serve_meanwhile(_: Address) -> None:
    """While the image computes."""
    while not atomic_load(address_of(is_leaving)):
        libc.usleep(HELPER_MICROSECONDS)
        if not libc.pthread_mutex_trylock(lock):
            serve()
            libc.pthread_mutex_unlock(lock)


def leave() -> None:
    if window:
        atomic_store(address_of(is_leaving), 1)
        linux.pthread_join(helper, NULL)
        MPI_Win_unlock_all(window)
        MPI_Win_free(address_of(window))
    MPI_Finalize()


def abort(exit_status: int) -> None:
    libc.pthread_mutex_lock(lock)
    MPI_Abort(COMM_WORLD, exit_status)


def serve() -> None:
    """Without help from the hardware, others' accesses complete only while this image is in MPI."""
    MPI_Iprobe(ANY_SOURCE, ANY_TAG, COMM_WORLD, buffer(I32, 1), NULL)
    MPI_Win_sync(window)


def _await(request: int) -> None:
    """MPI's own waits spin, which starves the target if it needs this core."""
    is_done, rounds = buffer(I32, 1), 0
    while not MPI_Test(address_of(request), is_done, NULL) and not is_done[0]:
        rounds += 1
        if rounds > SPINS:
            linux.sched_yield()


def _complete(rank: int) -> None:
    """For operations that give no request: once a later one is answered, flushing is quick."""
    get(buffer(int, 1), rank * world.stride + world.stride - 1, 1)
    MPI_Win_flush(rank, window)


def get(target: Address, position: int, size: int) -> None:
    rank, request = position // world.stride, 0
    MPI_Rget(target, size, BYTE, rank, position % world.stride, size, BYTE, window, address_of(request))
    _await(request)


def put(source: Address, position: int, offsets: Pointer[int], lengths: Pointer[I32], count: int) -> None:
    """Some pieces of a block."""
    rank, pieces = position // world.stride, 0
    MPI_Type_create_hindexed(count, lengths, offsets, BYTE, address_of(pieces))
    MPI_Type_commit(address_of(pieces))
    MPI_Put(source, 1, pieces, rank, position % world.stride, 1, pieces, window)
    _complete(rank)
    MPI_Type_free(address_of(pieces))


def apply(operation: int, position: int, size: int, value: int, compare: int) -> int:
    rank, at, kind, old = position // world.stride, position % world.stride, INT32 if size == 4 else INT64, 0
    if operation == Operation.CAS:
        MPI_Compare_and_swap(address_of(value), address_of(compare), address_of(old), kind, rank, at, window)
        _complete(rank)
    else:
        request, operator = buffer(int, 1), OPERATORS[operation]
        MPI_Rget_accumulate(
            address_of(value), 1, kind, address_of(old), 1, kind, rank, at, 1, kind, operator, window, request
        )
        _await(request[0])
    return I32(old) if size == 4 else old
