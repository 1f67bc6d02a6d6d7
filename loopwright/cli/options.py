"""The flags of `loopwright`, and the request that they state."""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from loopwright.cli.reporting import JSON_FLAG, reporter_for
from loopwright.driver.request import Request
from loopwright.support.diagnostics import Refusal
from loopwright.support.settings import Reading, Settings

_COMMANDS = {
    "run": "build into the cache, then run; arguments after -- go to the program",
    "build": "write an executable, object or library",
    "translate": "source to source: what the directives ask, or --auto",
    "explain": "say what happens to each loop nest, and why",
    "verify": "run the original and the optimised program, and compare their output and time",
    "clawfc": "translate, with the CLAW compiler's flags",
    "sac2c": "build a SaC program, with sac2c's flags",
}
_LINK_PREFIXES = ("-Wl,", "-pthread", "-static", "-rdynamic")
_HOST_PREFIXES = ("-std=", "-W", "-w", "-U", "-f", "-m", "-pedantic", "-cpp", "-nocpp", "-pipe")
_WITH_A_VALUE = ("-isystem", "-include", "-iquote", "-idirafter")


class Command(NamedTuple):
    name: str
    request: Request
    flags: argparse.Namespace
    """Also has those that concern only this command."""


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version

        print(f"loopwright {version('loopwright')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="loopwright", description="A checked loop optimiser for Fortran, C, C++ and SaC."
    )
    parser.add_argument("--version", nargs=0, action=_Version, help="print the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        _add_flags(command, name)
    return parser


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text) > 0):
        raise argparse.ArgumentTypeError(f"expected a positive number, not '{text}'")
    return int(text)


def _tolerance(text: str) -> float:
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text) or float(text) >= 1:
        raise argparse.ArgumentTypeError(f"expected a number from 0 to below 1, not '{text}'")
    return float(text)


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _add_flags(parser: argparse.ArgumentParser, command: str) -> None:
    add = parser.add_argument
    parser.set_defaults(output=None, product="executable", route=None, auto=command != "translate")
    parser.set_defaults(write_dependencies=False, dependency_file=None, images=None, comm="shm")
    parser.set_defaults(emit=Settings.emit, max_threads=Settings.max_threads, max_families=Settings.max_families)
    add("inputs", nargs="*", type=Path, metavar="FILE")
    if command in ("build", "translate"):
        add("-o", dest="output", type=Path, help="the output; for several translated files, a folder")
    if command == "build":
        add("-c", dest="product", action="store_const", const="object", help="compile, but do not link")
        add("-shared", dest="product", action="store_const", const="library", help="link a shared library")
        add("-MD", "-MMD", dest="write_dependencies", action="store_true", help="write a rule for make")
        add("-MF", dest="dependency_file", type=Path, metavar="FILE", help="where -MD writes")
    if command == "translate":
        add("--auto", action="store_true", help="also schedule the loops that have no directive")
        add("--emit", choices=("c", "mutc"), help="what SaC is translated to")
        add("--max-threads", type=_count, metavar="N", help="the size of muTC's thread table")
        add("--max-families", type=_count, metavar="N", help="the size of muTC's family table")
    else:
        add("--no-auto", dest="auto", action="store_false", help="do only what directives ask")
        add("--route", choices=("native", "source"), help="through llvmlite, or through the system's compiler")
        add("--comm", choices=("shm", "mpi"), default="shm", help="how a coarray program's images communicate")
    if command == "run":
        add("-n", dest="images", type=_count, metavar="IMAGES", help="run a coarray program on so many images")
    if command == "verify":
        add("--input", type=Path, metavar="FILE", help="the standard input of both programs")
        add("--tolerance", type=_tolerance, help="between reals, relative; 1e-6, or 0 with -ffp-model=strict")
        add("--ignore", type=_pattern, metavar="REGEX", help="do not compare the lines that match, such as timings")
    add("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]")
    add("-I", dest="includes", action="append", default=[], type=Path, metavar="FOLDER")
    add("-J", dest="modules", type=Path, metavar="FOLDER", help="where module summaries go")
    add("-L", dest="link_flags", action="append", default=[], type="-L{}".format, metavar="FOLDER")
    add("-l", dest="link_flags", action="append", type="-l{}".format, metavar="LIBRARY")
    add("-p", dest="compile_commands", type=Path, metavar="FOLDER", help="take flags from its compile_commands.json")
    add("-O", dest="level", choices=("0", "1", "2", "3"), default="3", help="loops are scheduled from -O2 on")
    add("-g", dest="debug", action="store_true", help="line tables for gdb and perf")
    add("-march", default="native", metavar="CPU")
    add("-ffp-model", dest="fp_model", choices=("strict", "default", "fast"), default="default")
    add("-ffast-math", dest="fp_model", action="store_const", const="fast", help="let any sum be reordered")
    add("-fopenmp", dest="openmp", action="store_true", help="follow the program's own OpenMP loops")
    add("-fcheck", dest="check", choices=("bounds", "all"), help="stop at a subscript that is out of bounds")
    add("-fPIC", "-fpic", dest="shared", action="store_true", help="the objects may go into a shared library")
    add("--target", choices=("cpu", "gpu", "none"), default="cpu")
    add("--directive", choices=("openmp", "openacc", "none"), help="how source output spells parallel loops")
    add("--model-config", type=Path, metavar="FILE", help="CLAW's model file")
    add(JSON_FLAG, action="store_true", help="print each diagnostic as a line of JSON")
    add("--assume-safety", action="store_true", help="apply directives that cannot be proved safe")


