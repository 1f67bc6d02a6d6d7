"""Finds out, by trying both, whether a program's short loops are quicker with threads or without.

No estimate can tell. It depends on how far apart the cores are, on what else the machine runs, and on the serial code
in between, which must fetch what other threads have written. So the whole program's pace is measured, in windows.
"""

from __future__ import annotations

from loopwright.runtime import clocks, libc

WINDOW_NANOSECONDS = 2_000_000
FEWEST_LOOPS = 12
FIRST_WAIT = 8
LONGEST_WAIT = 512
"""Windows between two trials. The wait doubles while they change nothing."""
CLEAR_GAIN = 0.9

keeps_alone: bool = False
is_trying: bool = False
"""This window runs the other way."""
defeats: int = 0
windows: int = 0
wait: int = 2
start: int = 0
loops: int = 0
work: int = 0
usual_pace: float = 0.0


def runs_alone(pieces: int) -> bool:
    """Is asked at the start of each short loop, with its estimated work."""
    global start, loops, work
    now = clocks.now(libc.CLOCK_MONOTONIC)
    if loops >= FEWEST_LOOPS and now - start >= WINDOW_NANOSECONDS:
        _close_window(float(now - start) / float(work))
        loops = 0
    if loops == 0:
        start, work = now, 0
    loops, work = loops + 1, work + pieces
    return keeps_alone != is_trying


def interrupt() -> None:
    """A long loop says nothing about the short ones."""
    global loops
    loops = 0


def _close_window(pace: float) -> None:
    global is_trying, windows, usual_pace
    if is_trying:
        _judge(pace)
        is_trying, windows = False, 0
    else:
        windows += 1
        is_trying = windows >= wait
        # Of the two windows before a trial, one may have been disturbed.
        usual_pace = min(pace, usual_pace) if is_trying else pace


def _judge(pace: float) -> None:
    """Threads are given up only after two clear defeats in a row, and come back after any win."""
    global keeps_alone, defeats, wait
    if pace >= usual_pace * (1.0 if keeps_alone else CLEAR_GAIN):
        defeats, wait = 0, min(max(2 * wait, FIRST_WAIT), LONGEST_WAIT)
    elif keeps_alone or defeats:
        keeps_alone, defeats, wait = not keeps_alone, 0, FIRST_WAIT
    else:
        defeats, wait = 1, 2
