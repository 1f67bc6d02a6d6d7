"""Carries small module procedures to the files that call them, so that loops there can inline and vectorise them.

A body is core IR, as text. The caller's file gets a private copy under another symbol; the original stays where it is.
"""

from __future__ import annotations

import json
from collections.abc import Iterable

from xdsl.dialects.builtin import ModuleOp

from loopwright.dialects import prog
from loopwright.driver.ir_text import parse_ir, print_ir
from loopwright.support.source import SourceFile

_LARGEST_BODY = 600
"""Ops in a procedure and all that it calls."""
_COPY = ".copy"

Definition = prog.ProcedureOp | prog.GlobalOp


def _definitions(module: ModuleOp) -> dict[str, Definition]:
    found: list[Definition] = [op for op in module.body.block.ops if isinstance(op, prog.GlobalOp)]
    found += prog.procedures_in(module)
    return {op.symbol.data: op for op in found if not op.has("interface")}


def exported_bodies(module: ModuleOp) -> dict[str, bytes]:
    """For each Fortran module that has small procedures, their bodies."""
    definitions, exported = _definitions(module), {}
    for namespace in (op for op in module.body.block.ops if isinstance(op, prog.NamespaceOp)):
        visible = (op for op in namespace.body.block.ops if isinstance(op, prog.ProcedureOp) and not op.has("private"))
        bundles = {procedure.symbol.data: _bundle(procedure, definitions) for procedure in visible}
        if texts := {symbol: _printed(bundle) for symbol, bundle in bundles.items() if bundle}:
            exported[namespace.spelling.data.lower()] = json.dumps(texts).encode()
    return exported


def _bundle(procedure: prog.ProcedureOp, definitions: dict[str, Definition]) -> list[Definition]:
    """A procedure and what must be copied with it. Empty if that is large, or has state that only its file can see."""
    bundle: list[Definition] = [procedure]
    size = 0
    for member in bundle:
        for op in prog.walk(member):
            size += 1
            if size > _LARGEST_BODY or isinstance(op, prog.ProcedureOp | prog.ProcedureValueOp):
                return []
            if not isinstance(op, prog.CallOp | prog.VariableOp) or op.symbol is None or op.has("indirect"):
                continue
            used = definitions.get(op.symbol.data)
            if isinstance(op, prog.VariableOp) and not (used and used.has("private")):
                continue
            if used is None or (isinstance(used, prog.GlobalOp) and (used.targets or not used.has("constant"))):
                return []
            bundle += [] if used in bundle else [used]
    return [] if procedure.has("interface") else bundle


def _printed(bundle: list[Definition]) -> str:
    return print_ir(ModuleOp([member.clone() for member in bundle]), locations=True)


def import_bodies(module: ModuleOp, parts: Iterable[bytes]) -> None:
    """Has each call of a procedure in `parts` go to a copy of it."""
    texts: dict[str, str] = {symbol: text for part in parts for symbol, text in json.loads(part).items()}
    calls = [op for op in prog.walk(module) if isinstance(op, prog.CallOp) and op.symbol.data in texts] if texts else []
    defined = set(_definitions(module))
    for call in calls:
        symbol = call.symbol.data
        if symbol not in defined:
            if _copy_name(symbol) not in defined:
                _add_copies(module, texts[symbol], defined)
            call.set(symbol=_copy_name(symbol))


def _copy_name(symbol: str) -> str:
    return symbol.removesuffix(_COPY) + _COPY


def _add_copies(module: ModuleOp, text: str, defined: set[str]) -> None:
    bundle = parse_ir(SourceFile("summary", text.encode()))
    for op in prog.walk(bundle):
        if isinstance(op, prog.ProcedureOp | prog.CallOp) and not op.has("indirect"):
            op.set(symbol=_copy_name(op.symbol.data))
    for symbol, member in _definitions(bundle).items():
        if symbol not in defined:
            defined.add(symbol)
            member.add_flags("private")
            member.remove_flags("merged")
            prog.Builder.at_end(module.body).move(member)
