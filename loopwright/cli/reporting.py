"""How diagnostics are shown: as text, in colour, or as JSON."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TextIO

from loopwright.support.diagnostics import Position, Refusal

JSON_FLAG = "--json-diagnostics"
_HEADLINE = re.compile(r"^(?:(.+?):(\d+):(\d+)|loopwright): (error|warning|note|decision): (.*)", re.MULTILINE)
_COLOURS = {"error": 31, "warning": 35, "note": 36, "decision": 32}
_COLOUR_FLAGS = {
    **dict.fromkeys(["-fdiagnostics-color", "-fdiagnostics-color=always"], True),
    **dict.fromkeys(["-fno-diagnostics-color", "-fdiagnostics-color=never"], False),
}


@dataclass(frozen=True)
class Reporter:
    as_json: bool = False
    colour: bool | None = None
    """None leaves it to the terminal."""
    to_output: bool = False

    def __call__(self, message: object) -> None:
        stream = sys.stdout if self.to_output else sys.stderr
        if self.as_json:
            print(json.dumps(_as_data(message)), file=stream)
        else:
            is_coloured = _shows_colour(stream) if self.colour is None else self.colour
            print(_coloured(str(message)) if is_coloured else message, file=stream)


def reporter_for(arguments: Sequence[str]) -> Reporter:
    """It must be known before the arguments are parsed, since that may be refused."""
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    return Reporter(JSON_FLAG in own, next((_COLOUR_FLAGS[each] for each in own[::-1] if each in _COLOUR_FLAGS), None))


def _shows_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _coloured(text: str) -> str:
    def headline(found: re.Match[str]) -> str:
        where = found.string[found.start() : found.start(4)]
        return f"\033[1m{where}\033[{_COLOURS[found[4]]}m{found[4]}:\033[0m {found[5]}"

    return re.sub(r"(?m)^([ \t]*)\^$", "\\1\033[1;32m^\033[0m", _HEADLINE.sub(headline, text))


def _located(position: Position | None, text: str) -> dict[str, object]:
    file, line, column = (position.path, position.line, position.column) if position else (None, None, None)
    return {"file": file, "line": line, "column": column, "text": text}


def _as_data(message: object) -> dict[str, object]:
    if isinstance(message, Refusal):
        return {
            "severity": "error",
            **_located(message.position, message.text),
            "code": message.code,
            "notes": [_located(note.position, note.text) for note in message.notes],
            "help": message.help,
            "details": message.details,
        }
    # The caches keep warnings and notes as text: a headline, then perhaps the source line and a caret.
    text = str(message)
    if (found := _HEADLINE.match(text)) is None:
        return {"severity": "note", **_located(None, text)}
    position = Position(found[1], int(found[2]), int(found[3])) if found[1] else None
    return {"severity": found[4], **_located(position, re.sub(r"\n.*\n[ \t]*\^\Z", "", text[found.start(5) :]))}
