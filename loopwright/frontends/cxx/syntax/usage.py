"""How a function uses its own variables: which it changes, which others can reach, and where their values matter."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from loopwright.frontends.cxx.syntax.tree import CASTS, LOOPS, STEPS, VARIABLES, Kind, Node

_KEEPS_NO_REFERENCE = frozenset(
    ["std::min", "std::max", "std::clamp", "std::swap", "std::exchange", "std::basic_istream::operator>>"]
)
_SCANNERS = ("scanf", "fscanf", "sscanf")


@dataclass(frozen=True)
class _Read:
    """Nodes are numbered in the order of the text."""

    at: int
    assignment: int
    """The latest that has certainly run, or -1."""
    loops: tuple[tuple[int, Node], ...]
    """Those around it, each with the last node before the part that repeats."""


class Usage:
    def __init__(self, function: Node) -> None:
        self.function = function
        self.changes: Counter[Node] = Counter()
        """In how many places each is changed after its declaration."""
        self.stepped: set[Node] = set()
        """By `++`, `+=` and the like."""
        self.escaped: set[Node] = set()
        """A pointer or a reference may reach them."""
        self._captured: set[Node] = set()
        self.copied: set[Node] = set()
        """Pointers whose value is used for more than a subscript."""
        self.names: Counter[str] = Counter()
        self.declared: set[Node] = set()
        self.unpacked: set[Node] = set()
        """The names of its structured bindings, unless they may be bit-fields."""
        self._reads: dict[Node, list[_Read]] = defaultdict(list)
        self._mentions: dict[Node, list[Node]] = defaultdict(list)
        self._ranges: dict[Node, range] = {}
        self._labels: list[int] = []
        self._count, self._may_go_back = 0, False
        self._assigned: dict[Node, int] = {}
        self._loops: tuple[tuple[int, Node], ...] = ()
        self._lambdas: list[set[Node]] = []
        for child in function.children:
            self._visit(child)
        self.escaped |= self._captured & self.changes.keys()
        lines = function.unit.text.lines_in(*function.extent) if function.extent else []
        # clang is not shown these, and a clause may read a variable.
        clauses = (line.text for line in lines if line.keyword == "pragma" and line.text.split()[:1] != ["clang"])
        self._in_clauses = {word for text in clauses for word in re.findall(r"\w+", text)}

    def is_private(self, variable: Node) -> bool:
        """Whether only this call of the function can touch it, and only by name."""
        return variable in self.declared and variable not in self.escaped and not variable.is_static_storage

    def is_fixed(self, variable: Node) -> bool:
        """Whether it keeps the value that it was declared with."""
        return self.is_private(variable) and variable not in self.changes

    def size_of(self, statement: Node) -> int:
        """In nodes."""
        return len(self._ranges[statement])

    def is_read_after(self, variable: Node, statements: Sequence[Node]) -> bool:
        """Whether the value that these statements leave may be read."""
        start, end = self._ranges[statements[0]].start, self._ranges[statements[-1]].stop
        if variable.spelling in self._in_clauses:
            return True
        for read in self._reads[variable]:
            if any(read.assignment < label < read.at for label in self._labels):
                return True
            if read.at >= end:
                if read.assignment < end:
                    return True
            elif any(read.assignment <= top < start and end <= self._ranges[loop].stop for top, loop in read.loops):
                return True
        return False

    def is_read_before_set(self, variable: Node, statements: Sequence[Node]) -> bool:
        start, end = self._ranges[statements[0]].start, self._ranges[statements[-1]].stop
        return any(read.assignment < start <= read.at < end for read in self._reads[variable])

    def mentions_outside(self, variable: Node, statements: Sequence[Node]) -> list[Node]:
        inside = range(self._ranges[statements[0]].start, self._ranges[statements[-1]].stop)
        return [each for each in self._mentions[variable] if self._ranges[each].start not in inside]

    def may_repeat(self, statements: Sequence[Node], after: Node) -> bool:
        """Whether they may run twice, once an earlier declaration or statement has."""
        around = (each for each in statements[0].ancestors() if each.kind in (*LOOPS, Kind.LAMBDA))
        bodies = (each.children[0 if each.kind == Kind.DO else -1] for each in around)
        if self._may_go_back or not self._in_clauses.isdisjoint(("omp", "acc")):
            return True
        return any(self._ranges[after].start not in self._ranges[each] for each in bodies)

    def _visit(self, node: Node) -> None:
        start = self._count = self._count + 1
        if node.kind == Kind.NAME and node.variable is not None:
            self._mention(node, node.variable)
        elif node.kind in (Kind.LABEL, Kind.CASE, Kind.DEFAULT, Kind.CATCH):
            self._labels.append(start)
        self._may_go_back |= node.kind in (Kind.GOTO, Kind.INDIRECT_GOTO) or (
            node.kind == Kind.CALL and "setjmp" in node.spelling
        )
        if node.kind == Kind.COMPOUND:
            self._visit_block(node)
        elif node.kind in LOOPS:
            self._visit_loop(node)
        elif node.kind == Kind.LAMBDA:
            self._visit_lambda(node)
        else:
            for child in node.children:
                self._visit(child)
        self._ranges[node] = range(start, self._count + 1)
        if node.kind in VARIABLES or node.bindings:
            self._declare(node.declared)
            self._ranges[node.declared] = self._ranges[node]

    def _visit_block(self, block: Node) -> None:
        outside = dict(self._assigned)
        for statement in block.children:
            self._visit(statement)
            self._note_assignments(statement)
        self._assigned = outside

    def _visit_loop(self, loop: Node) -> None:
        outside, outer_loops = dict(self._assigned), self._loops
        children = list(loop.children)
        if loop.kind == Kind.FOR and len(children) == 4:
            self._visit(start := children.pop(0))
            self._note_assignments(start)
        self._loops = (*outer_loops, (self._count, loop))
        for child in children:
            self._visit(child)
        self._assigned, self._loops = outside, outer_loops

    def _visit_lambda(self, node: Node) -> None:
        self._lambdas.append(set())
        for child in node.children:
            self._visit(child)
        self._lambdas.pop()

    def _note_assignments(self, statement: Node) -> None:
        for part in statement.joined_by(",") if statement.is_expression else ():
            if part.bare.is_binary("=") and (variable := part.bare.children[0].variable) is not None:
                self._assigned[variable] = self._count

    def _declare(self, variable: Node) -> None:
        if variable not in self.declared:
            self.names[variable.spelling] += 1
        self.declared.add(variable)
        if variable.bindings:
            kind = variable.type.referent
            fields = variable.unit.fields_of(kind) if kind.is_record else []
            self.unpacked.update([] if any(each.is_bit_field for each in fields) else variable.bindings)
            self.names.update(each.spelling for each in variable.bindings)
        if variable.has_attributes:
            self.escaped.add(variable)
        self._assigned[variable] = self._count
        if self._lambdas:
            self._lambdas[-1].add(variable)

    def _mention(self, node: Node, variable: Node) -> None:
        self._mentions[variable].append(node)
        while node.parent is not None and node.parent.kind == Kind.PARENTHESES:
            node = node.parent
        user = node.parent
        assert user is not None
        is_target = bool(user.children) and user.children[0] is node
        is_assigned = is_target and user.is_binary("=")
        if not is_assigned:
            self._reads[variable].append(_Read(self._count, self._assigned.get(variable, -1), self._loops))
        if self._lambdas and variable not in self._lambdas[-1]:
            self._captured.add(variable)
        if is_assigned or (is_target and user.kind == Kind.UPDATE) or user.is_unary(*STEPS):
            self.changes[variable] += 1
            self.stepped.update([] if is_assigned else [variable])
        elif _is_lent(user):
            if not user.is_implicit:
                self.changes[variable] += 1
        elif not _only_reads(user, variable):
            self.escaped.add(variable)
        if variable.type.is_pointer and not _only_reaches_a_number(user):
            self.copied.add(variable)


def assigned_in(node: Node) -> Iterator[Node]:
    """The variables that are assigned or declared in it."""
    for each in node.walk():
        if each.kind == Kind.VARIABLE or each.bindings:
            yield each.declared
        elif each.kind == Kind.UPDATE or each.is_binary("=") or each.is_unary(*STEPS):
            yield from filter(None, [each.children[0].variable])


def _only_reaches_a_number(pointer: Node) -> bool:
    """Whether a pointer's value just leads, through subscripts and members, to a number that is read or written."""
    node = pointer
    for user in pointer.ancestors():
        if node.type.is_number:
            is_loaded = user.is_implicit and not user.type.is_const
            return is_loaded or user.kind in (Kind.BINARY, Kind.UPDATE) or user.is_unary(*STEPS)
        if not (user.is_implicit or user.kind in (Kind.SUBSCRIPT, Kind.PARENTHESES, Kind.MEMBER)):
            return user.kind == Kind.CALL and user.spelling == "free"
        node = user
    return False


def _only_reads(user: Node, variable: Node) -> bool:
    if variable.type.is_const or user.kind == Kind.SIZEOF or (user.kind in CASTS and user.type.is_void):
        return True
    if user.kind in VARIABLES:
        return not user.type.is_reference  # The extent of an array.
    if user.kind in (Kind.CONDITIONAL, Kind.PARENTHESES) or user.is_binary(","):
        return user.parent is not None and _only_reads(user.parent, variable)
    # Binding to a constant reference looks like a load, but keeps `const`.
    return user.is_implicit and not user.type.is_const and not variable.type.is_array


def _is_lent(user: Node) -> bool:
    call = user.parent if (user.is_implicit and user.type.is_const) or user.is_unary("&") else user
    callee = call.referenced if call is not None and call.kind == Kind.CALL else None
    if callee is None or user.is_unary("&"):
        return callee is not None and callee.is_from_system and callee.spelling in _SCANNERS
    return callee.qualified_name in _KEEPS_NO_REFERENCE
