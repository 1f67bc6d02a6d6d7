"""What a module carries besides its ops: settings, locations in its files, and remarks for the user."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from functools import lru_cache
from typing import Any, ClassVar
from urllib.parse import quote, unquote

from xdsl.dialects.builtin import (
    DictionaryAttr,
    FileLineColLoc,
    IntAttr,
    IntegerAttr,
    LocationAttr,
    ModuleOp,
    StringAttr,
    i1,
    i64,
)
from xdsl.ir import Attribute, Operation
from xdsl.irdl import irdl_op_definition, opt_prop_def, prop_def

from loopwright.dialects.base import Op
from loopwright.dialects.prog.spelling import place_in_text
from loopwright.dialects.prog.statements import LoopOp, StatementOp
from loopwright.dialects.prog.structure import NamespaceOp, ProcedureOp, SourceOp
from loopwright.support import stories
from loopwright.support.diagnostics import Position
from loopwright.support.settings import Settings
from loopwright.support.source import SourceFile

_SETTINGS = "prog.settings"
_DEFAULTS = asdict(Settings())


def module_of(op: Operation) -> ModuleOp:
    root = op.get_toplevel_object()
    assert isinstance(root, ModuleOp), "the op is in no module"
    return root


def procedure_of(op: Operation) -> ProcedureOp | None:
    parent = op.parent_op()
    while parent is not None and not isinstance(parent, ProcedureOp):
        parent = parent.parent_op()
    return parent


def ancestors(op: Operation) -> Iterator[Operation]:
    """The constructs and statements around an op, from its parent out to its procedure, which is left out."""
    while (parent := op.parent_op()) is not None and not isinstance(parent, ProcedureOp):
        yield (op := parent)


def loops_around(op: Operation) -> list[LoopOp]:
    """Innermost first."""
    return [each for each in ancestors(op) if isinstance(each, LoopOp)]


def is_in_pure_procedure(op: Operation) -> bool:
    procedure = procedure_of(op)
    return procedure is not None and (procedure.has("pure") or procedure.has("elemental"))


def procedures_in(scope: Operation) -> Iterator[ProcedureOp]:
    """Every procedure, each host before those in it, without a walk through statements."""
    for op in list(scope.regions[0].block.ops):
        if isinstance(op, ProcedureOp):
            yield op
        if isinstance(op, (ProcedureOp, NamespaceOp)):
            yield from procedures_in(op)


def settings_of(op: Operation) -> Settings:
    return _settings_in(module_of(op).attributes.get(_SETTINGS))


@lru_cache(maxsize=16)
def _settings_in(stored: Attribute | None) -> Settings:
    values: dict[str, Any] = {}
    for key, value in stored.data.items() if isinstance(stored, DictionaryAttr) else ():
        if key in _DEFAULTS and isinstance(value, StringAttr | IntegerAttr):
            values[key] = type(_DEFAULTS[key])(value.data if isinstance(value, StringAttr) else value.value.data)
    return Settings(**values)


def store_settings(module: ModuleOp, settings: Settings) -> None:
    def wrapped(value: str | int) -> Attribute:
        return StringAttr(value) if isinstance(value, str) else IntegerAttr(value, i1 if type(value) is bool else i64)

    settings.check()
    changed = {key: wrapped(value) for key, value in asdict(settings).items() if value != _DEFAULTS[key]}
    module.attributes.pop(_SETTINGS, None)
    if changed:
        module.attributes[_SETTINGS] = DictionaryAttr(changed)


def ascii_text(text: str) -> str:
    """Escapes what is not ASCII, which would not survive printing. `plain_text` undoes it."""
    return quote(text, safe="".join(chr(code) for code in range(32, 127) if chr(code) != "%"), errors="surrogateescape")


def plain_text(text: str) -> str:
    return unquote(text, errors="surrogateescape")


@lru_cache(maxsize=256)
def _file_name(path: str) -> StringAttr:
    return StringAttr(ascii_text(path))


@lru_cache(maxsize=256)
def location(path: str, line: int, column: int) -> FileLineColLoc:
    return FileLineColLoc(_file_name(path), IntAttr(line), IntAttr(column))


def location_at(file: SourceFile, offset: int) -> FileLineColLoc:
    return location(*file.origin(offset))


def sources_of(op: Operation) -> list[SourceOp]:
    root = op.get_toplevel_object()
    return [each for each in root.body.block.ops if isinstance(each, SourceOp)] if isinstance(root, ModuleOp) else []


def position_of(op: Operation) -> Position | None:
    """Where a diagnostic about this op points: at its own text if it is an expression that has some."""
    at = op.location
    if not isinstance(at, FileLineColLoc):
        parent = op.parent_op()
        return None if parent is None else position_of(parent)
    path, sources = plain_text(at.filename.data), [source.file for source in sources_of(op)]
    span = place_in_text(op) if isinstance(op.parent_op(), StatementOp) else None
    if span is not None and sources and sources[0].path == path:
        return sources[0].position(span.start)
    file = next((file for file in sources if file.path == path), None)
    return file.at(at.line.data, at.column.data) if file else Position(path, at.line.data, at.column.data)


@irdl_op_definition
class RemarkOp(Op):
    """Something to tell the user: a `warning` or `note`, always shown, or a `decision`, which `explain` shows."""

    name = "prog.remark"
    HEADLINE: ClassVar = "severity"
    severity = prop_def(StringAttr)
    text = prop_def(StringAttr)
    story = opt_prop_def(StringAttr)
    """The steps that a nest went through, as `support/stories.py` encodes them."""

    def __init__(self, severity: str, text: str) -> None:
        self.build_from(severity=severity, text=ascii_text(text))


def remark(
    about: Operation, severity: str, text: str, at: LocationAttr | None = None, story: stories.Story | None = None
) -> None:
    """Leaves a remark at the end of the module, where the driver collects it after the pass."""
    op = RemarkOp(severity, text)
    op.set(story=story and stories.encode(story))
    op.location = at or about.location
    module_of(about).body.block.add_op(op)
