"""The flags that make libclang see a file as the system's compiler will."""

from __future__ import annotations

import re
from pathlib import Path

from loopwright.frontends.cxx.files.text import Text
from loopwright.support.settings import Reading, Settings

_WITH_A_VALUE = ("-isystem", "-include", "-iquote", "-idirafter", "-imacros", "-isysroot", "--sysroot", "-x")
_MEANINGFUL = re.compile(
    r"-std=.*|-ansi|-U.+|--sysroot=.*|-nostdinc.*|-m(?!tune|prefer|arch).*"
    r"|-f(no-)?(signed-char|unsigned-char|short-enums|short-wchar|pack-struct.*|ms-extensions|exceptions|rtti|builtin)"
)
# With these, compiled nests would not do what the rest of the program does.
_NOT_FOLLOWED = re.compile(
    r"-m32|-mx32|-mfpmath=387|-f(trapv|rounding-math|signaling-nans|single-precision-constant|sanitize=.*|freestanding"
    r"|exec-charset=.*|profile-arcs|test-coverage|no-builtin)"
)
_CPLUSPLUS_ONLY = re.compile(rb"\b(?:template\s*<|namespace\b|class\s+\w+\s*[:{])|::")
_OPENMP_VERSION = 201511


def is_cplusplus(text: Text, reading: Reading) -> bool:
    flags, suffix = reading.host_flags, Path(text.file.path).suffix
    if "-x" in flags:
        return "++" in "".join(flags[flags.index("-x") + 1 :][:1])
    if suffix == ".h":
        return any("++" in flag for flag in flags) or bool(_CPLUSPLUS_ONLY.search(text.code))
    return suffix != ".c"


def parser_flags(text: Text, settings: Settings, reading: Reading) -> list[str]:
    flags = ["-x", "c++" if is_cplusplus(text, reading) else "c", "-w", "-ferror-limit=0", "-Wno-everything"]
    flags += ["-fbracket-depth=2048", f"-O{settings.level}", f"--target={settings.triple}"]
    if settings.output == "native":
        flags.append(f"-{'march' if settings.triple.startswith('x86') else 'mcpu'}={settings.cpu}")
    flags += [f"-D_OPENMP={_OPENMP_VERSION}"] * settings.openmp + ["-ffast-math"] * (settings.fp_model == "fast")
    flags += [*(f"-D{define}" for define in reading.defines), *(f"-I{folder}" for folder in reading.include_folders)]
    remaining = iter(reading.host_flags)
    for flag in remaining:
        if flag in _WITH_A_VALUE:
            flags += [flag, next(remaining, "")]
        elif _MEANINGFUL.fullmatch(flag):
            flags.append(flag)
    return flags


def unfollowed_flag(reading: Reading) -> str | None:
    return next((flag for flag in reading.host_flags if _NOT_FOLLOWED.fullmatch(flag)), None)


def enables_parallel(settings: Settings, reading: Reading) -> bool:
    return settings.openmp or any(flag.startswith(("-fopenmp", "-fopenacc")) for flag in reading.host_flags)


def is_on(reading: Reading, option: str, usually: bool) -> bool:
    """The last of `-fOPTION` and `-fno-OPTION` counts."""
    given = [flag for flag in reading.host_flags if flag in (f"-f{option}", f"-fno-{option}")]
    return given[-1] == f"-f{option}" if given else usually
