# mypy: disable-error-code="empty-body"
"""What SaC programs need of the system: arguments, the exit status, files and timers."""

from __future__ import annotations

from loopwright.frontends.python.native import I32, U8, Address, Pointer, Record, buffer, external
from loopwright.runtime import control, libc

MONOTONIC_CLOCK = 1
LONGEST_COMMAND_LINE = 1 << 17
joined_arguments = buffer(U8, LONGEST_COMMAND_LINE)


class Timer(Record):
    elapsed: float
    started: float
    is_running: bool


@external
def fopen(path: str, mode: str) -> Address: ...


@external
def atoi(text: str) -> I32: ...


@external
def strcmp(left: str, right: str) -> I32: ...


@external
def omp_set_num_threads(count: I32) -> None: ...


@external
def calloc(count: int, size: int) -> Timer: ...


def start() -> None:
    """Takes `-mt N` out of the arguments."""
    values, kept, position = control.arguments, 0, 0
    while position < control.argument_count:
        if position and position + 1 < control.argument_count and not strcmp(values[position], "-mt"):
            if atoi(values[position + 1]) < 1:
                control.end(True, control.ERROR_EXIT, "error: ", b"-mt needs a positive number of threads")
            omp_set_num_threads(atoi(values[position + 1]))
            position += 2
        else:
            values[kept] = values[position]
            kept += 1
            position += 1
    control.argument_count = kept


def finish(status: I32) -> None:
    if status:
        finish_now(status)


def finish_now(status: I32) -> None:
    control.end(False, status, "", b"")


def argument_count() -> I32:
    return control.argument_count


def argument(position: I32) -> str:
    return control.arguments[position] if 0 <= position < control.argument_count else ""


def command_line() -> Pointer[U8]:
    length = 0
    for position in range(control.argument_count):
        if length < LONGEST_COMMAND_LINE:
            template = " %s" if position else "%s"
            length += libc.snprintf(
                joined_arguments + length, LONGEST_COMMAND_LINE - length, template, control.arguments[position]
            )
    return joined_arguments


def open(error: Pointer[I32], path: str, mode: str) -> Address:
    stream = fopen(path, mode)
    error[0] = 0 if stream else libc.errno()
    # A program that ignores the error then writes to nothing, rather than through a null pointer.
    return stream if stream else fopen("/dev/null", "r")


def _now() -> float:
    time = libc.Timespec()
    libc.clock_gettime(MONOTONIC_CLOCK, time)
    return float(time.seconds) + 1e-9 * float(time.nanoseconds)


def create_timer() -> Timer:
    return calloc(3, 8)


def start_timer(timer: Timer) -> None:
    if not timer.is_running:
        timer.started, timer.is_running = _now(), True


def stop_timer(timer: Timer) -> None:
    timer.elapsed, timer.is_running = read_timer(timer), False


def reset_timer(timer: Timer) -> None:
    timer.elapsed, timer.is_running = 0.0, False


def read_timer(timer: Timer) -> float:
    return timer.elapsed + (_now() - timer.started if timer.is_running else 0.0)
