"""Continues lines that are too long."""

from __future__ import annotations

import re

from loopwright.targets.fortran.source_text import FIXED_MARGIN, STRING, end_of_code

FREE_WIDTH = 132
FIXED_WIDTH = 72
_DEEPEST_INDENTATION = 40
_TOKEN = re.compile(
    rf"(?:[\w$]*_|[bozxBOZX])?(?:{STRING})+|\.[a-zA-Z]+\.\w*|[\d.]+[edqEDQ][-+]?\w+|[\w$.]+|\(/|/\)|[*/=<>:]+|.",
    re.DOTALL,
)


def _split(text: str, room: int) -> tuple[int, bool]:
    """The best place to break within `room` characters, and whether it is between tokens."""
    best, depth = (-1000, 0), 0
    for token in _TOKEN.finditer(text):
        if token.end() > room:
            break
        depth += (token[0] in ("(", "[")) - (token[0] in (")", "]"))
        if token.end() >= room // 2:
            bonus = 2 * text.startswith(", ", token.start() - 1) + (token[0] == ",") + (token[0] == " ")
            best = max(best, (bonus - 2 * depth, token.end()))
    return (best[1], True) if best[1] else (room, False)


def _pieces(text: str, first_room: int, room: int, quote: str = "") -> list[tuple[str, bool]]:
    """Each piece, and whether the break before it is between tokens."""
    pieces, start, between = [], 0, True
    while len(text) - start > first_room:
        window = text[start : start + 2 * first_room]
        # An opening quote is put back, or blanks inside the string would look like places to break.
        length, clean = _split(quote + window, first_room + len(quote))
        length -= len(quote)
        closing, still_open = end_of_code(window[:length], quote)
        clean = clean and not still_open and closing == length
        pieces.append((text[start : start + length], between))
        start, between, quote, first_room = start + length, clean, still_open, room
    return [*pieces, (text[start:], between)]


def wrap_free(line: str, quote: str = "") -> list[str]:
    """`quote` is that of a string which the line continues."""
    stop = end_of_code(line, quote)[0]
    code = line[:stop].rstrip()
    if len(code) <= FREE_WIDTH:
        return [line]
    text = code.lstrip()
    indentation = code[: len(code) - len(text)][:_DEEPEST_INDENTATION]
    hanging = indentation + "    "
    text, continued = (text[:-1], "&") if text.endswith("&") else (text, "")
    pieces = _pieces(text, FREE_WIDTH - len(indentation) - 2, FREE_WIDTH - len(hanging) - 3, quote)
    lines = [indentation + pieces[0][0]]
    for piece, between in pieces[1:]:
        if between and not piece.strip():
            continue
        lines[-1] = f"{lines[-1].rstrip()} &" if between else f"{lines[-1]}&"
        lines.append(hanging + (piece.lstrip() if between else f"&{piece}"))
    lines[-1] += continued + line[len(code) :]
    return lines


def wrap_fixed(label: str, indentation: str, text: str, width: int | None) -> list[str]:
    """A line that breaks a string is filled to the last column, since a shorter one would be padded with blanks."""
    indentation = " " * min(max(0, len(indentation.expandtabs()) - FIXED_MARGIN), _DEEPEST_INDENTATION // 2)
    room = (width or FREE_WIDTH) - FIXED_MARGIN
    lines, margin, quote = [], label.rjust(FIXED_MARGIN - 1) + " ", ""
    text = indentation + text
    while len(text) > room:
        length = _split(quote + text[: 2 * room], room + len(quote))[0] - len(quote)
        if end_of_code(text[:length], quote)[1]:
            length = room
        quote = end_of_code(text[:length], quote)[1]
        lines.append(margin + (text[:length] if quote else text[:length].rstrip()))
        text = text[length:] if quote else f"{indentation}    {text[length:].lstrip()}"
        margin = "&".rjust(FIXED_MARGIN)
    return [*lines, margin + text]


def wrap_directive(indentation: str, text: str, *, fixed_form: bool) -> list[str]:
    """Each line repeats the sentinel. In fixed form that is in column 1, and only the later line has the `&`."""
    sentinel, _, rest = text.partition(" ")
    indentation = "" if fixed_form else indentation[:_DEEPEST_INDENTATION]
    room = (FIXED_WIDTH if fixed_form else FREE_WIDTH) - len(indentation + sentinel) - 4
    pieces = _pieces(rest, room, room)
    lines = [f"{indentation}{sentinel} {pieces[0][0]}"]
    for piece, between in pieces[1:]:
        lines[-1] = lines[-1].rstrip() + ("" if fixed_form else " &" if between else "&")
        lines.append(f"{indentation}{sentinel}&{' ' * between}{piece.lstrip()}")
    return [line.rstrip() for line in lines]
