"""`loopwright sac2c`: the flags of SaC's own compiler."""

from __future__ import annotations

import argparse
import re
from pathlib import Path

from loopwright.driver.request import Request
from loopwright.support.diagnostics import Refusal
from loopwright.support.settings import Reading, Settings

_VALUES_WITHOUT_MEANING = ("-v", "-check", "-maxwlur", "-maxlur", "-maxspec", "-maxoptcyc", "-numthreads", "-Xc", "-Xl")
_SWITCH = re.compile(r"-(no(?!opt$)|do)[a-zA-Z]+")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="loopwright sac2c", description="Build a SaC program.", allow_abbrev=False)
    add = parser.add_argument
    add("input", type=Path, metavar="FILE")
    add("-o", dest="output", type=Path, help="a.out otherwise")
    add("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]")
    add("-I", "-L", dest="folders", action="append", default=[], type=Path, help="for headers and modules")
    add("-t", "-target", dest="target", choices=("seq", "mt_pth", "mutc"), default="seq", help="mutc writes SL's text")
    add("-mt", dest="target", action="store_const", const="mt_pth")
    add("-O", dest="level", type=int, choices=range(4), default=3)
    add("-noopt", dest="level", action="store_const", const=0)
    add("-enforceIEEE", dest="is_strict", action="store_true", help="no reordered sums, no fused multiply-add")
    add("-maxthreads", type=int, default=Settings.max_threads, help="the size of muTC's thread table")
    add("-g", dest="debug", action="store_true")
    add(*_VALUES_WITHOUT_MEANING, dest="unused", help=argparse.SUPPRESS)
    return parser


def _joined(arguments: list[str]) -> list[str]:
    """The value of `-Xc` looks like a flag itself."""
    rest = iter(arguments)
    return [f"{each}={next(rest, '')}" if each in ("-Xc", "-Xl") else each for each in rest]


def main(arguments: list[str]) -> int:
    if stop := next((each for each in arguments if re.fullmatch(r"-b\w*(:\w+)*", each)), None):
        raise Refusal("bad-option", None, f"{stop} names a phase of sac2c", help="`xopt FILE -p PASSES` prints the IR")
    flags = _parser().parse_args([each for each in _joined(arguments) if not _SWITCH.fullmatch(each)])
    settings = Settings(
        target="cpu" if flags.target == "mt_pth" else "none",
        level=flags.level,
        auto=flags.level > 0,
        fp_model="strict" if flags.is_strict else "default",
        debug=flags.debug,
        emit="mutc" if flags.target == "mutc" else "c",
        max_threads=flags.maxthreads,
    )
    reading = Reading(tuple(flags.defines), tuple(flags.folders))
    from loopwright.driver.build import build, translate

    (translate if flags.target == "mutc" else build)(
        Request((flags.input,), flags.output, settings=settings, reading=reading)
    )
    return 0
