"""A module of the standard dialects as LLVM IR, or as an object file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from loopwright.dialects import offload, prog
from loopwright.targets.llvm.machine import optimise, parsed, target_machine
from loopwright.targets.llvm.module import ModuleText


def _text(module: ModuleOp, machine: Any) -> str:
    """Kernels go in as PTX."""
    embedded = {offload.PTX: ptx + b"\0"} if (ptx := emit_ptx(module)) else {}
    return ModuleText(module, embedded).text(str(machine.target_data))


def emit(module: ModuleOp) -> bytes:
    """The IR as it is before LLVM optimises it."""
    return _text(module, target_machine(prog.settings_of(module))).encode()


def emit_ptx(module: ModuleOp) -> bytes:
    """Nothing if there are no kernels."""
    for op in module.body.block.ops:
        if op.name == "gpu.module":
            from loopwright.targets.llvm.ptx import ptx_of

            return ptx_of(op).encode()
    return b""


@contextmanager
def optimised(module: ModuleOp) -> Iterator[tuple[Any, Any]]:
    """LLVM's module after its passes, and the machine that it is for."""
    settings = prog.settings_of(module)
    machine = target_machine(settings)
    with parsed(_text(module, machine)) as (code, _):
        code.verify()
        optimise(code, machine, settings.level, vectorises=settings.level >= 2)
        yield code, machine


def compile_object(module: ModuleOp) -> bytes:
    with optimised(module) as (code, machine):
        return bytes(machine.emit_object(code))
