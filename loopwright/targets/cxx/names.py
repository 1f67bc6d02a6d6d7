"""The names of variables and types."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count

from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType, VectorType, i1, i32
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.dialects import prog
from loopwright.support.diagnostics import NotCovered

_KEYWORDS = frozenset(
    """alignas alignof and asm auto bitand bitor bool break case catch char class compl const constexpr continue default
    delete do double else enum explicit export extern false float for friend goto if inline int linux long main mutable
    namespace new not nullptr operator or private protected public register restrict return short signed sizeof static
    struct switch template this throw true try typedef typeid typename typeof union unix unsigned using virtual void
    volatile while xor""".split()  # noqa: SIM905
)
_SIGNED = {8: "signed char", 16: "short", 32: "int", 64: "long", 128: "__int128"}
_UNSIGNED = {8: "unsigned char", 16: "unsigned short", 32: "unsigned", 64: "unsigned long", 128: "unsigned __int128"}
IDENTIFIER = re.compile(r"[^\W\d]\w*")


class Names:
    def __init__(self, in_text: Iterable[str] = ()) -> None:
        self._in_text = frozenset(in_text)
        """A new variable with one of these names might hide something."""
        self._visible: set[str] = set()
        self._of: dict[SSAValue, str] = {}

    def reserve(self, names: Iterable[str]) -> None:
        self._visible.update(names)

    def fresh(self, wanted: str, is_written: bool = False) -> str:
        """`is_written` says that the user declared something in the nest under this name."""
        stem = (
            wanted if is_written else re.sub(r"^(?=\d|$)", "v", re.sub(r"\W+", "_", wanted, flags=re.ASCII).strip("_"))
        )
        for name in (stem if number == 1 else f"{stem}_{number}" for number in count(1)):
            is_free = (is_written and name == wanted) or not (name in self._in_text or name in _KEYWORDS)
            if is_free and name not in self._visible:
                break
        self._visible.add(name)
        return name

    def fresh_everywhere(self, wanted: str) -> str:
        """For what is declared before all else."""
        name = self.fresh(wanted)
        self._in_text |= {name}
        return name

    def declare(self, variable: SSAValue, wanted: str, is_written: bool = False) -> str:
        self._of[variable] = self.fresh(wanted, is_written)
        return self._of[variable]

    def of(self, variable: SSAValue) -> str | None:
        return self._of.get(variable)

    @contextmanager
    def scope(self) -> Iterator[None]:
        outside = set(self._visible)
        try:
            yield
        finally:
            self._visible = outside


class Types:
    def __init__(self, names: Names, is_cplusplus: bool, has_user_records: bool) -> None:
        self._names = names
        self._is_cplusplus = is_cplusplus
        self._has_user_records = has_user_records
        self._defined: dict[Attribute, str] = {}
        self.definitions: list[str] = []
        """The `typedef`s that the names given so far need."""

    def name(self, kind: Attribute, user: Operation) -> str:
        if kind == i1 or kind == prog.logical(1):
            return "bool" if self._is_cplusplus else "_Bool"
        if isinstance(kind, IntegerType):
            return (_UNSIGNED if prog.is_unsigned(kind) else _SIGNED)[kind.bitwidth]
        if isinstance(kind, prog.LogicalType):
            return _SIGNED[8 * kind.size.data]
        if isinstance(kind, AnyFloat) and kind.bitwidth in (32, 64):
            return "float" if kind.bitwidth == 32 else "double"
        if isinstance(kind, ComplexType):
            return f"_Complex {self.name(kind.element_type, user)}"
        if isinstance(kind, prog.AddressType):
            return "void *"
        if self.is_nameable(kind):
            assert isinstance(kind, prog.RecordType | prog.OpaqueType)
            return declarable(
                prog.plain_text((kind.symbol if isinstance(kind, prog.RecordType) else kind.spelling).data)
            )
        if kind not in self._defined:
            self._defined[kind] = self._define(kind, user)
        return self._defined[kind]

    def is_nameable(self, kind: Attribute) -> bool:
        """Whether it is a type of the user's that has a name."""
        is_named = isinstance(kind, prog.RecordType) and "(" not in kind.symbol.data
        return self._has_user_records and (is_named or isinstance(kind, prog.OpaqueType))

    def _define(self, kind: Attribute, user: Operation) -> str:
        if isinstance(kind, VectorType):
            return self._define_vector(kind, user)
        if (size := prog.size_of(kind)) is None:
            raise NotCovered(prog.position_of(user), f"the type {kind} in C")
        name, attributes = (
            self._names.fresh_everywhere(f"bytes{size}"),
            f"aligned({prog.alignment_of(kind)}), may_alias",
        )
        self.definitions.append(f"typedef struct __attribute__(({attributes})) {{ char bytes[{size}]; }} {name};")
        return name

    def _define_vector(self, kind: VectorType, user: Operation) -> str:
        lane, count = i32 if kind.element_type == i1 else kind.element_type, kind.element_count()
        element, size = self.name(lane, user), prog.size_of(lane) or 0
        stem = "mask" if kind.element_type == i1 else element.replace("unsigned ", "u").removeprefix("signed ")
        name = self._names.fresh_everywhere(f"{stem}_x{count}")
        attributes = f"vector_size({size << (count - 1).bit_length()}), aligned({size}), may_alias"
        self.definitions.append(f"typedef {element} {name} __attribute__(({attributes}));")
        return name


def declarable(type_name: str) -> str:
    """A type's name that may stand before a variable's."""
    return f"__typeof__({type_name})" if type_name.endswith((")", "]")) else type_name


def declaration(type_name: str, name: str) -> str:
    return f"{type_name}{'' if type_name.endswith('*') else ' '}{name}"
