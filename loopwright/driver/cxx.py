"""C and C++ files to objects or to source."""

from __future__ import annotations

import os
import re
import subprocess
from codecs import BOM_UTF8
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

from xdsl.dialects.builtin import ModuleOp

from loopwright.dialects import cxx, prog
from loopwright.driver import languages
from loopwright.driver.compile import lower, native_object, translated_source
from loopwright.driver.cxx_database import files_in as files_in
from loopwright.driver.cxx_database import request_for
from loopwright.driver.cxx_gains import gains
from loopwright.driver.host_tools import host_compiler, host_flags, run_host
from loopwright.driver.request import Compiled, Request
from loopwright.frontends.cxx.files.joining import headers_of, joined
from loopwright.support.diagnostics import NotCovered, render
from loopwright.support.files import write_whole
from loopwright.support.identity import identity_defines
from loopwright.support.source import SourceFile
from loopwright.targets.cxx.calls import Call, call_of, header_and_edits
from loopwright.targets.cxx.edits import line_mark
from loopwright.targets.cxx.nests import OWN_OPENMP, Rewriting, by_span
from loopwright.targets.cxx.timing import with_timing

_SELF_CONTAINED = frozenset(["-lm", "-lstdc++", "-lpthread", "-pthread", "-lgomp", "-fopenmp", "-static"])
_ERRNO = re.compile(rb"\b(?:errno|perror|math_errhandling)\b|%m")
_MAIN = re.compile(rb"\bint\s+main\s*\(")
_KEEPING_MEMORY = """extern void loopwright_keep_memory(void) __asm__("lw_memory_keep_freed");
__attribute__((__constructor__)) static void loopwright_start(void) { loopwright_keep_memory(); }
"""
_USERS_OPENMP = re.compile(rb'(^[ \t]*#[ \t]*pragma[ \t]+|\b_Pragma\s*\(\s*"\s*)omp\b', re.MULTILINE)


def translate_files(paths: Sequence[Path], request: Request) -> list[bytes]:
    if len(paths) == 1:
        return [translate_file(paths[0], request)]
    from loopwright.driver.cxx_tree import translate_in_parallel

    return translate_in_parallel(translate_file, paths, request)


def translate_file(path: Path, request: Request) -> bytes:
    request = request_for(path, request)
    return translated_source(lifted(SourceFile.read(path), request), "cxx", request)


def lifted(file: SourceFile, request: Request) -> ModuleOp:
    reading = replace(request.reading, defines=(*request.reading.defines, *_identity()))
    # A library might call any function of the program.
    is_whole = request.settings.whole_program and _SELF_CONTAINED.issuperset(request.link_flags)
    is_whole = is_whole and "-rdynamic" not in reading.host_flags
    return languages.read(file, replace(request.settings, whole_program=is_whole), reading)


@cache
def _identity() -> tuple[str, ...]:
    """Nothing if there is no compiler, which `translate` can do without."""
    command = [*host_compiler("CC"), "-dM", "-E", "-x", "c", os.devnull]
    try:
        return identity_defines(subprocess.run(command, capture_output=True, errors="replace", check=True).stdout)
    except (OSError, subprocess.CalledProcessError):
        return ()


def compile_files(paths: Sequence[Path], request: Request, scratch: Path) -> Compiled:
    compiled = Compiled()
    # The system's compiler works on the rest of a file while LLVM compiles its nests.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for file in [_started(path, request_for(path, request), scratch, pool, may_join=True) for path in paths]:
            if (
                file.headers and file.host.exception()
            ):  # The system's compiler has the last word on the user's own text.
                file = _started(file.path, file.request, scratch, pool, may_join=False)
            file.finish(compiled)
    return compiled


def _started(path: Path, request: Request, scratch: Path, pool: ThreadPoolExecutor, may_join: bool) -> _FileBuild:
    if request.route != "source":
        try:
            return _FileBuild(path, request, scratch, pool, may_join)
        except NotCovered as limit:
            text = f"the nests of this file are translated in place: native code does not cover {limit.construct}"
            request.report(render(limit.position, "note", text))
    return _FileBuild(
        path, replace(request, settings=replace(request.settings, output="source")), scratch, pool, may_join
    )


