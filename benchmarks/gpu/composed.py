"""The programs of composed.f90 for CuPy, or for another module with NumPy's functions: `composed.py MODULE N`."""

from __future__ import annotations

import sys
from importlib import import_module
from time import perf_counter
from typing import Any

STEPS = 100
xp, n = import_module(sys.argv[1]), int(sys.argv[2])


def neighbours(u: Any) -> Any:
    return xp.roll(u, -1, 1) + xp.roll(u, 1, 1) + xp.roll(u, -1, 0) + xp.roll(u, 1, 0)


def reaction(u: Any, v: Any) -> tuple[Any, Any]:
    for _ in range(STEPS):
        u, v = (
            u + 0.16 * (neighbours(u) - 4 * u) - u * v * v + 0.035 * (1 - u),
            v + 0.08 * (neighbours(v) - 4 * v) + u * v * v - 0.095 * v,
        )
    return u, v


def gradients(r: Any) -> Any:
    x, p, size_of_r = 0 * r, r, xp.sum(r * r)
    for _ in range(STEPS):
        q = 4.001 * p - neighbours(p)
        alpha = size_of_r / xp.sum(p * q)
        x, r, last = x + alpha * p, r - alpha * q, size_of_r
        size_of_r = xp.sum(r * r)
        p = r + size_of_r / last * p
    return x


def timed_round() -> str:
    index = xp.arange(1, n + 1)
    start = (7 * index[None, :] + 13 * index[:, None]) % 31 / 124
    rest = 1 - start
    float(rest[0, 0])  # Waits for the device.
    began = perf_counter()
    u, v = reaction(rest, start)
    first, middle = float(xp.sum(u)), perf_counter()
    second = float(xp.sum(gradients(v)))
    return f"reaction {middle - began} {first}\ngradients {perf_counter() - middle} {second}"


timed_round()
print(timed_round())
