"""How a program begins and ends.

An error or `stop` ends the process at once, unless the host has called `catch_endings`. Then it only sets `status`,
compiled code returns to the host, and the host calls `take_ending`.
"""

from __future__ import annotations

from collections.abc import Callable

from loopwright.frontends.python.native import (
    I32,
    NULL,
    U8,
    Pointer,
    Record,
    address_of,
    atomic_add,
    buffer,
    c_string,
    start_of,
    thread_local,
)
from loopwright.runtime import libc

ERROR_EXIT = 2
LONGEST_MESSAGE = 1000
NUMBER_ROOM = 40
PENDING_ENDINGS = 64


class Ending(Record):
    exit_status: int
    message: Pointer[U8] = buffer(U8, LONGEST_MESSAGE + 1)


status: I32 = thread_local(0)
"""Zero, or one more than an index into `endings`. So it tells the whole story on another thread too."""
endings = buffer(Ending, PENDING_ENDINGS)
ending_count: int = 0
is_caught: bool = False
teams: int = thread_local(0)
"""How many OpenMP regions this thread is in. It cannot leave one early, since the others would wait for it."""
exit_lock = libc.Mutex()

argument_count: int = 0
arguments: Pointer[str] = NULL

abandon_statements: Callable[[], None] | None = None
"""Input and output set these. This one gives up the calling thread's unfinished statements."""
flush_units: Callable[[bool], bool] | None = None
"""Is told whether the program is ending. Reports what could not be written, and tells whether all was."""

image: int = 0
"""Its number, if there are several. Images set this and the rest."""
run_seed: int = 0
"""Random, and the same on all images."""
start_images: Callable[[], None] | None = None
end_image: Callable[[bool, int], None] | None = None
"""Is told whether the image ends in error, and its exit status."""


def start(count: I32, values: Pointer[str]) -> None:
    global argument_count, arguments
    argument_count, arguments = count, values
    if start_images is not None:
        start_images()


def finish() -> I32:
    """Gives the exit status."""
    return _wind_up(False, 0, "", b"")


def _wind_up(is_error: bool, exit_status: int, heading: str, message: bytes) -> int:
    is_written = flush_units is None or flush_units(True)
    libc.fflush(NULL)
    if heading.encode() or message:
        libc.dprintf(2, "%s%.*s\n", heading, len(message), start_of(message))
    if end_image is not None:
        end_image(is_error, exit_status)
    return exit_status if exit_status or is_written else ERROR_EXIT


def flush_output() -> None:
    """Before another process writes."""
    if flush_units is not None:
        flush_units(False)
    libc.fflush(NULL)


def catch_endings() -> None:
    global is_caught
    is_caught = True


def take_ending() -> Ending | None:
    """Why `status` is set, if it is. This clears it."""
    global status
    ending = endings[status - 1] if status else None
    status = 0
    return ending


def end(is_error: bool, exit_status: int, heading: str, message: bytes) -> None:
    """Ends the program. The heading and the message make one line on standard error, unless both are empty."""
    global status
    if abandon_statements is not None:
        abandon_statements()
    if not is_caught or teams:
        libc.pthread_mutex_lock(exit_lock)
        libc.exit(_wind_up(is_error, exit_status, heading, message))
    if not status:
        status = atomic_add(address_of(ending_count), 1) % PENDING_ENDINGS + 1
        ending = endings[status - 1]
        ending.exit_status = exit_status
        libc.snprintf(ending.message, LONGEST_MESSAGE + 1, "%s%.*s", heading, len(message), start_of(message))


def error(where: bytes, message: bytes) -> None:
    heading = buffer(U8, LONGEST_MESSAGE)
    template = "%.*s: error: on image %ld: " if image else "%.*s: error: "
    libc.snprintf(heading, LONGEST_MESSAGE, template, len(where), start_of(where), image)
    end(True, ERROR_EXIT, c_string(heading), message)


def fail(where: str, message: str, values: Pointer[int]) -> None:
    """Each `{}` in the message shows the next value."""
    text, length = buffer(U8, LONGEST_MESSAGE + NUMBER_ROOM), 0
    rest = start_of(message)
    while rest[0] and length < LONGEST_MESSAGE:
        if rest[0] == ord("{") and rest[1] == ord("}"):
            length += libc.snprintf(text + length, NUMBER_ROOM, "%ld", values[0])
            values += 1
            rest += 2
        else:
            text[length] = rest[0]
            length += 1
            rest += 1
    error(where.encode(), text.view(length))


def stop(is_error: int, is_quiet: int, message: bytes) -> None:
    heading = "ERROR STOP " if is_error else "STOP " if start_of(message) else ""
    end(is_error != 0, is_error, "" if is_quiet else heading, b"" if is_quiet else message)


def stop_with_number(is_error: int, is_quiet: int, code: int) -> None:
    text = buffer(U8, NUMBER_ROOM)
    libc.snprintf(text, NUMBER_ROOM, "%s %ld", "ERROR STOP" if is_error else "STOP", code)
    end(is_error != 0, code, "" if is_quiet else c_string(text), b"")
