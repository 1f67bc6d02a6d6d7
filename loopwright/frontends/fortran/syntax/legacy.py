"""Rewrites two old ways to jump as newer ones, for native code.

assign 10 to k   ->  k = 10                      subroutine s(*, *)  ->  subroutine s(choice)
go to k          ->  if (k == 10) go to 10       return 2            ->  choice = 2; return
                                                 call s(*10, *20)    ->  call s(choice); go to (10, 20) choice
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.diagnostics import Refusal

_OWN_CHOICE = "alternate.return"
_CALLED_CHOICE = "alternate.call"
"""No program can write these names."""

_Node = TypeVar("_Node", bound=nodes.Node)


def modernise(parsed: nodes.ParsedFile) -> None:
    pending = list(parsed.items)
    while pending:
        item = pending.pop()
        if isinstance(item, nodes.Unit):
            _Rewriter(item, parsed).rewrite()
            pending += [*item.specification, *item.procedures]
        elif isinstance(item, nodes.Interface):
            pending += item.body


def _at(model: nodes.Node, new: _Node) -> _Node:
    for each in nodes.walk(new):
        if not each.end:
            each.start, each.end = model.start, model.end
    return new


def _name(text: str) -> nodes.Name:
    return nodes.Name(text, text)


def _bodies(holder: nodes.Unit | nodes.Construct | nodes.Branch) -> Iterator[list[nodes.Item]]:
    yield holder.body
    for item in (*holder.body, *getattr(holder, "branches", ())):
        if isinstance(item, nodes.Construct | nodes.Branch):
            yield from _bodies(item)


class _Rewriter:
    def __init__(self, unit: nodes.Unit, parsed: nodes.ParsedFile) -> None:
        self.unit = unit
        self.parsed = parsed
        self.bodies = list(_bodies(unit))
        self.declared: set[str] = set()
        self.assigned = [item for body in self.bodies for item in body if isinstance(item, nodes.AssignLabel)]

    def rewrite(self) -> None:
        self._replace_stars()
        for body in self.bodies:
            body[:] = [new for item in body for new in self._replacement(item)]

    def _declare(self, name: str) -> nodes.Name:
        if name not in self.declared:
            self.declared.add(name)
            declaration = nodes.TypeDeclaration(nodes.TypeSpec("integer"), [], [nodes.Entity(_name(name))])
            self.unit.specification.append(_at(self.unit.name, declaration))
        return _name(name)

    def _replace_stars(self) -> None:
        arguments = self.unit.arguments if isinstance(self.unit, nodes.Subprogram) else []
        if stars := [each for each in arguments if isinstance(each, nodes.Star)]:
            arguments[arguments.index(stars[0])] = _at(stars[0], self._declare(_OWN_CHOICE))
            arguments[:] = [each for each in arguments if each not in stars]

    def _replacement(self, item: nodes.Item) -> list[nodes.Item]:
        new: list[nodes.Item]
        match item:
            case nodes.AssignLabel(target, variable):
                new = [nodes.Assignment(variable, nodes.IntegerLiteral(target))]
            case nodes.AssignedGoTo():
                new = self._dispatch(item)
            case nodes.Return(choice) if choice is not None:
                if _OWN_CHOICE not in self.declared:
                    problem = "only a subroutine with a `*` among its arguments has alternate returns"
                    raise Refusal("syntax", self.parsed.position(choice.start), problem)
                new = [nodes.Assignment(_name(_OWN_CHOICE), choice), nodes.Return(None)]
            case nodes.Call(_, arguments) if any(isinstance(each, nodes.AlternateReturn) for each in arguments):
                new = self._call(item)
            case _:
                return [item]
        new[0].label = item.label
        return [_at(item, each) for each in new]

    def _dispatch(self, jump: nodes.AssignedGoTo) -> list[nodes.Item]:
        formats = {
            item.label
            for body in (self.unit.specification, *self.bodies)
            for item in body
            if isinstance(item, nodes.Format)
        }
        assigned = [each.target for each in self.assigned if each.variable.name == jump.variable.name]
        tests: list[nodes.Item] = [
            nodes.If(nodes.Binary("==", jump.variable, nodes.IntegerLiteral(target)), body=[nodes.GoTo(target)])
            for target in dict.fromkeys(jump.targets or assigned)
            if target not in formats
        ]
        return [
            *tests,
            nodes.Stop("error stop", nodes.StringLiteral(b"no label that this may go to is assigned"), None),
        ]

    def _call(self, call: nodes.Call) -> list[nodes.Item]:
        ways = [each for each in call.arguments if isinstance(each, nodes.AlternateReturn)]
        choice = self._declare(_CALLED_CHOICE)
        arguments = [choice if each is ways[0] else each for each in call.arguments if each not in ways[1:]]
        return [
            nodes.Assignment(choice, nodes.IntegerLiteral(0)),
            nodes.Call(call.procedure, arguments),
            nodes.ComputedGoTo([way.target for way in ways], choice),
        ]
