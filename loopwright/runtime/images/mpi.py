"""Images that `mpiexec` has started. Linking this module chooses them."""

from __future__ import annotations

from loopwright.frontends.python.native import Address, address_of, startup
from loopwright.runtime import control, libc
from loopwright.runtime.images import atomics, barriers, launch, mapping, network, pages, waiting, world
from loopwright.runtime.images.world import Topic

DRAIN_MICROSECONDS = 200_000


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
    mapping.create(is_same_everywhere=True)
    mapping.share()
    pages.guard()
    launch.settle(_end, cores=1)
    launch.lay_out(world.vital(mapping.coarrays.take(launch.shared_size())))
    launch.form_initial_team()
    network.expose(mapping.slice_of(world.me))
    world.communicate, control.has_guarded_pages = _communicate, True
    _tell_all(address_of(world.images[world.me].stack_start), int(mapping.stack.start))
    if not world.me:
        _tell_all(address_of(control.run_seed), control.run_seed)
    barriers.meet(world.initial, 0, b"the start")


def _communicate(operation: int, place: Address, size: int, value: int, compare: int) -> int:
    with network.lock:
        pages.send_back()
        network.serve()
        return network.apply(operation, mapping.position_of(place)[0], size, value, compare) if place else 0


def _tell_all(place: Address, value: int) -> None:
    """Each image has its own copy of what is known of the images."""
    for image in range(world.count):
        atomics.store(place + world.offset_of(image), value)


def _end(status: int, exit_status: int) -> None:
    if not status:
        # `mpiexec` drops output that it has not passed on yet.
        libc.usleep(DRAIN_MICROSECONDS)
        network.abort(exit_status)
    _tell_all(address_of(world.images[world.me].status), status)
    # The others may still use this image's memory.
    waiter = waiting.Waiter()
    for image in range(world.count):
        while not world.images[image].current_status():
            waiter.pause(image, Topic.BARRIER, b"the end")
    network.leave()
