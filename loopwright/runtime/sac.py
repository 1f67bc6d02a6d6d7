# mypy: disable-error-code="empty-body"
"""What SaC programs need of the system: arguments, exits, strings, reference counts, stacks, files and timers."""

from __future__ import annotations

from loopwright.frontends.python.native import (
    I32,
    U8,
    U64,
    Address,
    Pointer,
    Record,
    address_of,
    buffer,
    external,
    pointer_at,
    size_of,
    start_of,
    thread_local,
)
from loopwright.runtime import control, libc, memory

RLIMIT_STACK, DEEPEST_STACK = 3, 120 << 20
"""Linux leaves at least 128 MiB free below the stack."""
LONGEST_COMMAND_LINE = 1 << 17
GENERATOR_MODULUS = 1 << 46
SPARE_STACK = 2 << 20
"""For the levels until the next look at the stack, and for what the deepest calls."""
joined_arguments = buffer(U8, LONGEST_COMMAND_LINE)
stack_end: int = thread_local(0)
spare_stack: int = thread_local(0)


class Timer(Record):
    elapsed: float
    started: float
    is_running: bool
    name: Pointer[U8]
    number: I32
    unit: I32
    """These three are of an interval of the module `Benchmarking`."""


class Generator(Record):
    state: U64
    multiplier: U64


class ThreadAttributes(Record):
    state: Pointer[int] = buffer(int, 8)


@external
def fopen(path: str, mode: str) -> Address: ...


@external
def atoi(text: str) -> I32: ...


@external
def strtol(text: Pointer[U8], end: Pointer[Pointer[U8]], base: I32) -> int: ...


@external
def sscanf(text: str, template: str, *places: object) -> I32: ...


@external
def strlen(text: str) -> int: ...


@external
def strdup(text: Pointer[U8]) -> Pointer[U8]: ...


@external
def getrlimit(resource: I32, limits: Pointer[U64]) -> I32: ...


@external
def setrlimit(resource: I32, limits: Pointer[U64]) -> I32: ...


@external
def strcmp(left: str, right: str) -> I32: ...


@external
def omp_set_num_threads(count: I32) -> None: ...


@external
def pthread_self() -> int: ...


@external
def pthread_getattr_np(thread: int, attributes: ThreadAttributes) -> I32: ...


@external
def pthread_attr_init(attributes: ThreadAttributes) -> I32: ...


@external
def pthread_attr_destroy(attributes: ThreadAttributes) -> I32: ...


@external
def pthread_attr_getstack(attributes: ThreadAttributes, lowest: Pointer[int], size: Pointer[int]) -> I32: ...


@external
def pthread_attr_setstacksize(attributes: ThreadAttributes, size: int) -> I32: ...


@external
def pthread_setattr_default_np(attributes: ThreadAttributes) -> I32: ...


def deepen_stacks() -> None:
    """Makes room for recursions, in the first thread and in those to come."""
    limits, attributes = buffer(U64, 2), ThreadAttributes()
    if not getrlimit(RLIMIT_STACK, limits) and limits[0] < DEEPEST_STACK:
        limits[0] = limits[1] if limits[1] < DEEPEST_STACK else DEEPEST_STACK
        setrlimit(RLIMIT_STACK, limits)
    pthread_attr_init(attributes)
    pthread_attr_setstacksize(attributes, DEEPEST_STACK)
    pthread_setattr_default_np(attributes)
    pthread_attr_destroy(attributes)


