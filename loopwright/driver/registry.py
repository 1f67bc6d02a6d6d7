"""Finds dialects, passes, frontends and targets by name. Each is imported on first use."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from pkgutil import iter_modules, resolve_name
from typing import TYPE_CHECKING

from loopwright import dialects, lowering

if TYPE_CHECKING:
    from xdsl.context import Context
    from xdsl.ir import Dialect
    from xdsl.passes import ModulePass


_HELPERS = ("amendments", "base", "shortcuts")
"""The modules of `dialects` that define none of ours."""


def own_dialects() -> dict[str, Callable[[], Dialect]]:
    names = [module.name for module in iter_modules(dialects.__path__) if module.name not in _HELPERS]
    return {name: partial(resolve_name, f"{dialects.__name__}.{name}:DIALECT") for name in names}


@cache
def stage_passes(stage: str) -> dict[str, Callable[[], type[ModulePass]]]:
    """A stage's `PASSES` maps each name to `module:Class` within its package."""
    package = import_module(f"{lowering.__name__}.{stage}")
    return {name: partial(resolve_name, f"{package.__name__}.{where}") for name, where in package.PASSES.items()}


def stage_triggers(stage: str) -> tuple[str, ...]:
    """A stage with `TRIGGERS` is not even imported, unless the name of some op begins with one of them."""
    return tuple(getattr(import_module(f"{lowering.__name__}.{stage}"), "TRIGGERS", ()))


def stage_target(stage: str) -> str | None:
    """Nor is a stage with a `TARGET`, unless that is the module's."""
    return getattr(import_module(f"{lowering.__name__}.{stage}"), "TARGET", None)


def stages() -> list[str]:
    return [module.name for module in iter_modules(lowering.__path__) if module.ispkg]


def own_passes() -> dict[str, Callable[[], type[ModulePass]]]:
    return {name: load for stage in stages() for name, load in stage_passes(stage).items()}


def new_context() -> Context:
    """A context that can parse our dialects and xDSL's."""
    from xdsl.context import Context
    from xdsl.dialects import get_all_dialects

    from loopwright.dialects import amendments

    context = Context()
    for name, load in (get_all_dialects() | amendments.DIALECTS | own_dialects()).items():
        context.register_dialect(name, load)
    return context
