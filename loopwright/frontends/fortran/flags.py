"""The flags of gfortran's that native code follows, and those that it may pass over."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

_FOLLOWED = (
    r"-U\w+|-(no)?cpp|-f(free|fixed)-(form|line-length-.*)|-fallow-argument-mismatch|-fdefault-(real|double)-8"
    r"|-f(no-)?(automatic|backslash)|-fconvert=(native|swap|(big|little)-endian)"
)
_HARMLESS = (
    r"-W.*|-w|-pedantic.*|-pipe|-std=.*|-mtune=.*|-m64|-m(avx|sse|fma|prefer-vector|cmodel).*"
    r"|-f(no-)?(backtrace|diagnostics-.*|max-errors=.*|message-length=.*|implicit-none|recursive|stack-arrays"
    r"|unroll-.*|tree-.*|inline.*|lto.*|omit-frame-pointer|PIE|pie|plt|stack-protector.*|strict-aliasing"
    r"|frontend-optimize|aggressive-.*|math-errno|trapping-math|dollar-ok|range-check|allow-invalid-boz|float-store"
    r"|prefetch-loop-arrays|expensive-optimizations|(function|data)-sections|max-array-constructor=.*"
    r"|fat-lto-objects|use-linker-plugin|(file|debug)-prefix-map=.*|stack-clash-protection|cf-protection.*|exceptions"
    r"|(asynchronous-)?unwind-tables|common|semantic-interposition|peel-loops|opt-info.*|external-blas)"
    r"|-m(no-)?omit-leaf-frame-pointer|-fno-(unsafe-math-optimizations|finite-math-only)"
    r"|-frealloc-lhs|-funderscoring|-fprotect-parens|-fno-second-underscore|-fopenmp-simd|-fall-intrinsics"
    r"|-frecord-marker=4|-finit-real=(s?nan|-?inf)|-ffpe-summary=.*|-fcoarray=(lib|single)"
    r"|-fcheck=.*|-fcheck-array-temporaries"
)
"""They do not change what a valid program does."""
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
    )
