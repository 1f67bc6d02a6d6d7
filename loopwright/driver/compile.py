"""One module, from lifted IR to an object or to source."""

from __future__ import annotations

from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from loopwright.dialects import prog
from loopwright.driver import languages
from loopwright.driver.pipelines import run_pipeline
from loopwright.driver.remarks import take_remarks
from loopwright.driver.request import Request


def lower(module: ModuleOp, pipeline: str, request: Request) -> None:
    """Runs a pipeline and reports what its passes have to say."""
    run_pipeline(pipeline, module)
    remarks = [each for each in take_remarks(module) if request.settings.explain or each.severity != "decision"]
    for remark in dict.fromkeys(remarks):
        request.report(remark)


def native_object(module: ModuleOp, request: Request, pipeline: str = "to-native") -> bytes:
    lower(module, pipeline, request)
    if request.only_reports:
        return b""
    from loopwright.targets.llvm.entry import compile_object

    return compile_object(module)


def translated_source(module: ModuleOp, target: str, request: Request) -> bytes:
    lower(module, "to-source", request)
    return languages.emit(target, module)


def files_read(module: ModuleOp) -> list[Path]:
    return [Path(source.file.path) for source in prog.sources_of(module)]
