"""`!$claw verbatim TEXT` becomes TEXT before anything is parsed, since it may open or close a construct."""

from __future__ import annotations

import re

from loopwright.support.source import SourceFile

_DIRECTIVE = re.compile(
    rb"^(?:[c*]|([ \t]*)!)\$claw[ \t]+(?:(ignore)|(end[ \t]*ignore)|verbatim(?![\w$])[ \t]*)",
    re.IGNORECASE | re.MULTILINE,
)


def with_verbatim_text(file: SourceFile, *, fixed_form: bool) -> SourceFile:
    ignoring = False

    def replacement(found: re.Match[bytes]) -> bytes:
        nonlocal ignoring
        ignoring = bool(found[2]) or (ignoring and not found[3])
        if ignoring or found[3]:
            return found[0]
        indentation = found[1] or b""
        return indentation.ljust(6) if fixed_form else indentation

    return SourceFile(file.path, _DIRECTIVE.sub(replacement, file.content)) if b"$" in file.content else file
