"""Builds units and constructs from a sequence of statements, and checks that each stands where it may."""

from __future__ import annotations

from dataclasses import dataclass

from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.malformed import Malformed
from loopwright.support.limits import DEEPEST_CONSTRUCT

Opener = nodes.Unit | nodes.Construct | nodes.DerivedType | nodes.Enum | nodes.Interface

_ASIDES = (nodes.Comment, nodes.Preprocessor, nodes.Directive, nodes.Unparsed)
_ANYWHERE = (nodes.Format, nodes.Data, nodes.Namelist, nodes.Entry)
"""What may stand among declarations and among executable statements."""
_KINDS: dict[type[nodes.Item], str] = {
    nodes.Program: "program",
    nodes.Module: "module",
    nodes.Submodule: "submodule",
    nodes.BlockData: "block data",
    nodes.DerivedType: "type",
    nodes.Enum: "enum",
    nodes.Interface: "interface",
    nodes.If: "if",
    nodes.Do: "do",
    nodes.DoWhile: "do",
    nodes.DoConcurrent: "do",
    nodes.Forall: "forall",
    nodes.Where: "where",
    nodes.SelectCase: "select",
    nodes.SelectType: "select",
    nodes.SelectRank: "select",
    nodes.Associate: "associate",
    nodes.Block: "block",
    nodes.Critical: "critical",
    nodes.ChangeTeam: "team",
}
_OWNERS: dict[type[nodes.Branch], tuple[type[nodes.Construct], str]] = {
    nodes.Else: (nodes.If, "an 'if' construct"),
    nodes.ElseWhere: (nodes.Where, "a 'where' construct"),
    nodes.Case: (nodes.SelectCase, "a 'select case' construct"),
    nodes.TypeGuard: (nodes.SelectType, "a 'select type' construct"),
    nodes.RankGuard: (nodes.SelectRank, "a 'select rank' construct"),
}


@dataclass
class _Open:
    node: Opener
    items: list[nodes.Item]
    """Where the next item goes."""
    runs: bool = False
    """A statement has come that cannot be a statement function, so no declaration may follow."""
    unparsed: nodes.Unparsed | None = None
    """What stands for all of this procedure, since its header could not be read."""


