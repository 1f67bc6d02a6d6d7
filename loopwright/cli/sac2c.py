"""`loopwright sac2c`: the flags of SaC's own compiler."""

from __future__ import annotations

import argparse
import re
import shlex
import sys
from pathlib import Path

from loopwright.driver.request import Request
from loopwright.support.diagnostics import Refusal
from loopwright.support.settings import Reading, Settings

_VALUES_WITHOUT_MEANING = ("-v", "-check", "-maxwlur", "-maxlur", "-maxspec", "-maxoptcyc", "-numthreads")
_TARGETS = {"seq": "none", "mt_pth": "cpu", "cuda": "gpu", "mutc": "none"}
_SWITCH = re.compile(r"-(no(?!opt$)|do)([a-zA-Z]+)")
_OPTIMISATIONS = {
    "inl": ("inline",),
    "cf": ("simplify",),
    "wlf": ("fold", "fold-cells"),
    "wls": ("scalarise",),
    "wlur": ("unroll",),
    "wlfs": ("fuse",),
    "wlflt": ("flatten",),
    "ive": ("eliminate-index-vectors",),
    "lir": ("hoist-invariants",),
    "uip": ("reuse",),
}
"""sac2c's names for the passes of the stage `withloop` that can be left out."""
_PHASES = {
    **dict.fromkeys(("scp", "pre", "mod", "sim", "ptc", "tc", "ex", "unq"), ""),
    **{
        "opt": "withloop-flatten",
        "wlt": "withloop-slice",
        "mem": "withloop-count-references",
        "pc": "withloop-to-prog",
    },
}
"""The last pass that has run when sac2c's phase would be over."""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="loopwright sac2c", description="Build a SaC program.", allow_abbrev=False)
    add = parser.add_argument
    add("input", type=Path, metavar="FILE")
    add("-o", dest="output", type=Path, help="a.out otherwise")
    add("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]")
    add("-I", "-L", dest="folders", action="append", default=[], type=Path, help="for headers and modules")
    add("-t", "-target", dest="target", choices=_TARGETS, default="seq", help="mutc writes SL's text")
    add("-mt", dest="target", action="store_const", const="mt_pth")
    add("-O", dest="level", type=int, choices=range(4), default=3)
    add("-noopt", dest="level", action="store_const", const=0)
    add("-enforceIEEE", dest="is_strict", action="store_true", help="no reordered sums, no fused multiply-add")
    add("-maxthreads", type=int, default=Settings.max_threads, help="the size of muTC's thread table")
    add("-g", dest="debug", action="store_true")
    add("-b", dest="phase", metavar="PHASE", help=f"print the IR after one of {', '.join(_PHASES)}")
    add("-Xc", dest="c_flags", action="append", default=[], metavar="FLAGS", help="of these, only -march= counts")
    add("-Xl", dest="link_flags", action="append", default=[], metavar="FLAGS", help="for the linker")
    add(*_VALUES_WITHOUT_MEANING, dest="unused", help=argparse.SUPPRESS)
    return parser


def _joined(arguments: list[str]) -> list[str]:
    """The value of `-Xc` looks like a flag itself."""
    rest = iter(arguments)
    return [f"{each}={next(rest, '')}" if each in ("-Xc", "-Xl") else each for each in rest]


def _words(values: list[str]) -> list[str]:
    try:
        return [word for each in values for word in shlex.split(each)]
    except ValueError as error:
        raise Refusal("bad-option", None, f"cannot read the flags after -Xc or -Xl: {error}") from None


def _passes_left_out(switches: list[re.Match[str]]) -> str:
    """The last switch for an optimisation counts."""
    chosen = {each[2].lower(): each[1] for each in switches}
    names = [name for key, how in chosen.items() if how == "no" for name in _OPTIMISATIONS.get(key, ())]
    return " ".join(f"withloop-{name}" for name in names)


def main(arguments: list[str]) -> int:
    arguments = _joined(arguments)
    flags = _parser().parse_args([each for each in arguments if not _SWITCH.fullmatch(each)])
    settings = Settings(
        target=_TARGETS[flags.target],
        level=flags.level,
        auto=flags.level > 1,
        fp_model="strict" if flags.is_strict else "default",
        debug=flags.debug,
        emit="mutc" if flags.target == "mutc" else "c",
        max_threads=flags.maxthreads,
        left_out=_passes_left_out([found for each in arguments if (found := _SWITCH.fullmatch(each))]),
    )
    marches = [each.removeprefix("-march=") for each in _words(flags.c_flags) if each.startswith("-march=")]
    request = Request(
        (flags.input,),
        flags.output,
        settings=settings,
        reading=Reading(tuple(flags.defines), tuple(flags.folders)),
        march=marches[-1] if marches else Request.march,
        link_flags=tuple(_words(flags.link_flags)),
    )
    if flags.phase is not None:
        if (last := _PHASES.get(flags.phase.partition(":")[0])) is None:
            raise Refusal("bad-option", None, f"-b takes one of {', '.join(_PHASES)}, not '{flags.phase}'")
        from loopwright.driver.sac import ir_after

        sys.stdout.write(ir_after(flags.input, request, last))
        return 0
    from loopwright.driver.build import build, translate

    (translate if flags.target == "mutc" else build)(request)
    return 0
