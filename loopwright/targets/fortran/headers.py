"""The opening and closing statements of a procedure whose name, arguments or purity changed."""

from __future__ import annotations

import re

from loopwright.dialects import prog
from loopwright.targets.fortran.names import Names
from loopwright.targets.fortran.phrases import unprintable
from loopwright.targets.fortran.source_text import SourceText
from loopwright.targets.fortran.writer import Edit

_PURITY = ("pure", "elemental")


def name_of(procedure: prog.ProcedureOp) -> str:
    return (procedure.spelling or procedure.symbol).data


def keyword_of(procedure: prog.ProcedureOp) -> str:
    return "program" if procedure.has("program") else "function" if procedure.result_variable else "subroutine"


def new_header(procedure: prog.ProcedureOp, names: Names) -> str:
    prefixes = [flag for flag in (*_PURITY, "recursive") if procedure.has(flag)]
    arguments = "" if procedure.has("program") else f"({', '.join(map(names.of, procedure.arguments))})"
    return " ".join([*prefixes, keyword_of(procedure), name_of(procedure) + arguments + _result(procedure, names)])


def _result(procedure: prog.ProcedureOp, names: Names) -> str:
    result = procedure.result_variable
    return f" result({names.of(result)})" if result and names.of(result).lower() != name_of(procedure).lower() else ""


def is_renamed(procedure: prog.ProcedureOp, source: SourceText) -> bool:
    heading = prog.spans_of(procedure, "heading")
    return bool(heading) and source.flat(*heading[0]).replace(" ", "").lower() != name_of(procedure).lower()


def header_edits(procedure: prog.ProcedureOp, place: prog.Span, source: SourceText, names: Names) -> list[Edit]:
    heading = prog.spans_of(procedure, "heading")
    if not heading or prog.is_as_written(procedure, names.of):
        return []
    name, *written = heading
    edits = _prefix_edits(procedure, source, prog.Span(place.start, name.start))
    old = [source.flat(*each).replace(" ", "") for each in written]
    placed = {each.position.data: names.of(each) for each in procedure.arguments if each.position is not None}
    new = [
        placed.get(index) or old[index]
        for index in range(max(len(old), max(placed, default=-1) + 1))
        if index in placed or index < len(old)
    ]
    brackets = re.compile(r"[^)\n!]*\)|(?:[^)!]|!.*)*\)" if written else r"\s*\([\s&]*\)|")
    found = brackets.match(source.text, heading[-1].end, place.end)
    assert found is not None
    if [each.lower() for each in old] != [each.lower() for each in new]:
        if re.match(r"module\s*procedure", source.code(place), re.IGNORECASE):
            raise unprintable(procedure, "new arguments for a separate module procedure")
        edits += [
            Edit(*span, text) for span, was, text in zip(written, old, new, strict=False) if was.lower() != text.lower()
        ]
        added = ", ".join(new[len(old) :])
        if added:
            edits.append(
                Edit(found.start(), found.start(), f", {added}") if written else Edit(*found.span(), f"({added})")
            )
    if is_renamed(procedure, source):
        edits.append(Edit(*name, name_of(procedure)))
        if not re.search(r"\)\s*result\s*\(", source.code(place), re.IGNORECASE):
            edits.append(Edit(found.end(), found.end(), _result(procedure, names)))
    return edits


def _prefix_edits(procedure: prog.ProcedureOp, source: SourceText, prefix: prog.Span) -> list[Edit]:
    """An elemental procedure is pure without saying so."""
    words = {
        each[1].lower(): each for each in re.compile(r"\b(pure|elemental)\b[ \t]*", re.I).finditer(source.text, *prefix)
    }
    edits = []
    for word, found in words.items():
        if not procedure.has(word):
            stays_pure = word == "elemental" and procedure.has("pure") and "pure" not in words
            edits.append(Edit(*found.span(), "pure " if stays_pure else ""))
    return edits