class Nester:
    def __init__(self, *, lenient: bool) -> None:
        """If `lenient`, declarations may follow executable statements, as when both branches of an `#if` are read."""
        self.lenient = lenient
        self.items: list[nodes.Item] = []
        self.stack: list[_Open] = []

    @property
    def expects_unit(self) -> bool:
        node = self.stack[-1].node if self.stack else None
        return (
            node is None or isinstance(node, nodes.Interface) or (isinstance(node, nodes.Unit) and bool(node.contains))
        )

    def add(self, item: nodes.Item) -> None:
        if isinstance(item, _ASIDES):
            self._set_aside(item)
            self._close_labelled_loops(item)
            return
        if not self.stack and not isinstance(item, nodes.Unit):
            self._begin_main_program(item)
        if isinstance(item, nodes.End):
            self._close(item)
        elif isinstance(item, nodes.Branch):
            self._branch(item)
        elif isinstance(item, nodes.Contains):
            self._contains(item)
        elif isinstance(item, nodes.Continue) and self._awaits(item.label):
            self._close(nodes.End("do", start=item.start, end=item.end, label=item.label, tile=item.tile))
        else:
            self._place(self._as_separate_procedure(item))

    def open_unparsed(self, header: nodes.Unparsed, kind: str) -> None:
        self._set_aside(header)
        procedure = nodes.Subprogram(nodes.Name("", ""), kind, [], [], start=header.start, end=header.end)
        self.stack.append(_Open(procedure, procedure.body, unparsed=header))

    def finish(self) -> list[nodes.Item]:
        if self.stack:
            node = self.stack[-1].node
            raise Malformed(node.start, f"this has no {_ending(node)}")
        return self.items

    def _set_aside(self, item: nodes.Item) -> None:
        items = self.stack[-1].items if self.stack else self.items
        last = items[-1] if items else None
        if isinstance(item, nodes.Comment) and isinstance(last, nodes.Comment) and last.tile[1] == item.tile[0]:
            last.end = item.end
            last.tile = last.tile[0], item.tile[1]
        else:
            items.append(item)

    def _begin_main_program(self, first: nodes.Item) -> None:
        if isinstance(first, nodes.End) and first.kind not in ("", "program"):
            raise Malformed(first.start, f"this 'end {first.kind}' ends nothing")
        name = nodes.Name("main", "main", start=first.start, end=first.start)
        program = nodes.Program(name, start=first.start, end=first.start, tile=(first.tile[0], first.tile[0]))
        while self.items and isinstance(self.items[-1], nodes.Directive):
            program.body.insert(0, self.items.pop())
            program.tile = (program.body[0].tile[0],) * 2
        self._place(program)

    def _as_separate_procedure(self, item: nodes.Item) -> nodes.Item:
        match item:
            case nodes.ProcedureDeclaration(_, [nodes.Attribute("module")], [entity]):
                if self.expects_unit and isinstance(self.stack[-1].node, nodes.Unit):
                    name = entity.name
                    return nodes.Subprogram(
                        name, "procedure", [], ["module"], start=item.start, end=item.end, tile=item.tile
                    )
        return item

    def _place(self, item: nodes.Item) -> None:
        if self.stack:
            self._check(self.stack[-1], item)
        (self.stack[-1].items if self.stack else self.items).append(item)
        if isinstance(item, nodes.Unit | nodes.DerivedType | nodes.Enum | nodes.Interface) or (
            isinstance(item, nodes.Construct) and not item.body
        ):
            if len(self.stack) > DEEPEST_CONSTRUCT + 2:
                raise Malformed(item.start, f"constructs nest more than {DEEPEST_CONSTRUCT} deep", "limit")
            self.stack.append(_Open(item, item.components if isinstance(item, nodes.DerivedType) else item.body))
        else:
            self._close_labelled_loops(item)

    def _check(self, around: _Open, item: nodes.Item) -> None:
        node = around.node
        if not _allows(around, item):
            place = "after 'contains'" if self.expects_unit and isinstance(node, nodes.Unit) else "here"
            note = (node.start, f"this has had no {_ending(node)} yet") if node.end > node.start else None
            raise Malformed(item.start, f"this statement cannot stand {place}", note=note)
        if isinstance(item, nodes.Executable):
            around.runs = around.runs or not _may_be_statement_function(item)
        elif around.runs and not self.lenient and not isinstance(item, (*_ANYWHERE, nodes.Unit)):
            raise Malformed(item.start, "a declaration cannot follow executable statements")

    def _awaits(self, label: int | None) -> bool:
        node = self.stack[-1].node if self.stack else None
        return label is not None and isinstance(node, nodes.Loop) and node.terminal == label

    def _close_labelled_loops(self, last: nodes.Item) -> None:
        while self._awaits(last.label):
            loop = self.stack.pop().node
            loop.closing = nodes.End("do", start=last.end, end=last.end, tile=(last.tile[1], last.tile[1]))

    def _contains(self, item: nodes.Contains) -> None:
        around = self.stack[-1]
        node = around.node
        if not isinstance(node, nodes.Unit | nodes.DerivedType) or node.contains or isinstance(node, nodes.BlockData):
            raise Malformed(
                item.start, "'contains' cannot stand here", note=(node.start, f"this needs {_ending(node)}")
            )
        node.contains = item
        around.items = node.procedures if isinstance(node, nodes.Unit) else node.bindings

    def _branch(self, branch: nodes.Branch) -> None:
        around = self.stack[-1]
        node = around.node
        owner, description = _OWNERS[type(branch)]
        if not isinstance(node, owner):
            note = (node.start, f"this has had no {_ending(node)} yet") if isinstance(node, nodes.Construct) else None
            raise Malformed(branch.start, f"this statement belongs directly in {description}", note=note)
        if branch.name is not None and branch.name != node.name:
            raise Malformed(
                branch.start, f"the construct is not named '{branch.name}'", note=(node.start, "it begins here")
            )
        branches: list[nodes.Branch] = node.branches  # type: ignore[attr-defined]
        match branches[-1:]:
            case [nodes.Else(None) | nodes.ElseWhere(None) as final]:
                raise Malformed(branch.start, "no branch can follow the final one", note=(final.start, "it is here"))
        branches.append(branch)
        around.items = branch.body

    def _close(self, end: nodes.End) -> None:
        node = self.stack[-1].node
        kind = _kind(node)
        fits = end.kind == kind or (not end.kind and isinstance(node, nodes.Unit))
        if not fits or (isinstance(node, nodes.Loop) and node.terminal not in (None, end.label)):
            raise Malformed(end.start, f"expected {_ending(node)}", note=(node.start, "to close this"))
        if (unparsed := self.stack[-1].unparsed) is not None:
            unparsed.tile = unparsed.tile[0], end.tile[1]
            self.stack.pop()
            return
        name = _name(node)
        if end.name != name and (end.name is not None or isinstance(node, nodes.Construct)):
            expected = f"'end {kind} {name}'" if name else f"'end {kind}' without a name"
            raise Malformed(end.start, f"expected {expected}", note=(node.start, "to close this"))
        self.stack.pop()
        node.closing = end
        if isinstance(node, nodes.Unit | nodes.Block):
            _split_specification(node)
        self._close_labelled_loops(end)


