"""Images that `mpiexec` has started. Linking this module chooses them."""

from __future__ import annotations

from loopwright.frontends.python.native import U8, Address, address_of, buffer, c_string, pointer_at, startup
from loopwright.runtime import control, libc
from loopwright.runtime.images import atomics, barriers, launch, linux, mapping, network, pages, waiting, world
from loopwright.runtime.images.world import Topic

DRAIN_MICROSECONDS = 200_000
PATH_ROOM = 64
FILE_NAME = f"/memfd:{mapping.FILE_NAME}".encode()


@startup
def prepare() -> None:
    launch.start_otherwise = _start


def _start() -> None:
    network.join()
    if world.count == 1:
        network.leave()
        return
    if world.count > world.MOST_IMAGES:
        libc.dprintf(2, "error: there can be at most %ld images\n", world.MOST_IMAGES)
        network.abort(control.ERROR_EXIT)
    control.run_seed = network.from_first_image(control.run_seed)
    sharing = libc.getenv("LOOPWRIGHT_NODE_SHARING")
    is_allowed = network.from_first_image(not sharing or c_string(sharing).encode() != b"off")
    if is_allowed and network.is_one_node():
        _start_on_one_node()
    else:
        _start_across_nodes()
    launch.form_initial_team()
    _tell_all(address_of(world.images[world.me].stack_start), int(mapping.stack.start))
    barriers.meet(world.initial, 0, b"the start")


def _start_on_one_node() -> None:
    """All map the first image's file, and need MPI no more."""
    file, path = -1 if world.me else mapping.new_file(), buffer(U8, PATH_ROOM)
    process = network.from_first_image(libc.getpid())
    libc.snprintf(path, PATH_ROOM, "/proc/%ld/fd/%ld", process, network.from_first_image(file))
    if world.me:
        # Should the images be in separate containers, this would be some other process's file.
        target = buffer(U8, PATH_ROOM)
        is_ours = target.view(max(linux.readlink(c_string(path), target, len(FILE_NAME)), 0)) == FILE_NAME
        if not is_ours or (file := libc.open(c_string(path), libc.O_RDWR | libc.O_CLOEXEC)) < 0:
            world.give_up("cannot reach the memory of image 1; set LOOPWRIGHT_NODE_SHARING=off")
    mapping.create(file, is_same_everywhere=True)
    mapping.share()
    launch.settle(_end, launch.divide_cores())
    launch.lay_out(pointer_at(network.from_first_image(int(_take_records()))))


def _start_across_nodes() -> None:
    mapping.create(mapping.new_file(), is_same_everywhere=True)
    mapping.share()
    pages.guard()
    launch.settle(_end, cores=1)
    launch.lay_out(_take_records())
    network.expose(mapping.slice_of(world.me))
    world.communicate, control.has_guarded_pages = _communicate, True


def _take_records() -> Address:
    return world.vital(mapping.coarrays.take(launch.shared_size()))


def _communicate(operation: int, place: Address, size: int, value: int, compare: int) -> int:
    with network.lock:
        pages.send_back()
        network.serve()
        return network.apply(operation, mapping.position_of(place)[0], size, value, compare) if place else 0


def _tell_all(place: Address, value: int) -> None:
    """Across nodes, each image has its own copy of what is known of the images."""
    for step in range(1 if world.communicate is None else world.count):
        atomics.store(place + step * world.stride, value)


def _end(status: int, exit_status: int) -> None:
    if not status:
        # `mpiexec` drops output that it has not passed on yet.
        libc.usleep(DRAIN_MICROSECONDS)
        network.abort(exit_status)
    _tell_all(address_of(world.images[world.me].status), status)
    waiting.set_status(world.me, status)
    # The others may still use this image's memory.
    waiter = waiting.Waiter()
    for image in range(world.count):
        while not world.images[image].current_status():
            waiter.pause(image, Topic.BARRIER, b"the end")
    waiter.finish()
    network.leave()
