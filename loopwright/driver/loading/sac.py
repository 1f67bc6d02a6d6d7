"""SaC's functions, which may be overloaded and of any rank. Each is compiled for the arguments that it meets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy

from loopwright.driver.loading.calls import Function
from loopwright.driver.request import Request
from loopwright.support.diagnostics import Refusal
from loopwright.support.limits import with_deep_stack
from loopwright.support.settings import Entry
from loopwright.support.source import SourceFile

_BASES = {"float64": "double", "float32": "float", "int32": "int", "int64": "long", "bool": "bool", "int8": "char"}
_BASES |= {"int16": "short", "uint8": "ubyte", "uint16": "ushort", "uint32": "uint", "uint64": "ulong"}
_SCALARS = {float: "double", int: "int", bool: "bool"}
Parameters = Sequence[tuple[str, str]]
"""Each has a name, and its type if that is a scalar's."""


def functions_in(path: Path, request: Request, compile_entry: Callable[[Request], Function]) -> dict[str, Function]:
    request = replace(request, inputs=(path, *(each for each in request.inputs if each.suffix.lower() != ".sac")))
    declared = with_deep_stack(lambda: _declared(path, request))
    return {name: _dispatcher(name, instances, request, compile_entry) for name, instances in declared.items()}


def _declared(path: Path, request: Request) -> dict[str, list[Parameters]]:
    from loopwright.frontends.sac.modules import Modules

    functions = Modules(SourceFile.read(path), request.reading).main.functions
    return {
        name: [[(name, "" if kind.axes else kind.base) for kind, name in each.parameters] for each in instances]
        for name, instances in functions.items()
        if name.isidentifier() and not all("external" in each.flags for each in instances)
    }


def _dispatcher(
    name: str, instances: Sequence[Parameters], request: Request, compile_entry: Callable[[Request], Function]
) -> Function:
    compiled: dict[tuple[object, ...], Function] = {}
    ndarray = numpy.ndarray

    def call(*given: Any) -> Any:
        key = tuple([(each.dtype, each.ndim) if type(each) is ndarray else type(each) for each in given])
        if (function := compiled.get(key)) is None:
            entry = Entry(name, _kinds(name, instances, given))
            try:
                function = compile_entry(replace(request, reading=replace(request.reading, entry=entry)))
            except Refusal as refusal:
                if refusal.code != "no-instance" or f"'{name}'" not in refusal.text:
                    raise
                raise TypeError("; ".join([refusal.text, *(each.text for each in refusal.notes)])) from None
            compiled[key] = function
        return function(*given)

    call.__name__ = call.__qualname__ = name
    call.__doc__ = "\n".join(f"{name}({', '.join(each for each, _ in listed)})" for listed in instances)
    return call


def _kinds(name: str, instances: Sequence[Parameters], given: Sequence[Any]) -> tuple[tuple[str, int], ...]:
    fitting = [each for each in instances if len(each) == len(given)]
    if not fitting:
        counts = " or ".join(map(str, sorted({len(each) for each in instances})))
        raise TypeError(f"{name} takes {counts} arguments, not {len(given)}")
    kinds = []
    for value, declared in zip(given, zip(*fitting, strict=True), strict=True):
        types = {kind for _, kind in declared}
        if type(value) in _SCALARS:
            # Python's numbers have no size, so they take the declared one if that is beyond doubt.
            is_certain = len(types) == 1 and types <= set(_BASES.values())
            kinds.append((types.pop() if is_certain else _SCALARS[type(value)], 0))
        elif isinstance(value, numpy.ndarray | numpy.generic) and value.dtype.name in _BASES:
            kinds.append((_BASES[value.dtype.name], value.ndim))
        else:
            found = getattr(value, "dtype", type(value).__name__)
            raise TypeError(
                f"{name}: `{declared[0][0]}` must be a number or an array of {', '.join(_BASES)}, not {found}"
            )
    return tuple(kinds)
