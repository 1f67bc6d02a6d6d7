"""Collective subroutines, on data of any type and rank."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from loopwright.frontends.python.native import I32, Address, Pointer, Record, buffer
from loopwright.runtime import control, libc, memory
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.images import collectives, reports
from loopwright.runtime.prif.arguments import Array, Stat, report, where

MOST_TYPES = 16
Wrapper: TypeAlias = Callable[[Address, Address, int, Address], None]


class Sample(Record):
    code: int
    category: int


class Reduction(Record):
    wrapper: Wrapper
    context: Address
    element: Address


samples = buffer(Sample, MOST_TYPES)
sample_count: int = 0
reduction = Reduction()


def _code_of(array: Array) -> int:
    """gfortran and Flang keep the type in different bytes."""
    return array.element_size << 16 | array.codes[0] << 8 | array.codes[1]


def learn(category: int, a: Array) -> None:
    """Is shown a value of each numeric type that can be combined."""
    global sample_count
    if sample_count < MOST_TYPES:
        samples[sample_count].code, samples[sample_count].category = _code_of(a), category
        sample_count += 1


def combine(
    operation: int, category: int, a: Array, result_image: Pointer[I32], stat: Stat, errmsg: Array | None
) -> None:
    """A category of -1 is found from the descriptor."""
    for index in range(sample_count):
        if category < 0 and samples[index].code == _code_of(a):
            category = samples[index].category
    if category < 0:
        control.error(where(), b"this collective takes only integers, reals and complex numbers of up to 64 bits")
        return
    image = result_image[0] if result_image else 0
    collectives.combine_array(operation, category, a.described_by(Descriptor()), image, report(stat, errmsg))


def _described(
    array: Descriptor, a: Array | None, a_ptr: Pointer[Address], size: Pointer[int], count: int
) -> Descriptor:
    if a is not None:
        return a.described_by(array)
    array.address, array.element_size, array.rank = a_ptr[0], size[0], 1
    array.dimensions[0].extent, array.dimensions[0].stride = count, size[0]
    return array


def broadcast(
    a: Array | None,
    a_ptr: Pointer[Address],
    size_in_bytes: Pointer[int],
    source_image: Pointer[I32],
    stat: Stat,
    errmsg: Array | None,
) -> None:
    data = _described(Descriptor(), a, a_ptr, size_in_bytes, 1)
    collectives.broadcast_array(data, source_image[0], report(stat, errmsg))


def reduce(
    a: Array | None,
    a_ptr: Pointer[Address],
    element_size: Pointer[int],
    element_count: Pointer[int],
    operation_wrapper: Wrapper,
    cdata: Pointer[Address],
    result_image: Pointer[I32],
    stat: Stat,
    errmsg: Array | None,
) -> None:
    data = _described(Descriptor(), a, a_ptr, element_size, element_count[0] if element_count else 0)
    reduction.wrapper, reduction.context = operation_wrapper, cdata[0]
    reduction.element = reports.vital(memory.allocate(data.element_size))
    image = result_image[0] if result_image else 0
    collectives.reduce_array(data, image, report(stat, errmsg), _step)  # type: ignore[arg-type]
    memory.release(reduction.element)


def _step(left: Address, right: Address, size: int, _: int) -> None:
    """PRIF's wrapper leaves its result in the second argument, which here may be another image's."""
    libc.memcpy(reduction.element, right, size)
    reduction.wrapper(left, reduction.element, 1, reduction.context)
    libc.memcpy(left, reduction.element, size)
