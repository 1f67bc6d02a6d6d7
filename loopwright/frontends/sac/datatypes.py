"""What the name of a type stands for."""

from __future__ import annotations

from collections.abc import Iterable
from math import prod
from typing import NamedTuple

from loopwright.dialects.withloop import terms
from loopwright.frontends.sac import nodes
from loopwright.frontends.sac.values import HIGHEST_RANK, KINDS, Value, fixed, known
from loopwright.frontends.sac.writer import Writer

SYNONYMS = {"TermFile": "File", "syserr": "int"}
_ADDRESSES = ("string", nodes.HANDLE, *nodes.SYSTEM_TYPES)
_LARGEST_STRUCT = (1 << 31) - 1


class Field(NamedTuple):
    offset: int
    model: Value


class Datatypes:
    """A typedef adds hidden axes to its base. A struct is one hidden axis, along which its fields are laid."""

    def __init__(self) -> None:
        self.typedefs: dict[str, nodes.Type] = {}
        self.structs: dict[str, list[tuple[nodes.Type, str]]] = {}
        self._fields: dict[str, dict[str, Field]] = {}
        self._models: dict[str, Value | None] = {}
        """None while it is being worked out."""

    def model(self, writer: Writer, base: str) -> Value:
        """A scalar of this type, without its items."""
        base = SYNONYMS.get(base, base)
        if base not in self._models:
            self._models[base] = None
            try:
                self._models[base] = self._new_model(writer, base)
            finally:
                if self._models[base] is None:
                    del self._models[base]
        if (model := self._models[base]) is None:
            raise writer.refusal("type", f"the type '{base}' contains itself")
        return model

    def fields(self, writer: Writer, base: str) -> dict[str, Field]:
        self.model(writer, base)
        return self._fields.get(base, {})

    def _new_model(self, writer: Writer, base: str) -> Value:
        if base in self.structs:
            return self._struct(writer, base)
        if base in self.typedefs:
            inner = self._of_fixed_shape(writer, self.typedefs[base], f"the type '{base}'")
            return Value(base, inner.kind, inner.shape, hidden=len(inner.shape))
        if base not in (*KINDS, *_ADDRESSES):
            raise writer.refusal("unknown-type", f"there is no type '{base}'")
        return Value(base, KINDS.get(base, "address"))

    def _of_fixed_shape(self, writer: Writer, kind: nodes.Type, what: str) -> Value:
        inner, extents = self.model(writer, kind.base), [each.extent for each in kind.axes]
        if not all(isinstance(each, int) for each in extents) or kind.rank != len(extents):
            raise writer.refusal("unsupported", f"{what} needs a fixed shape")
        shape = fixed(each for each in extents if isinstance(each, int)) + inner.shape
        if len(shape) > HIGHEST_RANK:
            raise writer.refusal("limit", f"{what} has more than {HIGHEST_RANK} axes")
        return Value(inner.base, inner.kind, shape, hidden=inner.hidden)

    def _struct(self, writer: Writer, base: str) -> Value:
        fields, size = dict[str, Field](), 0
        for kind, name in self.structs[base]:
            model = self._of_fixed_shape(writer, kind, f"the field '{name}' of '{base}'")
            if model.kind == "address":
                raise writer.refusal("unsupported", f"the field '{name}' of '{base}' cannot be a {model.base}")
            fields[name] = Field(size, model)
            size += prod(known(model.shape) or ())
        if size > _LARGEST_STRUCT:
            raise writer.refusal("limit", f"'{base}' has more than {_LARGEST_STRUCT} numbers")
        self._fields[base] = fields
        return Value(base, _carrier(each.model.kind for each in fields.values()), fixed([size]), hidden=1)


def _carrier(kinds: Iterable[str]) -> str:
    """The narrowest kind that holds all of these exactly. Failing that, a `long` holds their bits."""
    own = dict.fromkeys(kinds)
    return next((each for each in (*own, "int", "double") if all(terms.fits_in(one, each) for one in own)), "long")
