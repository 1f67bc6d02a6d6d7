"""Arguments as a Fortran compiler passes them, and the handles of coarrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from loopwright.dialects.prog.layout import HIGHEST_RANK
from loopwright.frontends.python.native import (
    I32,
    NULL,
    U8,
    Address,
    Pointer,
    Record,
    buffer,
    external_variable,
    inline,
    size_of,
)
from loopwright.runtime.descriptors import Descriptor, Dimension
from loopwright.runtime.images import reports, state, teams, world
from loopwright.runtime.images.reports import Report
from loopwright.runtime.images.world import Team

Stat: TypeAlias = Pointer[I32]


class Array(Record):
    """A C descriptor. Compilers agree on this layout, but not on what the `codes` mean."""

    address: Address
    element_size: int
    version: I32
    rank: U8
    codes: Pointer[U8] = buffer(U8, 3)
    dimensions: Pointer[Dimension] = buffer(Dimension, HIGHEST_RANK)

    @inline
    def length(self) -> int:
        return max(self.dimensions[0].extent, 0)

    @inline
    def word(self, index: int) -> Pointer[int]:
        return (self.address + index * self.dimensions[0].stride).cast(int)

    @inline
    def described_by(self, descriptor: Descriptor) -> Descriptor:
        descriptor.address, descriptor.element_size, descriptor.rank = self.address, self.element_size, self.rank
        for index in range(self.rank):
            descriptor.dimensions[index].extent = self.dimensions[index].extent
            descriptor.dimensions[index].stride = self.dimensions[index].stride
        return descriptor


class Coarray(Record):
    data: Address
    size: int
    corank: int
    lower: Pointer[int] = buffer(int, HIGHEST_RANK)
    extents: Pointer[int] = buffer(int, HIGHEST_RANK)
    """The last is not used."""
    origin: Coarray
    """Itself, unless it is an alias."""
    context: Address
    cleanup: Callable[[Address], None] | None
    team: Team
    older: Coarray | None
    newer: Coarray | None


Handle: TypeAlias = Pointer[Coarray | None]
TeamValue: TypeAlias = Pointer[Team | None]


class Common(Record):
    """The start of the common block in `frontends/fortran/serial/helpers/module.f90`. The module has it too."""

    registry: Address
    position: bytes
    image: int
    initial_count: int
    coarrays_start: int
    coarrays_end: int
    memory_start: int
    memory_end: int
    stride: int


@inline
def common() -> Common:
    return external_variable("loopwright_coarrays", Common)[0]


@inline
def where() -> bytes:
    return common().position if common().position else b"prif"


@inline
def text_of(string: Array | None) -> bytes:
    absent: Address = NULL
    return absent.view(0) if string is None else string.address.view(string.element_size)


@inline
def report(stat: Stat, errmsg: Array | None) -> Report:
    return stat.view(size_of(I32) if stat else 0), text_of(errmsg), where()


@inline
def team_of(team: TeamValue) -> Team | None:
    return team[0] if team else None


@inline
def coarray_of(handle: Handle) -> Coarray:
    return handle.cast(Coarray | None)[0]


@inline
def window_of(image_num: Pointer[I32]) -> int:
    return teams.offset(world.initial, image_num[0], where())


@inline
def tell_failure(window: int, stat: Stat) -> None:
    if stat:
        stat[0] = reports.Stat.FAILED_IMAGE if teams.status(window) == reports.Stat.FAILED_IMAGE else 0


@inline
def place_of(window: int, handle: Handle, offset: Pointer[int], pointer: Pointer[Address]) -> Address:
    """By a handle and an offset, or else by the address that it has on its own image."""
    if handle:
        return coarray_of(handle).data + offset[0] + window
    return pointer[0] + state.displacement(window, pointer[0], where())
