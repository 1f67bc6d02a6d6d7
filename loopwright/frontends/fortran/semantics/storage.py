"""Where static variables lie, and what they hold at the start: `common`, `equivalence` and `data`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import (
    constants,
    constructors,
    declarations,
    designators,
    procedures,
    representation,
)
from loopwright.frontends.fortran.semantics.datatypes import Category, Type, character
from loopwright.frontends.fortran.semantics.scopes import Kind
from loopwright.frontends.fortran.semantics.symbols import Static, Variable
from loopwright.frontends.fortran.semantics.typed import Constant, Designator, Null
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_SURPLUS = 1000
"""How far beyond its values a list of variables is followed, since some may have no elements."""


def arrange(lifter: Lifter, specification: Sequence[nodes.Item], body: Sequence[nodes.Item]) -> None:
    """Places and fills the static variables of the lifter's scope, whose symbols are settled."""
    _place_common(lifter, specification)
    sets = [each for item in specification if isinstance(item, nodes.Equivalence) for each in item.sets]
    _place_equivalences(lifter, sets)
    if lifter.is_source:
        return
    for variable in lifter.scope.variables:
        if variable.static is not None and not variable.uncovered:
            _define(lifter, variable, variable.static)
    for item in specification:
        for entity in item.entities if isinstance(item, nodes.TypeDeclaration) else ():
            if entity.values:
                _fill(lifter, nodes.DataSet([entity.name], entity.values, start=entity.start, end=entity.end))
    for data in declarations.data_statements(specification, body):
        for each in data.sets:
            _fill(lifter, each)


def _own_variable(lifter: Lifter, name: nodes.Name) -> Variable:
    found = lifter.scope.find(name.name)
    if not isinstance(found, Variable) or found.constant:
        lifter.refuse(name, "declaration", f"'{name.spelling}' is not a variable of this scope")
    if found.uncovered and not lifter.is_source:
        lifter.not_covered(name, found.uncovered)
    return found


def _common_symbol(lifter: Lifter, name: nodes.Name | None, specification: Sequence[nodes.Item]) -> str:
    if name is None:
        return "__BLNK__"
    for item in specification:
        if not isinstance(item, nodes.AttributeStatement) or item.attribute.name != "bind":
            continue
        if any(each.name.name == f"/{name.name}/" for each in item.entities):
            return procedures.binding_label(lifter, item.attribute, name) or f"{name.name}_"
    return f"{name.name}_"


def _place_common(lifter: Lifter, specification: Sequence[nodes.Item]) -> None:
    ends: dict[str, int] = {}
    for group in (group for item in specification if isinstance(item, nodes.Common) for group in item.groups):
        symbol = _common_symbol(lifter, group.name, specification)
        for entity in group.entities:
            variable = _own_variable(lifter, entity.name)
            if variable.static is not None and not lifter.has_gaps:
                lifter.refuse(entity.name, "declaration", f"'{variable.spelling}' is already in a common block")
            variable.static = Static(symbol, prog.aligned(ends.get(symbol, 0), representation.alignment_of(variable)))
            ends[symbol] = variable.static.offset + (representation.size_of(variable) or 0)
            if not lifter.is_source:
                flags = ("merged", *["thread_local"] * variable.has("threadprivate"))
                lifter.statics.reserve(Static(symbol), ends[symbol], lifter.location(group), flags)


def _place_equivalences(lifter: Lifter, sets: list[nodes.EquivalenceSet]) -> None:
    groups: list[dict[Variable, int]] = []
    """The offset of each member from some point."""
    for listed in sets:
        group: dict[Variable, int] = {}
        for written in listed.objects:
            part = _part(lifter, written)
            earlier = next((each for each in (group, *groups) if part.variable in each), {part.variable: 0})
            shift = -(earlier[part.variable] + part.offsets[0] if part.offsets else earlier[part.variable])
            if earlier is group and shift:
                lifter.refuse(written, "declaration", "this contradicts another equivalence")
            group.update({variable: offset + shift for variable, offset in earlier.items()})
            groups = [each for each in groups if each is not earlier]
        groups.append(group)
    for group in groups:
        _place_group(lifter, group)


