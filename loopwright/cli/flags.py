"""The commands of `loopwright`, their flags, and what `--help` says of them."""

from __future__ import annotations

import argparse
import re
from pathlib import Path
from typing import NoReturn

from loopwright.cli.reporting import JSON_FLAG
from loopwright.support.diagnostics import Refusal
from loopwright.support.settings import Settings

SUMMARIES = {
    "run": "build into the cache, then run",
    "build": "write an executable, an object or a library",
    "translate": "write source: what the directives ask, or with --auto what the scheduler chooses",
    "explain": "show what happens to each loop nest, and why",
    "verify": "run the original and the optimised program, and compare their output and time",
    "tune": "search for a faster schedule, and write it as directives",
    "prif": "write the module prif and its runtime, for building translated coarrays",
    "clawfc": "translate, with the CLAW compiler's flags",
    "sac2c": "build a SaC program, with sac2c's flags",
}
COMPILING = ("run", "build", "translate", "explain", "verify", "tune")
"""The others have flags of their own."""
RUNNING = ("run", "verify", "tune")
"""These give the program what follows `--`."""
LINK_FLAG = "--link-flag"
_EXAMPLES = {
    "run": ["run model.f90 -- input.nml", "run --profile solver.c", "run -n 4 coarrays.f90"],
    "build": ["build src/*.f90 -o model", "build -c kernel.c", "build -shared physics.f90 -o libphysics.so"],
    "translate": ["translate physics.f90 -o out.f90", "translate --auto solver.c -o fast.c"],
    "explain": ["explain solver.c", "explain --html model.f90"],
    "verify": ["verify model.f90 --ignore seconds -- 100"],
    "tune": ["tune solver.c --time-limit 120", "tune --in-place model.f90 -- small.nml"],
}
_OTHER_FLAGS = "-std=, -W, -U and other -f and -m flags go to the language's own frontend and compiler."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal("bad-option", None, message.removeprefix("argument "), help=f"see `{self.prog} --help`")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version

        print(f"loopwright {version('loopwright')}")
        parser.exit()


def _examples(lines: list[str]) -> str:
    return "examples:\n" + "".join(f"  loopwright {each}\n" for each in lines)