def _find_stack() -> None:
    global stack_end, spare_stack
    attributes, lowest, size = ThreadAttributes(), 1, 0
    if not pthread_getattr_np(pthread_self(), attributes):
        pthread_attr_getstack(attributes, address_of(lowest), address_of(size))
        pthread_attr_destroy(attributes)
    stack_end, spare_stack = lowest, min(SPARE_STACK, size // 4)


def is_stack_low() -> I32:
    """Never on a stack that is not the thread's own, such as a coroutine's."""
    if not stack_end:
        _find_stack()
    here = 0
    return 1 if 0 <= int(address_of(here)) - stack_end < spare_stack else 0


def start(uses_malloc: int) -> None:
    """Takes `-mt N` out of the arguments."""
    if uses_malloc:
        memory.keep_freed()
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
    used = 0
    for position in range(control.argument_count):
        if used < LONGEST_COMMAND_LINE:
            template = " %s" if position else "%s"
            used += libc.snprintf(
                joined_arguments + used, LONGEST_COMMAND_LINE - used, template, control.arguments[position]
            )
    return joined_arguments


def length(text: str) -> I32:
    return strlen(text)


def character(text: Pointer[U8], position: I32) -> U8:
    return text[position]


def read_long(used: Pointer[I32], text: Pointer[U8], base: I32) -> int:
    end = text
    number = strtol(text, address_of(end), base)
    used[0] = int(end) - int(text)
    return number


def read_double(used: Pointer[I32], text: Pointer[U8]) -> float:
    end = text
    number = libc.strtod(text, address_of(end))
    used[0] = int(end) - int(text)
    return number


def scan_string(text: str, template: str) -> Pointer[U8]:
    """The template has one conversion, of a string. No piece of a text is longer than the text."""
    piece = libc.strndup(start_of(text), strlen(text))
    if sscanf(text, template, piece) < 1:
        piece[0] = 0
    return piece


def share(references: Pointer[Pointer[int]]) -> Pointer[int]:
    """Counts one more owner of an array. The only owner has no count."""
    if not references[0]:
        references[0] = memory.allocate(8)
        references[0][0] = 1
    references[0][0] += 1
    return references[0]


def let_go(references: Pointer[Pointer[int]]) -> I32:
    """Counts one owner less, and gives how many remain."""
    count = references[0]
    references[0] = pointer_at(0)
    remaining = count[0] - 1
    count[0] = remaining
    if not remaining:
        memory.release(count)
    return remaining


def open(error: Pointer[I32], path: str, mode: str) -> Address:
    stream = fopen(path, mode)
    error[0] = 0 if stream else libc.errno()
    # A program that ignores the error then writes to nothing, rather than through a null pointer.
    return stream if stream else fopen("/dev/null", "r")


def environment(name: str) -> Pointer[U8]:
    value = libc.getenv(name)
    return strdup(value if value else start_of(""))


def is_in_environment(name: str) -> I32:
    return 1 if libc.getenv(name) else 0


def now() -> float:
    time = libc.Timespec()
    libc.clock_gettime(libc.CLOCK_MONOTONIC, time)
    return float(time.seconds) + 1e-9 * float(time.nanoseconds)


def create_timer() -> Timer:
    return libc.calloc(1, size_of(Timer)).cast(Timer)[0]


def create_interval(name: Pointer[U8], number: I32, unit: I32) -> Timer:
    timer = create_timer()
    timer.name, timer.number, timer.unit = strdup(name), number, max(0, min(unit, 3))
    return timer


def describe_interval(number: Pointer[I32], unit: Pointer[I32], timer: Timer) -> Pointer[U8]:
    number[0], unit[0] = timer.number, timer.unit
    return strdup(timer.name)


def destroy_timer(timer: Timer) -> None:
    libc.free(timer.name)
    libc.free(address_of(timer))


def start_timer(timer: Timer) -> None:
    if not timer.is_running:
        timer.started, timer.is_running = now(), True


def stop_timer(timer: Timer) -> None:
    timer.elapsed, timer.is_running = read_timer(timer), False


def reset_timer(timer: Timer) -> None:
    timer.elapsed, timer.is_running = 0.0, False


def read_timer(timer: Timer) -> float:
    return timer.elapsed + (now() - timer.started if timer.is_running else 0.0)


def create_generator(seed: float, multiplier: float) -> Generator:
    generator = libc.malloc(size_of(Generator)).cast(Generator)[0]
    generator.state, generator.multiplier = U64(int(seed)), U64(int(multiplier))
    return generator


def next_fraction(generator: Generator) -> float:
    generator.state = generator.state * generator.multiplier % GENERATOR_MODULUS
    return float(generator.state) / float(GENERATOR_MODULUS)
