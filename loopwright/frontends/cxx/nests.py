"""Finds the statements that a function's directives act on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property

from loopwright.dialects import looptransform
from loopwright.dialects.prog import Span
from loopwright.frontends.cxx.functions import Function
from loopwright.frontends.cxx.pragmas import Pragma, Role
from loopwright.frontends.cxx.syntax.loop_headers import counter_of
from loopwright.frontends.cxx.syntax.tree import FOR_LOOPS, Kind, Node
from loopwright.frontends.directives import Fragment
from loopwright.support.diagnostics import Note, Refusal


@dataclass
class Nest:
    """Neighbouring statements of one block, which are lifted together."""

    function: Function
    statements: Sequence[Node]
    directives: list[Pragma] = field(default_factory=list)
    targets: dict[Node, Pragma] = field(default_factory=dict)
    """The statements that the directives name or stand before, each with one of those."""
    names: dict[Node, list[str]] = field(default_factory=dict)

    may_be_opaque: bool = False
    """Even without directives."""

    @property
    def is_automatic(self) -> bool:
        return not self.directives

    @property
    def span(self) -> Span:
        first, last = self.statements[0].statement_extent, self.statements[-1].statement_extent
        assert first is not None and last is not None
        return Span(first.start, last.end)

    @property
    def worksharing(self) -> list[Pragma]:
        """The user's parallel constructs that take the outermost resulting loop."""
        before = self.function.pragmas_before(self.statements[0]) if self.function.follows_parallel else []
        return [each for each in before if each.role is Role.PARALLEL and each.loops_taken]

    @cached_property
    def reorders_sums(self) -> bool:
        """Whether the user's `reduction` clauses list all the reals that it accumulates."""
        above = self.function.pragmas_before(self.statements[0]) if self.directives else []
        listed = {name for pragma in above for name in pragma.reduced}
        for node in self.statements[0].walk() if listed else ():
            if node.type.is_real and (node.kind == Kind.UPDATE or node.is_binary("=")):
                target, value = node.children
                base = next((each.variable for each in target.walk() if each.variable), None)
                accumulates = node.kind == Kind.UPDATE or any(each.variable is base for each in value.walk())
                if accumulates and (base is None or base.spelling not in listed):
                    return False
        return bool(listed)

    def refusal(self, pragma: Pragma, code: str, text: str, notes: Sequence[tuple[int, str]] = ()) -> Refusal:
        position = self.function.unit.text.file.position
        return Refusal(code, position(pragma.span.start), text, [Note(position(at), note) for at, note in notes])

    def absorb(self, other: Nest) -> None:
        self.directives += other.directives
        self.targets = {**other.targets, **self.targets}
        self.names.update(other.names)
        self.statements = _run_around([*self.statements, *other.statements])


def directed_nests(function: Function) -> list[Nest]:
    """Directives that share a name or a statement act on one nest."""
    directives = [each for each in function.pragmas if each.role is Role.DIRECTIVE]
    if not directives:
        return []
    finder = _Finder(function, directives)
    nests = []
    for group in finder.groups():
        nest = Nest(function, (), group)
        for pragma in group:
            finder.add_targets(nest, pragma)
        if not nest.targets:
            raise nest.refusal(group[0], "unknown-loop", "these directives name only each other's loops")
        nest.statements = _run_around(list(nest.targets))
        nests.append(nest)
    nests = merged(nests)
    for nest in nests:
        _check_place(nest)
    return nests


def merged(nests: list[Nest]) -> list[Nest]:
    kept: list[Nest] = []
    for nest in sorted(nests, key=lambda each: (each.span.start, -each.span.end)):
        if kept and nest.span.start < kept[-1].span.end:
            kept[-1].absorb(nest)
        else:
            kept.append(nest)
    return kept


