"""LLVM's description of a processor, and its passes."""

from __future__ import annotations

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from llvmlite import binding

from loopwright.support.settings import Settings

_X86_OPTIONS = {
    # That pass aborts on a move of unknown size.
    "x86-disable-avoid-SFB": ("true", "false"),
    # It would turn the maxima of a dynamic program into branches, which no processor can predict.
    "x86-cmov-converter": ("false", "true"),
}
"""Only an LLVM with the x86 target has these."""
_OPTIONS = {
    # An overlap test that is hoisted out of a nest covers whole arrays, and so fails for two columns of one matrix.
    "hoist-runtime-checks": ("false", "true"),
    # Ordering instructions takes time quadratic in a block's length, and the processor reorders them anyway.
    "disable-post-ra": ("true", "false"),
    "dag-maps-huge-region": ("100", "1000"),
    # To spare a few spills, it would run the parts of a wide vector one after another, each waiting for itself.
    "misched-regpressure": ("false", "true"),
    **(_X86_OPTIONS if platform.machine() == "x86_64" else {}),
}
"""Our value of each, and LLVM's."""


@cache
def _start_llvm() -> None:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    binding.initialize_native_asmparser()


@contextmanager
def parsed(text: str) -> Iterator[tuple[Any, Any]]:
    """LLVM's module and its context. LLVM's options belong to the process, and so to Numba too once the block ends."""
    try:
        for name, (ours, _) in _OPTIONS.items():
            binding.set_option("loopwright", f"-{name}={ours}")
        # Left to the garbage collector, the context could be freed before the module in it.
        with binding.create_context() as context, binding.parse_assembly(text, context) as code:
            yield code, context
    finally:
        for name, (_, usual) in _OPTIONS.items():
            binding.set_option("loopwright", f"-{name}={usual}")


def target_machine(settings: Settings) -> Any:
    _start_llvm()
    return binding.Target.from_triple(settings.triple).create_target_machine(
        cpu=settings.cpu, features=settings.features, opt=min(settings.level, 2), reloc="pic", codemodel="small"
    )


def optimise(code: Any, machine: Any, level: int, vectorises: bool) -> None:
    tuning = binding.create_pipeline_tuning_options(speed_level=level)
    tuning.loop_vectorization = tuning.slp_vectorization = vectorises
    tuning.loop_interleaving = False
    with binding.create_pass_builder(machine, tuning) as builder, builder.getModulePassManager() as passes:
        passes.run(code, builder)
