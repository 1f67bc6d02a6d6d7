"""`run --profile`: runs a program whose nests are marked, and lists the time that each took."""

from __future__ import annotations

import os
import signal
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from time import perf_counter

from loopwright.support.diagnostics import Position, Refusal
from loopwright.support.sites import site_position
from loopwright.support.source import SourceFile

_MOST_LISTED = 20
_LEAST_SHARE = 0.001


@dataclass
class Profile:
    seconds: float = 0
    nests: list[tuple[Position, float]] = field(default_factory=list)
    """The hottest first, each without the nests inside it. Of several images, the mean."""

    def __str__(self) -> str:
        read = cache(SourceFile.read)
        shown = [each for each in self.nests[:_MOST_LISTED] if each[1] >= _LEAST_SHARE * self.seconds]
        rows = []
        for position, seconds in shown:
            with suppress(Refusal):
                position = read(position.path).at(position.line, position.column)
            rows.append((seconds, f"{position.path}:{position.line}", (position.excerpt or "").strip()))
        if others := self.nests[len(shown) :]:
            rows.append((sum(seconds for _, seconds in others), f"{len(others)} more", ""))
        rows.append((max(self.seconds - sum(seconds for _, seconds in self.nests), 0), "outside the nests", ""))
        width = max(len(place) for _, place, _ in rows)
        lines = (
            f"{seconds:9.3f} {seconds / self.seconds:6.1%}  {place:<{width}}  {text[:70]}".rstrip()
            for seconds, place, text in rows
        )
        return "\n".join(["  seconds  share  nest", *lines, f"{self.seconds:9.3f} {1:6.1%}  in all"])


@contextmanager
def sampling(folder: Path) -> Iterator[tuple[dict[str, str], Profile]]:
    """Gives the environment in which to run the program, and a profile that is complete when the block ends."""
    with NamedTemporaryFile("r", dir=folder, errors="replace") as log:
        profile, start = Profile(), perf_counter()
        yield {"LOOPWRIGHT_PROFILE": log.name}, profile
        profile.seconds = perf_counter() - start
        nanoseconds, processes = Counter[str](), 0
        for line in log:
            processes += line == "0\n"
            if line.endswith("\n") and " " in line:
                count, name = line.split()
                nanoseconds[name] += int(count)
    profile.nests = [(site_position(name), count / 1e9 / processes) for name, count in nanoseconds.most_common()]


def run_profiled(program: Path, command: Sequence[str], folder: Path) -> tuple[int, Profile]:
    """Gives the exit status as a shell would. An interrupt ends only the program, so a long run can be cut short."""
    with sampling(folder) as (variables, profile):
        running = subprocess.Popen(command, executable=program, env=os.environ | variables)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for ending in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(ending, lambda number, _: running.send_signal(number))
        status = running.wait()
    return (status if status >= 0 else 128 - status), profile
