# mypy: disable-error-code="empty-body"
"""The CUDA driver, which is loaded when it is first needed. A failure of any call ends the program."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from loopwright.frontends.python.native import (
    I32,
    NULL,
    U8,
    U32,
    Address,
    Pointer,
    address_of,
    buffer,
    c_string,
    code_at,
    external,
    pointer_at,
    start_of,
    thread_local,
)
from loopwright.runtime import control, libc

LIBRARY = "libcuda.so.1"
RTLD_NOW = 2
OUT_OF_MEMORY = 2
JIT_ERROR_LOG_BUFFER, JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 5, 6
LONGEST_LOG = 600
WAY_OUT = "set LOOPWRIGHT_GPU=emulate to run the kernels on the CPU, or build with --target cpu"

Init: TypeAlias = Callable[[U32], I32]
Count: TypeAlias = Callable[[Pointer[I32]], I32]
DeviceGet: TypeAlias = Callable[[Pointer[I32], I32], I32]
Retain: TypeAlias = Callable[[Pointer[Address], I32], I32]
OfHandle: TypeAlias = Callable[[Address], I32]
Load: TypeAlias = Callable[[Pointer[Address], str, U32, Pointer[I32], Pointer[Address]], I32]
Find: TypeAlias = Callable[[Pointer[Address], Address, str], I32]
Allocate: TypeAlias = Callable[[Pointer[Address], int], I32]
Copy: TypeAlias = Callable[[Address, Address, int], I32]
Launch: TypeAlias = Callable[[Address, U32, U32, U32, U32, U32, U32, U32, Address, Pointer[Address], Address], I32]
Synchronize: TypeAlias = Callable[[], I32]
Describe: TypeAlias = Callable[[I32, Pointer[Pointer[U8]]], I32]

ENTRIES = (
    "cuGetErrorName cuGetErrorString cuInit cuDeviceGetCount cuDeviceGet cuDevicePrimaryCtxRetain cuCtxSetCurrent "
    "cuModuleLoadDataEx cuModuleGetFunction cuMemAlloc_v2 cuMemFree_v2 cuMemcpyHtoD_v2 cuMemcpyDtoH_v2 "
    "cuLaunchKernel cuCtxSynchronize"
)
"""Without `_v2`, these four take 32-bit addresses."""
NAMES = ENTRIES.replace(" ", "\0").encode() + b"\0"
ENTRY_COUNT = len(ENTRIES.split())
(ERROR_NAME, ERROR_STRING, INIT, COUNT, DEVICE, RETAIN, SET_CURRENT, LOAD, FIND) = range(9)
(ALLOCATE, FREE, TO_DEVICE, TO_HOST, LAUNCH, SYNCHRONIZE) = range(9, ENTRY_COUNT)

entries = buffer(Address, ENTRY_COUNT)
context: Address = NULL
last_kernel: Pointer[U8] = thread_local(NULL)
"""Kernels run while the host goes on, so a fault in one shows in a later call."""


@external
def dlopen(path: str, flags: I32) -> Address: ...
@external
def dlsym(library: Address, name: str) -> Address: ...
@external
def dlerror() -> str: ...


def fail(doing: str, detail: str, advice: str) -> None:
    text = buffer(U8, control.LONGEST_MESSAGE)
    template = "%s: %s\nhelp: %s" if advice.encode() else "%s: %s"
    libc.snprintf(text, control.LONGEST_MESSAGE, template, doing, detail, advice)
    control.error(b"gpu", c_string(text).encode())


def _succeeded(result: int, doing: str, advice: str) -> bool:
    if result:
        name, meaning, detail = start_of("unknown error"), start_of("no description"), buffer(U8, LONGEST_LOG)
        found: Pointer[U8] = NULL
        if not code_at(entries[ERROR_NAME], Describe)(result, address_of(found)):
            name = found
        if not code_at(entries[ERROR_STRING], Describe)(result, address_of(found)):
            meaning = found
        template = "%s (%s, %d); the last kernel launched was %s" if last_kernel else "%s (%s, %d)"
        libc.snprintf(detail, LONGEST_LOG, template, meaning, name, I32(result), last_kernel)
        fail(doing, c_string(detail), advice)
    return not result


def _find_entries() -> bool:
    library = dlopen(LIBRARY, RTLD_NOW)
    if not library:
        fail("cannot load the CUDA driver", dlerror(), WAY_OUT)
        return False
    name = start_of(NAMES)
    for index in range(ENTRY_COUNT):
        entries[index] = dlsym(library, c_string(name))
        if not entries[index]:
            fail("the CUDA driver lacks a function", c_string(name), "install a newer driver")
            return False
        name += len(c_string(name).encode()) + 1
    return True


def start() -> bool:
    """Images take the visible devices in turn."""
    count, device, doing = buffer(I32, 1), buffer(I32, 1), "cannot use a GPU"
    if not _find_entries() or not _succeeded(code_at(entries[INIT], Init)(0), doing, WAY_OUT):
        return False
    if not _succeeded(code_at(entries[COUNT], Count)(count), doing, WAY_OUT):
        return False
    if count[0] < 1:
        fail(doing, "the CUDA driver finds no device", WAY_OUT)
        return False
    ordinal = max(control.image - 1, 0) % count[0]
    return _succeeded(code_at(entries[DEVICE], DeviceGet)(device, ordinal), doing, WAY_OUT) and _succeeded(
        code_at(entries[RETAIN], Retain)(address_of(context), device[0]), doing, WAY_OUT
    )


def _is_current() -> bool:
    """Each thread has a current context, which another library may have changed."""
    return _succeeded(code_at(entries[SET_CURRENT], OfHandle)(context), "cannot use the GPU", "")


def load(ptx: str) -> Address:
    module: Address = NULL
    log, options, values = buffer(U8, LONGEST_LOG), buffer(I32, 2), buffer(Address, 2)
    log[0], options[0], options[1] = 0, JIT_ERROR_LOG_BUFFER, JIT_ERROR_LOG_BUFFER_SIZE_BYTES
    values[0], values[1] = log, pointer_at(LONGEST_LOG)
    if not _is_current():
        return NULL
    result = code_at(entries[LOAD], Load)(address_of(module), ptx, 2, options, values)
    advice = c_string(log) if log[0] else "the kernels need driver 530 and compute capability 7.0, or later"
    return module if _succeeded(result, "the driver cannot load the kernels", advice) else NULL


def find(module: Address, name: str) -> Address:
    function: Address = NULL
    if not _is_current():
        return NULL
    result = code_at(entries[FIND], Find)(address_of(function), module, name)
    return function if _succeeded(result, "the driver cannot load a kernel", "") else NULL


def allocate(size: int) -> Address:
    """Null, without an error, if the device has no room."""
    block: Address = NULL
    if not _is_current():
        return NULL
    result = code_at(entries[ALLOCATE], Allocate)(address_of(block), size)
    return block if result != OUT_OF_MEMORY and _succeeded(result, "cannot allocate device memory", "") else NULL


def release(block: Address) -> None:
    if _is_current():
        _succeeded(code_at(entries[FREE], OfHandle)(block), "cannot free device memory", "")


def copy(target: Address, source: Address, size: int, is_to_device: bool) -> None:
    """Comes after all kernels so far. The host's memory may change again as soon as this returns."""
    if _is_current():
        result = code_at(entries[TO_DEVICE if is_to_device else TO_HOST], Copy)(target, source, size)
        _succeeded(result, "cannot copy to the GPU" if is_to_device else "cannot copy from the GPU", "")


def launch(function: Address, name: str, shape: Pointer[int], shared: int, arguments: Pointer[Address]) -> None:
    """`shape` is the grid's three extents, and then a block's."""
    global last_kernel
    if _is_current():
        last_kernel = start_of(name)
        result = code_at(entries[LAUNCH], Launch)(
            function, shape[0], shape[1], shape[2], shape[3], shape[4], shape[5], shared, NULL, arguments, NULL
        )
        _succeeded(result, "cannot launch a kernel", "")


def wait() -> None:
    if _is_current():
        _succeeded(code_at(entries[SYNCHRONIZE], Synchronize)(), "a kernel failed", "")
