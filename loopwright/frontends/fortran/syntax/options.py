"""How a file is to be read, from its suffix and the flags that gfortran would be given."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

OWN_MACROS = ("__LOOPWRIGHT__", "_CLAW")
_FIXED_SUFFIXES = (".f", ".for", ".ftn", ".f77", ".fpp")
_PREPROCESSOR_LINE = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*(?:if|define|include)", re.MULTILINE)
_UNKNOWN_TIME = ('__DATE__="??? ?? ????"', '__TIME__="??:??:??"')
"""What gcc gives when it has no clock. A cached build must not depend on one."""
_OPENMP_4_5 = 201511


class Options(NamedTuple):
    fixed_form: bool
    width: int | None
    """The last column that counts in fixed form."""
    preprocess: bool
    for_source: bool
    openmp: bool
    defines: tuple[str, ...]
    include_folders: tuple[Path, ...]


def options_for(file: SourceFile, settings: Settings, reading: Reading) -> Options:
    suffix = Path(file.path).suffix
    fixed_form, width = suffix.lower() in _FIXED_SUFFIXES, 72
    preprocess = suffix != suffix.lower() or suffix == ".fpp" or _PREPROCESSOR_LINE.search(file.content) is not None
    for flag in reading.host_flags:
        if flag in ("-ffixed-form", "-ffree-form"):
            fixed_form = flag == "-ffixed-form"
        elif flag in ("-cpp", "-nocpp"):
            preprocess = flag == "-cpp"
        elif found := re.fullmatch(r"-ffixed-line-length-(?:none|(\d{1,6}))", flag):
            width = int(found[1] or 0)
    defines = (*OWN_MACROS, *_UNKNOWN_TIME, *([f"_OPENMP={_OPENMP_4_5}"] if settings.openmp else []), *reading.defines)
    undefined = {flag.removeprefix("-U") for flag in reading.host_flags if flag.startswith("-U")}
    kept = tuple(define for define in defines if define.partition("=")[0] not in undefined)
    for_source = settings.output == "source"
    return Options(fixed_form, width or None, preprocess, for_source, settings.openmp, kept, reading.include_folders)
