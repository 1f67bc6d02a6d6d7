"""Proves which arrays and allocations a pointer variable may point into, where the file shows all that it is given."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from loopwright.frontends.cxx.callers.mentions import Mentions, argument_at
from loopwright.frontends.cxx.lifting import library
from loopwright.frontends.cxx.syntax.libclang import clang
from loopwright.frontends.cxx.syntax.tree import CASTS, RECORDS, STEPS, Kind, Node

Object = tuple[object, ...]
"""An array's declaration; or an allocation, and the calls that it was returned through."""

_MOST_VARIABLES = 200


class _Unknown(Exception):
    pass


class Provenance:
    def __init__(self, mentions: Mentions) -> None:
        self._mentions = mentions
        self._known: dict[Node, set[Object] | None] = {}
        self._only_named: dict[Node, bool] = {}

    def are_apart(self, one: Node, other: Node, function: Node) -> bool:
        """Whether two pointers or arrays that a function names never lead to the same object."""
        mine, theirs = (self._objects_of(each, function) for each in (one, other))
        if not mine or not theirs:
            return False
        return not any(a[: len(b)] == b[: len(a)] for a in mine for b in theirs)

    def is_only_named(self, variable: Node) -> bool:
        """Whether it is a global number or pointer whose address the program keeps nowhere."""
        if variable not in self._only_named:
            is_plain = variable.is_static_storage and variable.type.scalar is not None and not variable.has_attributes
            is_member = variable.scope is not None and variable.scope.kind in RECORDS
            names = (
                self._mentions.all_of(variable) if is_plain and not is_member and not _is_external(variable) else None
            )
            self._only_named[variable] = names is not None and not any(
                variable.canonical is each.canonical for _, home in names for each in home.unit.usage_in(home).escaped
            )
        return self._only_named[variable]

    def _objects_of(self, variable: Node, function: Node) -> set[Object] | None:
        if variable not in self._known:
            try:
                self._known[variable] = set(self._in_variable(variable, function, set()))
            except _Unknown:
                self._known[variable] = None
        return self._known[variable]

    def _in_variable(self, variable: Node, function: Node, seen: set[Node]) -> Iterator[Object]:
        if variable.type.is_array and not variable.has_attributes:
            yield (variable.canonical,)
        elif not variable.type.is_pointer or len(seen) > _MOST_VARIABLES:
            raise _Unknown
        elif variable.canonical not in seen:
            seen.add(variable.canonical)
            for value, home in self._values_of(variable, function):
                yield from self._in_value(value, home, seen)

    def _values_of(self, variable: Node, function: Node) -> Iterator[tuple[Node, Node]]:
        """All that it is ever given, each with the function where that happens."""
        mentions: Iterable[tuple[Node, Node]]
        if variable.kind == Kind.PARAMETER:
            if function.kind != Kind.FUNCTION or function.template or variable not in function.arguments:
                raise _Unknown
            if not (calls := self._mentions.all_of(function)) or function.spelling in library.CALLED_UNSEEN:
                raise _Unknown
            yield from ((_known(argument_at(name, function.arguments.index(variable))), at) for name, at in calls)
        elif _is_external(variable):
            raise _Unknown
        elif (initial := (variable.definition or variable).initializer) is not None:
            yield initial, function
        if variable in function.unit.usage_in(function).declared and not variable.is_static_storage:
            mentions = (
                (each, function) for each in function.walk() if each.kind == Kind.NAME and each.variable is variable
            )
        elif (everywhere := self._mentions.all_of(variable)) is not None and variable.is_static_storage:
            mentions = everywhere
        else:
            raise _Unknown
        yield from ((value, home) for name, home in mentions for value in _assigned_at(name))

    def _in_value(self, node: Node, function: Node, seen: set[Node]) -> Iterator[Object]:
        node = _base_of(node)
        if node.variable is not None:
            yield from self._in_variable(node.variable, function, seen)
        elif node.kind == Kind.CONDITIONAL:
            for arm in node.children[1:]:
                yield from self._in_value(arm, function, seen)
        elif not _is_null(node):
            yield from _allocated_by(node, ())


def _is_external(variable: Node) -> bool:
    return bool(clang.Cursor_hasVarDeclExternalStorage((variable.definition or variable).cursor))


def _known(node: Node | None) -> Node:
    if node is None:
        raise _Unknown
    return node


def _assigned_at(name: Node) -> list[Node]:
    """What a mention of a pointer may give it."""
    while name.parent is not None and name.parent.kind == Kind.PARENTHESES:
        name = name.parent
    user = _known(name.parent)
    if user.is_binary("=") and user.children[0] is name:
        holder = _known(user.parent)
        if name.unit.is_cplusplus and holder.kind < Kind.ATTRIBUTED and not _is_load(holder, user):
            raise _Unknown
        return user.children[1:]
    is_read = _is_load(user, name) or name.type.is_const or user.kind == Kind.SIZEOF
    if not (is_read or user.is_unary(*STEPS) or user.kind == Kind.UPDATE):
        raise _Unknown
    return []


def _is_load(user: Node, operand: Node) -> bool:
    """Binding to a constant reference looks like one, but keeps `const`."""
    return user.is_implicit and not user.type.is_const and user.type.is_pointer and operand.type.is_pointer


def _base_of(node: Node) -> Node:
    """Without what keeps a pointer inside its object."""
    while True:
        node = node.bare
        inner = [each for each in node.children if each.type.is_pointer or each.type.is_array]
        if node.is_unary("&") and (element := node.children[0].bare).kind == Kind.SUBSCRIPT:
            inner = [each for each in element.children if not each.type.is_number]
        elif not (
            node.kind in CASTS or node.is_binary("+", "-") or (node.kind == Kind.SUBSCRIPT and node.type.is_array)
        ):
            return node
        if len(inner) != 1 or (node.kind in CASTS and node.is_reference_cast):
            return node
        node = inner[0]


def _is_null(node: Node) -> bool:
    zero = node.children[-1].bare if node.kind in CASTS else node
    return node.kind in (Kind.NULL_POINTER, Kind.GNU_NULL) or (zero.kind == Kind.INTEGER and zero.constant == 0)


def _allocated_by(node: Node, callers: Object) -> Iterator[Object]:
    """Sees through functions that only ever return new memory."""
    callee = node.referenced if node.kind == Kind.CALL else None
    is_new = node.kind == Kind.NEW and all(each.type.is_number for each in node.children) and node.type.inner.is_number
    if is_new or (callee is not None and callee.is_allocator):
        yield (_site(node), *callers)
        return
    function = _known(_known(callee).definition)
    if function.kind != Kind.FUNCTION or function.is_from_system or function.has_attributes or len(callers) > 4:
        raise _Unknown
    if not function.result_type.is_pointer:
        raise _Unknown
    for result in (each for each in function.walk() if each.kind == Kind.RETURN):
        value = _base_of(_known(next(iter(result.children), None)))
        if (local := value.variable) is not None:
            if local.kind != Kind.VARIABLE or not node.unit.usage_in(function).is_fixed(local):
                raise _Unknown
            value = _base_of(_known(local.initializer))
        if not _is_null(value):
            yield from _allocated_by(value, (_site(node), *callers))


def _site(call: Node) -> object:
    """Equal for the nodes that stand for one expression."""
    return call.cursor.second
