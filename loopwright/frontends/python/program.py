"""One object's worth of functions, variables and constants.

A module is imported to learn its constants, records and signatures; only the bodies of functions are compiled.
"""

from __future__ import annotations

import ast
import inspect
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, get_args, get_origin

from xdsl.dialects.builtin import ModuleOp

from loopwright.dialects import prog
from loopwright.frontends.python import kinds, native
from loopwright.frontends.python.kinds import Bindings, Kind, SubsetError
from loopwright.support.source import SourceFile

Namespace = dict[str, Any]
_RUNTIME = "loopwright.runtime."


@dataclass(frozen=True)
class Global:
    symbol: str
    kind: Kind
    flags: tuple[str, ...] = ()
    initial: bytes | None = None


@dataclass
class Module:
    namespace: Namespace
    file: SourceFile

    @cached_property
    def tree(self) -> ast.Module:
        return ast.parse(self.file.content)

    @property
    def name(self) -> str:
        return str(self.namespace["__name__"]).removeprefix(_RUNTIME).removeprefix("subset.").replace(".", "_")

    @cached_property
    def functions(self) -> dict[str, ast.FunctionDef]:
        """By qualified name."""
        scopes: list[tuple[str, ast.Module | ast.ClassDef]] = [("", self.tree)]
        scopes += [(f"{each.name}.", each) for each in self.tree.body if isinstance(each, ast.ClassDef)]
        return {
            prefix + each.name: each
            for prefix, scope in scopes
            for each in scope.body
            if isinstance(each, ast.FunctionDef)
        }

    @cached_property
    def assignments(self) -> dict[str, ast.Assign | ast.AnnAssign]:
        """Those that define variables, whose names are in lower case."""
        statements = [each for each in self.tree.body if isinstance(each, ast.Assign | ast.AnnAssign)]
        targets = [each.target if isinstance(each, ast.AnnAssign) else each.targets[0] for each in statements]
        return {
            target.id: statement
            for target, statement in zip(targets, statements, strict=True)
            if isinstance(target, ast.Name) and target.id.islower()
        }

    def evaluate(self, annotation: ast.expr) -> Any:
        return eval(compile(ast.Expression(annotation), self.file.path, "eval"), self.namespace)

    def variable(self, name: str) -> Global | None:
        if (statement := self.assignments.get(name)) is None:
            return None
        value = self.namespace[name]
        flags = ("thread_local",) if isinstance(value, native.ThreadLocal) else ()
        value = value.initial if flags else value
        declared = self.evaluate(statement.annotation) if isinstance(statement, ast.AnnAssign) else type(value)
        kind = kinds.storage_kind(value) or kinds.kind_of(declared)
        if isinstance(kind, kinds.Number):
            return Global(f"lw_{self.name}_{name}", kind, flags, kind.pack(value) if value else None)
        if value and value is not native.NULL and not kinds.storage_kind(value):
            raise SubsetError(f"`{name}` must start as null or empty")
        return Global(f"lw_{self.name}_{name}", kind, flags)


@dataclass(frozen=True)
class Instance:
    """A function, with its type parameters bound."""

    function: FunctionType
    bindings: Bindings
    symbol: str
    is_private: bool
    parameters: dict[str, Kind]
    result: Kind


def annotations_of(function: FunctionType) -> dict[str, Any]:
    """Of the named parameters in order, then of the result."""
    annotations = inspect.get_annotations(function, eval_str=True)
    if owner := function.__qualname__.rpartition(".")[0]:
        annotations["self"] = function.__globals__[owner]
    names = [*function.__code__.co_varnames[: function.__code__.co_argcount + function.__code__.co_kwonlyargcount]]
    if missing := [name for name in (*names, "return") if name not in annotations]:
        raise SubsetError(f"`{missing[0]}` of `{function.__name__}` needs an annotation")
    return {name: annotations[name] for name in (*names, "return")}


def _is_generic(annotation: object) -> bool:
    parts = annotation if isinstance(annotation, list | tuple) else get_args(annotation)
    return isinstance(annotation, TypeVar) or get_origin(annotation) is type or any(map(_is_generic, parts))


def is_template(function: FunctionType) -> bool:
    """Whether each object that uses the function has its own copy."""
    is_hidden = function.__name__.startswith("_") and not function.__name__.endswith("__")
    has_no_object = function.__module__.startswith("loopwright.") and not function.__module__.startswith(_RUNTIME)
    is_generic = any(map(_is_generic, annotations_of(function).values()))
    return is_hidden or has_no_object or is_generic or hasattr(function, "is_inline")


class Program:
    def __init__(self, main: Module, output: ModuleOp) -> None:
        self.output = output
        self.pending: deque[Instance] = deque()
        self._modules = {id(main.namespace): main}
        self._instances: dict[object, Instance] = {}
        self._constants: dict[object, Global] = {}

    def module(self, namespace: Namespace) -> Module:
        if id(namespace) not in self._modules:
            self._modules[id(namespace)] = Module(namespace, SourceFile.read(Path(namespace["__file__"])))
        return self._modules[id(namespace)]

    def instance(self, function: FunctionType, bindings: Bindings) -> Instance:
        key = function, tuple(bindings.items())
        if key not in self._instances:
            annotations = annotations_of(function)
            typed = {name: kinds.kind_of(each, bindings) for name, each in annotations.items() if name not in bindings}
            result, is_private = typed.pop("return"), is_template(function)
            module = self.module(function.__globals__).name
            if hasattr(function, "is_external"):
                symbol, is_private = function.__name__, False
            elif is_private:
                symbol = f"{module}.{function.__qualname__}" + (f".{len(self._instances)}" if bindings else "")
            else:
                symbol = f"lw_{module}_{function.__qualname__.replace('.', '_')}"
            self._instances[key] = Instance(function, bindings, symbol, is_private, typed, result)
            if is_private:
                self.pending.append(self._instances[key])
        return self._instances[key]

    def constant(self, content: bytes | native.Buffer, builder: prog.Builder) -> Global:
        """The memory of a literal or a table."""
        if content not in self._constants:
            if isinstance(content, bytes):
                kind, initial = kinds.Array(kinds.U8, len(content) + 1), content + b"\0"
            elif content.values is not None and isinstance(element := kinds.kind_of(content.element), kinds.Number):
                kind, initial = kinds.Array(element, content.count), element.pack(*content.values)
            else:
                raise SubsetError("a table holds numbers, and a module's buffer has a name in lower case")
            self._constants[content] = Global(f"constant.{len(self._constants)}", kind, ("constant",), initial)
            self.define(self._constants[content], builder, "private")
        return self._constants[content]

    def define(self, variable: Global, builder: prog.Builder, *flags: str) -> None:
        op = prog.GlobalOp(variable.symbol, variable.kind.size, variable.initial, (*variable.flags, *flags))
        prog.Builder(self.output.body.block, builder.location).add(op)
