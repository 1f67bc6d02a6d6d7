"""Climbs from a few likely schedules to the fastest, nest by nest, until the time is up."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from time import monotonic

from loopwright.driver.languages import language_of
from loopwright.driver.request import Request
from loopwright.driver.runs import Trial
from loopwright.driver.tuning.bench import Bench, Timing
from loopwright.driver.tuning.space import Choice, neighbours, schedule_for, starts
from loopwright.driver.tuning.targets import Target, targets_at, with_directives
from loopwright.lowering.looptransform.story import as_directive
from loopwright.support.cache import cache_folder
from loopwright.support.diagnostics import Refusal
from loopwright.support.limits import with_deep_stack
from loopwright.support.scratch import scratch_folder
from loopwright.support.source import SourceFile

_LEAST_SHARE = 0.05
_MOST_NESTS = 5
_MARGIN = 0.97
"""Directives must bring the time down to this share, since less may be noise."""
_ROUNDS = 2
_LEAST_RUNS = 8
"""The time limit must have room for so many."""


@dataclass
class Tuned:
    untuned_seconds: float
    seconds: float
    directives: dict[Target, list[str]] = field(default_factory=dict)

    @property
    def texts(self) -> dict[Path, bytes]:
        """Of the files that change."""
        for each in self.directives:
            if SourceFile.read(each.file.path) != each.file:
                raise Refusal("cannot-tune", None, f"{each.file.path} was edited during the search")
        return {Path(each.file.path): with_directives(each.file, self.directives) for each in self.directives}


def tune(request: Request, trial: Trial, seconds: float, progress: Callable[[str], None]) -> Tuned:
    """Only the first of the inputs is changed if the request has an output."""
    if not any(language_of(path) in ("fortran", "cxx") for path in request.inputs):
        raise Refusal("bad-option", None, "`tune` needs a Fortran, C or C++ file, since it writes directives")
    with scratch_folder(cache_folder("programs")) as scratch:
        search = _Search(request, trial, scratch, seconds, progress)
        return with_deep_stack(search.run)


class _Search:
    def __init__(
        self, request: Request, trial: Trial, folder: Path, seconds: float, progress: Callable[[str], None]
    ) -> None:
        self.request, self.start, self.seconds, self.progress = request, monotonic(), seconds, progress
        self.say("building and profiling the program as it is")
        self.bench = Bench(request, trial, folder, seconds / _LEAST_RUNS)
        self.best = self.bench.untuned
        self.tuned = Tuned(self.best.seconds, self.best.seconds)

    def say(self, text: str) -> None:
        self.progress(f"[{monotonic() - self.start:3.0f}/{self.seconds:.0f} s] {text}")

    def run(self) -> Tuned:
        self.say(f"as it is, the program takes {self.best.seconds:.3f} s")
        shares = self._shares()
        for target, share in list(shares.items()):
            left = self.start + self.seconds - monotonic()
            self.say(f"{target} takes {share:.0%} of the time")
            self._climb(target, monotonic() + left * share / sum(shares.values()))
            del shares[target]
        return self.tuned

    def _shares(self) -> dict[Target, float]:
        """Of the program's time, the largest first."""
        profile, shares = self.bench.profile, dict[Target, float]()
        hot = [
            (place, seconds / profile.seconds)
            for place, seconds in profile.nests[:_MOST_NESTS]
            if seconds >= _LEAST_SHARE * profile.seconds
            and (self.request.output is None or Path(place.path) == self.request.inputs[0])
        ]
        if not hot:
            self.say(f"no nest takes {_LEAST_SHARE:.0%} of the time")
        for (place, share), targets in zip(hot, targets_at([each for each, _ in hot], self.request), strict=True):
            taken = {(each.file.path, line) for each in shares for line in each.lines}
            fresh = [each for each in targets if taken.isdisjoint((each.file.path, line) for line in each.lines)]
            shares |= {each: share / len(fresh) for each in fresh}
            if not targets:
                self.say(f"{place.path}:{place.line} is left alone: it has directives already, or can take none")
        return shares

    def _climb(self, target: Target, deadline: float) -> None:
        results: dict[Choice, tuple[Timing, list[str]]] = {}
        closing, cost = 2 * _ROUNDS * self.best.seconds, 0.0
        for choice, directives in self._candidates(target, results):
            begun = monotonic()
            if begun + cost + closing > deadline:
                break
            timing = self.bench.timing({**self.tuned.directives, target: directives})
            if results and timing.seconds < min(each.seconds for each, _ in results.values()):
                # One lucky run must not lead the search.
                timing = timing._replace(seconds=(timing.seconds + self.bench.again(timing)) / 2)
            results[choice], cost = (timing, directives), monotonic() - begun
            outcome = (
                timing.fault or f"{timing.seconds:.3f} s, speed-up {self.tuned.untuned_seconds / timing.seconds:.2f}"
            )
            self.say(f"  {outcome}: {choice}")
        timing, directives = min(results.values(), key=lambda each: each[0].seconds, default=(self.best, []))
        if timing.seconds < _MARGIN * self.best.seconds:
            self._settle(target, timing, directives)
        elif results:
            self.say(f"  no candidate beats {self.best.seconds:.3f} s")
        else:
            self.say("  no candidate was tried: none is legal, or the time is up")

    def _candidates(
        self, target: Target, results: dict[Choice, tuple[Timing, list[str]]]
    ) -> Iterator[tuple[Choice, list[str]]]:
        """Legal and new ones: the starts, and then the neighbours of the fastest so far that has any left."""
        first, tried, seen = starts(target), set[Choice](), set[tuple[str, ...]]([()])
        while True:
            pending = chain(first, (near for each in _ranked(results) for near in neighbours(target, each)))
            if (choice := next((each for each in pending if each not in tried), None)) is None:
                return
            tried.add(choice)
            schedule = schedule_for(target, choice)
            directives = [as_directive(each) for each in schedule.requests if each.verb != "name"] if schedule else []
            if tuple(directives) not in seen:
                seen.add(tuple(directives))
                yield choice, directives

    def _settle(self, target: Target, timing: Timing, directives: list[str]) -> None:
        """The fastest of many runs is partly luck, so it must win again, turn about with the program so far."""
        rounds = [(self.bench.again(self.best), self.bench.again(timing)) for _ in range(_ROUNDS)]
        before, after = map(min, zip(*rounds, strict=True))
        self.say(f"  timed again, the best takes {after:.3f} s against {before:.3f} s")
        if not self.tuned.directives:
            self.tuned.untuned_seconds = self.tuned.seconds = before
        if after < _MARGIN * before:
            self.best, self.tuned.seconds = timing._replace(seconds=after), after
            self.tuned.directives[target] = directives


def _ranked(results: dict[Choice, tuple[Timing, list[str]]]) -> list[Choice]:
    """The fastest first, but only a clear gain takes the lead, or the search would creep along every plateau."""
    seconds = {choice: timing.seconds for choice, (timing, _) in results.items() if not timing.fault}
    leader = None
    for choice in seconds:
        if leader is None or seconds[choice] < _MARGIN * seconds[leader]:
            leader = choice
    return sorted(seconds, key=lambda choice: (choice != leader, seconds[choice]))
