"""How the statements of images report failure."""

from __future__ import annotations

from enum import IntEnum
from typing import TypeAlias

from loopwright.frontends.python.native import NULL, U8, Address, buffer, c_string, inline, start_of
from loopwright.runtime import control, libc, scalars

Report: TypeAlias = tuple[bytes, bytes, bytes]
"""A statement's `stat` and `errmsg` variables, and its position in the source."""

NOBODY = 0
"""The *absence* if all took part. Any other names an image and why it did not, and the greater is the graver."""
STOPPED_ABSENCE = 1 << 32
NO_SUCH_IMAGE = "image %ld is not among the %ld images of the team"


class Stat(IntEnum):
    LOCKED, LOCKED_OTHER_IMAGE, UNLOCKED = range(1, 4)
    BAD_IMAGE, BAD_TEAM, NO_POSTER = range(4, 7)
    ALLOCATION = 5014
    STOPPED_IMAGE, FAILED_IMAGE, UNLOCKED_FAILED_IMAGE = range(6000, 6003)


@inline
def absence_of(image: int, status: int) -> int:
    """A stopped image is reported before a failed one."""
    return image + 1 + (STOPPED_ABSENCE if status == Stat.STOPPED_IMAGE else 0)


@inline
def conclude(absence: int, report: Report) -> bool:
    """Tells whether all went well."""
    if absence != NOBODY:
        miss(absence, report)
    elif start_of(report[0]):
        scalars.set_integer(report[0], 0)
    return absence == NOBODY


def miss(absence: int, report: Report) -> None:
    if absence > STOPPED_ABSENCE:
        complain(Stat.STOPPED_IMAGE, report, "image %ld has stopped", absence - STOPPED_ABSENCE)
    else:
        complain(Stat.FAILED_IMAGE, report, "image %ld has failed", absence)


def mismatch(image: int, where: bytes) -> None:
    fail(where, "this statement does not match the collective, allocation or synchronisation of image %ld", image + 1)


def fail(where: bytes, template: str, first: int = 0, second: int = 0) -> None:
    """What no `stat` can catch."""
    absent: Address = NULL
    complain(0, (absent.view(0), absent.view(0), where), template, first, second)


def complain(stat: int, report: Report, template: str, first: int = 0, second: int = 0) -> None:
    """Ends the program if the statement has no `stat`. The template is `printf`'s."""
    text = buffer(U8, control.LONGEST_MESSAGE)
    libc.snprintf(text, control.LONGEST_MESSAGE, template, first, second)
    if not start_of(report[0]):
        control.error(report[2], c_string(text).encode())
    scalars.set_integer(report[0], stat)
    scalars.set_text(report[1], c_string(text).encode())


@inline
def is_member(index: int, count: int, report: Report) -> bool:
    if not 1 <= index <= count:
        complain(Stat.BAD_IMAGE, report, NO_SUCH_IMAGE, index, count)
    return 1 <= index <= count


def vital(block: Address) -> Address:
    """Memory without which the images cannot keep in step."""
    if not block:
        give_up("out of memory")
    return block


def give_up(what: str) -> None:
    libc.dprintf(2, "error: cannot run images: %s (%s)\n", what, libc.strerror(libc.errno()))
    libc.exit(control.ERROR_EXIT)