def _place_group(lifter: Lifter, group: dict[Variable, int]) -> None:
    first = min(group, key=lambda variable: group[variable])
    anchor = next((variable for variable in group if variable.has("common")), first)
    if lifter.frame.op.has("recursive") and not any(variable.static for variable in group):
        lifter.not_covered(first.node, "equivalence among the variables of a recursive procedure")
    is_saved = any(variable.static for variable in group) or lifter.scope.kind is not Kind.PROCEDURE
    if not is_saved and (lifter.frame.op.has("pure") or lifter.settings.openmp):
        for variable in group:  # Several threads may be in the procedure.
            variable.attributes += ("threadprivate",)
    elif len({variable.has("threadprivate") for variable in group}) > 1:
        lifter.not_covered(first.node, "equivalence with a `threadprivate` variable")
    base = anchor.static or Static(lifter.scope.prefix + anchor.name)
    for variable, offset in group.items():
        at = Static(base.symbol, base.offset + offset - group[anchor])
        if at.offset < 0 or (variable.has("common") and variable.static != at):
            lifter.refuse(
                variable.node, "declaration", f"the equivalence of '{variable.spelling}' does not fit its common block"
            )
        variable.static = at


def _define(lifter: Lifter, variable: Variable, at: Static) -> None:
    # LLVM would move a private coarray that is never written out of the data that images share.
    flags: tuple[str, ...] = () if lifter.scope.kind is Kind.MODULE or variable.corank else ("private",)
    flags += ("thread_local",) * variable.has("threadprivate")
    flags += ("merged",) * variable.has("bind")  # C may define it too.
    lifter.statics.reserve(at, representation.size_of(variable) or 0, lifter.location(variable.node), flags)
    initial = variable.initial or (None if variable.is_box else constants.default_of(variable.type))
    if variable.has("initialised") and variable.is_scalar and not variable.is_box and not variable.has("equivalenced"):
        if initial is None and variable.type.length and not variable.has("common"):  # `data` may set only a part.
            initial = constants.constant(variable.node, variable.type, b" " * variable.type.length)
    if initial is not None:
        is_whole = initial.shape or variable.is_box
        _write(lifter, at, initial, 1 if is_whole else constants.element_count(variable.shape), variable.node)


def _write(lifter: Lifter, at: Static, value: Constant, count: int, mention: nodes.Node) -> None:
    content = constants.encode(value)
    if len(content) * count > constants.LARGEST_IMAGE and any(content):
        lifter.refuse(mention, "limit", f"initial values may take at most {constants.LARGEST_IMAGE >> 20} MiB")
    lifter.statics.write(at, content, constants.addresses(value), count)


class _Part(NamedTuple):
    """Elements of a variable, by their offsets in it."""

    variable: Variable
    type: Type
    offsets: Sequence[int]
    array: Variable | None = None
    """The variable or component, if it is an array that has not been subscripted. `offsets` then has only its start."""

    def elements(self) -> Sequence[int]:
        if self.array is None:
            return self.offsets
        size, count = constants.element_size(self.type), constants.element_count(self.array.shape)
        if len(self.offsets) == 1 and size:
            return range(self.offsets[0], self.offsets[0] + count * size, size)
        return [offset + index * size for offset in self.offsets for index in range(count)]


def _part(lifter: Lifter, node: nodes.Expression) -> _Part:
    if isinstance(node, nodes.Name):
        variable = _own_variable(lifter, node)
        return _Part(variable, variable.type, [0], variable if variable.shape else None)
    if not isinstance(node, nodes.Apply | nodes.Component):
        lifter.refuse(node, "syntax", "expected a variable, or a part of one")
    base = _part(lifter, node.base)
    if isinstance(node, nodes.Component):
        found = base.type.derived.component(node.name.name) if base.type.derived else None
        if found is None:
            lifter.refuse(node.name, "undeclared", f"{base.type} has no component '{node.name.spelling}'")
        if found.is_box or found.interface:
            lifter.not_covered(node, "a pointer component in `data` or `equivalence`")
        offsets = [offset + found.offset for offset in base.elements()]
        return _Part(base.variable, found.type, offsets, found if found.shape else None)
    if base.array is None:
        return _substring(lifter, base, node)
    subscripts = designators.subscripts_of(lifter, node, base.array.rank)
    chosen = designators.chosen_elements(base.array.lowers, base.array.shape, subscripts)
    if chosen is None and not lifter.has_gaps:
        lifter.refuse(node, "constant", "these subscripts must be constants within the array's bounds")
    size = constants.element_size(base.type)
    return _Part(base.variable, base.type, [offset + index * size for offset in base.offsets for index in chosen or ()])


