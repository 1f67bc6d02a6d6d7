"""`xopt`: reads source or IR, runs passes, and prints IR or a target's output."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NoReturn

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import parse_pipeline
from xdsl.utils.exceptions import ParseError

from loopwright.cli.ending import exit_after
from loopwright.cli.expectations import mismatches, remarks_in
from loopwright.cli.reporting import Reporter
from loopwright.dialects import prog
from loopwright.driver import languages, registry
from loopwright.driver.inputs import protect_sources
from loopwright.driver.ir_text import check_ir, parse_ir, print_ir
from loopwright.driver.pipelines import PIPELINES, passes_of, run_passes
from loopwright.driver.remarks import Remark, take_remarks
from loopwright.driver.request import Request
from loopwright.support.diagnostics import NotCovered, Refusal
from loopwright.support.files import write_whole
from loopwright.support.limits import with_deep_stack
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

_SPLIT = re.compile(rb"^(?://|!|#) -----\r?$", re.MULTILINE)


def _arguments() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="xopt", description=__doc__)
    add = parser.add_argument
    add("file", nargs="?", default="-", help="a source file or IR text; IR on standard input by default")
    add("-p", "--passes", default="", help="passes, stages or pipelines: NAME,NAME{option=value}")
    add("-t", "--target", default="ir", choices=("ir", *languages.TARGETS), help="what to print")
    add("-o", "--output", type=Path, metavar="FILE", help="standard output otherwise")
    add("-s", "--set", action="append", default=[], metavar="SETTING=VALUE", help=", ".join(asdict(Settings())))
    add("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]")
    add("-I", dest="includes", action="append", default=[], type=Path, metavar="FOLDER")
    add("-X", dest="host_flags", action="append", default=[], metavar="FLAG", help="as in -X=-std=c++17")
    add("--model-config", type=Path, metavar="FILE", help="CLAW's model file")
    add("--list-passes", action="store_true", help="list our stages, passes and pipelines")
    add("--reference", action="store_true", help="print the reference of our dialects and passes, as Markdown")
    add("--print-after-all", action="store_true", help="print the IR after each pass, on standard error")
    add("--time-passes", action="store_true", help="print each pass's time, on standard error")
    add("--locations", action="store_true", help="print each op's source location")
    add("--generic", action="store_true", help="print MLIR's generic form")
    add("--decisions", action="store_true", help="print what passes decided, on standard error")
    add("--split-input-file", action="store_true", help="treat the parts between `// -----` lines separately")
    add("--verify-diagnostics", action="store_true", help="match diagnostics with `expected-error {{text}}` comments")
    return parser


def _changed(settings: Settings, assignments: list[str]) -> Settings:
    changes: dict[str, Any] = {}
    for assignment in assignments:
        key, _, text = assignment.partition("=")
        kind = type(asdict(settings).get(key := key.replace("-", "_")))
        if kind is bool and text in ("", "true", "false"):
            changes[key] = text != "false"
        elif kind is str or (kind is int and text.isdecimal()):
            changes[key] = kind(text)
        else:
            raise Refusal("bad-option", None, f"cannot set `{assignment}`", help="`xopt --help` lists the settings")
    return replace(settings, **changes)


def _passes(text: str, module: ModuleOp) -> Iterator[ModulePass]:
    from xdsl.transforms import get_all_passes

    known = get_all_passes() | registry.own_passes()
    try:
        for spec in list(parse_pipeline(text)):
            if spec.name in known:
                yield known[spec.name]().from_spec(spec)
            elif (spec.name in PIPELINES or spec.name in registry.stages()) and not spec.parameters:
                yield from passes_of(PIPELINES.get(spec.name, (spec.name,)), module)
            else:
                raise Refusal("bad-option", None, f"no pass is called `{spec}`", help="try `xopt --list-passes`")
    except (ParseError, ValueError) as error:
        raise Refusal("bad-option", None, f"bad pipeline: {getattr(error, 'msg', error)}") from None


def _list_passes() -> None:
    for stage in registry.stages():
        print(f"{stage}:")
        for name, load in registry.stage_passes(stage).items():
            print(f"  {name:<28} {(load().__doc__ or '').strip().splitlines()[0]}")
    for name, stages in PIPELINES.items():
        print(f"{name} = {','.join(stages)}")


def _parts(file: SourceFile) -> Iterator[SourceFile]:
    """Each part is padded with empty lines, so that it keeps its line numbers."""
    lines = 0
    for content in _SPLIT.split(file.content):
        yield SourceFile(file.path, b"\n" * lines + content)
        lines += content.count(b"\n")


def _reading(options: argparse.Namespace) -> Reading:
    folders, flags = tuple(options.includes), tuple(options.host_flags)
    return Reading(tuple(options.defines), folders, host_flags=flags, model_file=options.model_config)


def _compile(file: SourceFile, options: argparse.Namespace, remarks: list[Remark]) -> bytes:
    def observe(done: ModulePass, module: ModuleOp, seconds: float) -> None:
        remarks.extend(take_remarks(module))
        if options.time_passes:
            print(f"{seconds * 1000:9.1f} ms  {done.name}", file=sys.stderr)
        if options.print_after_all:
            print(f"// after {done}\n{print_ir(module, options.locations)}", file=sys.stderr)
        if type(done).__module__.startswith("loopwright."):
            check_ir(module)

    options.set += ["explain"] * (options.decisions or options.verify_diagnostics)
    to_source = options.target not in ("ir", "llvm", "ptx") or "to-source" in options.passes
    if languages.language_of(file.path):
        settings = _changed(Settings(output="source", auto=False) if to_source else Settings(), options.set)
        module = languages.read(file, settings, _reading(options))
        remarks.extend(take_remarks(module))
        check_ir(module)
    else:
        module = parse_ir(file)
        prog.store_settings(module, _changed(prog.settings_of(module), options.set))
    run_passes(_passes(options.passes, module), module, observe)
    if options.target == "ir":
        return print_ir(module, options.locations, options.generic).encode()
    return languages.emit(options.target, module)


def _run(options: argparse.Namespace) -> int:
    file = SourceFile("<stdin>", sys.stdin.buffer.read()) if options.file == "-" else SourceFile.read(options.file)
    protect_sources([options.output] if options.output else [], Request((Path(file.path),), reading=_reading(options)))
    outputs = []
    failed = False
    for part in _parts(file) if options.split_input_file else [file]:
        remarks: list[Remark] = []
        problems = []
        try:
            outputs.append(_compile(part, options, remarks))
        except Refusal as refusal:
            if isinstance(refusal, NotCovered):
                refusal.help = "if a stage has yet to run, `xopt --list-passes` shows the pipelines"
            if options.verify_diagnostics:
                remarks += remarks_in(refusal)
            else:
                problems.append(str(refusal))
        if options.verify_diagnostics:
            problems, remarks = mismatches(part, remarks), []
        for message in [*(each for each in remarks if options.decisions or each.severity != "decision"), *problems]:
            Reporter()(message)
        failed |= bool(problems)
    if options.output is None:
        sys.stdout.buffer.write(b"// -----\n".join(outputs))
    elif not failed:
        write_whole(options.output, b"// -----\n".join(outputs))
    return int(failed)


def main() -> NoReturn:
    exit_after(lambda: xopt(sys.argv[1:]))


def xopt(arguments: list[str]) -> int:
    options = _arguments().parse_args(arguments)
    try:
        if options.reference:
            from loopwright.driver.reference import reference

            print(reference(), end="")
            return 0
        if options.list_passes:
            _list_passes()
            return 0
        return with_deep_stack(lambda: _run(options))
    except Refusal as refusal:
        Reporter()(refusal)
        return 1
