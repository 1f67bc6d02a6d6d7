# mypy: disable-error-code="empty-body"
"""The MPI library, with any of three binary interfaces: the standard's, MPICH's, or Open MPI's.

They differ in their constants, and in whether a handle is 32 or 64 bits wide. A word that starts as zero holds either.
Whoever calls the library holds `lock`. Errors are fatal within MPI itself.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import TypeAlias

from loopwright.frontends.python.native import (
    I32,
    NULL,
    Address,
    Pointer,
    address_of,
    buffer,
    code_at,
    external,
    inline,
)
from loopwright.runtime import control, libc
from loopwright.runtime.images import linux, waiting, world
from loopwright.runtime.images.atomics import Operation

STATUS_WORDS = 4
DRAIN_MICROSECONDS = 200_000
GetVersion: TypeAlias = Callable[[Pointer[I32], Pointer[I32]], I32]


class Interface(IntEnum):
    STANDARD, MPICH, OPEN_MPI = range(3)


class Tag(IntEnum):
    LETTER, BULK, UNUSED = range(3)


@external
def MPI_Init_thread(count: Address, values: Address, wanted: I32, provided: Pointer[I32]) -> I32: ...
@external
def MPI_Query_thread(provided: Pointer[I32]) -> I32: ...
@external
def MPI_Finalize() -> I32: ...
@external
def MPI_Abort(group: int, status: I32) -> I32: ...
@external
def MPI_Comm_rank(group: int, rank: Pointer[I32]) -> I32: ...
@external
def MPI_Comm_size(group: int, size: Pointer[I32]) -> I32: ...
@external
def MPI_Comm_split_type(group: int, kind: I32, key: I32, info: int, made: Pointer[int]) -> I32: ...
@external
def MPI_Comm_dup(group: int, made: Pointer[int]) -> I32: ...
@external
def MPI_Comm_free(group: Pointer[int]) -> I32: ...
@external
def MPI_Comm_set_errhandler(group: int, handler: int) -> I32: ...
@external
def MPI_Bcast(data: Address, count: I32, kind: int, root: I32, group: int) -> I32: ...
@external
def MPI_Allgather(own: Address, count: I32, kind: int, row: Address, each: I32, row_kind: int, group: int) -> I32: ...
@external
def MPI_Allreduce(own: Address, total: Address, count: I32, kind: int, operator: int, group: int) -> I32: ...
@external
def MPI_Iallreduce(
    own: Address, total: Address, count: I32, kind: int, operator: int, group: int, request: Pointer[int]
) -> I32: ...
@external
def MPI_Isend(data: Address, count: I32, kind: int, rank: I32, tag: I32, group: int, request: Pointer[int]) -> I32: ...
@external
def MPI_Irecv(data: Address, count: I32, kind: int, rank: I32, tag: I32, group: int, request: Pointer[int]) -> I32: ...
@external
def MPI_Iprobe(rank: I32, tag: I32, group: int, found: Pointer[I32], status: Address) -> I32: ...
@external
def MPI_Test(request: Pointer[int], is_done: Pointer[I32], status: Address) -> I32: ...
@external
def MPI_Win_create_dynamic(info: int, group: int, window: Pointer[int]) -> I32: ...
@external
def MPI_Win_attach(window: int, start: Address, size: int) -> I32: ...
@external
def MPI_Win_detach(window: int, start: Address) -> I32: ...
@external
def MPI_Win_free(window: Pointer[int]) -> I32: ...
@external
def MPI_Win_lock_all(assertion: I32, window: int) -> I32: ...
@external
def MPI_Win_unlock_all(window: int) -> I32: ...
@external
def MPI_Win_flush(rank: I32, window: int) -> I32: ...
@external
def MPI_Win_flush_all(window: int) -> I32: ...
@external
def MPI_Win_flush_local(rank: I32, window: int) -> I32: ...
@external
def MPI_Type_create_hindexed(
    count: I32, lengths: Pointer[I32], offsets: Pointer[int], element: int, made: Pointer[int]
) -> I32: ...
@external
def MPI_Type_create_hvector(count: I32, length: I32, stride: int, element: int, made: Pointer[int]) -> I32: ...
@external
def MPI_Type_commit(kind: Pointer[int]) -> I32: ...
@external
def MPI_Type_free(kind: Pointer[int]) -> I32: ...
@external
def MPI_Put(own: Address, count: I32, kind: int, rank: I32, at: int, copies: I32, layout: int, window: int) -> I32: ...
@external
def MPI_Get(own: Address, count: I32, kind: int, rank: I32, at: int, copies: I32, layout: int, window: int) -> I32: ...
@external
def MPI_Rget(
    own: Address,
    count: I32,
    kind: int,
    rank: I32,
    at: int,
    copies: I32,
    layout: int,
    window: int,
    request: Pointer[int],
) -> I32: ...
@external
def MPI_Fetch_and_op(
    value: Address, old: Address, kind: int, rank: I32, at: int, operator: int, window: int
) -> I32: ...
@external
def MPI_Compare_and_swap(
    value: Address, compare: Address, old: Address, kind: int, rank: I32, at: int, window: int
) -> I32: ...


lock = libc.Mutex()
has_guests: bool = False
"""The program calls MPI too, and does not hold the lock."""
interface: int = Interface.STANDARD
everyone: int = 0
no_info: int = 0
errors_return: int = 0
errors_are_fatal: int = 0
byte: int = 0
int32: int = 0
int64: int = 0
minimum: int = 0
operators = buffer(int, len(Operation))
any_source: int = 0
no_check: int = 0
by_node: int = 0


def _find_interface() -> int:
    """MPICH has this function under both its interfaces, and gives a negative version under its own."""
    version = buffer(I32, 2)
    if get_version := linux.dlsym(NULL, "MPI_Abi_get_version"):
        code_at(get_version, GetVersion)(version, version + 1)
        if version[0] > 0:
            return Interface.STANDARD
    return Interface.OPEN_MPI if linux.dlsym(NULL, "ompi_mpi_comm_world") else Interface.MPICH


def _number(standard: int, mpich: int, open_mpi: int) -> int:
    return standard if interface == Interface.STANDARD else mpich if interface == Interface.MPICH else open_mpi


def _handle(standard: int, mpich: int, open_mpi: str) -> int:
    return _number(standard, mpich, int(linux.dlsym(NULL, open_mpi)))


def _learn_constants() -> None:
    global interface, everyone, no_info, errors_return, errors_are_fatal, byte, int32, int64, minimum
    global any_source, no_check, by_node
    interface = _find_interface()
    everyone = _handle(0x101, 0x44000000, "ompi_mpi_comm_world")
    no_info = _handle(0x130, 0x1C000000, "ompi_mpi_info_null")
    errors_are_fatal = _handle(0x141, 0x54000000, "ompi_mpi_errors_are_fatal")
    errors_return = _handle(0x143, 0x54000001, "ompi_mpi_errors_return")
    byte = _handle(0x247, 0x4C00010D, "ompi_mpi_byte")
    int32 = _handle(0x250, 0x4C000439, "ompi_mpi_int32_t")
    int64 = _handle(0x258, 0x4C00083A, "ompi_mpi_int64_t")
    minimum = _handle(0x22, 0x58000002, "ompi_mpi_op_min")
    operators[Operation.REF] = _handle(0x3D, 0x5800000E, "ompi_mpi_op_no_op")
    operators[Operation.DEFINE] = _handle(0x3C, 0x5800000D, "ompi_mpi_op_replace")
    operators[Operation.ADD] = _handle(0x21, 0x58000003, "ompi_mpi_op_sum")
    operators[Operation.AND] = _handle(0x28, 0x58000006, "ompi_mpi_op_band")
    operators[Operation.OR] = _handle(0x29, 0x58000008, "ompi_mpi_op_bor")
    operators[Operation.XOR] = _handle(0x2A, 0x5800000A, "ompi_mpi_op_bxor")
    any_source, no_check, by_node = _number(-1, -2, -1), _number(1024, 1024, 1), _number(221, 1, 0)


def join() -> None:
    _learn_constants()
    wanted, provided = _number(4096, 3, 3) if has_guests else _number(2048, 2, 2), buffer(I32, 1)
    MPI_Init_thread(NULL, NULL, wanted, provided)
    world.me, world.count = place_in(everyone)
    if provided[0] < wanted:
        refuse("this MPI does not allow calls from several threads")
    if has_guests:
        MPI_Comm_dup(everyone, address_of(everyone))


def leave() -> None:
    MPI_Finalize()


def refuse(reason: str) -> None:
    libc.dprintf(2, "error: cannot run images: %s\n", reason)
    abort(control.ERROR_EXIT)


def abort(exit_status: int) -> None:
    # `mpiexec` drops output that it has not passed on yet.
    libc.usleep(DRAIN_MICROSECONDS)
    libc.pthread_mutex_lock(lock)
    MPI_Abort(everyone, exit_status)


def place_in(group: int) -> tuple[int, int]:
    """This image's rank, and the size."""
    answers = buffer(I32, 2)
    MPI_Comm_rank(group, answers)
    MPI_Comm_size(group, answers + 1)
    return answers[0], answers[1]


def from_first(value: int, group: int) -> int:
    MPI_Bcast(address_of(value), 1, int64, 0, group)
    return value


def least(value: int) -> int:
    """Over all images."""
    found = 0
    MPI_Allreduce(address_of(value), address_of(found), 1, int64, minimum, everyone)
    return found


@inline
def is_done(request: Pointer[int]) -> bool:
    answer = buffer(I32, 1)
    MPI_Test(request, answer, buffer(int, STATUS_WORDS))
    return answer[0] != 0


def wait(request: Pointer[int]) -> None:
    """MPI's own waits may spin, which starves the other image if it needs this core."""
    waiter = waiting.Waiter()
    while not is_done(request):
        waiter.make_way()


def sender_of(tag: int) -> int:
    """Of a message that is waiting; -1 if there is none."""
    is_found, status = buffer(I32, 1), buffer(int, STATUS_WORDS)
    MPI_Iprobe(any_source, tag, everyone, is_found, status)
    return status.cast(I32)[_number(0, 2, 0)] if is_found[0] else -1


def progress() -> None:
    """Without help from the hardware, others' accesses complete only while this image is in MPI."""
    sender_of(Tag.UNUSED)
