"""Warns of mistakes in the program's functions that `main` never reaches."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp

from loopwright.dialects import prog
from loopwright.frontends.sac import nodes
from loopwright.frontends.sac.calls import Program
from loopwright.frontends.sac.evaluator import Evaluator
from loopwright.frontends.sac.joins import Meeting
from loopwright.frontends.sac.procedures import declared_form
from loopwright.frontends.sac.writer import Writer
from loopwright.support.diagnostics import Refusal
from loopwright.support.settings import Settings

_CERTAIN = ("undefined", "unknown-type", "no-instance", "type", "format")
"""Other refusals may come only of knowing no extents."""


def mistakes_in(program: Program, settings: Settings) -> Iterator[tuple[nodes.Function, Refusal]]:
    """A function with a parameter of any rank or type has no one meaning to check."""
    scratch = Program(program.modules, ModuleOp([]), settings)
    for function in (each for listed in program.modules.main.functions.values() for each in listed):
        kinds = [kind for kind, _ in function.parameters + function.objects]
        is_new = function not in program.reached | scratch.reached and "external" not in function.flags
        if is_new and not scratch.is_thrifty and all(kind.rank is not None and kind.base[0] != "<" for kind in kinds):
            try:
                _evaluate(scratch, function, kinds)
            except Refusal as refusal:
                yield from [(function, refusal)] * (refusal.code in _CERTAIN)


def _evaluate(program: Program, function: nodes.Function, kinds: list[nodes.Type]) -> None:
    procedure = prog.ProcedureOp("unreached")
    procedure.location = prog.location_at(function.at.file, function.at.offset)
    writer = Writer(procedure, function.at)
    given = [Meeting(writer, declared_form(program.model(writer, kind.base), kind), "given").value for kind in kinds]
    program.run(Evaluator(program, writer, function, {}), writer, function, given)