def parser_for(command: str) -> argparse.ArgumentParser:
    parser = _Parser(
        prog=f"loopwright {command}",
        usage=f"%(prog)s FILE... [flags]{' [-- ARGUMENTS]' * (command in RUNNING)}",
        description=f"{SUMMARIES[command][0].upper()}{SUMMARIES[command][1:]}.",
        epilog=f"{_OTHER_FLAGS}\n\n{_examples(_EXAMPLES[command])}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.set_defaults(output=None, product="executable", route=None, auto=command != "translate", profile=False)
    parser.set_defaults(schedules_source=False, write_dependencies=False, dependency_file=None, images=None, comm="shm")
    parser.set_defaults(emit=Settings.emit, max_threads=Settings.max_threads, max_families=Settings.max_families)
    parser.add_argument("inputs", nargs="*", type=Path, metavar="FILE", help="Fortran, C, C++ or SaC, by its suffix")
    _add_own_flags(parser, command)
    _add_compiling_flags(parser, command)
    return parser


def overview() -> argparse.ArgumentParser:
    """For a command line without a command."""
    commands = "".join(f"  {name:<11}{summary}\n" for name, summary in SUMMARIES.items())
    parser = _Parser(
        prog="loopwright",
        usage="%(prog)s COMMAND FILE... [flags]",
        description=f"A checked loop optimiser for Fortran, C, C++ and SaC.\n\ncommands:\n{commands}",
        epilog=_examples(["run model.f90", "explain solver.c", "build --help"]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", nargs=0, action=_Version, help="print the version and exit")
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


def _add_own_flags(parser: argparse.ArgumentParser, command: str) -> None:
    add = parser.add_argument
    if command == "run":
        add("-n", dest="images", type=_count, metavar="IMAGES", help="run a coarray program on so many images")
        add("--profile", action="store_true", help="then list the time spent in each nest, the hottest first")
    if command == "build":
        add("-o", dest="output", type=Path, metavar="FILE", help="the output; a.out otherwise")
        add("-c", dest="product", action="store_const", const="object", help="compile, but do not link")
        add("-shared", dest="product", action="store_const", const="library", help="link a shared library")
        add("-MD", "-MMD", dest="write_dependencies", action="store_true", help="write a rule for make")
        add("-MF", dest="dependency_file", type=Path, metavar="FILE", help="where -MD writes")
    if command == "translate":
        add("-o", dest="output", type=Path, metavar="FILE", help="not standard output; for several files, a folder")
        add("--auto", action="store_true", help="also schedule the loops that have no directive")
        add("--emit", choices=("c", "mutc"), help="what SaC is translated to")
        add("--max-threads", type=_count, metavar="N", help="the size of muTC's thread table")
        add("--max-families", type=_count, metavar="N", help="the size of muTC's family table")
    if command == "explain":
        add("--brief", action="store_true", help="list the steps without their loops")
        add("--html", action="store_true", help="write a page, with pictures of the iterations")
        add("-o", dest="output", type=Path, metavar="FILE", help="the page; NAME.html otherwise")
    if command == "tune":
        add("--time-limit", type=_count, default=60, metavar="SECONDS", help="for the whole search; 60 otherwise")
        where = parser.add_mutually_exclusive_group().add_argument
        where("-o", dest="output", type=Path, metavar="FILE", help="for the first file; NAME.tuned.SUFFIX otherwise")
        where("--in-place", action="store_true", help="add the directives to the files themselves")
    if command in ("verify", "tune"):
        add("--input", type=Path, metavar="FILE", help="the program's standard input")
        add("--tolerance", type=_tolerance, metavar="X", help="between reals; 1e-6, or 0 with -ffp-model=strict")
        add("--ignore", type=_pattern, metavar="REGEX", help="do not compare the lines that match, such as timings")


def _add_compiling_flags(parser: argparse.ArgumentParser, command: str) -> None:
    add = parser.add_argument_group("reading the source").add_argument
    add("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]", help="define a macro")
    add("-I", dest="includes", action="append", default=[], type=Path, metavar="FOLDER", help="for headers and modules")
    add("-J", dest="modules", type=Path, metavar="FOLDER", help="where module summaries go")
    add("-p", dest="compile_commands", type=Path, metavar="FOLDER", help="take flags from its compile_commands.json")
    add("-fopenmp", dest="openmp", action="store_true", help="follow the program's own OpenMP loops")
    add("--model-config", type=Path, metavar="FILE", help="CLAW's model file")
    add(JSON_FLAG, action="store_true", help="print each diagnostic as a line of JSON")

    add = parser.add_argument_group("optimising").add_argument
    add(
        "-O", dest="level", choices=("0", "1", "2", "3"), default="3", help="3 otherwise; loops are scheduled from 2 on"
    )
    if command != "translate":
        add("--auto", dest="schedules_source", action="store_true", help="also schedule Fortran that goes by source")
        add("--no-auto", dest="auto", action="store_false", help="do only what directives ask")
    add("--assume-safety", action="store_true", help="apply directives that cannot be proved safe")
    models = ("strict", "default", "fast")
    add("-ffp-model", dest="fp_model", choices=models, default="default", help="strict keeps every bit of each real")
    add("-ffast-math", dest="fp_model", action="store_const", const="fast", help="let any sum be reordered")
    add("-march", default="native", metavar="CPU", help="as in -march=x86-64-v3; this machine otherwise")
    add("--target", choices=("cpu", "gpu", "none"), default="cpu", help="where parallel loops run; cpu otherwise")
    add("--directive", choices=("openmp", "openacc", "none"), help="how source output spells parallel loops")

    add = parser.add_argument_group("making code").add_argument
    if command != "translate":
        add("--route", choices=("native", "source"), help="through LLVM, or through the system's compiler")
        add("--comm", choices=("shm", "mpi"), default="shm", help="how a coarray program's images communicate")
    add("-g", dest="debug", action="store_true", help="line tables for gdb and perf")
    add("-fcheck", dest="check", choices=("bounds", "all"), help="stop at a subscript that is out of bounds")
    add("-fPIC", "-fpic", dest="shared", action="store_true", help="the objects may go into a shared library")
    add(
        "-L", dest="link_flags", action="append", default=[], type="-L{}".format, metavar="FOLDER", help="for libraries"
    )
    add("-l", dest="link_flags", action="append", type="-l{}".format, metavar="LIBRARY", help="link a library")
    add(LINK_FLAG, dest="link_flags", action="append", help=argparse.SUPPRESS)