class _FileBuild:
    def __init__(self, path: Path, request: Request, scratch: Path, pool: ThreadPoolExecutor, may_join: bool) -> None:
        self.path, self.request, self.folder = path, request, Path(mkdtemp(dir=scratch))
        file = SourceFile.read(path)
        file, self.headers = joined(file, request.reading) if may_join else (file, [])
        module = lifted(file, request)
        included = headers_of(file, request.reading)
        self.may_read_errno = included is None or any(
            _ERRNO.search(f.content) for f in (file, *(h.file for h in included))
        )
        self.compiler = "CXX" if prog.sources_of(module)[0].has(cxx.CPLUSPLUS) else "CC"
        rewriting = Rewriting(module, keeps_lines=True)
        nests = [] if request.settings.output == "source" else _native_nests(module)
        calls = {nest: call_of(rewriting, nest) for nest in nests}
        native = _scheduled(nests, module, request)
        kept = [call for nest, call in calls.items() if nest.parent is not None]
        self.host = pool.submit(self._compile_rest, *self._rest(rewriting, kept))
        self.objects = [self.folder / "rest.o"]
        if kept:
            self.objects.append(self.folder / "nests.o")
            self.objects[-1].write_bytes(native_object(native, request, "hosted-to-native"))

    def _rest(self, rewriting: Rewriting, calls: Sequence[Call]) -> tuple[Path, list[str | Path]]:
        """The file that the system's compiler is given, and the flags that it needs for that."""
        module, file, settings = rewriting.module, rewriting.file, self.request.settings
        prog.store_settings(
            module, replace(settings, output="source", auto=settings.auto and settings.output == "source")
        )
        lower(module, "to-source", self.request)
        macros, edits = header_and_edits(calls)
        if settings.profile:
            macros, edits = with_timing(rewriting, macros, edits)
        text = rewriting.text(edits)
        flags: list[str | Path] = ["-fopenmp"] if settings.openmp else []
        if settings.auto and settings.fp_model != "strict" and not self.may_read_errno:
            flags.append("-fno-math-errno")
        keeps_memory = settings.auto and self.request.product == "executable" and _MAIN.search(file.content)
        macros += _KEEPING_MEMORY if keeps_memory else ""
        copy, header = self.folder / "source" / self.path.name, self.folder / "calls.h"
        write_whole(header, os.fsencode(macros))
        if text == file.content:
            return self.path, [*flags, "-include", header] if keeps_memory else flags
        if not settings.openmp and OWN_OPENMP.encode() in text:
            # The user's own OpenMP lines must stay as idle as they were.
            text = _USERS_OPENMP.sub(rb"\1idle_omp", text)
            flags += ["-fopenmp", "-U_OPENMP", "-Wno-unknown-pragmas"]
        # Alone in its folder, so that it hides nothing that it includes.
        write_whole(copy, f"{line_mark(file, 0)}\n".encode() + text.removeprefix(BOM_UTF8), make_folder=True)
        return copy, [*flags, "-include", header, "-iquote", self.path.parent]

    def _compile_rest(self, source: Path, flags: list[str | Path]) -> str:
        has_own_system_folders = any(
            flag.startswith(("-isystem", "-idirafter")) for flag in self.request.reading.host_flags
        )
        rules: list[str | Path] = [
            "-MD" if has_own_system_folders else "-MMD",
            "-MT",
            "rest",
            "-MF",
            self.folder / "rest.d",
        ]
        return run_host(
            self.compiler, [*flags, *host_flags(self.request), *rules, "-c", source, "-o", self.folder / "rest.o"]
        )

    def finish(self, compiled: Compiled) -> None:
        if warnings := self.host.result():
            self.request.report(warnings)
        if self.request.product == "object" and len(self.objects) > 1:
            run_host(self.compiler, ["-r", "-nostdlib", *self.objects, "-o", self.folder / "whole.o"])
            self.objects = [self.folder / "whole.o"]
        compiled.objects += self.objects
        read = _prerequisites(self.folder / "rest.d")
        compiled.dependencies += [
            self.path,
            *self.headers,
            *(each for each in read if not each.is_relative_to(self.folder)),
        ]
        if self.compiler == "CXX":
            compiled.linker = "CXX"


def _native_nests(module: ModuleOp) -> list[prog.ProcedureOp]:
    groups = by_span(prog.procedures_in(module)).values()
    return [each for group in groups if not any(op.has(cxx.SOURCE_ONLY) for op in group) for each in group]


def _scheduled(nests: Sequence[prog.ProcedureOp], module: ModuleOp, request: Request) -> ModuleOp:
    """Moves them to a module of their own. Those that the scheduler leaves as they are go back to being text."""
    native = ModuleOp([source.clone() for source in prog.sources_of(module)], dict(module.attributes))
    for table in [op for op in module.body.block.ops if isinstance(op, prog.GlobalOp)]:
        prog.Builder(native.body.block, table.location).move(table)
    for nest in nests:
        prog.Builder(native.body.block, nest.location).move(nest)
        if (statement := cxx.precondition_of(nest)) is not None:
            prog.erase(statement)
    if nests:
        lower(native, "to-scheduled", request)
    for nest in nests:
        if not gains(nest):
            prog.erase(nest)
    return native


def _prerequisites(rule: Path) -> list[Path]:
    listed = rule.read_text(errors="surrogateescape").replace("\\\n", " ").partition(":")[2] if rule.exists() else ""
    return [Path(re.sub(r"\\([ #])|\$(\$)", r"\1\2", name)) for name in re.findall(r"(?:\\ |\S)+", listed)]
