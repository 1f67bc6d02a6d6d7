"""Calls a procedure for Python, if the call is like the last one that passed the checks of `driver/loading/calls.py`.

Any other goes to those checks. Two calls are alike if the arguments have the same types and shapes, and the same
integers wherever a shape depends on one. `driver/loading/repeats.py` writes the records here.
"""
# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum

from loopwright.frontends.python.native import (
    F32,
    I32,
    NULL,
    U64,
    Address,
    Pointer,
    Record,
    address_of,
    buffer,
    code_at,
    external,
    pointer_at,
    reinterpret,
)
from loopwright.runtime import libc

MOST_WORDS = 32
MOST_REALS = 8
"""So many are passed by value in registers, apart from all else, on x86-64 and on AArch64."""
MOST_AXES = 96
"""Of all arrays together."""
DESCRIPTOR_HEAD = 4

_PARAMETERS = [float] * MOST_REALS + [int] * MOST_WORDS
Code: object = Callable[_PARAMETERS, int]
RealCode: object = Callable[_PARAMETERS, float]
Flush = Callable[[], None]
TakeEnding = Callable[[], int]


class Kind(IntEnum):
    NOTHING = 0
    ARRAY = 1
    REAL = 2
    INTEGER = 3
    LOGICAL = 4


class Passing(IntEnum):
    VALUE = 0
    REFERENCE = 1
    DESCRIPTOR = 2


class Parameter(Record):
    kind: int
    passing: int
    size: int
    """Of a scalar or an element, in bytes."""
    position: int
    """Among Python's arguments; negative if it is not one."""
    python_type: int
    other_type: int
    """NumPy's for the same scalar, or an array's dtype."""
    least: int
    most: int
    """The range of an integer, or of an array's rank."""
    needed_flags: int
    decides_shapes: int
    is_returned: int
    apart_from: int
    """A bit for each earlier parameter that this array must not overlap."""


class Plan(Record):
    code: int
    flush: int
    take_ending: int
    given: int
    count: int
    """Of the parameters. They follow the plan in memory, and then the result."""
    returned: int
    has_passed: int
    passed: Pointer[int] = buffer(int, MOST_AXES + MOST_WORDS)
    """The shapes and integers of the last call that passed."""


class Object(Record):
    references: int
    type: int


class Array(Record):
    """The fields that NumPy's C interface fixes."""

    references: int
    type: int
    data: int
    rank: I32
    extents: Pointer[int]
    strides: Pointer[int]
    base: int
    dtype: int
    flags: I32


@external
def PyObject_Vectorcall(function: Address, arguments: Pointer[Address], count: int, names: Address) -> Address: ...
@external
def PyObject_CallFunction(function: Address, format: str, *values: object) -> Address: ...
@external
def Py_BuildValue(format: str, *values: object) -> Address: ...
@external
def Py_DecRef(value: Address) -> None: ...
@external
def PyTuple_New(size: int) -> Address: ...
@external
def PyTuple_GetItem(row: Address, index: int) -> Address: ...
@external
def PyTuple_SetItem(row: Address, index: int, value: Address) -> I32: ...
@external
def PyFloat_AsDouble(value: Address) -> float: ...
@external
def PyFloat_FromDouble(value: float) -> Address: ...
@external
def PyLong_AsLongAndOverflow(value: Address, overflow: Pointer[I32]) -> int: ...
@external
def PyLong_FromLong(value: int) -> Address: ...
@external
def PyLong_FromUnsignedLong(value: int) -> Address: ...
@external
def PyBool_FromLong(value: int) -> Address: ...
@external
def PyEval_SaveThread() -> Address: ...
@external
def PyEval_RestoreThread(state: Address) -> None: ...


def call(own: Address, arguments: Pointer[Address], given: int, names: Address) -> Address:
    """A `METH_FASTCALL | METH_KEYWORDS` function. `own` has the plan's array, the checked call, and what raises."""
    plan = pointer_at(PyTuple_GetItem(own, 0).cast(Array)[0].data).cast(Plan)[0]
    parameters = (address_of(plan).cast(Plan) + 1).cast(Parameter)
    cells, ends, key = buffer(int, MOST_WORDS + 1), buffer(int, 2 * MOST_WORDS), buffer(int, MOST_AXES + MOST_WORDS)
    length = -1 if names or given != plan.given else _take(parameters, plan.count, arguments, cells, ends, key)
    if length < 0 or not plan.has_passed or libc.memcmp(key, plan.passed, 8 * length):
        outcome = PyObject_Vectorcall(PyTuple_GetItem(own, 1), arguments, given, names)
        if outcome and length >= 0:
            libc.memcpy(plan.passed, key, 8 * length)
            plan.has_passed = 1
        return outcome
    if ending := _run(plan, parameters, cells):
        return PyObject_CallFunction(PyTuple_GetItem(own, 2), "l", ending)
    return _returned(plan, parameters, cells)


def _take(
    parameters: Pointer[Parameter],
    count: int,
    arguments: Pointer[Address],
    cells: Pointer[int],
    ends: Pointer[int],
    key: Pointer[int],
) -> int:
    """Puts each scalar's bits or array's object in its cell. Gives the length of the key, or -1 for an unusual call."""
    length = 0
    for index in range(count):
        parameter = parameters[index]
        cells[index] = 0
        if parameter.position < 0:
            continue
        value = arguments[parameter.position]
        if parameter.kind != Kind.ARRAY:
            if not _take_scalar(parameter, value, cells + index):
                return -1
            key[length] = cells[index]
            length += parameter.decides_shapes
            continue
        array, cells[index] = value.cast(Array)[0], int(value)
        if not _is_usual(parameter, array) or not _is_apart(parameter, array, ends, index):
            return -1
        for axis in range(array.rank * parameter.decides_shapes):
            key[length] = array.extents[axis]
            length += 1
    return length


