"""Fortran to Fortran, and the source route: that translation, then the system's compiler."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from loopwright.driver import prif
from loopwright.driver.compile import translated_source
from loopwright.driver.fortran_coarrays import OUR_COARRAYS, Coarrays
from loopwright.driver.fortran_files import ProgramFile, Summaries, by_products, in_build_order
from loopwright.driver.host_tools import host_flags, run_host
from loopwright.driver.request import Compiled, Request
from loopwright.frontends.fortran import module_files
from loopwright.frontends.fortran.serial.starters import SUPPORT
from loopwright.frontends.fortran.syntax.options import OWN_MACROS, options_for
from loopwright.support.diagnostics import Refusal
from loopwright.support.files import write_whole
from loopwright.support.source import read_bytes

_OPENMP = re.compile(rb"^(?:[ \t]*!|[c*])\$(?:omp|[ \t&\d])|^[ \t]*#.*\b_OPENMP\b", re.IGNORECASE | re.MULTILINE)
_USES_PRIF = re.compile(rb"\buse\b[\s,:]*(?:non_intrinsic[\s:]*)?prif\b", re.IGNORECASE)
_OPENACC = re.compile(rb"^(?:[ \t]*!|[c*])\$acc", re.IGNORECASE | re.MULTILINE)
_FIRST_ERROR = re.compile(r"^(.+?):(\d+):(\d+)[-\d]*:\n(?:\n| .*\n)*(?:Fatal )?Error: (.*)", re.MULTILINE)
_LOOP_CONSTRUCT = re.compile(
    rb"\$omp\s+(?:end\s*)?(?:tile|unroll|interchange|reverse|fuse|stripe|split)", re.IGNORECASE
)


def translations(files: Sequence[ProgramFile], summaries: Summaries) -> Iterator[tuple[ProgramFile, bytes]]:
    coarrays = Coarrays(files, summaries)
    for file in files:
        module, made = summaries.lift(file)
        text = coarrays.translated(file, translated_source(module, "fortran", summaries.request), made)
        summaries.add(made)
        yield file, text


def compile_by_source(paths: Sequence[Path], request: Request, scratch: Path) -> Compiled:
    if request.settings.profile:
        request.report("loopwright: note: the nests of Fortran that goes by source are not profiled")
    auto = request.settings.auto and request.schedules_source
    request = replace(request, settings=replace(request.settings, output="source", auto=auto))
    files = in_build_order(paths, request)
    request = _without_stray_openmp(files, request)
    compiled, summaries, modules = Compiled(linker="FC"), Summaries(request, scratch), scratch / "modules"
    modules.mkdir()
    objects = {}
    for index, (file, text) in enumerate(translations(files, summaries)):
        compiled.dependencies += summaries.dependencies_of(file)
        threading = _threading_flags(text, request)
        compiled.link_flags += [flag for flag in threading if flag not in compiled.link_flags]
        objects[file.path] = scratch / f"{index}.o"
        translated = file.path.absolute()
        if text != file.source.content:
            translated = scratch / str(index) / file.path.name
            write_whole(translated, text, make_folder=True)
        flags = [*language_flags(file, request), *threading]
        flags += [each for each in host_flags(request) if each != OUR_COARRAYS]
        if _USES_PRIF.search(text) and not _has_own_prif(files, request):
            flags.append(f"-I{prif.place('prif.mod', scratch / 'prif').parent}")
        if warnings := _run_compiler(
            [*flags, f"-I{Path.cwd()}", "-c", translated, "-o", objects[file.path]], file, modules
        ):
            request.report(warnings)
    compiled.objects = [objects[path] for path in paths]
    # No other file needs the helpers' module.
    made = {path.name: read_bytes(path) for path in sorted(modules.iterdir()) if not path.name.startswith(SUPPORT)}
    compiled.by_products = by_products(summaries.made | made, request)
    return compiled


def _has_own_prif(files: Sequence[ProgramFile], request: Request) -> bool:
    return any("prif" in file.defines for file in files) or module_files.is_foreign("prif", request.reading)


def _run_compiler(arguments: Sequence[str | Path], file: ProgramFile, modules: Path) -> str:
    """If the first error is in the user's own text, it is reported as any other is.

    It runs among the new `modules`, since it would prefer a stale one in its current folder to those of any other.
    """
    try:
        return run_host("FC", arguments, modules)
    except Refusal as refusal:
        found = _FIRST_ERROR.search(refusal.details or "")
        sources = {Path(each.path).absolute(): each for each in (file.source, *file.included)}
        if found is None or (source := sources.get(Path(found[1]))) is None:
            raise
        position = source.at(int(found[2]), int(found[3]))
        if found[4].startswith("Coarrays disabled"):  # With -fcoarray=single, it would silently run on one image.
            problem = "translated source does not cover coarrays in included files or macros"
            raise Refusal("not-covered", position, problem, help="use the native route") from None
        raise Refusal(refusal.code, position, found[4].replace(" at (1)", "")) from None


def _without_stray_openmp(files: Sequence[ProgramFile], request: Request) -> Request:
    """Generated directives need `-fopenmp`, which would also wake the program's own. Only the user may ask for that."""
    settings = request.settings
    sources = (each.content for file in files for each in (file.source, *file.included))
    has_own = any(_OPENMP.search(_LOOP_CONSTRUCT.sub(b"", content)) for content in sources)
    if settings.directive == "openmp" and has_own and not settings.openmp:
        return replace(request, settings=replace(settings, directive="none"))
    return request


def _threading_flags(text: bytes, request: Request) -> list[str]:
    settings = request.settings
    openmp = settings.openmp or (settings.directive == "openmp" and _OPENMP.search(text) is not None)
    openacc = settings.directive == "openacc" and _OPENACC.search(text) is not None
    return [*["-fopenmp"] * openmp, *["-fopenacc"] * openacc]


def language_flags(file: ProgramFile, request: Request) -> list[str]:
    """Has the system's compiler read the file as the frontend did."""
    options, module_folder = options_for(file.source, request.settings, request.reading), request.reading.module_folder
    return [
        *(f"-I{folder.absolute()}" for folder in (file.path.parent, module_folder) if folder and folder.is_dir()),
        *(["-cpp", *(f"-D{name}" for name in OWN_MACROS)] if options.preprocess else []),
        *(["-ffixed-form"] if options.fixed_form else ["-ffree-form", "-ffree-line-length-none"]),
        *(["-fcheck=bounds"] if request.settings.check_bounds else []),
    ]
