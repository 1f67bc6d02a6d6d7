"""The kernels of a `gpu.module` as PTX, which the driver compiles for its own device when the program runs."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from llvmlite import binding
from xdsl.dialects import llvm
from xdsl.dialects.builtin import IntAttr
from xdsl.ir import Operation

from loopwright.dialects import offload, prog
from loopwright.support.diagnostics import Refusal
from loopwright.targets.llvm.machine import optimise, parsed, target_machine
from loopwright.targets.llvm.module import ModuleText

_DEVICE = {"triple": offload.TRIPLE, "cpu": "sm_70", "features": "+ptx81"}
"""The oldest device, and the oldest PTX that allows long lists of parameters."""
_SHARED = f"""
@shared = external addrspace(3) global [0 x i8], align 16
define internal ptr @{offload.SHARED_MEMORY}() alwaysinline {{
  ret ptr addrspacecast (ptr addrspace(3) @shared to ptr)
}}
"""
_MATHS = {name + suffix: name for name in offload.DEVICE_MATHS for suffix in ("", "f")}
_LIBDEVICE = "nvvm/libdevice/libdevice.10.bc"


class _DeviceText(ModuleText):
    def __init__(self, device: Operation) -> None:
        super().__init__(device)
        self.settings = replace(self.settings, **_DEVICE, level=3, debug=False, shared=False)  # type: ignore[arg-type]

    def _machine_traits(self) -> list[str]:
        return ["nounwind", "convergent"]

    def _function(self, op: llvm.FuncOp) -> list[str]:
        lines, threads = super()._function(op), op.attributes.get("threads")
        if op.sym_name.data == offload.SHARED_MEMORY:
            return [_SHARED]
        if isinstance(threads, IntAttr):
            head = lines[0].replace(" void ", " ptx_kernel void ", 1).replace(" noinline", "")
            bounds = {"maxntid": threads, "minctasm": op.attributes.get("resident")}
            listed = (f'"nvvm.{key}"="{each.data}"' for key, each in bounds.items() if isinstance(each, IntAttr))
            lines[0] = f"{head.removesuffix('{')}{' '.join(listed)} {{"
        return lines


def ptx_of(device: Operation) -> str:
    writer = _DeviceText(device)
    machine = target_machine(writer.settings)
    text = writer.text(str(machine.target_data))
    # Quoted text and the names of kernels have other endings.
    text, count = re.subn(rf"@({'|'.join(_MATHS)})\(", r"@__nv_\1(", text)
    with parsed(text) as (code, context):
        if count:
            _link_maths(code, context, device)
        code.verify()
        optimise(code, machine, writer.settings.level, vectorises=False)
        return str(machine.emit_assembly(code))


def _link_maths(code: Any, context: Any, device: Operation) -> None:
    library = binding.parse_bitcode(_libdevice(device).read_bytes(), context)
    library.triple, library.data_layout = code.triple, code.data_layout
    for function in library.functions:
        if not function.is_declaration:
            function.linkage = "linkonce_odr"
    code.link_in(library)
    for each in (*code.functions, *code.global_variables):
        if each.linkage == binding.Linkage.linkonce_odr:
            each.linkage = "internal"


def _libdevice(device: Operation) -> Path:
    """From NVIDIA's wheel, or else from a toolkit."""
    wheels = find_spec("nvidia")
    folders = [Path(each, "cu13") for each in (wheels and wheels.submodule_search_locations) or ()]
    folders.append(Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")))
    for path in (folder / _LIBDEVICE for folder in folders):
        if path.is_file():
            return path
    text = "maths functions in a kernel need NVIDIA's libdevice, which is not installed"
    raise Refusal(
        "no-libdevice", prog.position_of(device), text, help="pip install 'loopwright[gpu]', or set CUDA_HOME"
    )
