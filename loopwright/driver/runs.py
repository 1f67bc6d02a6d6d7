"""Runs a built program, and compares what two runs print."""

from __future__ import annotations

import math
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from loopwright.support.diagnostics import Refusal

_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?)")
Line = tuple[int, str]


class Outcome(NamedTuple):
    status: int
    lines: list[Line]
    seconds: float


class Difference(NamedTuple):
    distance: float
    one: Line | None
    other: Line | None


@dataclass(frozen=True)
class Trial:
    """How programs are run and compared."""

    name: str
    arguments: Sequence[str] = ()
    given: bytes = b""
    """Standard input."""
    tolerance: float = 0
    """The relative difference that two reals may have."""
    ignored: re.Pattern[str] | None = None
    """Finds the lines that are not compared."""
    variables: Mapping[str, str] = field(default_factory=dict)
    is_quiet: bool = False
    """Standard error is thrown away."""

    def run(self, program: Path, most_seconds: float | None = None) -> Outcome:
        """A run that takes longer is ended, and has taken infinitely long."""
        start = perf_counter()
        try:
            result = subprocess.run(
                [self.name, *self.arguments],
                executable=program,
                input=self.given,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL if self.is_quiet else None,
                env={**os.environ, "LOOPWRIGHT_IMAGES": "1", **self.variables},
                timeout=most_seconds,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return Outcome(0, [], math.inf)
        except OSError as error:
            raise Refusal("cannot-run", None, f"cannot run {program}: {error.strerror}") from None
        seconds = perf_counter() - start
        return Outcome(result.returncode, self.lines_of(result.stdout), seconds)

    def lines_of(self, output: bytes) -> list[Line]:
        """Those that are compared, with their numbers."""
        lines = enumerate(output.decode(errors="backslashreplace").splitlines(), 1)
        return [(number, line) for number, line in lines if not (self.ignored and self.ignored.search(line))]


def differences(first: Sequence[Line], second: Sequence[Line]) -> list[Difference]:
    """Of the lines that are not identical."""
    return [
        Difference(_distance(one[1], other[1]) if one and other else math.inf, one, other)
        for one, other in zip_longest(first, second)
        if not (one and other and one[1] == other[1])
    ]


def _distance(one: str, other: str) -> float:
    """The largest relative difference between the reals of two lines. Infinite if words or integers differ."""
    pieces = ([piece for word in line.split() for piece in _NUMBER.split(word) if piece] for line in (one, other))
    distances = [_relative_difference(*pair) for pair in zip_longest(*pieces, fillvalue="") if pair[0] != pair[1]]
    return max(distances, default=0)


def _relative_difference(*words: str) -> float:
    if not all(map(_NUMBER.fullmatch, words)) or all(word.lstrip("+-").isdecimal() for word in words):
        return math.inf
    one, other = (float(word.lower().replace("d", "e")) for word in words)
    if math.isinf(one) or math.isinf(other):
        return math.inf
    return 0 if one == other else abs(one - other) / max(abs(one), abs(other))
