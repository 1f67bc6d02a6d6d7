"""Takes off a statement's label and construct name, and finds which of the grammar's start symbols reads the rest."""

from __future__ import annotations

import re

from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.grammar.build_tokens import Action
from loopwright.frontends.fortran.syntax.grammar.machine import STRAY_CHARACTER, Machine, Unexpected
from loopwright.frontends.fortran.syntax.malformed import Malformed
from loopwright.support.limits import DEEPEST_EXPRESSION

_PREFIX = re.compile(r"\s*(?:(\d+)(?:\s+|$))?(?:([a-z][\w$]*)\s*:(?!:))?\s*", re.ASCII | re.IGNORECASE)
_FORMAT = re.compile(r"format\s*(\(.*\))\s*$", re.ASCII | re.IGNORECASE | re.DOTALL)
_HEADER = re.compile(
    r"(?:(integer|real|double|complex|logical|character|byte|type|class)|pure|impure|elemental|recursive|non_rec|module)"
    r".*(?:function|subroutine)|function|subroutine",
    re.IGNORECASE,
)
_ASSIGNED = re.compile(r"[a-z][\w$]*\s*[=(%[]", re.ASCII | re.IGNORECASE)
_LONGEST_LABEL = 5


def classify(machine: Machine, source: nodes.Joined, *, expects_unit: bool = False) -> nodes.Item:
    """Where a unit may begin, `REAL FUNCTION F(N)` in fixed form is a header; elsewhere it declares an array."""
    prefix = _PREFIX.match(source.text)
    assert prefix is not None
    label, name = prefix.groups()
    if label and (len(label) > _LONGEST_LABEL or int(label) == 0):
        raise Malformed(source.offset(prefix.start(1)), "a label is a number from 1 to 99999")
    rest = source.part(prefix.end()) if prefix.end() else source
    if not rest.text:
        raise Malformed(source.offset(0), "expected a statement on this line")
    if label and not name and (layout := _FORMAT.match(rest.text)):
        end = rest.offset(layout.end(1) - 1) + 1
        return nodes.Format(layout[1].encode("latin-1"), start=rest.offset(0), end=end, label=int(label))
    item = _parse(machine, rest, expects_unit=expects_unit)
    _parse_action(machine, rest, item)
    item.label = int(label) if label else None
    if name:
        item.start = source.offset(prefix.start(2))
        if not isinstance(item, nodes.Construct) or item.body:
            raise Malformed(item.start, "only a construct can have a name")
        item.name = name.lower()
    check_depth(item, len(source.text))
    return item


def _parse(machine: Machine, source: nodes.Joined, *, expects_unit: bool = False) -> nodes.Item:
    """Tries each start symbol that may fit. If none does, the one that read furthest says what is wrong."""
    starts = ["statement"] if machine.begins_with_keyword(source.text) else []
    if (header := _HEADER.match(source.text)) and (expects_unit or not (machine.fixed_form and header[1])):
        starts.insert(0, "header")
    if _ASSIGNED.match(source.text):
        starts.append("assignment")
    errors = []
    for start in starts:
        try:
            item: nodes.Item = machine.parse(source, start)
        except Malformed as error:
            error.offset = error.offset or source.offset(0)
            errors.append(error)
        else:
            return item
    if not errors:
        stray = re.match(r"[\w$]*[^\s -~]", source.text, re.ASCII)
        offset, problem = (stray.end() - 1, STRAY_CHARACTER) if stray else (0, "this is not a Fortran statement")
        raise Malformed(source.offset(offset), problem)
    raise max(errors, key=lambda error: (not isinstance(error, Unexpected), error.offset))


def _parse_action(machine: Machine, source: nodes.Joined, item: nodes.Item) -> None:
    """Parses the statement of a one-line `if`, `where` or `forall`."""
    if not isinstance(item, nodes.Construct) or not item.body or not isinstance(item.body[0], Action):
        return
    rest = source.part(len(source.text) - item.body[0].length)
    action = item.body[0] = _parse(machine, rest)
    if isinstance(item, nodes.If):
        is_simple = isinstance(action, nodes.Executable) and not isinstance(action, nodes.Construct)
        if not is_simple and not (isinstance(action, nodes.Where | nodes.Forall) and action.body):
            raise Malformed(action.start, "this statement cannot follow a one-line 'if'")
    elif not isinstance(action, nodes.Assignment | nodes.PointerAssignment):
        raise Malformed(action.start, "expected an assignment")
    _parse_action(machine, rest, action)


def check_depth(root: nodes.Node, length: int) -> None:
    """Each level takes at least a character, so only a very long text is searched."""
    level, depth = [root], 0
    while length > DEEPEST_EXPRESSION and level:
        level = [child for parent in level for child in nodes.children(parent)]
        depth += 1
        if depth > DEEPEST_EXPRESSION + 2:
            raise Malformed(root.start, f"an expression here nests more than {DEEPEST_EXPRESSION} deep", "limit")
