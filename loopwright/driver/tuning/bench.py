"""Builds, checks and times a program with one set of directives after another."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from loopwright.driver.build import build
from loopwright.driver.profiling import Profile, sampling
from loopwright.driver.request import Request
from loopwright.driver.runs import Outcome, Trial, differences
from loopwright.driver.tuning.targets import Target, with_directives
from loopwright.support.diagnostics import Refusal
from loopwright.support.files import write_whole

_ENOUGH_SECONDS = 0.3
_MOST_RUNS = 7
_HOPELESS = 2
"""A run is ended when it has taken so many times as long as the untuned program, and a little more."""
_STARTING_SECONDS = 0.2


class Timing(NamedTuple):
    program: Path | None
    seconds: float = math.inf
    fault: str = ""


class Bench:
    def __init__(self, request: Request, trial: Trial, folder: Path, most_seconds: float) -> None:
        """Runs the program as it is, for its profile and for the output that all others must give."""
        self._trial, self._folder, self._numbers = trial, folder, count()
        self._request = replace(request, report=lambda _: None)
        profiled = self._built(replace(request, settings=replace(request.settings, profile=True)))
        with sampling(folder) as (variables, profile):
            self._expected = replace(trial, variables=variables).run(profiled, most_seconds)
        self.profile: Profile = profile
        _require_a_result(self._expected, most_seconds)
        self.untuned = self._timed(self._built(self._request), None)
        if self.untuned.fault:
            text = "the program does not print the same twice, so candidates cannot be checked"
            raise Refusal("cannot-tune", None, text, help="skip lines such as timings with --ignore REGEX")

    def _built(self, request: Request) -> Path:
        program = self._folder / f"program{next(self._numbers)}"
        build(replace(request, output=program))
        return program

    def timing(self, chosen: Mapping[Target, Sequence[str]]) -> Timing:
        files = {Path(target.file.path): target.file for target in chosen}
        copies = {path: self._folder / f"source{index}" / path.name for index, path in enumerate(files)}
        for path, copy in copies.items():
            write_whole(copy, with_directives(files[path], chosen), make_folder=True)
        reading = self._request.reading
        reading = replace(reading, include_folders=(*(path.parent for path in files), *reading.include_folders))
        inputs = tuple(copies.get(path, path) for path in self._request.inputs)
        try:
            program = self._built(replace(self._request, inputs=inputs, reading=reading))
        except Refusal as refusal:
            return Timing(None, fault=f"refused: {refusal.text}")
        return self._timed(program, _HOPELESS * self.untuned.seconds + _STARTING_SECONDS)

    def _timed(self, program: Path, most_seconds: float | None) -> Timing:
        times: list[float] = []
        while sum(times) < _ENOUGH_SECONDS and len(times) < _MOST_RUNS:
            outcome = replace(self._trial, is_quiet=True).run(program, most_seconds)
            if math.isinf(outcome.seconds):
                return Timing(None, fault="too slow")
            distances = (each.distance for each in differences(self._expected.lines, outcome.lines))
            if outcome.status or max(distances, default=0) > self._trial.tolerance:
                return Timing(None, fault="its output differs")
            times.append(outcome.seconds)
        return Timing(program, min(times))

    def again(self, timing: Timing) -> float:
        return self._timed(timing.program, None).seconds if timing.program else math.inf


def _require_a_result(outcome: Outcome, most_seconds: float) -> None:
    if math.isinf(outcome.seconds):
        text = f"one run takes more than {most_seconds:.3g} s, which leaves no time for a search"
        raise Refusal("cannot-tune", None, text, help="give a longer --time-limit, or a smaller problem after --")
    if outcome.status:
        raise Refusal("cannot-tune", None, f"the program fails, with exit status {outcome.status}")
    if not outcome.lines:
        text = "the program prints nothing, so candidates cannot be checked"
        raise Refusal("cannot-tune", None, text, help="print a checksum of the results")
