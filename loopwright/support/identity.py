"""Lets the user's C and C++ see the system compiler's identity while libclang reads it.

The macros that name a compiler are respelled in the user's files only, since system headers must know who reads them.
"""

from __future__ import annotations

import re

_MACROS = re.compile(rb"\b__(?=(?:GNUC|GNUC_MINOR|GNUC_PATCHLEVEL|GNUG|clang|clang_major|clang_minor|llvm)__\b)")
_PREFIX = b"_W"
_MARK = "_WIDENTITY"


def identity_defines(predefined: str) -> tuple[str, ...]:
    """From what `cc -dM -E` prints."""
    found = re.findall(r"^#define (\w+) (\d+)$", predefined, re.MULTILINE)
    renamed = ((disguised(name.encode()).decode(), name, value) for name, value in found)
    return (_MARK, *(f"{new}={value}" for new, name, value in renamed if new != name))


def knows_identity(defines: tuple[str, ...]) -> bool:
    return _MARK in defines


def disguised(content: bytes) -> bytes:
    """Every offset stays as it is."""
    return _MACROS.sub(_PREFIX, content)
