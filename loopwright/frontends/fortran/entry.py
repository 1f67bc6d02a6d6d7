"""Reads a Fortran file into the IR."""

from __future__ import annotations

import re

from xdsl.dialects.builtin import ModuleOp

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import entries, statements, units
from loopwright.frontends.fortran.semantics.lifter import Lifter
from loopwright.frontends.fortran.syntax import legacy, nodes, spans
from loopwright.frontends.fortran.syntax.parser import parse_file
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

_CLAW = re.compile(rb"\$claw|claw-guard", re.IGNORECASE)
_PREPROCESSED = re.compile(rb"^[ \t]*(?:#|!\$[ \t]|include[ \t]*['\"])", re.IGNORECASE | re.MULTILINE)


def has_unseen_text(file: SourceFile, reading: Reading) -> bool:
    """For source output, which does not preprocess."""
    return bool(reading.defines or _PREPROCESSED.search(file.content))


def read(file: SourceFile, settings: Settings, reading: Reading) -> ModuleOp:
    return lift(parse_file(file, settings, reading), file, settings, reading)


def lift(parsed: nodes.ParsedFile, file: SourceFile, settings: Settings, reading: Reading) -> ModuleOp:
    """This uses up the syntax tree."""
    has_claw = any(_CLAW.search(each.content) for each in parsed.files)
    if has_claw:
        statements.hook("claw.entry:prune")(parsed, settings, reading)
    if settings.openmp and settings.output != "source":
        statements.hook("openmp.nesting:nest")(parsed)
    lifter = Lifter(parsed, settings, reading)
    if not lifter.is_source:
        entries.split_all(lifter, parsed.items)
        legacy.modernise(parsed)
    lifter.has_columns = has_claw
    lifter.has_gaps = lifter.is_source and has_unseen_text(file, reading)
    module = lifter.module
    prog.store_settings(module, settings)
    source = lifter.builder.add(spans.source_op(parsed))
    for each in parsed.files[1:]:
        source = lifter.builder.add(prog.SourceOp("fortran", each))
    units.lift_file(lifter)
    top = prog.Builder.after(source)
    for op in (*lifter.definitions, *(() if lifter.is_source else lifter.statics.ops()), *lifter.modules.summaries()):
        top.move(op)
    if has_claw or lifter.modules.imported_columns:
        statements.hook("claw.entry:finish")(module, lifter.modules.imported_columns)
    if lifter.is_source:
        prog.stamp(module)
    return module
