"""SaC programs to objects or to C."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from loopwright.driver import languages
from loopwright.driver.compile import files_read, lower, native_object
from loopwright.driver.host_tools import host_flags, run_host
from loopwright.driver.ir_text import print_ir
from loopwright.driver.pipelines import passes_of, run_passes
from loopwright.driver.registry import stage_passes
from loopwright.driver.request import Compiled, Request
from loopwright.support.source import SourceFile


def translate_files(paths: Sequence[Path], request: Request) -> list[bytes]:
    return [_in_c(_read(path, request), request) for path in paths]


def _read(path: Path, request: Request) -> ModuleOp:
    return languages.read(SourceFile.read(path), request.settings, request.reading)


def ir_after(path: Path, request: Request, last: str) -> str:
    """The IR after this pass of the stage `withloop`; without a name, as the frontend makes it."""
    module = _read(path, request)
    names = list(stage_passes("withloop"))
    wanted = names[: names.index(last) + 1] if last else []
    run_passes((each for each in passes_of(["withloop"], module) if each.name in wanted), module)
    return print_ir(module)


def _in_c(module: ModuleOp, request: Request) -> bytes:
    if request.settings.emit == "mutc":
        lower(module, "to-mutc", request)
        return languages.emit("mutc", module)
    lower(module, "to-core", request)
    lower(module, "to-source", request)
    return languages.emit("cxx", module)


def compile_files(paths: Sequence[Path], request: Request, scratch: Path) -> Compiled:
    compiled = Compiled()
    if request.route == "source":
        request = replace(request, settings=replace(request.settings, output="source"))
    for number, path in enumerate(paths):
        module, made = _read(path, request), scratch / f"{number}.o"
        compiled.dependencies += files_read(module)
        compiled.objects.append(made)
        if request.route == "source":
            made.with_suffix(".c").write_bytes(_in_c(module, request))
            # The macros were SaC's, and must not reach the C.
            flags = host_flags(replace(request, reading=replace(request.reading, defines=())))
            run_host(
                "CC", [*flags, "-fopenmp", "-fwrapv", "-fno-math-errno", "-w", "-c", made.with_suffix(".c"), "-o", made]
            )
        else:
            made.write_bytes(native_object(module, request))
    return compiled
