"""The flags of gfortran's that native code follows, and those that it may pass over."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

_ZEROING = {
    "-finit-local-zero": "integer real complex logical character",
    "-finit-integer=0": "integer",
    "-finit-real=zero": "real complex",
    "-finit-logical=false": "logical",
}
_FOLLOWED = (
    r"-U\w+|-(no)?cpp|-f(free|fixed)-(form|line-length-.*)|-fallow-argument-mismatch|-fdefault-(real|double)-8"
    r"|-std=.*|-fall-intrinsics|-f(no-)?(automatic|backslash)|-fconvert=(native|swap|(big|little)-endian)"
    f"|{'|'.join(_ZEROING)}"
)
_HARMLESS = (
    r"-W.*|-w|-pedantic.*|-pipe|-mtune=.*|-m64|-m(avx|sse|fma|prefer-vector|cmodel).*"
    r"|-f(no-)?(backtrace|diagnostics-.*|max-errors=.*|message-length=.*|implicit-none|recursive|stack-arrays"
    r"|unroll-.*|tree-.*|inline.*|lto.*|omit-frame-pointer|PIE|pie|plt|stack-protector.*|strict-aliasing"
    r"|frontend-optimize|aggressive-.*|math-errno|trapping-math|dollar-ok|range-check|allow-invalid-boz|float-store"
    r"|prefetch-loop-arrays|expensive-optimizations|(function|data)-sections|max-array-constructor=.*"
    r"|fat-lto-objects|use-linker-plugin|(file|debug)-prefix-map=.*|stack-clash-protection|cf-protection.*|exceptions"
    r"|(asynchronous-)?unwind-tables|common|semantic-interposition|peel-loops|opt-info.*|external-blas)"
    r"|-m(no-)?omit-leaf-frame-pointer|-fno-(unsafe-math-optimizations|finite-math-only)"
    r"|-frealloc-lhs|-funderscoring|-fprotect-parens|-fno-second-underscore|-fopenmp-simd"
    r"|-frecord-marker=4|-finit-real=(s?nan|-?inf)|-ffpe-summary=.*|-fcoarray=(lib|single)"
    r"|-f(no-)?(ipa-.*|loop-.*|graphite.*|sched.*|modulo-sched.*|align-(functions|loops|jumps|labels).*|whole-program)"
    r"|-f(no-)?(split-.*|unswitch-loops|predictive-commoning|vect-cost-model=.*|guess-branch-probability|ivopts)"
    r"|-f(unsafe-math-optimizations|associative-math|reciprocal-math|finite-math-only|no-signed-zeros)"
    r"|-f(no-protect-parens|cx-limited-range|cx-fortran-rules|repack-arrays|blas-matmul-limit=.*|pad-source)"
    r"|-fcheck=.*|-fcheck-array-temporaries"
)
"""They do not change what a valid program does."""
_YEARS = {"f95": 1995, "f2003": 2003, "f2008": 2008, "f2008ts": 2018, "f2018": 2018, "f2023": 2023}
_LENIENT = ("-std=legacy", "-fno-range-check", "-fallow-invalid-boz")


def first_not_covered(flags: Sequence[str]) -> str | None:
    return next((flag for flag in flags if not re.fullmatch(f"{_FOLLOWED}|{_HARMLESS}", flag)), None)


def first_lenient(flags: Sequence[str]) -> str | None:
    """One under which gfortran accepts more than native code does."""
    return next((flag for flag in flags if flag in _LENIENT), None)


class Choices(NamedTuple):
    real_kind: int
    double_kind: int
    saves_locals: bool
    has_escapes: bool
    """A backslash in a string begins one of C's."""
    swaps_bytes: bool
    """In unformatted files whose `open` does not say."""
    zeroed: frozenset[str]
    """The intrinsic types whose local variables start as zero."""
    standard: int | None
    """The year of the one whose intrinsic procedures alone are known."""


def choices_of(flags: Sequence[str]) -> Choices:
    def last(*rivals: str) -> str:
        return next((flag for flag in reversed(flags) if flag.startswith(rivals)), "")

    is_wide = "-fdefault-real-8" in flags
    return Choices(
        real_kind=8 if is_wide else 4,
        double_kind=16 if is_wide and "-fdefault-double-8" not in flags else 8,
        saves_locals=last("-fautomatic", "-fno-automatic") == "-fno-automatic",
        has_escapes=last("-fbackslash", "-fno-backslash") == "-fbackslash",
        swaps_bytes=last("-fconvert=").endswith(("swap", "big-endian")),
        zeroed=frozenset(name for flag in flags for name in _ZEROING.get(flag, "").split()),
        standard=None if "-fall-intrinsics" in flags else _YEARS.get(last("-std=").removeprefix("-std=")),
    )