def _substring(lifter: Lifter, base: _Part, node: nodes.Apply) -> _Part:
    bounds = node.arguments[0] if len(node.arguments) == 1 else None
    if base.type.length is None or not isinstance(bounds, nodes.Range):
        lifter.refuse(node, "rank", f"'{lifter.text(node.base)}' is not an array")
    first = lifter.integer_constant(bounds.lower) if bounds.lower else 1
    last = lifter.integer_constant(bounds.upper) if bounds.upper else base.type.length
    if first < 1 or last > base.type.length:
        lifter.refuse(node, "constant", "this substring lies outside its string")
    return _Part(base.variable, character(max(0, last - first + 1)), [offset + first - 1 for offset in base.offsets])


def _objects(lifter: Lifter, written: Sequence[nodes.Expression]) -> Iterator[_Part]:
    for node in written:
        if isinstance(node, nodes.ImpliedDo):
            for _ in constructors.iterations(lifter, node):
                yield from _objects(lifter, node.items)
        else:
            yield _part(lifter, node)


def _values(lifter: Lifter, written: Sequence[nodes.DataValue]) -> Iterator[tuple[Constant | Null, int]]:
    """Each with its repeat count."""
    for each in written:
        value = lifter.expression(each.value)
        if isinstance(value, Designator) and value.has("target"):
            lifter.not_covered(each.value, "an initial target")
        if not isinstance(value, Constant | Null):
            value = lifter.constant(each.value, "a value in `data`")
        count = lifter.integer_constant(each.repeat, "a repeat count") if each.repeat else 1
        if count > 0:
            yield value, count


def _fill(lifter: Lifter, data: nodes.DataSet) -> None:
    listed = list(_values(lifter, data.values))
    with lifter.within(lifter.scope):  # An implied `do` may be left before its end.
        parts = list(islice(_objects(lifter, data.objects), sum(count for _, count in listed) + _SURPLUS))
    values = iter(listed)
    value: Constant | Null | None = None
    left = 0
    for part in parts:
        offsets, done = [0] if part.variable.has("pointer") else part.elements(), 0
        while done < len(offsets):
            if not left:
                value, left = next(values, (None, 0))
            if value is None:  # As in gfortran, the rest of an array stays zero.
                if part is not parts[-1] or part.array is None:
                    lifter.refuse(data, "shape", "there are more variables than values")
                return
            filled = offsets[done : done + left]
            done, left = done + len(filled), left - len(filled)
            _set(lifter, part, filled, value)
    if left or next(values, None) is not None:
        lifter.refuse(data, "shape", "there are more values than variables")


def _set(lifter: Lifter, part: _Part, offsets: Sequence[int], value: Constant | Null) -> None:
    if isinstance(value, Null) != part.variable.has("pointer"):
        lifter.refuse(value.node, "type", "null() is the value of a pointer, and of nothing else")
    if isinstance(value, Null):
        return
    static, converted = part.variable.static, _converted(lifter, value, part.type)
    assert static is not None
    if isinstance(offsets, range):
        _write(lifter, Static(static.symbol, static.offset + offsets[0]), converted, len(offsets), value.node)
        return
    for offset in offsets:
        _write(lifter, Static(static.symbol, static.offset + offset), converted, 1, value.node)


def _converted(lifter: Lifter, value: Constant, kind: Type) -> Constant:
    if value.type.category is Category.CHARACTER and kind.is_numeric:
        lifter.not_covered(value.node, "text as the value of a number")
    converted = lifter.convert(lifter.expect(value, what="a value in `data`"), kind)
    assert isinstance(converted, Constant)
    return converted
