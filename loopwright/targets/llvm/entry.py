"""A module of the standard dialects as LLVM IR, or as an object file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from llvmlite import binding
from xdsl.dialects.builtin import ModuleOp

from loopwright.dialects import prog
from loopwright.support.settings import Settings
from loopwright.targets.llvm.module import ModuleText


@cache
def _start_llvm() -> None:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    binding.initialize_native_asmparser()
    # An overlap test that is hoisted out of a nest covers whole arrays, and so fails for two columns of one matrix.
    binding.set_option("loopwright", "-hoist-runtime-checks=false")


def _machine(settings: Settings) -> Any:
    _start_llvm()
    return binding.Target.from_triple(settings.triple).create_target_machine(
        cpu=settings.cpu, features=settings.features, opt=min(settings.level, 2), reloc="pic", codemodel="small"
    )


def emit(module: ModuleOp) -> bytes:
    """The IR as it is before LLVM optimises it."""
    return ModuleText(module).text(str(_machine(prog.settings_of(module)).target_data)).encode()


@contextmanager
def optimised(module: ModuleOp) -> Iterator[tuple[Any, Any]]:
    """LLVM's module after its passes, and the machine that it is for."""
    settings = prog.settings_of(module)
    machine = _machine(settings)
    text = ModuleText(module).text(str(machine.target_data))
    # Left to the garbage collector, the context could be freed before the module in it.
    with binding.create_context() as context, binding.parse_assembly(text, context) as code:
        code.verify()
        tuning = binding.create_pipeline_tuning_options(speed_level=settings.level)
        tuning.loop_vectorization = tuning.slp_vectorization = settings.level >= 2
        tuning.loop_interleaving = False
        with binding.create_pass_builder(machine, tuning) as builder, builder.getModulePassManager() as passes:
            passes.run(code, builder)
        yield code, machine


def compile_object(module: ModuleOp) -> bytes:
    with optimised(module) as (code, machine):
        return bytes(machine.emit_object(code))
