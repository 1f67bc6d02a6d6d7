"""The opening and closing statements of a procedure whose name, arguments or purity changed."""

from __future__ import annotations

import re

from loopwright.dialects import prog
from loopwright.targets.fortran.names import Names
from loopwright.targets.fortran.phrases import unprintable
from loopwright.targets.fortran.source_text import SourceText
from loopwright.targets.fortran.writer import Edit

_PURITY_WORD = re.compile(r"\b(pure|elemental)\b[ \t]*", re.IGNORECASE)
_REST_OF_LIST = re.compile(r"(?:[^)!]++|!.*+)*+\)|")
_EMPTY_LIST = re.compile(r"\s*\([\s&]*\)|")


def name_of(procedure: prog.ProcedureOp) -> str:
    return (procedure.spelling or procedure.symbol).data


def keyword_of(procedure: prog.ProcedureOp) -> str:
    return "program" if procedure.has("program") else "function" if procedure.result_variable else "subroutine"


def new_header(procedure: prog.ProcedureOp, names: Names) -> str:
    prefixes = [flag for flag in ("pure", "elemental", "recursive") if procedure.has(flag)]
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
    name, *arguments = heading
    ending = (_REST_OF_LIST if arguments else _EMPTY_LIST).match(source.text, heading[-1].end, place.end)
    assert ending is not None
    edits = _argument_edits(procedure, arguments, prog.Span(*ending.span()), source, names)
    if edits and re.match(r"module\s*procedure", source.code(place), re.IGNORECASE):
        raise unprintable(procedure, "new arguments for a separate module procedure")
    if is_renamed(procedure, source):
        edits.append(Edit(*name, name_of(procedure)))
        if not re.search(r"\)\s*result\s*\(", source.code(place), re.IGNORECASE):
            edits.append(Edit(ending.end(), ending.end(), _result(procedure, names)))
    return [*_prefix_edits(procedure, source, prog.Span(place.start, name.start)), *edits]


def _argument_edits(
    procedure: prog.ProcedureOp, written: list[prog.Span], ending: prog.Span, source: SourceText, names: Names
) -> list[Edit]:
    """`ending` is the rest of the list, after its last argument or else after the procedure's name."""
    edits, added = [], []
    for argument in procedure.arguments:
        assert argument.position is not None
        position, name = argument.position.data, names.of(argument)
        if position >= len(written):
            added.append(name)
        elif source.flat(*written[position]).replace(" ", "").lower() != name.lower():
            edits.append(Edit(*written[position], name))
    if added:
        listed = ", ".join(added)
        edits.append(Edit(ending.start, ending.start, f", {listed}") if written else Edit(*ending, f"({listed})"))
    return edits


def _prefix_edits(procedure: prog.ProcedureOp, source: SourceText, prefix: prog.Span) -> list[Edit]:
    """An elemental procedure is pure without saying so."""
    words = {found[1].lower(): found for found in _PURITY_WORD.finditer(source.text, *prefix)}
    says_pure = "pure " if procedure.has("pure") and "pure" not in words else ""
    return [Edit(*found.span(), says_pure) for word, found in words.items() if not procedure.has(word)]
