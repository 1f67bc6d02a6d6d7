"""Seeded generators of valid programs. A module with `program(seed, count)` is one that `differential.py` can run."""

import random
from dataclasses import dataclass


@dataclass(frozen=True)
class Program:
    """A whole program. It is free of undefined behaviour, and prints all that it computes."""

    suffix: str
    text: str
    routes: tuple[str, ...] = ("strict", "default", "other-machine", "translated")
    """Keys of `differential.ROUTES`."""
    flags: tuple[str, ...] = ()
    """For Loopwright."""
    is_exact: bool = True
    """No result depends on rounding, so every floating-point model must print the same."""
    expected: str | None = None
    """What it prints, if the system's compiler cannot say."""
    images: int = 1
    plainer: str | None = None
    """The same program for the system's compiler, if that gets `text` wrong."""


class Chooser:
    def __init__(self, *seed):
        self.random = random.Random(" ".join(map(str, seed)))

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability
