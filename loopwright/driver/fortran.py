"""Fortran files to objects, by either route, or to source."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from loopwright.driver.fortran_files import ProgramFile, Summaries, by_products, in_build_order
from loopwright.driver.fortran_native import compile_natively
from loopwright.driver.fortran_source import compile_by_source, translations
from loopwright.driver.host_tools import host_compiler
from loopwright.driver.linking import is_linker_input
from loopwright.driver.request import Compiled, Request
from loopwright.support.diagnostics import NotCovered
from loopwright.support.files import write_whole
from loopwright.support.scratch import scratch_folder
from loopwright.support.source import SourceFile, read_bytes


def compile_files(paths: Sequence[Path], request: Request, scratch: Path) -> Compiled:
    if request.route == "source":
        return compile_by_source(paths, request, scratch)
    try:
        return compile_natively(paths, request, scratch)
    except NotCovered as gap:
        if not _may_fall_back(request):
            raise
        compiler = host_compiler("FC")[0]
        request.report(f"{gap.position or 'loopwright'}: note: {gap.text}, so {compiler} builds this program")
    return compile_by_source(paths, request, scratch)


def _may_fall_back(request: Request) -> bool:
    """Only a whole program may, since objects of the two routes never mix."""
    given = (read_bytes(path) for path in request.inputs if is_linker_input(path) and path.suffix in (".o", ".a"))
    is_whole = request.product == "executable" and not any(b"lw_control_" in each or b"lw_io" in each for each in given)
    return request.route is None and is_whole and shutil.which(host_compiler("FC")[0]) is not None


def translate_files(paths: Sequence[Path], request: Request) -> list[bytes]:
    with scratch_folder() as scratch:
        summaries = Summaries(request, scratch)
        is_alone = len(paths) == 1 and not request.reading.module_folder and not request.reading.include_folders
        alone = [ProgramFile(paths[0], SourceFile.read(paths[0]), [])] if is_alone else None
        texts = {file.path: text for file, text in translations(alone or in_build_order(paths, request), summaries)}
    for path, content in by_products(summaries.made, request).items():
        write_whole(path, content, make_folder=True)
    return [texts[path] for path in paths]
