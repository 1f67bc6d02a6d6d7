"""Statement labels, and the jumps to them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import statements
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_Path = tuple[nodes.Item, ...]
"""The constructs and branches around a statement."""


def nested_items(items: Sequence[nodes.Item], path: _Path = ()) -> Iterator[tuple[nodes.Item, _Path]]:
    """Every statement in these, and every closing one."""
    for item in items:
        yield item, path
        if not isinstance(item, nodes.Construct):
            continue
        if isinstance(item, nodes.Block):
            yield from nested_items(item.specification, (*path, item))
        for part in statements.parts_of(item):
            yield from nested_items(part.body, (*path, part))
        if item.closing:
            yield item.closing, (*path, item) if isinstance(item, statements.ENDS_INSIDE) else path


def targets_of(item: nodes.Item) -> Sequence[int]:
    match item:
        case nodes.GoTo():
            return [item.target]
        case nodes.ComputedGoTo() | nodes.ArithmeticIf() | nodes.AssignedGoTo():
            return item.targets
        case nodes.InputOutput():
            jumps = [each.value for each in item.specifiers if each.name in ("err", "end", "eor")]
            return [each.value for each in jumps if isinstance(each, nodes.IntegerLiteral)]
        case nodes.Call():
            return [each.target for each in item.arguments if isinstance(each, nodes.AlternateReturn)]
    return ()


class Labels:
    def __init__(self) -> None:
        self._defined: dict[int, tuple[nodes.Item, _Path]] = {}
        self._targets: set[int] = set()

    def collect(self, lifter: Lifter, unit: nodes.Unit) -> None:
        jumps = []
        for item, path in nested_items([*unit.specification, *unit.body, unit.closing]):
            if item.label in self._defined and not lifter.has_gaps:
                lifter.refuse(item, "label", f"the label {item.label} is defined twice")
            if item.label is not None:
                self._defined[item.label] = item, path
            jumps += [(label, item, path) for label in targets_of(item)]
        for label, item, path in jumps:
            if not lifter.is_source:
                self._check(lifter, label, item, path)
            if lifter.lifts_coarrays and label in self._defined:
                self._check_leaving(lifter, item, path[len(self._defined[label][1]) :])
            if lifter.is_source or not self._loop_ended_by(label):
                self._targets.add(label)

    def _check(self, lifter: Lifter, label: int, jump: nodes.Item, path: _Path) -> None:
        if not isinstance(self.statement(lifter, label, jump), nodes.Executable | nodes.End):
            lifter.refuse(jump, "label", f"the statement labelled {label} cannot be jumped to")
        home = self._defined[label][1]
        if path[: len(home)] != home:
            lifter.not_covered(jump, "a jump into a construct")

    def _check_leaving(self, lifter: Lifter, jump: nodes.Item, constructs: _Path) -> None:
        for left in constructs:
            if type(left) in statements.CLOSED:
                lifter.refuse(jump, "label", f"nothing may leave {statements.CLOSED[type(left)]}")

    def _loop_ended_by(self, label: int) -> nodes.Loop | None:
        item, path = self._defined[label]
        return path[-1] if path and isinstance(path[-1], nodes.Loop) and path[-1].closing is item else None

    def statement(self, lifter: Lifter, label: int, mention: nodes.Node) -> nodes.Item:
        if label not in self._defined:
            lifter.refuse(mention, "label", f"no statement has the label {label}")
        return self._defined[label][0]

    def place(self, lifter: Lifter, item: nodes.Item | None) -> None:
        """Adds the item's label, if a jump goes there."""
        if item is not None and item.label in self._targets:
            lifter.builder.location = lifter.location(item)
            lifter.builder.add(prog.LabelOp(str(item.label)))

    def goto(self, lifter: Lifter, label: int, mention: nodes.Node) -> None:
        self.statement(lifter, label, mention)
        if label in self._targets:
            lifter.builder.add(prog.JumpOp(prog.Jump.GOTO, str(label)))
            return
        # A loop that has no labels in it is open to the optimiser.
        loop = self._loop_ended_by(label)
        around = next(each for each in lifter.frame.constructs if each.node is loop)
        statements.leave(lifter, prog.Jump.CYCLE, around)
