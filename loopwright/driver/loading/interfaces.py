"""Reads the signatures of the procedures that Fortran, C and SaC files define."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ComplexType, Float32Type, Float64Type, IntegerType, ModuleOp, i1
from xdsl.ir import Attribute, SSAValue

from loopwright.dialects import prog, withloop
from loopwright.driver import languages
from loopwright.driver.languages import language_of
from loopwright.driver.loading.signatures import Argument, Signature
from loopwright.driver.machine import with_machine
from loopwright.driver.request import Request
from loopwright.support.source import SourceFile

if TYPE_CHECKING:
    from loopwright.frontends.cxx.tree import Node

_FORMULAS = {
    **{"convert": "{}", "paren": "{}", "neg": "(-{})", "abs": "abs({})", "min": "min({}, {})", "max": "max({}, {})"},
    **{"add": "({} + {})", "sub": "({} - {})", "mul": "({} * {})", "div": "int({} / {})"},
}
_UNSEEN = ("program", "interface", "private")
_EXTERNAL_LINKAGE = 4
_Interface = tuple[list[Argument], Argument | None]


class _Uncallable(Exception):
    def __init__(self, name: str) -> None:
        super().__init__(f"`{name}` is not a number, a logical, a plain array of them, or a string")


def signatures_of(request: Request) -> list[Signature]:
    request = replace(request, settings=with_machine(request.settings, request.march))
    if request.reading.entry is not None:
        return signatures_in(languages.read(SourceFile.read(request.inputs[0]), request.settings, request.reading))
    fortran = [path for path in request.inputs if language_of(path) == "fortran"]
    found = list(_in_fortran(fortran, request)) if fortran else []
    found += [("", each) for path in request.inputs if path.suffix == ".c" for each in _in_c(path, request)]
    return _named_apart(found)


def signatures_in(module: ModuleOp) -> list[Signature]:
    return _named_apart(list(_in_module(module)))


def _named_apart(found: Sequence[tuple[str, Signature]]) -> list[Signature]:
    counts = Counter(each.name for _, each in found)
    return [
        each._replace(name=f"{module}__{each.name}") if module and counts[each.name] > 1 else each
        for module, each in found
    ]


def _signature(name: str, symbol: str, read: Callable[[], _Interface]) -> Signature:
    try:
        return Signature(name, symbol, *read())
    except _Uncallable as obstacle:
        return Signature(name, symbol, obstacle=str(obstacle))


def _typed(name: str, kind: Attribute | None, passing: str) -> Argument:
    bits = 0 if kind is None else 8 * (prog.size_of(kind) or 0)
    match kind:
        case prog.LogicalType():
            return Argument(name, "bool" if bits == 8 else f"int{bits}", passing, is_logical=True)
        case IntegerType() if bits <= 64:
            return Argument(name, f"{'u' * prog.is_unsigned(kind)}int{bits}", passing)
        case Float32Type() | Float64Type():
            return Argument(name, f"float{bits}", passing)
        case ComplexType() if bits <= 128:
            return Argument(name, f"complex{bits}", passing)
    raise _Uncallable(name)


# Fortran


def _in_fortran(paths: Sequence[Path], request: Request) -> Iterator[tuple[str, Signature]]:
    """Each comes with the name of its module."""
    from loopwright.driver.fortran_files import Summaries, in_build_order
    from loopwright.driver.loading.module_data import data_in

    with TemporaryDirectory(prefix="loopwright-") as scratch:
        summaries = Summaries(request, Path(scratch))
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
                yield owner.lower(), _signature(name, op.symbol.data, read)


def _fortran_interface(procedure: prog.ProcedureOp) -> _Interface:
    result = procedure.result_variable
    arguments = [_fortran_argument(each) for each in procedure.arguments]
    if procedure.has("bind_c") and any(each.dtype == "str" and each.length is None for each in arguments):
        raise _Uncallable(next(each.name for each in arguments if each.dtype == "str"))
    if result is None:
        return arguments, None
    return arguments, _new_array(result) or _typed(result.spelling.data, result.content, "value")


def _new_array(variable: prog.VariableOp) -> Argument | None:
    """If it is an array that the procedure allocates."""
    content = variable.content.target if isinstance(variable.content, prog.AllocatableType) else variable.content
    if not isinstance(content, prog.ArrayType):
        return None
    argument = _typed(variable.spelling.data.lower(), content.element, "allocatable")
    return argument._replace(intent="out", order="F", extents=[None] * content.rank)


def _fortran_argument(variable: prog.VariableOp) -> Argument:
    assert variable.passing is not None
    name, content, passing = variable.spelling.data.lower(), variable.content, str(variable.passing.data)
    is_array = isinstance(content, prog.ArrayType)
    if passing == "value" and (is_array or variable.has("optional")):
        raise _Uncallable(name)
    intent = next((each for each in ("in", "out", "inout") if variable.has(f"intent_{each}")), "")
    if isinstance(content, prog.AllocatableType) and intent == "out" and (made := _new_array(variable)):
        return made
    if isinstance(content, prog.CharacterType) and passing == "reference" and not variable.bound_values:
        # One that takes the caller's length can only be set if the caller gives it.
        intent = "inout" if intent == "out" and content.length is None else intent
        argument = Argument(name, "str", passing, length=content.length)
    else:
        argument = _typed(name, prog.element_of(content) if is_array else content, passing)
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


def _entry_interface(entry: prog.ProcedureOp) -> _Interface:
    arguments: list[Argument] = []
    for variable in entry.arguments:
        name, intent = variable.spelling.data, "in" if variable.has("intent_in") else "out"
        content = withloop.storage_type(variable.place) if withloop.is_array(variable.place) else variable.content
        rank, kind = prog.rank_of(content), prog.element_of(content)
        passing = "allocatable" if rank else "value" if intent == "in" else "reference"
        argument = _typed(name, prog.logical(1) if kind == i1 else kind, passing)._replace(intent=intent)
        position = len(arguments)
        for axis in range(rank if intent == "in" else 0):
            extent = arguments[position - rank + axis]
            arguments[position - rank + axis] = extent._replace(formula=f"a{position}.shape[{axis}]")
        arguments.append(argument._replace(order="C", extents=[None] * rank) if rank else argument)
    return arguments, None


# C


def _in_c(path: Path, request: Request) -> Iterator[Signature]:
    from loopwright.frontends.cxx.flags import parser_flags
    from loopwright.frontends.cxx.libclang import clang
    from loopwright.frontends.cxx.text import Text
    from loopwright.frontends.cxx.tree import Kind
    from loopwright.frontends.cxx.unit import Unit

    text = Text(SourceFile.read(path))
    unit = Unit(text, [], parser_flags(text, request.settings, request.reading), False, False)
    for node in unit.declarations:
        if node.kind == Kind.FUNCTION and node.body and clang.getCursorLinkage(node.cursor) == _EXTERNAL_LINKAGE:
            yield _signature(node.spelling, node.spelling, partial(_c_interface, node))


def _c_interface(function: Node) -> _Interface:
    from loopwright.frontends.cxx.libclang import clang

    if function.arguments and clang.Cursor_isVariadic(function.cursor):
        raise _Uncallable("...")
    # What clang could not read, it takes for an `int`.
    if any(clang.isInvalidDeclaration(each.cursor) for each in (function, *function.arguments)):
        raise _Uncallable(function.spelling)
    result = function.result_type
    names = [each.spelling for each in function.arguments]
    arguments = [_c_argument(each, names) for each in function.arguments]
    if result.is_pointer:
        return arguments, Argument("its result", "uint64", "value")
    return arguments, None if result.is_void else _typed("its result", result.scalar, "value")


def _c_argument(parameter: Node, names: list[str]) -> Argument:
    kind = parameter.type
    if not (kind.is_pointer or kind.is_array):
        return _typed(parameter.spelling, kind.scalar, "value")
    levels = kind.inner.levels
    sizes = [re.sub(r"\b(static|restrict|const)\b| ", "", each) for each in re.findall(r"\[(.*?)\]", kind.spelling)]
    extents = [
        size if size.isdecimal() else f"int(a{names.index(size)})" if size and size in names else None for size in sizes
    ]
    if len(levels) > 1:
        extents = [*[None] * len(levels), *extents][-len(levels) :]
    is_constant = any(each.is_const for each in levels) or kind.qualified_spelling.startswith("const ")
    return _typed(parameter.spelling, levels[-1].scalar, "reference")._replace(
        intent="in" if is_constant else "", order="C", extents=extents, is_exclusive=kind.is_restrict
    )
