"""Starts and ends the images of an MPI job. Linking this module chooses them."""

from __future__ import annotations

from loopwright.frontends.python.native import (
    I32,
    U8,
    address_of,
    buffer,
    c_string,
    pointer_at,
    size_of,
    startup,
)
from loopwright.runtime import control, libc
from loopwright.runtime.images import barriers, launch, linux, mapping, reports, supervisor, waiting, world
from loopwright.runtime.images.atomics import Operation
from loopwright.runtime.images.mapping import NO_FILE
from loopwright.runtime.images.mpi import access, exposure, helper, letters, library, rounds, segments
from loopwright.runtime.images.world import Topic

PATH_ROOM = 64
TOO_MANY = f"there can be at most {world.MOST_IMAGES}"
FILE_NAME = f"/memfd:{mapping.FILE_NAME}".encode()

network = world.Network()
ended: int = 0
"""Among spread images, the first counts for all."""


@startup
def prepare() -> None:
    launch.start_otherwise = _start


def _start() -> None:
    linux.signal(linux.SIGBUS, segments.report_lack_of_room)
    library.join()
    linux.signal(linux.SIGBUS, None)
    if world.count == 1:
        if library.has_guests:
            linux.atexit(library.leave)
        else:
            library.leave()
        return
    if world.count > world.MOST_IMAGES:
        library.refuse(TOO_MANY)
    control.run_seed = library.from_first(control.run_seed, library.everyone)
    node = 0
    library.MPI_Comm_split_type(library.everyone, library.by_node, world.me, library.no_info, address_of(node))
    _share_memory(node)
    segments.remove_names(segments.OF_MPICH)
    launch.settle(_end, _divide_cores(node))
    for signal in linux.FAULTS:
        linux.signal(signal, _die)
    library.MPI_Comm_free(address_of(node))
    if world.network is None:
        records = reports.vital(mapping.others.take(launch.shared_size()))
        launch.lay_out(pointer_at(library.from_first(int(records), library.everyone)))
        world.images[world.me].process = libc.getpid()
    else:
        _connect()
    launch.form_initial_team()
    helper.start()
    barriers.meet(world.initial, b"the start")


def _share_memory(node: int) -> None:
    """The images of a node map the file of its first. If any cannot, each has memory of its own."""
    position, slices = library.place_in(node)
    world.stride = library.least(mapping.largest_stride(slices))
    sharing = libc.getenv("LOOPWRIGHT_NODE_SHARING")
    is_allowed = (not sharing or c_string(sharing).encode() != b"off") and slices <= world.MOST_ON_A_NODE
    file = _file_of_the_first(node, mapping.new_file(slices * world.stride) if is_allowed and not position else NO_FILE)
    access.neighbours = reports.vital(libc.calloc(slices, size_of(int)))
    if library.least(file) == NO_FILE:
        if file != NO_FILE:
            libc.close(file)
        position, slices, file, access.neighbours[0] = 0, 1, mapping.new_file(world.stride), world.me
    else:
        library.MPI_Allgather(address_of(world.me), 1, library.int64, access.neighbours, 1, library.int64, node)
    access.neighbour_count = slices
    if slices < world.count:
        world.network = network
    mapping.create(file, slices, pointer_at(mapping.ARENA - (0 if world.network is None else position * world.stride)))
    mapping.share(position, library.place_in(node)[1])


def _file_of_the_first(node: int, own: int) -> int:
    process, file = library.from_first(libc.getpid(), node), library.from_first(own, node)
    if own != NO_FILE or file == NO_FILE:
        return own
    path, target = buffer(U8, PATH_ROOM), buffer(U8, PATH_ROOM)
    libc.snprintf(path, PATH_ROOM, "/proc/%ld/fd/%ld", process, file)
    # Should the images be in separate containers, this would be some other process's file.
    is_ours = target.view(max(linux.readlink(c_string(path), target, len(FILE_NAME)), 0)) == FILE_NAME
    return libc.open(c_string(path), libc.O_RDWR | libc.O_CLOEXEC) if is_ours else NO_FILE


def _divide_cores(node: int) -> int:
    """`mpiexec` may have given each image some of the node's."""
    own, together = linux.Mask(), linux.Mask()
    linux.sched_getaffinity(0, size_of(linux.Mask), own)
    either = library.operators[Operation.OR]
    library.MPI_Allreduce(own.words, together.words, linux.MASK_WORDS, library.int64, either, node)
    return min(launch.divide_cores(together, library.place_in(node)[1]), launch.count_of(own))


def _connect() -> None:
    network.serve, network.fence, network.apply = _serve, access.fence, access.apply
    network.nearby, network.get, network.put = access.nearby, access.get, access.put
    network.move_strided, network.meet, network.combine = access.move_strided, rounds.meet, rounds.combine
    network.signal, network.await_signal = letters.signal, letters.await_signal
    world.ended = (address_of(ended).cast(U8) + world.window_of(0)).cast(int)
    exposure.open()
    letters.open()


def _die(signal: I32) -> None:
    """`mpiexec` may name only the signal by which it ends the other images."""
    supervisor.report_signal(world.me, signal)
    libc.usleep(library.DRAIN_MICROSECONDS)
    linux.signal(signal, None)
    linux.kill(libc.getpid(), signal)


def _serve() -> None:
    with library.lock:
        library.progress()


def _end(status: int, exit_status: int) -> None:
    """The others may still use this image's memory, so it stays until all have ended."""
    if not status:
        helper.end_all(exit_status)
    waiting.set_status(world.me, status)
    if world.network is None:
        _linger_on_one_node()
    else:
        _linger_spread(reports.absence_of(world.me, status))
    helper.stop()
    if world.network is not None:
        exposure.close()
    library.leave()


def _linger_on_one_node() -> None:
    world.images[world.me].process, waiter = 0, waiting.Waiter()
    for image in range(world.count):
        while not world.images[image].current_status():
            waiter.pause(image, Topic.BARRIER, b"the end")
    waiter.finish()


def _linger_spread(absence: int) -> None:
    """The first sum is complete when all have ended. Then nobody writes, and the rest tell when all has been read."""
    _sum_unread_letters(absence)
    while _sum_unread_letters(reports.NOBODY):
        pass


def _sum_unread_letters(absence: int) -> int:
    """Meanwhile answers those that come, if there is an absence to tell."""
    own, total, request, waiter, answered = letters.sent - letters.received, 0, 0, waiting.Waiter(), -1
    with library.lock:
        add = library.operators[Operation.ADD]
        library.MPI_Iallreduce(
            address_of(own), address_of(total), 1, library.int64, add, library.everyone, address_of(request)
        )
    while True:
        while absence != reports.NOBODY and answered != letters.received:
            answered = letters.received
            letters.bid_farewell(absence)
            rounds.relay(absence)
        with library.lock:
            if library.is_done(address_of(request)):
                return total
            has_news = letters.receive_any()
        if has_news:
            waiter.rounds = 0
        waiter.make_way()
