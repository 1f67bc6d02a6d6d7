"""GNU's intrinsics on units, and `pause`. `lowering/io/system.py` lists their parameters."""

from __future__ import annotations

from loopwright.dialects.io.codes import Handled, Word
from loopwright.frontends.python.native import start_of
from loopwright.runtime import control, libc, scalars
from loopwright.runtime.io import input, positioning, transfer, units
from loopwright.runtime.io import statement as statements
from loopwright.runtime.io.statement import current
from loopwright.runtime.io.units import Unit

FROM_START, FROM_HERE = 0, 1


def _take(number: int) -> Unit | None:
    statements.begin_on(number, Handled.ERR | Handled.END, b"")
    return positioning.existing_unit(current())


def _release() -> None:
    """A failure stays with the unit, for the next statement to report."""
    current().unlock()
    statements.end()


def flush_intrinsic(number: bytes) -> None:
    if not start_of(number):
        control.flush_output()
        return
    if (unit := _take(scalars.integer_in(number))) is not None:
        positioning.synchronise(unit)
    _release()


def isatty_intrinsic(number: bytes) -> int:
    unit = units.obtain(scalars.integer_in(number))
    return unit is not None and unit.is_open and libc.isatty(unit.channel.descriptor) == 1


def ftell_intrinsic(number: bytes, offset: bytes) -> int:
    unit = _take(scalars.integer_in(number))
    position = -1 if unit is None else unit.channel.position
    _release()
    scalars.set_integer(offset, position)
    return position


def fseek_intrinsic(number: bytes, offset: bytes, whence: bytes, status: bytes) -> None:
    position, origin = -1, scalars.integer_in(whence)
    if (unit := _take(scalars.integer_in(number))) is not None and unit.channel.is_regular:
        start = 0 if origin == FROM_START else unit.channel.position if origin == FROM_HERE else unit.channel.end
        if (position := start + scalars.integer_in(offset)) >= 0:
            unit.channel.seek(position)
            unit.leave_record()
    _release()
    scalars.set_integer(status, -1 if position < 0 else 0)


def pause_intrinsic(message: bytes) -> None:
    control.flush_output()
    advice = "To resume execution, type go.  Other input will terminate the job."
    libc.dprintf(2, "PAUSE %.*s\n%s\n", len(message), start_of(message), advice)
    statements.begin_on(units.INPUT_UNIT, Handled.ERR | Handled.END, b"")
    statement, resumes = current(), False
    if transfer.prepare(statement, True, Word.FORMATTED) and input.fetch(statement):
        resumes = statement.line.view(statement.length) == b"go"
        input.leave_record(statement)
    _release()
    if resumes:
        libc.dprintf(2, "RESUMED\n")
    else:
        control.end(False, 0, "", b"")
