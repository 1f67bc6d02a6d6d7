"""Intrinsics that new code needs, but whose names the program has taken for something else."""

from __future__ import annotations

import re
from collections.abc import Callable

from loopwright.frontends.fortran.semantics.symbols import Generic, IntrinsicName
from loopwright.frontends.fortran.serial.survey import Survey

_NEEDED = frozenset(
    [
        "allocated",
        "any",
        "associated",
        "cmplx",
        "int",
        "kind",
        "lbound",
        "len",
        "max",
        "merge",
        "min",
        "product",
        "reshape",
        "shape",
        "size",
        "storage_size",
        "transfer",
        "ubound",
    ]
)
PREFIX = "caf_intrinsic_"
_OWN = "\0"
"""Stands before such a name in the program's own text."""


class Shadows:
    """New code reaches them under other names, through a module that does nothing else."""

    def __init__(self, survey: Survey, module: str) -> None:
        self.module = module
        scopes = {each for scope in (*survey.scopes.values(), *survey.units.values()) for each in scope.chain()}
        found = ((name, scope.names[name]) for scope in scopes for name in _NEEDED.intersection(scope.names))
        self.names = sorted({name for name, symbol in found if not isinstance(symbol, IntrinsicName | Generic)})
        self._any = "|".join(self.names)

    def lines(self) -> list[str]:
        lines = [f"module {self.module}", f"  intrinsic :: {', '.join(self.names)}", "end module", ""]
        return lines if self.names else []

    def marking(self, flat: Callable[[int, int], str]) -> Callable[[int, int], str]:
        pattern = re.compile(rf"\b(?=(?:{self._any})\b)", re.IGNORECASE)
        return (lambda start, end: pattern.sub(_OWN, flat(start, end))) if self.names else flat

    def resolved(self, line: str) -> str:
        renamed = re.sub(rf"(?<![\w%{_OWN}])(?=(?:{self._any})\()", PREFIX, line) if self.names else line
        return renamed.replace(_OWN, "")
