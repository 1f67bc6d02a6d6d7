"""Loopwright: a checked loop optimiser for Fortran, C, C++ and SaC, on xDSL.

Each public name is imported on first use, so that a cached `loopwright run` pays for none of them.
"""

from __future__ import annotations

from importlib import import_module

TYPE_CHECKING = False  # Importing `typing` would put off the moment from which the commands end quietly on Ctrl-C.
if TYPE_CHECKING:
    from loopwright.driver.loading.calls import RunTimeError as RunTimeError
    from loopwright.driver.loading.library import load as load
    from loopwright.support.diagnostics import Refusal as Refusal

_HOMES = {"load": "driver.loading.library", "RunTimeError": "driver.loading.calls", "Refusal": "support.diagnostics"}


def __getattr__(name: str) -> object:
    if name == "embedding":
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
