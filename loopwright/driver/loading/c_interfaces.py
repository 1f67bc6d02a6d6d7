"""Reads the signatures of the functions that a C file defines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from loopwright.driver.loading.scalars import Interface, Uncallable, signature_for, typed
from loopwright.driver.loading.signatures import Argument, Signature
from loopwright.driver.request import Request
from loopwright.frontends.cxx.files.flags import parser_flags
from loopwright.frontends.cxx.files.text import Text
from loopwright.frontends.cxx.syntax.libclang import clang
from loopwright.frontends.cxx.syntax.tree import Kind, Node
from loopwright.frontends.cxx.syntax.unit import Unit
from loopwright.support.source import SourceFile

_EXTERNAL_LINKAGE = 4


def functions_of(path: Path, request: Request) -> Iterator[Signature]:
    text = Text(SourceFile.read(path))
    unit = Unit(text, [], parser_flags(text, request.settings, request.reading), False, False)
    for node in unit.declarations:
        if node.kind == Kind.FUNCTION and node.body and clang.getCursorLinkage(node.cursor) == _EXTERNAL_LINKAGE:
            yield signature_for(node.spelling, node.spelling, partial(_interface, node))


def _interface(function: Node) -> Interface:
    if function.arguments and clang.Cursor_isVariadic(function.cursor):
        raise Uncallable("...")
    # What clang could not read, it takes for an `int`.
    if any(clang.isInvalidDeclaration(each.cursor) for each in (function, *function.arguments)):
        raise Uncallable(function.spelling)
    result = function.result_type
    names = [each.spelling for each in function.arguments]
    arguments = [_argument(each, names) for each in function.arguments]
    if result.is_pointer:
        return arguments, Argument("its result", "uint64", "value")
    return arguments, None if result.is_void else typed("its result", result.scalar, "value")


def _argument(parameter: Node, names: list[str]) -> Argument:
    kind = parameter.type
    if not (kind.is_pointer or kind.is_array):
        return typed(parameter.spelling, kind.scalar, "value")
    levels = kind.inner.levels
    sizes = [re.sub(r"\b(static|restrict|const)\b| ", "", each) for each in re.findall(r"\[(.*?)\]", kind.spelling)]
    extents = [
        size if size.isdecimal() else f"int(a{names.index(size)})" if size and size in names else None for size in sizes
    ]
    if len(levels) > 1:
        extents = [*[None] * len(levels), *extents][-len(levels) :]
    is_constant = any(each.is_const for each in levels) or kind.qualified_spelling.startswith("const ")
    return typed(parameter.spelling, levels[-1].scalar, "reference")._replace(
        intent="in" if is_constant else "", order="C", extents=extents, is_exclusive=kind.is_restrict
    )
