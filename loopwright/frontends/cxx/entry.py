"""Reads a C or C++ file into a module with one procedure for each nest that is lifted."""

from __future__ import annotations

import re

from xdsl.dialects.builtin import ModuleOp

from loopwright.dialects import cxx, prog
from loopwright.frontends.cxx.files.flags import is_cplusplus
from loopwright.frontends.cxx.files.growth import check_macros, may_explode
from loopwright.frontends.cxx.files.joining import headers_of
from loopwright.frontends.cxx.files.text import Text
from loopwright.frontends.cxx.pragmas import Role, hides_directive, pragmas_in
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile


def read(file: SourceFile, settings: Settings, reading: Reading) -> ModuleOp:
    module = ModuleOp([])
    builder = prog.Builder(module.body.block, prog.location(file.path, 1, 1))
    text = Text(file)
    builder.add(prog.SourceOp("cxx", file, [cxx.CPLUSPLUS] * is_cplusplus(text, reading)))
    prog.store_settings(module, settings)
    pragmas = pragmas_in(text)
    for line in (each for each in text.lines if each.keyword == "define" and "_Pragma" in each.text):
        if hides_directive(text.spelling(*line.span)):
            builder.location = prog.location_at(file, line.span.start)
            builder.add(prog.RemarkOp("warning", "a loop directive in a macro is not followed"))
    may_loop = re.search(rb"\b(?:for|while|for_each|transform|accumulate|generate)\b", file.content) is not None
    if (settings.auto and may_loop) or settings.profile or any(each.role is Role.DIRECTIVE for each in pragmas):
        headers = headers_of(file, reading)
        check_macros(text, headers or ())
        # Loading libclang takes longer than all else that most files need.
        from loopwright.frontends.cxx.reader import Reader

        Reader(builder, text, pragmas, settings, reading, headers is None or may_explode([*headers, text])).read()
    return module
