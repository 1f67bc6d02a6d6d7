# mypy: disable-error-code="empty-body"
"""The parts of Linux's C library that the runtime uses."""

from __future__ import annotations

import platform
from collections.abc import Callable

from loopwright.frontends.python.native import (
    F32,
    F128,
    I32,
    U8,
    U16,
    U32,
    Address,
    Pointer,
    Record,
    buffer,
    external,
    inline,
)

EPERM, EINTR, ENOMEM, EACCES, EISDIR, EROFS = 1, 4, 12, 13, 21, 30
O_RDONLY, O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_CLOEXEC = 0, 1, 2, 0o100, 0o200, 0o1000, 0o2000000
SEEK_SET, SEEK_CUR = 0, 1
PATH_MAX = 4096
X_OK, W_OK, R_OK = 1, 2, 4
AT_FDCWD, AT_EMPTY_PATH, STATX_BASIC_STATS = -100, 0x1000, 0x7FF
S_IFMT, S_IFREG, S_IFDIR = 0o170000, 0o100000, 0o040000
FE_TONEAREST = 0
FE_UPWARD, FE_TOWARDZERO = (0x400000, 0xC00000) if platform.machine() == "aarch64" else (0x800, 0xC00)
MADV_HUGEPAGE = 14
SC_PAGESIZE, SC_PHYS_PAGES = 30, 85
CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_PROCESS_CPUTIME_ID = 0, 1, 2


class Mutex(Record):
    """For `with`. It needs no initialising, and is not recursive."""

    state: Pointer[int] = buffer(int, 6)

    @inline
    def __enter__(self) -> None:
        pthread_mutex_lock(self)

    @inline
    def __exit__(self, *_: object) -> None:
        pthread_mutex_unlock(self)


class Timespec(Record):
    seconds: int
    nanoseconds: int


class BrokenTime(Record):
    second: I32
    minute: I32
    hour: I32
    day: I32
    month: I32
    year: I32
    weekday: I32
    yearday: I32
    is_summer: I32
    offset: int
    zone: Address


class Usage(Record):
    user_seconds: int
    user_microseconds: int
    system_seconds: int
    system_microseconds: int
    counts: Pointer[int] = buffer(int, 14)


class Statx(Record):
    head: Pointer[U32] = buffer(U32, 7)
    mode: U16
    inode: int
    size: int
    middle: Pointer[int] = buffer(int, 11)
    device: int
    tail: Pointer[int] = buffer(int, 14)


@inline
def errno() -> int:
    return __errno_location()[0]


@inline
def set_errno(number: int) -> None:
    __errno_location()[0] = number


@external
def __errno_location() -> Pointer[I32]: ...
@external
def strerror(number: I32) -> str: ...
@external
def malloc(size: int) -> Address: ...
@external
def calloc(count: int, size: int) -> Address: ...
@external
def realloc(block: Address, size: int) -> Address: ...
@external
def posix_memalign(block: Pointer[Address], alignment: int, size: int) -> I32: ...
@external
def free(block: Address) -> None: ...
@external
def madvise(start: Address, size: int, advice: I32) -> I32: ...
@external
def sysconf(name: I32) -> int: ...
@external
def memcpy(target: Address, source: Address, size: int) -> None: ...
@external
def memmove(target: Address, source: Address, size: int) -> None: ...
@external
def memset(target: Address, byte: I32, size: int) -> None: ...
@external
def memcmp(left: Address, right: Address, size: int) -> I32: ...
@external
def memchr(start: Address, byte: I32, size: int) -> Pointer[U8]: ...
@external
def strstr(text: str, wanted: str) -> Pointer[U8]: ...
@external
def snprintf(target: Pointer[U8], size: int, template: str, *values: object) -> I32: ...
@external
def dprintf(descriptor: I32, template: str, *values: object) -> I32: ...
@external
def getenv(name: str) -> Pointer[U8]: ...
@external
def mallopt(parameter: I32, value: I32) -> I32: ...
@external
def exit(status: I32) -> None: ...
@external
def atexit(handler: Callable[[], None]) -> I32: ...
@external
def fflush(stream: Address) -> I32: ...
@external
def pthread_mutex_lock(mutex: Mutex) -> I32: ...
@external
def pthread_mutex_unlock(mutex: Mutex) -> I32: ...
@external
def pthread_key_create(key: Pointer[I32], destructor: Callable[[Address], None]) -> I32: ...
@external
def pthread_setspecific(key: I32, value: Address) -> I32: ...
@external
def clock_gettime(clock: I32, time: Timespec) -> I32: ...
@external
def open(path: str, flags: I32, *mode: object) -> I32: ...
@external
def close(descriptor: I32) -> I32: ...
@external
def read(descriptor: I32, target: Address, size: int) -> int: ...
@external
def write(descriptor: I32, source: Address, size: int) -> int: ...
@external
def pread(descriptor: I32, target: Address, size: int, position: int) -> int: ...
@external
def pwrite(descriptor: I32, source: Address, size: int, position: int) -> int: ...
@external
def lseek(descriptor: I32, offset: int, origin: I32) -> int: ...
@external
def ftruncate(descriptor: I32, size: int) -> I32: ...
@external
def statx(folder: I32, path: str, flags: I32, mask: U32, facts: Statx) -> I32: ...
@external
def access(path: str, mode: I32) -> I32: ...
@external
def unlink(path: str) -> I32: ...
@external
def mkostemp(template: Pointer[U8], flags: I32) -> I32: ...
@external
def isatty(descriptor: I32) -> I32: ...
@external
def ttyname(descriptor: I32) -> Pointer[U8]: ...
@external
def strndup(start: Pointer[U8], length: int) -> Pointer[U8]: ...
@external
def strncasecmp(left: Pointer[U8], right: Pointer[U8], length: int) -> I32: ...
@external
def strtod(text: Pointer[U8], end: Pointer[Pointer[U8]]) -> float: ...
@external
def strtof(text: Pointer[U8], end: Pointer[Pointer[U8]]) -> F32: ...
@external
def strtof128(text: Pointer[U8], end: Pointer[Pointer[U8]]) -> F128: ...
@external
def strfromf128(text: Pointer[U8], room: int, template: Pointer[U8], value: F128) -> I32: ...
@external
def fegetround() -> I32: ...
@external
def fesetround(mode: I32) -> I32: ...
@external
def usleep(microseconds: U32) -> I32: ...
@external
def pthread_mutex_trylock(mutex: Mutex) -> I32: ...
@external
def localtime_r(seconds: Pointer[int], time: BrokenTime) -> Address: ...
@external
def strftime(target: Pointer[U8], size: int, template: str, time: BrokenTime) -> int: ...
@external
def getrusage(who: I32, usage: Usage) -> I32: ...
@external
def sleep(seconds: U32) -> U32: ...
@external
def getentropy(target: Address, size: int) -> I32: ...
@external
def system(command: str) -> I32: ...
@external
def abort() -> None: ...
@external
def getpid() -> I32: ...
@external
def getcwd(target: Pointer[U8], size: int) -> Pointer[U8]: ...
@external
def gethostname(target: Pointer[U8], size: int) -> I32: ...
@external
def chdir(path: str) -> I32: ...
@external
def rename(old: str, new: str) -> I32: ...