def _take_scalar(parameter: Parameter, value: Address, cell: Pointer[int]) -> bool:
    kind = value.cast(Object)[0].type
    if kind != parameter.python_type and kind != parameter.other_type:
        return False
    if parameter.kind == Kind.REAL:
        real = PyFloat_AsDouble(value)
        if parameter.size == 4:
            cell.cast(F32)[0] = F32(real)
        else:
            cell.cast(float)[0] = real
        return True
    overflow: I32 = 0
    cell[0] = PyLong_AsLongAndOverflow(value, address_of(overflow))
    return not overflow and parameter.least <= cell[0] <= parameter.most


def _is_usual(parameter: Parameter, array: Array) -> bool:
    if array.type != parameter.python_type or array.dtype != parameter.other_type:
        return False
    has_flags = array.flags & parameter.needed_flags == parameter.needed_flags
    return has_flags and parameter.least <= array.rank <= parameter.most


def _is_apart(parameter: Parameter, array: Array, ends: Pointer[int], index: int) -> bool:
    """Going by the first and last bytes of each array, which this records."""
    low, high = array.data, array.data + parameter.size
    for axis in range(array.rank):
        reach = max(array.extents[axis] - 1, 0) * array.strides[axis]
        low, high = low + min(reach, 0), high + max(reach, 0)
    ends[2 * index], ends[2 * index + 1] = low, high
    for other in range(index):
        if parameter.apart_from >> other & 1 and low < ends[2 * other + 1] and ends[2 * other] < high:
            return False
    return True


def _run(plan: Plan, parameters: Pointer[Parameter], cells: Pointer[int]) -> int:
    """Leaves the result in the cell after the last. Gives the address of an ending, or 0."""
    words, reals = buffer(int, MOST_WORDS), buffer(float, MOST_REALS)
    libc.memset(words, 0, 8 * MOST_WORDS)
    libc.memset(reals, 0, 8 * MOST_REALS)
    word, real, descriptor = words, reals, buffer(int, DESCRIPTOR_HEAD * MOST_WORDS + 3 * MOST_AXES)
    for index in range(plan.count):
        parameter = parameters[index]
        if parameter.kind == Kind.REAL and parameter.passing == Passing.VALUE:
            real[0] = reinterpret(cells[index], float)
            real += 1
            continue
        if parameter.kind != Kind.ARRAY:
            word[0] = cells[index] if parameter.passing == Passing.VALUE else int(cells + index)
        elif parameter.passing == Passing.REFERENCE:
            word[0] = pointer_at(cells[index]).cast(Array)[0].data
        else:
            word[0] = int(descriptor)
            descriptor = _describe(pointer_at(cells[index]).cast(Array)[0], parameter.size, descriptor)
        word += 1
    state = PyEval_SaveThread()
    cells[plan.count] = _enter(pointer_at(plan.code), reals, words, parameters[plan.count].kind == Kind.REAL)
    if plan.flush:
        code_at(pointer_at(plan.flush), Flush)()
    ending: int = code_at(pointer_at(plan.take_ending), TakeEnding)() if plan.take_ending else 0
    PyEval_RestoreThread(state)
    return ending


def _describe(array: Array, size: int, descriptor: Pointer[int]) -> Pointer[int]:
    """Gives what follows the descriptor."""
    descriptor[0], descriptor[1], descriptor[2], descriptor[3] = array.data, size, 0, array.rank
    descriptor += DESCRIPTOR_HEAD
    for axis in range(array.rank):
        descriptor[0], descriptor[1], descriptor[2] = 1, array.extents[axis], array.strides[axis]
        descriptor += 3
    return descriptor


def _enter(code: Address, r: Pointer[float], w: Pointer[int], gives_real: bool) -> int:
    """A procedure ignores the arguments that it does not have. Gives the bits of its result."""
    # fmt: off
    if gives_real:
        return reinterpret(code_at(code, RealCode)(
            r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7], w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9],
            w[10], w[11], w[12], w[13], w[14], w[15], w[16], w[17], w[18], w[19], w[20], w[21], w[22], w[23], w[24],
            w[25], w[26], w[27], w[28], w[29], w[30], w[31],
        ), int)
    return int(code_at(code, Code)(
        r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7], w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9],
        w[10], w[11], w[12], w[13], w[14], w[15], w[16], w[17], w[18], w[19], w[20], w[21], w[22], w[23], w[24],
        w[25], w[26], w[27], w[28], w[29], w[30], w[31],
    ))
    # fmt: on


def _returned(plan: Plan, parameters: Pointer[Parameter], cells: Pointer[int]) -> Address:
    """None, one value, or a tuple with the result first."""
    row, done = PyTuple_New(plan.returned) if plan.returned > 1 else NULL, 0
    for turn in range(plan.count + 1 if row or plan.returned == 1 else 0):
        index = turn - 1 if turn else plan.count
        if parameters[index].is_returned:
            value = _boxed(parameters[index], cells + index)
            if not row or not value:
                Py_DecRef(row)
                return value
            PyTuple_SetItem(row, done, value)
            done += 1
    return row if plan.returned else Py_BuildValue("")


def _boxed(parameter: Parameter, cell: Pointer[int]) -> Address:
    if parameter.kind == Kind.REAL:
        return PyFloat_FromDouble(float(cell.cast(F32)[0]) if parameter.size == 4 else cell.cast(float)[0])
    spare = 64 - 8 * parameter.size
    highest = U64(cell[0]) << spare
    if parameter.kind == Kind.LOGICAL:
        return PyBool_FromLong(int(highest != 0))
    return PyLong_FromLong(int(highest) >> spare) if parameter.least else PyLong_FromUnsignedLong(int(highest >> spare))