class _Finder:
    def __init__(self, function: Function, directives: list[Pragma]) -> None:
        self.function = function
        self.directives = directives
        self.counters: dict[str, list[Node]] = defaultdict(list)
        for loop in (each for each in function.statements if each.kind in FOR_LOOPS):
            if (counter := counter_of(loop)) is not None:
                self.counters[counter.spelling].append(loop)
        self.definers: dict[str, list[Pragma]] = defaultdict(list)
        for pragma in directives:
            for name in (name for request in pragma.requests for name in request.ids if name):
                self.definers[name].append(pragma)

    def groups(self) -> Iterator[list[Pragma]]:
        links: dict[Pragma, set[Pragma]] = defaultdict(set)
        for index, pragma in enumerate(self.directives):
            others = [each for name in _names(pragma) for each in self._definers_of(name, pragma)]
            if _takes_next(pragma):
                following = self.directives[index + 1 : index + 2]
                others += [each for each in following if self.function.unit.next_code(pragma.span.end) >= each.span.end]
            for other in others:
                links[pragma].add(other)
                links[other].add(pragma)
        waiting = list(self.directives)
        while waiting:
            group = [waiting[0]]
            for pragma in group:
                group += [each for each in waiting if each in links[pragma] and each not in group]
            waiting = [each for each in waiting if each not in group]
            yield sorted(group, key=lambda each: each.span)

    def _definers_of(self, name: Fragment, user: Pragma) -> list[Pragma]:
        """Nests may use the same ids again, if the directives of each stand together."""
        definers = self.definers.get(name.text, [])
        after = self.function.unit.next_code(user.span.end)
        return [each for each in definers if self.function.unit.next_code(each.span.end) == after] or definers

    def add_targets(self, nest: Nest, pragma: Pragma) -> None:
        for name in _names(pragma):
            loops = self._loops_called(name, pragma, nest)
            nest.targets.update((loop, pragma) for loop in loops if loop not in nest.targets)
            nest.names.update((loop, [name.text]) for loop in loops)
        below = self.directives[self.directives.index(pragma) + 1 :][:1]
        is_stacked = any(self.function.unit.next_code(pragma.span.end) >= each.span.end for each in below)
        if _takes_next(pragma) and not (is_stacked and pragma.requests[-1].kind is not looptransform.SectionOp):
            nest.targets.update(dict.fromkeys(self._next_statements(pragma, nest), pragma))

    def _loops_called(self, name: Fragment, pragma: Pragma, nest: Nest) -> list[Node]:
        loops = self.counters.get(name.text, [])
        if name.text in self.definers and not (len(loops) == 1 and self._definers_of(name, pragma) == [pragma]):
            return []
        if len(loops) > 1 and (below := self.function.statement_after(pragma)) is not None:
            loops = [each for each in loops if each is below or below in each.ancestors()] or loops
        if len(loops) == 1:
            return loops
        position = name.locate(name.offset)
        if loops:
            notes = [Note(name.locate(each.offset), f"this loop counts with `{name.text}`") for each in loops[:4]]
            text = f"{len(loops)} loops of this function are called `{name.text}`"
            raise Refusal("ambiguous-loop", position, text, notes, "name one with `#pragma clang loop id(...)`")
        close = get_close_matches(name.text, [*self.counters, *self.definers], n=1)
        help = f"did you mean `{close[0]}`?" if close else None
        raise Refusal("unknown-loop", position, f"no loop of this function is called `{name.text}`", help=help)

    def _next_statements(self, pragma: Pragma, nest: Nest) -> list[Node]:
        statement, kind = self.function.statement_after(pragma), pragma.requests[-1].kind
        if statement is not None and kind is looptransform.SectionOp:
            return [statement]
        if statement is not None and kind is looptransform.FuseOp and statement.kind == Kind.COMPOUND:
            return [statement, *(each for each in statement.children if each.kind in FOR_LOOPS)]
        if statement is None or statement.kind not in FOR_LOOPS or statement.parent is None:
            raise nest.refusal(pragma, "no-loop", "expected a `for` loop after this directive")
        loops = [statement]
        if kind is looptransform.FuseOp:
            for sibling in statement.parent.children[statement.parent.children.index(statement) + 1 :]:
                if sibling.kind not in (*FOR_LOOPS, Kind.EMPTY) or statement.parent.kind != Kind.COMPOUND:
                    break
                loops += [sibling] * (sibling.kind != Kind.EMPTY)
        return loops


def _names(pragma: Pragma) -> list[Fragment]:
    return [name for request in pragma.requests for name in request.names]


def _takes_next(pragma: Pragma) -> bool:
    return not pragma.requests[-1].loops


