"""Which specifiers each statement has, and the rules between them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from loopwright.dialects.io import CHOICES, Specifier, Word
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.semantics.typed import Constant, Expression
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

Given = dict[str, nodes.Keyword]

_TRANSFER = "fmt nml advance asynchronous decimal id pos rec round"
_OWN = {
    "read": f"{_TRANSFER} blank pad size end eor",
    "write": f"{_TRANSFER} delim sign",
    "print": "fmt nml",
    "open": "access action asynchronous blank convert decimal delim encoding file form newunit pad position recl "
    "round sign status",
    "close": "status",
    "inquire": "access action asynchronous blank convert decimal delim direct encoding exist file form formatted id "
    "iolength name named nextrec number opened pad pending pos position read readwrite recl round sequential sign "
    "size stream unformatted write",
    "wait": "id end eor",
}
_EXTENSIONS = ("carriagecontrol", "readonly", "share", "shared", "noshared", "buffered", "recordtype", "dispose")
_INTEGERS = ("unit", "rec", "recl", "pos", "id", "newunit", "size", "iostat", "iolength", "number", "nextrec")
_LOGICALS = ("exist", "opened", "named", "pending")
BRANCHES = ("err", "end", "eor")
STRUCTURAL = ("unit", "fmt", "nml", *BRANCHES)


def collect(lifter: Lifter, node: nodes.InputOutput) -> Given:
    allowed = ["unit", "iostat", "iomsg", "err", *_OWN.get(node.kind, "").split()]
    for each in node.specifiers:
        if each.name in _EXTENSIONS:
            lifter.not_covered(each, f"the specifier '{each.name}'")
        if each.name not in allowed:
            lifter.refuse(each, "io-specifier", f"'{node.kind}' has no specifier '{each.name}'")
    given = {each.name: each for each in node.specifiers}
    choices = {"open": ("unit", "newunit"), "inquire": ("unit", "file", "iolength")}.get(node.kind, ("unit",))
    if sum(name in given for name in choices) != 1:
        wanted = f"exactly one of {', '.join(choices)}" if choices[1:] else "a unit"
        lifter.refuse(node, "io-specifier", f"'{node.kind}' needs {wanted}")
    if "iolength" in given and len(given) > 1:
        lifter.refuse(node, "io-specifier", "'iolength' goes with no other specifier")
    return given


def is_answer(statement: str, name: str) -> bool:
    """Whether the statement sets the specifier, rather than reads it."""
    if statement == "inquire":
        return name not in ("file", "id")
    return name in ("iostat", "iomsg", "newunit", "size") or (name == "id" and statement != "wait")


def analyse(lifter: Lifter, statement: str, given: nodes.Keyword) -> Expression:
    name = given.name
    category = Category.INTEGER if name in _INTEGERS else Category.LOGICAL if name in _LOGICALS else Category.CHARACTER
    value = lifter.scalar(given.value, category, f"'{name}'")
    if is_answer(statement, name):
        return lifter.definable(value)
    if isinstance(value, Constant) and isinstance(value.scalar, bytes):
        choices = [word.spelling.lower() for word in _choices(statement, Specifier[name.upper()])]
        if choices and value.scalar.decode("latin-1").rstrip(" ").lower() not in choices:
            lifter.refuse(given.value, "io-specifier", f"'{name}' must be one of {', '.join(choices)}")
    return value


def _choices(statement: str, specifier: Specifier) -> list[Word]:
    choices = CHOICES.get(specifier, ())
    if specifier is Specifier.STATUS:
        return [word for word in choices if (word in (Word.KEEP, Word.DELETE)) == (statement == "close")]
    return list(choices)


def check_transfer(lifter: Lifter, given: Given, style: str, is_internal: bool) -> None:
    """`style` is `formatted`, `list`, `namelist` or `unformatted`."""

    def forbid(names: str, obstacle: str) -> None:
        for name in names.split():
            if name in given:
                lifter.refuse(given[name], "io-specifier", f"'{name}' cannot be used {obstacle}")

    if is_internal:
        forbid("rec pos advance", "with an internal file")
        if style == "unformatted":
            lifter.refuse(given["unit"], "io-specifier", "an internal file needs a format")
    if style != "formatted":
        forbid("advance", "without an explicit format")
    if style == "unformatted":
        forbid("blank decimal delim pad round sign", "in an unformatted transfer")
    elif style == "formatted":
        forbid("delim", "with an explicit format")
    else:
        forbid("rec", "in a list-directed or namelist transfer")
    if "rec" in given:
        forbid("end pos", "with 'rec'")
    if "advance" not in given:
        forbid("eor", "without 'advance'")
