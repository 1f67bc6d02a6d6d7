"""Compiles one module of the subset to core `prog`."""

from __future__ import annotations

import ast
import sys
import traceback
from functools import reduce
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from loopwright.dialects import prog
from loopwright.frontends.python.program import Module, Namespace, Program, is_template
from loopwright.frontends.python.statements import compile_function, located
from loopwright.support.diagnostics import Refusal
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

_PACKAGE = Path(__file__).resolve().parents[2]


def read(file: SourceFile, settings: Settings, reading: Reading) -> ModuleOp:
    module, output = Module(_run(file), file), ModuleOp([])
    builder = prog.Builder(output.body.block, prog.location(file.path, 1, 1))
    builder.add(prog.SourceOp("python", file))
    prog.store_settings(output, settings)
    program = Program(module, output)
    for name, statement in module.assignments.items():
        with located(module, statement):
            if variable := module.variable(name):
                program.define(variable, builder)
    for name, node in module.functions.items():
        with located(module, node):
            first, *others = name.split(".")
            member = reduce(getattr, others, module.namespace[first])
            function: Any = member.fget if isinstance(member, property) else member
            if not hasattr(function, "is_external") and not is_template(function):
                program.pending.append(program.instance(function, {}))
            if hasattr(function, "is_startup"):
                _run_at_startup(program.instance(function, {}).symbol, builder)
    while program.pending:
        compile_function(program, program.pending.popleft())
    return output


def _run_at_startup(symbol: str, builder: prog.Builder) -> None:
    entry = builder.add(prog.GlobalOp(f"startup.{symbol}", prog.WORD, flags=["private", "startup"]))
    entry.set(targets=prog.words([symbol]), target_offsets=prog.numbers([0]))


def _run(file: SourceFile) -> Namespace:
    """Executes the module's top level, which computes its constants."""
    path = Path(file.path).resolve()
    if path.is_relative_to(_PACKAGE):
        return vars(import_module(".".join(path.relative_to(_PACKAGE.parent).with_suffix("").parts)))
    module = sys.modules[f"subset.{path.stem}"] = ModuleType(f"subset.{path.stem}")
    try:
        exec(compile(ast.parse(file.content, file.path), file.path, "exec", dont_inherit=True), vars(module))
    except SyntaxError as error:
        raise Refusal("syntax", file.at(error.lineno or 1, error.offset or 1), error.msg) from None
    except Exception as error:
        lines = [each.lineno or 1 for each in traceback.extract_tb(error.__traceback__) if each.filename == file.path]
        raise Refusal("python-subset", file.at(lines[-1] if lines else 1, 1), repr(error)) from None
    return vars(module)
