"""The Fortran target."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp

from loopwright.dialects import prog
from loopwright.support.diagnostics import Refusal
from loopwright.support.source import SourceFile
from loopwright.targets.fortran.printer import Printer
from loopwright.targets.fortran.source_text import SourceText
from loopwright.targets.fortran.writer import Writer


def emit(module: ModuleOp) -> bytes:
    """A module that was read from no file is printed in free form."""
    source = next(iter(prog.sources_of(module)), None)
    settings = prog.settings_of(module)
    if source is not None and (source.language.data != "fortran" or settings.output != "source"):
        raise Refusal("unprintable", None, "only Fortran that was read for source output can be written as Fortran")
    writer = Writer(SourceText(source or prog.SourceOp("fortran", SourceFile("", b""))))
    Printer(module, writer, settings.directive).body(module.body)
    return writer.finish()
