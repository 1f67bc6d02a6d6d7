"""Every pipeline, as the stages of `lowering/` that it runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from time import perf_counter

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from loopwright.dialects import prog
from loopwright.driver.registry import stage_passes, stage_target, stage_triggers

_DIRECTIVES = ("withloop", "claw", "looptransform")
_CORE = ("pruning", "coarray", "prif", "io", "arrays", "objects", "strings", "checks")
_SCHEDULE = ("prepare", "schedule")
_MACHINE = ("observe", "gpu", "invariants", "parallel", "vector", "standard")

PIPELINES: dict[str, tuple[str, ...]] = {
    "to-source": (*_DIRECTIVES, "schedule", "offload", "portable"),
    "to-core": (*_DIRECTIVES, *_CORE),
    "to-scheduled": (*_DIRECTIVES, *_CORE, *_SCHEDULE),
    "to-native": (*_DIRECTIVES, *_CORE, *_SCHEDULE, *_MACHINE),
    "to-mutc": ("withloop", "svp"),
    "core-to-prepared": ("prepare",),
    "prepared-to-native": ("schedule", *_MACHINE),
    "hosted-to-native": ("hosted", *_MACHINE),
    "runtime-to-native": ("standard",),
}

Observer = Callable[[ModulePass, ModuleOp, float], None]
"""Is told of each pass that has run, and its seconds."""


def passes_of(stages: Iterable[str], module: ModuleOp) -> Iterator[ModulePass]:
    """Looks at the module as each stage is reached, so run each pass before taking the next."""
    present: set[str] = set()
    for stage in stages:
        triggers = stage_triggers(stage)
        if stage_target(stage) not in (None, prog.settings_of(module).target):
            continue
        if triggers and not present:
            present = {op.name for op in prog.walk(module)}
        if not triggers or any(name.startswith(triggers) for name in present):
            present = set()
            left_out = prog.settings_of(module).left_out.split()
            yield from (load()() for name, load in stage_passes(stage).items() if name not in left_out)


def run_passes(passes: Iterable[ModulePass], module: ModuleOp, observer: Observer | None = None) -> None:
    context = Context()
    for each in passes:
        start = perf_counter()
        each.apply(context, module)
        if observer:
            observer(each, module, perf_counter() - start)


def run_pipeline(name: str, module: ModuleOp, observer: Observer | None = None) -> None:
    run_passes(passes_of(PIPELINES[name], module), module, observer)
