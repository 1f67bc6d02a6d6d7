"""The native route for Fortran. Of a program of many files, only what changed is compiled again."""

from __future__ import annotations

import marshal
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from loopwright.driver.compile import lower, native_object
from loopwright.driver.fortran_files import Parts, ProgramFile, Summaries, by_products, in_build_order
from loopwright.driver.request import Compiled, Request
from loopwright.support.cache import cache_folder, compiler_version, digest
from loopwright.support.diagnostics import NotCovered
from loopwright.support.files import write_whole
from loopwright.support.source import read_bytes

_INLINING_LEVEL = 2
_HARMLESS_FLAG = re.compile(
    r"-W.*|-w|-U\w+|-pedantic.*|-pipe|-(no)?cpp|-std=.*|-mtune=.*|-m64|-f(free|fixed)-(form|line-length-.*)"
    r"|-f(no-)?(backtrace|diagnostics-.*|max-errors=.*|message-length=.*|implicit-none|recursive|stack-arrays"
    r"|unroll-.*|tree-.*|inline.*|lto.*|omit-frame-pointer|PIE|pie|plt|stack-protector.*|strict-aliasing"
    r"|frontend-optimize|aggressive-.*|math-errno|trapping-math|dollar-ok|coarray=single|allow-argument-mismatch)"
    r"|-frealloc-lhs|-fautomatic|-funderscoring|-fprotect-parens"
)
"""gfortran's flags that native code follows, or that do not change what a valid program does."""


class _Built(NamedTuple):
    code: bytes
    summaries: Parts
    messages: list[str]


def compile_natively(paths: Sequence[Path], request: Request, scratch: Path) -> Compiled:
    for flag in request.reading.host_flags:
        if not _HARMLESS_FLAG.fullmatch(flag):
            raise NotCovered(None, f"the flag {flag}")
    compiled, summaries = Compiled(), Summaries(request, scratch)
    objects, messages = {}, []
    for index, file in enumerate(in_build_order(paths, request)):
        built = _remembered(file, summaries) if len(paths) > 1 else _build(file, summaries)
        summaries.add(built.summaries)
        messages += built.messages
        compiled.dependencies += summaries.dependencies_of(file)
        objects[file.path] = scratch / f"{index}.o"
        write_whole(objects[file.path], built.code)
    # Only now, since a later file may yet send the whole program by the source route.
    for message in messages:
        request.report(message)
    compiled.objects = [objects[path] for path in paths]
    compiled.by_products = by_products(summaries.made, request)
    return compiled


def _build(file: ProgramFile, summaries: Summaries) -> _Built:
    messages: list[str] = []
    request = replace(summaries.request, report=lambda message: messages.append(str(message)))
    module, parts = summaries.lift(file)
    lower(module, "to-core", request)
    if request.settings.level >= _INLINING_LEVEL and not request.settings.whole_program:
        from loopwright.driver.fortran_bodies import exported_bodies, import_bodies

        import_bodies(module, summaries.parts_for(file, "bodies"))
        for name, bodies in exported_bodies(module).items():
            parts.get(name, {})["bodies"] = bodies
    return _Built(native_object(module, request, "core-to-native"), parts, messages)


def _remembered(file: ProgramFile, summaries: Summaries) -> _Built:
    """The cache has one entry for each file and set of flags: the newest build, with a digest of all that it read."""
    request, reading = summaries.request, summaries.given
    flags = repr((request.settings, reading, request.explain))
    entry = cache_folder("objects") / digest(str(file.path.absolute()), str(file.path), flags, sys.version)
    also_read = [*summaries.read_by(file), *filter(None, [reading.model_file])]
    sources = (text for each in (file.source, *file.included) for text in (each.path, each.content))
    key = digest(compiler_version(), *sources, *map(read_bytes, also_read))
    with suppress(OSError, EOFError, ValueError, TypeError):
        stored_key, *stored = marshal.loads(entry.read_bytes())
        if stored_key == key:
            return _Built(*stored)
    built = _build(file, summaries)
    write_whole(entry, marshal.dumps((key, *built)))
    return built
