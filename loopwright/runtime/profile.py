"""`run --profile`: a thread that looks now and then at which nest the first thread is in.

It appends lines of nanoseconds and a site's name to the file `$LOOPWRIGHT_PROFILE`, so a crash loses nothing. Each
process first writes a line with only a 0.
"""

from __future__ import annotations

from loopwright.frontends.python.native import (
    NULL,
    U8,
    Address,
    Pointer,
    address_of,
    atomic_add,
    atomic_load,
    c_string,
    pointer_at,
    startup,
    thread_local,
)
from loopwright.runtime import clocks, libc
from loopwright.runtime.images import linux

O_APPEND = 0o2000
LEAST_MICROSECONDS = 250
LOOKS_AT_FULL_RATE = 4000
"""After so many, the pause grows with the time that has passed, which keeps the file small."""

site: int = thread_local(0)
"""The address of the innermost running nest's name."""
watched: Pointer[int] = NULL
starts: int = 0


@startup
def prepare() -> None:
    global watched
    watched = address_of(site)


def enter(name: int) -> int:
    """Gives what `leave` needs."""
    global site
    # Not at startup, since images are forked after that.
    if not starts and not atomic_add(address_of(starts), 1):
        thread = 0
        linux.pthread_create(address_of(thread), NULL, _sample, NULL)
    outer, site = site, name
    return outer


def leave(outer: Pointer[int]) -> None:
    """It takes an address, as C's `cleanup` attribute gives."""
    global site
    site = outer[0]


def _sample(unused: Address) -> None:
    path = libc.getenv("LOOPWRIGHT_PROFILE")
    log = libc.open(c_string(path), libc.O_WRONLY | O_APPEND | libc.O_CLOEXEC) if path else -1
    begun = clocks.now(libc.CLOCK_MONOTONIC)
    last = begun
    is_open = libc.dprintf(log, "0\n") > 0
    while is_open:
        libc.usleep(max(LEAST_MICROSECONDS, (last - begun) // 1000 // LOOKS_AT_FULL_RATE))
        name: Pointer[U8] = pointer_at(atomic_load(watched, "monotonic"))
        now = clocks.now(libc.CLOCK_MONOTONIC)
        if name:
            is_open = libc.dprintf(log, "%ld %s\n", now - last, name) > 0
        last = now
