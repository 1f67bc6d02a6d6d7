"""The compiler as a library. Each function works on the module that it is given, and raises `Refusal`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Dialect
from xdsl.passes import ModulePass

from loopwright.dialects import prog
from loopwright.driver import languages, registry
from loopwright.driver.ir_text import check_ir, parse_ir, print_ir
from loopwright.driver.linking import link
from loopwright.driver.machine import with_machine
from loopwright.driver.pipelines import PIPELINES, passes_of, run_passes
from loopwright.driver.remarks import Remark, take_remarks
from loopwright.driver.request import Compiled, Request
from loopwright.support.cache import cache_folder
from loopwright.support.diagnostics import Position, Refusal
from loopwright.support.limits import with_deep_stack
from loopwright.support.scratch import scratch_folder
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

if TYPE_CHECKING:
    from loopwright.driver.loading.library import Library

__all__ = [
    "Position",
    "Reading",
    "Refusal",
    "Remark",
    "Settings",
    "emit",
    "host_settings",
    "load_module",
    "new_module",
    "object_code",
    "parse",
    "transform",
]


def host_settings() -> Settings:
    """Native code for this machine."""
    return with_machine(Settings(), "native")


def parse(
    path: str | os.PathLike[str],
    text: str | None = None,
    settings: Settings | None = None,
    reading: Reading | None = None,
    dialects: Iterable[Dialect] = (),
) -> ModuleOp:
    """Reads a file, or `text` under that name. The suffix tells the language; one that tells none means IR.

    IR may also have ops of the caller's `dialects`.
    """
    file = SourceFile.read(path) if text is None else SourceFile(os.fspath(path), text.encode())
    if languages.language_of(file.path):
        return with_deep_stack(lambda: languages.read(file, settings or host_settings(), reading or Reading()))
    module = with_deep_stack(lambda: parse_ir(file, dialects))
    if settings is not None:
        prog.store_settings(module, settings)
    return module


def new_module(name: str, settings: Settings | None = None) -> tuple[ModuleOp, prog.Builder]:
    """An empty module, and a builder at its end whose location is the start of the file `name`."""
    module = ModuleOp([])
    prog.store_settings(module, settings or host_settings())
    return module, prog.Builder(module.body.block, prog.location(name, 1, 1))


def transform(module: ModuleOp, *steps: str | ModulePass) -> list[Remark]:
    """Runs passes, and pipelines, stages and passes of ours by name. Gives their warnings, notes and decisions."""

    def passes() -> Iterator[ModulePass]:
        for step in steps:
            if isinstance(step, ModulePass):
                yield step
                check_ir(module)
            elif step in PIPELINES or step in registry.stages():
                yield from passes_of(PIPELINES.get(step, (step,)), module)
            elif load := registry.own_passes().get(step):
                yield load()()
            else:
                raise Refusal("bad-option", None, f"no pass is called `{step}`", help="try `xopt --list-passes`")

    with_deep_stack(lambda: run_passes(passes(), module))
    return take_remarks(module)


def emit(module: ModuleOp, target: Literal["ir", "generic", "llvm", "fortran", "cxx", "mutc"] = "ir") -> str:
    """`llvm` follows the pipeline `to-native`, `mutc` follows `to-mutc`, and the other source `to-source`."""
    if target in ("ir", "generic"):
        return with_deep_stack(lambda: print_ir(module, generic=target == "generic"))
    return with_deep_stack(lambda: languages.emit(target, module)).decode(errors="surrogateescape")


def object_code(module: ModuleOp) -> bytes:
    """An object that `loopwright build` can link, into a library too. The module stays as it is."""
    from loopwright.targets.llvm.entry import compile_object

    if any(source.language.data == "cxx" for source in prog.sources_of(module)):
        raise Refusal("bad-option", None, "the IR of C and C++ holds only loop nests", help="emit it as source")
    copy = with_deep_stack(module.clone)
    prog.store_settings(copy, replace(prog.settings_of(module), shared=True))
    transform(copy, "to-native")
    return with_deep_stack(lambda: compile_object(copy))


def load_module(module: ModuleOp) -> Library:
    """Compiles a module, and gives its procedures as `loopwright.load` does."""
    from loopwright.driver.loading.interfaces import signatures_in
    from loopwright.driver.loading.library import LINK_FLAGS, open_library

    # CLAW's directives may give a procedure other arguments.
    module = with_deep_stack(module.clone)
    transform(module, "claw")
    with scratch_folder(cache_folder("programs")) as scratch:
        code, library = scratch / "module.o", scratch / "module.so"
        code.write_bytes(object_code(module))
        link([Compiled([code])], [], library, Request((), product="library", link_flags=LINK_FLAGS))
        return open_library(library, signatures_in(module))
