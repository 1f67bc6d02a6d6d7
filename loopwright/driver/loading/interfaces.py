"""Reads the signatures of the procedures that Fortran, C and SaC files define."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from xdsl.dialects.builtin import IntegerType, ModuleOp, i1
from xdsl.ir import SSAValue

from loopwright.dialects import prog, withloop
from loopwright.driver import languages
from loopwright.driver.languages import language_of
from loopwright.driver.loading.scalars import Interface, Uncallable, signature_for, typed
from loopwright.driver.loading.signatures import Argument, Signature
from loopwright.driver.machine import with_machine
from loopwright.driver.request import Request
from loopwright.support.scratch import scratch_folder
from loopwright.support.source import SourceFile

_FORMULAS = {
    **{"convert": "{}", "paren": "{}", "neg": "(-{})", "abs": "abs({})", "min": "min({}, {})", "max": "max({}, {})"},
    **{"add": "({} + {})", "sub": "({} - {})", "mul": "({} * {})", "div": "int({} / {})"},
}
_UNSEEN = ("program", "interface", "private")


def signatures_of(request: Request) -> list[Signature]:
    request = replace(request, settings=with_machine(request.settings, request.march))
    if request.reading.entry is not None:
        return signatures_in(languages.read(SourceFile.read(request.inputs[0]), request.settings, request.reading))
    fortran = [path for path in request.inputs if language_of(path) == "fortran"]
    found = list(_in_fortran(fortran, request)) if fortran else []
    for path in (each for each in request.inputs if each.suffix == ".c"):
        from loopwright.driver.loading.c_interfaces import functions_of  # Fortran need not wait for libclang.

        found += [("", each) for each in functions_of(path, request)]
    return _named_apart(found)


def signatures_in(module: ModuleOp) -> list[Signature]:
    return _named_apart(list(_in_module(module)))


def _named_apart(found: Sequence[tuple[str, Signature]]) -> list[Signature]:
    counts = Counter(each.name for _, each in found)
    return [
        each._replace(name=f"{module}__{each.name}") if module and counts[each.name] > 1 else each
        for module, each in found
    ]


# Fortran


def _in_fortran(paths: Sequence[Path], request: Request) -> Iterator[tuple[str, Signature]]:
    """Each comes with the name of its module."""
    from loopwright.driver.fortran_files import Summaries, in_build_order
    from loopwright.driver.loading.module_data import data_in

    with scratch_folder() as scratch:
        summaries = Summaries(request, scratch)
        for file in in_build_order(paths, request):
            module, parts = summaries.lift(file)
            summaries.add(parts)
            yield from _in_module(module)
            for name, own in parts.items():
                yield from ((name, each) for each in data_in(own[""]) if "@" not in name)


def _in_module(module: ModuleOp) -> Iterator[tuple[str, Signature]]:
    for top in module.body.block.ops:
        owner, ops = (top.spelling.data, list(top.body.ops)) if isinstance(top, prog.NamespaceOp) else ("", [top])
        for op in ops:
            if isinstance(op, prog.ProcedureOp) and op.spelling and not any(map(op.has, _UNSEEN)):
                is_entry = op.has(withloop.ENTRY)
                name = op.spelling.data if is_entry else op.spelling.data.lower()
                read = partial(_entry_interface if is_entry else _fortran_interface, op)
                yield owner.lower(), signature_for(name, op.symbol.data, read)


def _fortran_interface(procedure: prog.ProcedureOp) -> Interface:
    result = procedure.result_variable
    arguments = [_fortran_argument(each) for each in procedure.arguments]
    if procedure.has("bind_c") and any(each.dtype == "str" and each.length is None for each in arguments):
        raise Uncallable(next(each.name for each in arguments if each.dtype == "str"))
    if result is None:
        return arguments, None
    return arguments, _new_array(result) or typed(result.spelling.data, result.content, "value")


def _new_array(variable: prog.VariableOp) -> Argument | None:
    """If it is an array that the procedure allocates."""
    content = variable.content.target if isinstance(variable.content, prog.AllocatableType) else variable.content
    if not isinstance(content, prog.ArrayType):
        return None
    argument = typed(variable.spelling.data.lower(), content.element, "allocatable")
    return argument._replace(intent="out", order="F", extents=[None] * content.rank)


def _fortran_argument(variable: prog.VariableOp) -> Argument:
    assert variable.passing is not None
    name, content, passing = variable.spelling.data.lower(), variable.content, str(variable.passing.data)
    is_array = isinstance(content, prog.ArrayType)
    if passing == "value" and (is_array or variable.has("optional")):
        raise Uncallable(name)
    intent = next((each for each in ("in", "out", "inout") if variable.has(f"intent_{each}")), "")
    if isinstance(content, prog.AllocatableType) and intent == "out" and (made := _new_array(variable)):
        return made
    if isinstance(content, prog.CharacterType) and passing == "reference" and not variable.bound_values:
        # One that takes the caller's length can only be set if the caller gives it.
        intent = "inout" if intent == "out" and content.length is None else intent
        argument = Argument(name, "str", passing, length=content.length)
    else:
        argument = typed(name, prog.element_of(content) if is_array else content, passing)
    argument = argument._replace(intent=intent, is_optional=variable.has("optional"))
    if not isinstance(content, prog.ArrayType):
        return argument
    extents: list[str | None] = [None] * content.rank
    if passing == "reference":
        bounds = [_formula(each) for each in variable.bound_values]
        for index, (lower, upper) in enumerate(zip(bounds[::2], bounds[1::2], strict=False)):
            length = upper if lower == "(1)" else f"{upper} - {lower} + 1"
            extents[index] = lower and upper and f"max({length}, 0)"
        extents = [formula if size is None else str(size) for formula, size in zip(extents, content.shape, strict=True)]
    order = "F" if passing == "reference" or variable.has("contiguous") else "any"
    return argument._replace(order=order, extents=extents, is_exclusive=not variable.has("target"))


def _formula(value: SSAValue) -> str | None:
    """An integer expression as Python, if it depends on nothing but the arguments."""
    op = value.owner
    if not isinstance(value.type, IntegerType):
        return None
    if isinstance(op, prog.ConstantOp):
        return f"({op.number})"
    if isinstance(op, prog.ApplyOp) and op.function.data in _FORMULAS:
        operands = [_formula(each) for each in op.operands]
        return None if None in operands else _FORMULAS[op.function.data].format(*operands)
    if not isinstance(op, prog.LoadOp | prog.InquireOp):
        return None
    variable = op.operands[0].owner
    if not isinstance(variable, prog.VariableOp) or variable.position is None or variable.passing is None:
        return None
    given = f"a{variable.position.data}"
    if isinstance(op, prog.LoadOp):
        return f"int({given})"
    if variable.passing.data == "descriptor" and op.what.data == prog.Inquiry.EXTENT and op.dimension is not None:
        return f"{given}.shape[{op.dimension.data}]"
    return None


# The `withloop` dialect


def _entry_interface(entry: prog.ProcedureOp) -> Interface:
    arguments: list[Argument] = []
    for variable in entry.arguments:
        name, intent = variable.spelling.data, "in" if variable.has("intent_in") else "out"
        content = withloop.storage_type(variable.place) if withloop.is_array(variable.place) else variable.content
        rank, kind = prog.rank_of(content), prog.element_of(content)
        passing = "allocatable" if rank else "value" if intent == "in" else "reference"
        argument = typed(name, prog.logical(1) if kind == i1 else kind, passing)._replace(intent=intent)
        position = len(arguments)
        for axis in range(rank if intent == "in" else 0):
            extent = arguments[position - rank + axis]
            arguments[position - rank + axis] = extent._replace(formula=f"a{position}.shape[{axis}]")
        arguments.append(argument._replace(order="C", extents=[None] * rank) if rank else argument)
    return arguments, None
