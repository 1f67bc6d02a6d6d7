"""For source output: learns what the included files declare, though their lines stay as they are."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.parser import parse_file
from loopwright.support.diagnostics import Refusal
from loopwright.support.source import SourceFile

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_CONDITIONAL = re.compile(rb"^[ \t]*#[ \t]*if", re.MULTILINE)
_FILE_NAME = re.compile(rb"""include\s*["'<]([^"'>\0]+)["'>]""", re.IGNORECASE)


def add_declarations(lifter: Lifter, unit: nodes.Unit) -> None:
    """Puts the declarations of each include that can be read after its line, as items that have no text."""
    leading = list(takewhile(lambda item: not isinstance(item, nodes.Executable | nodes.Directive), unit.body))
    while leading and not _is_include(leading[-1]):
        leading.pop()
    specification: list[nodes.Item] = []
    for item in (*unit.specification, *leading):
        specification.append(item)
        if isinstance(item, nodes.Preprocessor) and _is_include(item) and (found := _read(lifter, item)) is not None:
            item.keyword = "understood"
            specification += found
    unit.specification, unit.body = specification, unit.body[len(leading) :]


def _is_include(item: nodes.Item) -> bool:
    return isinstance(item, nodes.Preprocessor) and item.keyword == "include"


def _read(lifter: Lifter, line: nodes.Preprocessor) -> list[nodes.Item] | None:
    file = lifter.parsed.files[0]
    named = _FILE_NAME.search(file.content, *line.tile)
    folders = (Path(file.path).parent, *lifter.reading.include_folders)
    paths = [folder / os.fsdecode(named[1]) for folder in folders] if named else []
    path = next(filter(os.path.isfile, paths), None)
    if path is None:
        return None
    try:
        as_program = SourceFile(file.path, SourceFile.read(path).content + b"\n      end\n")
        parsed = parse_file(as_program, replace(lifter.settings, output="native"), lifter.reading)
    except Refusal:
        return None
    units = [each for each in parsed.items if isinstance(each, nodes.Unit)]
    if len(units) != 1 or not isinstance(units[0], nodes.Program) or units[0].contains:
        return None
    items = [each for each in (*units[0].specification, *units[0].body) if not isinstance(each, nodes.Comment)]
    has_constants = any(isinstance(each, nodes.Attribute) and each.name == "parameter" for each in nodes.walk(units[0]))
    # The translation may be compiled with other macros, under which the constants differ.
    if not all(map(_may_declare, items)) or (
        has_constants and any(_CONDITIONAL.search(each.content) for each in parsed.files)
    ):
        return None
    for node in (each for item in items for each in nodes.walk(item)):
        node.start = node.end = line.start
        if isinstance(node, nodes.Item):
            node.tile = (0, 0)
    return items


def _may_declare(item: nodes.Item) -> bool:
    match item:
        case nodes.Assignment(nodes.Apply(nodes.Name(), arguments)):
            return all(isinstance(each, nodes.Name) for each in arguments)
    return isinstance(item, nodes.Specification)
