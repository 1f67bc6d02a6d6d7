"""How a command ends: with its own status, with a refusal, or by the signal that stopped it."""

from __future__ import annotations

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from loopwright.cli.reporting import reporter_for
from loopwright.support.bytecode import remember_methods
from loopwright.support.diagnostics import Refusal

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_PARENT, _START_TICKS = 1, 19
"""Among the fields of /proc/PID/stat that follow the name."""


def exit_after(work: Callable[[], int]) -> NoReturn:
    received: list[int] = []
    try:
        _interrupt_on_signals(received)
        _exit(_reporting(work))
    except BrokenPipeError:
        _end_by(signal.SIGPIPE)
    except KeyboardInterrupt:
        with suppress(OSError):
            print("loopwright: interrupted", file=sys.stderr)
        _end_by(received[0] if received else signal.SIGINT)


def _exit(status: int) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # Taking the IR apart object by object would add a tenth to a short build.
    os._exit(status)


def _end_by(number: int) -> NoReturn:
    """A shell leaves its loop only if the signal itself ends the process."""
    from loopwright.support import scratch

    scratch.remove_all()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    _exit(128 + number)


def _reporting(work: Callable[[], int]) -> int:
    try:
        status = work()
        sys.stdout.flush()
        remember_methods()
        return status
    except Refusal as error:
        refusal = error
    except MemoryError:
        refusal = Refusal("limit", None, "there is not enough memory", help="see `ulimit -v`, or split the file")
    except BrokenPipeError:
        raise
    except OSError as error:
        text = f"cannot write {error.filename or 'a file'}: {error.strerror or error}"
        refusal = Refusal("cannot-write", None, text)
    reporter_for(sys.argv[1:])(refusal)
    return 1


def _interrupt_on_signals(received: list[int]) -> None:
    """Each will be put in the list. One that the caller ignores, as `nohup` does, stays ignored."""
    start = time.clock_gettime(time.CLOCK_BOOTTIME)
    handled = [number for number in _STOPPING if signal.getsignal(number) != signal.SIG_IGN]

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # A second Ctrl-C must not cut the cleaning up short.
            _end_descendants(start)
            raise KeyboardInterrupt

    def end_silently() -> None:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)

    for number in handled:
        signal.signal(number, interrupt)
    os.register_at_fork(after_in_child=end_silently)


def _end_descendants(since: float) -> None:
    """`kill` reaches only this process, and gcc passes no signal on. Older children are the shell's, such as `tee`."""
    parents = {}
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            fields = status.read_bytes().rpartition(b")")[2].split()
            if int(fields[_START_TICKS]) >= int(since * os.sysconf("SC_CLK_TCK")):
                parents[int(status.parent.name)] = int(fields[_PARENT])
    family = [os.getpid()]
    for member in family:
        family += [each for each, parent in parents.items() if parent == member]
    for member in family[1:]:
        with suppress(OSError):
            os.kill(member, signal.SIGTERM)