def _run_around(statements: list[Node]) -> list[Node]:
    """The fewest neighbours in one block that hold all of these."""
    paths = [[*reversed(list(each.ancestors())), each] for each in statements]
    depth = 0
    while all(len(path) > depth + 1 and path[depth + 1] is paths[0][depth + 1] for path in paths):
        depth += 1
    common = paths[0][depth]
    if common.kind != Kind.COMPOUND or any(len(path) == depth + 1 for path in paths):
        return [common]
    positions = [common.children.index(path[depth + 1]) for path in paths]
    return common.children[min(positions) : max(positions) + 1]


def text_obstacle(nest: Nest, is_copied: bool = True) -> tuple[int, str] | None:
    """Why its text cannot be wrapped in braces, and perhaps repeated; and where."""
    first, last = nest.statements[0], nest.statements[-1]
    if first.span is None or last.statement_span is None:
        return first.offset, "the loop is only a part of what a macro expands to"
    depth, unit = 0, nest.function.unit
    if (hidden := _hidden_pragma(nest)) is not None:
        return hidden, "a macro or an attribute may hold a pragma for it"
    for line in unit.text.lines_in(*nest.span):
        depth += line.keyword.startswith("if") - (line.keyword == "endif")
        if depth < 0 or (depth == 0 and line.keyword.startswith("el")):
            return line.span.start, "a conditional of the preprocessor reaches out of the nest"
        if line.keyword in ("define", "undef", "include", "line") and not unit.is_skipped(line.span.start):
            return line.span.start, f"the nest has a `#{line.keyword}`"
    if depth:
        return first.offset, "a conditional of the preprocessor reaches out of the nest"
    for statement in nest.statements:
        if statement.kind == Kind.DECLARATIONS:
            return statement.offset, "a declaration stands between the loops"
        for node in statement.walk():
            is_case = node.kind in (Kind.CASE, Kind.DEFAULT) and _switch_of(node).offset < first.offset
            is_static = is_copied and node.kind == Kind.VARIABLE and node.is_static_storage
            is_label = node.kind == Kind.LABEL and (is_copied or nest.function.has_goto)
            if is_label or is_case or is_static:
                return node.offset, "a label or a static variable cannot be in a loop that is copied"
    return None


def _hidden_pragma(nest: Nest) -> int | None:
    first, unit = nest.statements[0], nest.function.unit
    if first.parent is None or first.parent.kind == Kind.ATTRIBUTED:
        return first.offset
    if unit.pragma_macros is None:
        return None
    before = first.parent.children[: first.parent.children.index(first)]
    start = before[-1].extent.end if before and before[-1].extent else first.parent.offset
    found = unit.pragma_macros.search(unit.text.code, min(start, first.offset), nest.span.end)
    return found and found.start()


def _switch_of(case: Node) -> Node:
    return next((each for each in case.ancestors() if each.kind == Kind.SWITCH), case)


def _check_place(nest: Nest) -> None:
    function, first = nest.function, nest.directives[0]
    if (obstacle := text_obstacle(nest)) is not None:
        raise nest.refusal(first, "cannot-lift", "cannot transform this nest", [obstacle])
    before = function.pragmas_before(nest.statements[0])
    for construct in (each for each in before if each.role is Role.PARALLEL):
        misplaced = [each for each in before if each.role is Role.DIRECTIVE and each.span < construct.span]
        misplaced += [
            each for each in nest.directives if each not in before and nest.targets.get(nest.statements[0]) is each
        ]
        misplaced += [
            each for each in nest.directives if each not in before and each.span.start not in range(*nest.span)
        ]
        if misplaced or len(nest.statements) > 1:
            note = construct.span.start, "this construct takes the loop as it is written"
            text = "put the directives between the parallel construct and its loop"
            raise nest.refusal([*misplaced, first][0], "parallel-construct", text, [note])
    loops = [each for each in nest.statements[0].ancestors() if each.kind in FOR_LOOPS]
    for distance, loop in enumerate(loops, 1):
        for construct in function.pragmas_before(loop):
            if construct.role is Role.PARALLEL and construct.loops_taken > distance:
                note = construct.span.start, "this construct takes the loop as it is written"
                raise nest.refusal(first, "parallel-construct", "cannot transform a loop that is collapsed", [note])
