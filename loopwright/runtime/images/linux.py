# mypy: disable-error-code="empty-body"
"""The system calls that only images need."""

from __future__ import annotations

import os
import platform
from collections.abc import Callable

from loopwright.frontends.python.native import I32, U8, U32, Address, Pointer, Record, buffer, external
from loopwright.runtime.libc import Timespec

PAGE = os.sysconf("SC_PAGESIZE")
PROT_NONE, READ_AND_WRITE, PROT_EXEC = 0, 3, 4
MAP_SHARED, MAP_PRIVATE, MAP_FIXED, MAP_ANONYMOUS = 1, 2, 0x10, 0x20
MAP_NORESERVE, MAP_FIXED_NOREPLACE = 0x4000, 1 << 20
UNRESERVED = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE
MADV_REMOVE, MADV_DONTDUMP, MADV_COLLAPSE = 9, 16, 25
MREMAP_MAYMOVE, MREMAP_FIXED = 1, 2
RLIMIT_FSIZE, RLIMIT_STACK, RLIMIT_AS = 1, 3, 9
MFD_CLOEXEC, PR_SET_PDEATHSIG, WNOHANG = 1, 1, 1
AT_PHDR, AT_PHNUM, PT_GNU_STACK, PF_X = 3, 5, 0x6474E551, 1
SIGHUP, SIGINT, SIGBUS, SIGKILL, SIGPIPE, SIGTERM, SIGCHLD = 1, 2, 7, 9, 13, 15, 17
FAULTS = bytes((4, 6, 7, 8, 11))
"""SIGILL, SIGABRT, SIGBUS, SIGFPE and SIGSEGV."""
SIG_BLOCK, SIG_SETMASK, SIG_IGN = 0, 2, 1
SYS_FUTEX = 202 if platform.machine() == "x86_64" else 98
FUTEX_WAIT, FUTEX_WAKE = 0, 1
MASK_WORDS = 16


class Mask(Record):
    """Of signals or of processors."""

    words: Pointer[int] = buffer(int, MASK_WORDS)


class Action(Record):
    handler: Address
    mask: Mask = Mask()
    flags: I32
    restorer: Address


class Segment(Record):
    """Of the program's file."""

    kind: U32
    flags: U32
    rest: Pointer[int] = buffer(int, 6)


class Context(Record):
    flags: int
    link: Context | None
    stack: Address
    stack_flags: int
    stack_size: int
    registers: Pointer[int] = buffer(int, 640)


@external
def memfd_create(name: str, flags: U32) -> I32: ...
@external
def mmap(start: Address, size: int, protection: I32, flags: I32, descriptor: I32, offset: int) -> Address: ...
@external
def mprotect(start: Address, size: int, protection: I32) -> I32: ...
@external
def mremap(start: Address, size: int, new_size: int, flags: I32, *target: object) -> Address: ...
@external
def munmap(start: Address, size: int) -> I32: ...
@external
def fchmod(descriptor: I32, mode: U32) -> I32: ...
@external
def getauxval(kind: int) -> int: ...
@external
def mincore(start: Address, size: int, residence: Pointer[U8]) -> I32: ...
@external
def getrlimit(resource: I32, limits: Pointer[int]) -> I32: ...
@external
def getcontext(context: Context) -> I32: ...
@external
def makecontext(context: Context, work: Callable[[], None], count: I32, *values: object) -> None: ...
@external
def swapcontext(saved: Context, resumed: Context) -> I32: ...
@external
def time(seconds: Address) -> int: ...
@external
def fork() -> I32: ...
@external
def getppid() -> I32: ...
@external
def waitpid(process: I32, status: Pointer[I32], options: I32) -> I32: ...
@external
def kill(process: I32, signal: I32) -> I32: ...
@external
def _exit(status: I32) -> None: ...
@external
def atexit(work: Callable[[], None]) -> I32: ...
@external
def prctl(option: I32, *values: object) -> I32: ...
@external
def readlink(path: str, target: Pointer[U8], size: int) -> int: ...
@external
def fopen(path: str, mode: str) -> Address: ...
@external
def fgets(line: Pointer[U8], size: I32, stream: Address) -> Address: ...
@external
def fclose(stream: Address) -> I32: ...
@external
def dup2(source: I32, target: I32) -> I32: ...
@external
def signal(number: I32, handler: Callable[[I32], None] | None) -> Address: ...
@external
def sigaction(number: I32, action: Action | None, old: Action | None) -> I32: ...
@external
def sigaddset(signals: Mask, number: I32) -> I32: ...
@external
def sigpending(signals: Mask) -> I32: ...
@external
def sigprocmask(how: I32, signals: Mask, old: Mask | None) -> I32: ...
@external
def sigtimedwait(signals: Mask, facts: Address, timeout: Timespec) -> I32: ...
@external
def strsignal(number: I32) -> str: ...
@external
def sched_yield() -> I32: ...
@external
def sched_getaffinity(process: I32, size: int, processors: Mask) -> I32: ...
@external
def syscall(number: int, *values: object) -> int: ...
@external
def dlsym(library: Address, name: str) -> Address: ...
@external
def strtol(text: Pointer[U8], end: Pointer[Pointer[U8]], base: I32) -> int: ...
@external
def pthread_create(
    thread: Pointer[int], attributes: Address, work: Callable[[Address], None], data: Address
) -> I32: ...
@external
def pthread_join(thread: int, result: Address) -> I32: ...
