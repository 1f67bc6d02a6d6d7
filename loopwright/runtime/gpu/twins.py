"""Copies of host memory that may not all exist, or that others may write to while a kernel runs.

Such memory goes to the device through a twin. On the way back only the bytes that differ from the twin are stored,
which are those that a kernel has changed.
"""

from __future__ import annotations

import os
import platform
from typing import TypeVar

from loopwright.frontends.python.native import I32, NULL, U8, Address, Pointer
from loopwright.runtime import libc
from loopwright.runtime.images import linux

PAGE = os.sysconf("SC_PAGESIZE")
SYS_RT_SIGPROCMASK = 14 if platform.machine() == "x86_64" else 135
EFAULT = 14
WORD = 8
T = TypeVar("T")


def is_readable(address: int) -> bool:
    """The system reads a signal mask there before it rejects the meaningless request, and so changes nothing."""
    if address < PAGE:
        return False
    before = libc.errno()
    linux.syscall(SYS_RT_SIGPROCMASK, -1, address - address % WORD, NULL, WORD)
    has_fault = libc.errno() == EFAULT
    libc.set_errno(before)
    return not has_fault


def fill(twin: Address, host: Address, size: int) -> None:
    done = 0
    while done < size:
        length = min(size - done, PAGE - (int(host) + done) % PAGE)
        if is_readable(int(host) + done):
            libc.memcpy(twin + done, host + done, length)
        else:
            libc.memset(twin + done, 0, length)
        done += length


def store_changes(host: Pointer[U8], twin: Pointer[U8], new: Pointer[U8], size: int, unit: int) -> None:
    """Of the `unit` bytes of an element, all are stored if any has changed: nobody else may write to the rest."""
    if unit == WORD:
        _store_changed(host.cast(int), twin.cast(int), new.cast(int), size // WORD)
    elif unit == WORD // 2:
        _store_changed(host.cast(I32), twin.cast(I32), new.cast(I32), size // unit)
    else:
        _store_changed(host, twin, new, size)


def _store_changed(host: Pointer[T], twin: Pointer[T], new: Pointer[T], count: int) -> None:
    for index in range(count):
        if new[index] != twin[index]:
            host[index] = twin[index] = new[index]