def _take_host_flags(arguments: Sequence[str]) -> tuple[list[str], list[str], list[str]]:
    """Parts the arguments into ours, those for the language's own compiler, and those for the linker."""
    ours, host, link = list[str](), list[str](), list[str]()
    own_flags = ("-march", "-ffp-model", "-ffast-math", "-fopenmp", "-fcheck", "-fPIC", "-fpic")
    remaining = iter(arguments)
    for argument in remaining:
        if argument in _WITH_A_VALUE:
            host += [argument, next(remaining, "")]
        elif argument == "-ffp-contract=off":
            ours.append("-ffp-model=strict")
        elif argument == "-fno-fast-math":
            ours = [each for each in ours if each != "-ffast-math"]
        elif argument.startswith(_LINK_PREFIXES):
            link.append(argument)
        elif argument.startswith(_HOST_PREFIXES) and argument.partition("=")[0] not in own_flags:
            host.append(argument)
        else:
            ours += {"-O": ["-O1"], "-Os": ["-O2"], "-Ofast": ["-O3", "-ffast-math"]}.get(argument, [argument])
    return ours, host, link


def parse(arguments: Sequence[str]) -> Command:
    ours, host_flags, link_flags = _take_host_flags(arguments)
    parser = _parser()
    # argparse takes only the first run of file names.
    flags, rest = parser.parse_known_args(ours)
    if unknown := [each for each in rest if each.startswith("-")]:
        parser.error(f"unknown option {unknown[0]}")
    inputs = (*flags.inputs, *map(Path, rest))
    if not inputs and not (flags.command == "translate" and flags.compile_commands):
        raise Refusal("bad-option", None, "no input files")
    settings = Settings(
        target=flags.target,
        directive=flags.directive or {"cpu": "openmp", "gpu": "openacc", "none": "none"}[flags.target],
        level=int(flags.level),
        auto=flags.auto and int(flags.level) >= 2,
        fp_model=flags.fp_model,
        assume_safety=flags.assume_safety,
        openmp=flags.openmp,
        check_bounds=flags.check is not None,
        debug=flags.debug,
        shared=flags.shared,
        emit=flags.emit,
        max_threads=flags.max_threads,
        max_families=flags.max_families,
    )
    reading = Reading(tuple(flags.defines), tuple(flags.includes), flags.modules, tuple(host_flags), flags.model_config)
    request = Request(
        inputs=inputs,
        output=flags.output,
        product=flags.product,
        route=flags.route,
        settings=settings,
        reading=reading,
        march=flags.march,
        link_flags=(*flags.link_flags, *link_flags),
        write_dependencies=flags.write_dependencies,
        dependency_file=flags.dependency_file,
        compile_commands=flags.compile_commands,
        transport=flags.comm,
        images=flags.images,
        report=reporter_for(arguments),
    )
    return Command(flags.command, request, flags)
