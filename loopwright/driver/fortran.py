"""Fortran files to objects or to source."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from loopwright.driver import languages
from loopwright.driver.compile import files_read, native_object, translated_source
from loopwright.driver.request import Compiled, Request
from loopwright.support.source import SourceFile


def compile_files(paths: Sequence[Path], request: Request, scratch: Path) -> Compiled:
    compiled = Compiled()
    for index, path in enumerate(paths):
        module = languages.read(SourceFile.read(path), request.settings, request.reading)
        compiled.dependencies += files_read(module)
        compiled.objects.append(scratch / f"{index}.o")
        compiled.objects[-1].write_bytes(native_object(module, request))
    return compiled


def translate_files(paths: Sequence[Path], request: Request) -> list[bytes]:
    modules = (languages.read(SourceFile.read(path), request.settings, request.reading) for path in paths)
    return [translated_source(module, "fortran", request) for module in modules]