def _kind(node: Opener) -> str:
    return node.kind if isinstance(node, nodes.Subprogram) else _KINDS[type(node)]


def _name(node: Opener) -> str | None:
    if isinstance(node, nodes.Construct):
        return node.name
    return None if isinstance(node, nodes.Enum) or node.name is None else node.name.name


def _ending(node: Opener) -> str:
    if isinstance(node, nodes.Loop) and node.terminal is not None:
        return f"statement labelled {node.terminal}"
    return f"'end {_kind(node)}'"


def _allows(around: _Open, item: nodes.Item) -> bool:
    node = around.node
    is_member = isinstance(item, nodes.AttributeStatement) and not item.entities
    is_declaration = isinstance(item, nodes.Specification) and not isinstance(item, nodes.Final | nodes.Enumerator)
    match node:
        case nodes.Unit(contains=nodes.Contains()):
            return isinstance(item, nodes.Subprogram)
        case nodes.Interface():
            return isinstance(item, nodes.Subprogram | nodes.ProcedureDeclaration)
        case nodes.Enum():
            return isinstance(item, nodes.Enumerator)
        case nodes.DerivedType(contains=None):
            return is_member or isinstance(item, nodes.TypeDeclaration | nodes.ProcedureDeclaration)
        case nodes.DerivedType():
            return is_member or isinstance(item, nodes.ProcedureDeclaration | nodes.Generic | nodes.Final)
        case nodes.Module() | nodes.Submodule() | nodes.BlockData():
            return is_declaration
        case nodes.Unit() | nodes.Block():
            return is_declaration or isinstance(item, nodes.Executable | nodes.Entry)
        case nodes.SelectCase() | nodes.SelectType() | nodes.SelectRank() if around.items is node.body:
            return False
        case nodes.Where():
            return isinstance(item, nodes.Assignment | nodes.Where)
        case nodes.Forall():
            return isinstance(item, nodes.Assignment | nodes.PointerAssignment | nodes.Where | nodes.Forall)
    return isinstance(item, nodes.Executable | nodes.Format | nodes.Data)


def _may_be_statement_function(item: nodes.Item) -> bool:
    match item:
        case nodes.Assignment(nodes.Apply(nodes.Name(), arguments)):
            return all(isinstance(argument, nodes.Name) for argument in arguments)
    return False


def _split_specification(scope: nodes.Unit | nodes.Block) -> None:
    count, runs = 0, False
    for index, item in enumerate(scope.body):
        runs = runs or isinstance(item, nodes.Executable)
        if isinstance(item, nodes.Specification) and not (runs and isinstance(item, _ANYWHERE)):
            count = index + 1
        elif isinstance(item, nodes.Executable) and not _may_be_statement_function(item):
            break
    scope.specification, scope.body = scope.body[:count], scope.body[count:]
