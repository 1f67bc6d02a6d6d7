"""`loopwright clawfc`: the CLAW compiler's flags and defaults."""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path

from loopwright.driver.request import Request
from loopwright.support.diagnostics import Refusal
from loopwright.support.settings import Reading, Settings

_TARGETS = {"cpu": "cpu", "gpu": "gpu", "mic": "cpu", "arm": "cpu", "fpga": "gpu", "none": "none"}
_MACROS = {"openacc": ("_OPENACC",), "openmp": ("_OPENMP",), "none": ()}
_WITHOUT_MEANING = (
    *("-c", "--keep-comment", "-f", "--force", "-l", "--add-pp-line-directives", "--add-paren", "-v", "--verbose"),
    *("--debug", "--force-pure", "--no-module-cache", "--disable-mp", "-mj", "--sync-with-gmake", "--keep-int-files"),
)
_VALUES_WITHOUT_MEANING = ("-w", "--max-fortran-line-length", "-mp", "--max-num-mp-jobs", "--fc-vendor", "--fc-cmd")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="loopwright clawfc", description="Preprocess and translate, as the CLAW compiler does.", allow_abbrev=False
    )
    add = parser.add_argument
    add_folders = partial(add, action="append", default=[], type=Path, metavar="FOLDER")
    add("inputs", nargs="*", type=Path, metavar="FILE")
    add("-t", "--target", choices=list(_TARGETS), default="gpu")
    add("-d", "--directive", choices=list(_MACROS), default="openacc")
    add("-o", "--output-file", type=Path, metavar="FILE", help="standard output otherwise")
    add("-O", "--output-dir", type=Path, metavar="FOLDER")
    add("-D", "--add-macro", dest="defines", action="append", default=[], metavar="NAME[=VALUE]")
    add_folders("-I", "--pp-include-dir", "-SI", "--src-include-dir", dest="includes", help="for headers and sources")
    add_folders("-J", dest="modules", help="for module summaries; the first also gets them")
    add_folders("-M", "-MI", "--mod-include-dir", dest="searched", help="for module summaries")
    add("-MO", "--mod-output-dir", type=Path, metavar="FOLDER")
    add("-m", "--model-config", type=Path, metavar="FILE")
    add("-MD", "--make-dep-file", action="store_true", help="write a rule for make beside the output")
    add("--skip-pp", action="store_true", help="keep the preprocessor's lines")
    add("--no-dep", action="store_true", help="do not look for the sources of modules")
    add("--list-targets", "--target-list", action="version", version=" ".join(_TARGETS))
    add("--list-directives", "--directive-list", action="version", version=" ".join(_MACROS))
    add(
        "--config", "-x", "--override-cfg-key", dest="configuration", action="append", help="has no effect, and says so"
    )
    add(*_WITHOUT_MEANING, dest="unused", action="store_true", help=argparse.SUPPRESS)
    add(*_VALUES_WITHOUT_MEANING, dest="unused", help=argparse.SUPPRESS)
    return parser


def main(arguments: list[str]) -> int:
    flags = _parser().parse_intermixed_args(arguments)
    if not flags.inputs:
        raise Refusal("bad-option", None, "no input files")
    if len(flags.inputs) > 1 and not flags.output_dir:
        raise Refusal("bad-option", None, "several inputs need a folder for their output", help="name one with -O")
    module_folder = flags.mod_output_dir or next(iter(flags.modules), Path())
    reading = Reading(
        defines=(*_MACROS[flags.directive], *flags.defines),
        include_folders=(*flags.includes, *flags.modules, *flags.searched),
        module_folder=module_folder,
        model_file=flags.model_config,
    )
    settings = Settings(target=_TARGETS[flags.target], directive=flags.directive, auto=False)
    request = Request(tuple(flags.inputs), settings=settings, reading=reading, write_dependencies=flags.make_dep_file)
    for setting in flags.configuration or ():
        request.report(f"loopwright: warning: the configuration `{setting}` has no effect")
    outputs: dict[Path, Path | None] = {
        path: (flags.output_dir or Path()) / (flags.output_file or path.name)
        if flags.output_dir or flags.output_file
        else None
        for path in flags.inputs
    }
    from loopwright.driver.clawfc import translate_as_claw

    translate_as_claw(request, outputs, preprocess=not flags.skip_pp, find_sources=not flags.no_dep)
    return 0
