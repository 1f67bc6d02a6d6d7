"""A module's symbols as bytes, with all that they refer to, so that a user needs no other module's summary."""

from __future__ import annotations

import copyreg
import pickle
from contextlib import suppress
from dataclasses import fields
from enum import Enum
from io import BytesIO
from typing import TYPE_CHECKING, Any

from loopwright.frontends.fortran.semantics import datatypes, symbols, typed
from loopwright.frontends.fortran.semantics.scopes import Kind, Scope
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_CLASSES = {
    (each.__module__, each.__name__): each
    for namespace in (datatypes, symbols, typed, nodes)
    for each in vars(namespace).values()
    if isinstance(each, type) and each.__module__.startswith(namespace.__name__)
} | {("builtins", "complex"): complex}
"""All that a summary may name. They are plain data, so reading one runs no code of its choosing."""
_NOWHERE = {"start": 0, "end": 0, "label": None, "tile": (0, 0)}


class _Writer(pickle.Pickler):
    """Leaves out positions, so that an edit to a procedure's statements leaves the summary as it was."""

    def reducer_override(self, given: Any) -> Any:
        if isinstance(given, symbols.Symbol):
            given.settle()
        elif isinstance(given, Enum):
            # Early releases of Python 3.11 would write a call of `getattr`, which the reader does not allow.
            return type(given), (given.value,)
        elif isinstance(given, typed.Constant):
            return typed.Constant, (nodes.Node(), given.type, given.shape, given.elements, given.lowers)
        elif isinstance(given, nodes.Node):
            state = {each.name: _NOWHERE.get(each.name, getattr(given, each.name)) for each in fields(given)}
            return copyreg.__newobj__, (type(given),), (None, state)  # type: ignore[attr-defined]
        return NotImplemented


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _CLASSES[module, name]


def encode(scope: Scope, reached: list[str]) -> bytes:
    """`reached` names the modules that this one may depend on."""
    parts = [(each.module, each.names, each.access, each.is_incomplete, each.has_gaps) for each in scope.chain()]
    stream = BytesIO()
    _Writer(stream, 4).dump((parts, reached))
    return stream.getvalue()


def read(content: bytes) -> tuple[Scope, list[str]]:
    parts, reached = _Reader(BytesIO(content)).load()
    scope = None
    for part in reversed(parts):
        scope = Scope(Kind.MODULE, scope)
        scope.module, scope.names, scope.access, scope.is_incomplete, scope.has_gaps = part
    assert scope is not None
    return scope, reached


def decode(lifter: Lifter, content: bytes, mention: nodes.Node) -> tuple[Scope, list[str]]:
    with suppress(Exception):  # Damaged bytes can make the reader raise anything.
        return read(content)
    lifter.refuse(mention, "stale-summary", "this module's summary is damaged", "rebuild the file that defines it")
