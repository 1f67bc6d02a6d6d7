"""The directives that decide what the program is: `ignore`, `remove`, `acc`, `omp`, the guard, and `target`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import field

from loopwright.frontends.fortran.claw import grammar
from loopwright.frontends.fortran.claw.model import Model, read_model
from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.nodes.base import node
from loopwright.support.settings import Reading, Settings

_PRIMITIVE = re.compile(r"\s*(acc|omp)\b\s*", re.IGNORECASE)
_IGNORE = re.compile(r"\s*(end\s+)?ignore\s*", re.IGNORECASE)
_LANGUAGES = {"openacc": "acc", "openmp": "omp"}
_WHOLE_PROCEDURE = ("sca", "sca routine")

Items = list[nodes.Item]


@node
class Line(nodes.Directive):
    """A directive that is left for the lifter."""

    request: grammar.Request
    closer: Line | None = field(default=None, kw_only=True)
    """The matching `end`."""
    model: Model | None = field(default=None, kw_only=True)
    model_data: dict[str, Line] = field(default_factory=dict, kw_only=True)
    """For `sca`: the `model-data` around each name's declaration."""


class Selection:
    def __init__(self, parsed: nodes.ParsedFile, settings: Settings, reading: Reading) -> None:
        self.parsed = parsed
        self.settings = settings
        self.model = read_model(reading.model_file) if reading.model_file else None
        self.ignoring: grammar.Request | None = None

    def apply(self) -> None:
        self.read(self.parsed.items)
        if self.ignoring:
            raise self.ignoring.refusal("`ignore` has no `end ignore`")
        self.select([self.parsed.items], None)

    def read(self, items: Items) -> None:
        """Parses the directives in the order of the file, since `ignore` takes no notice of constructs."""
        kept: Items = []
        for item in items:
            if isinstance(item, nodes.Directive):
                kept += self.read_directive(item)
                continue
            kept.append(item)
            for part in _parts(item):
                for inner in _lists(part):
                    self.read(inner)
        items[:] = kept

    def read_directive(self, line: nodes.Directive) -> Items:
        text = line.body.text
        if line.sentinel != "claw":
            return [] if text.strip().lower() == "claw-guard" and not self.ignoring else [line]
        toggle = _IGNORE.fullmatch(text)
        if self.ignoring and not (toggle and toggle[1]):
            return [nodes.Comment(start=line.start, end=line.end, tile=line.tile)]
        if primitive := _PRIMITIVE.match(text):
            line.sentinel, line.body = primitive[1].lower(), line.body.part(primitive.end())
            line.rewritten = f"!${line.sentinel} {line.body.text}".rstrip()
            return [line] if _LANGUAGES.get(self.settings.directive) == line.sentinel else []
        request = grammar.parse(line, self.parsed)
        if not toggle:
            return [Line("claw", line.body, request, model=self.model, start=line.start, end=line.end, tile=line.tile)]
        if toggle[1] and not self.ignoring:
            raise request.refusal("`end ignore` closes nothing")
        self.ignoring = None if toggle[1] else request
        return []

    def select(self, lists: list[Items], owner: nodes.Item | None) -> None:
        """The lists follow each other in the file, so a block may begin in one and end in the next."""
        items = [item for each in lists for item in each]
        _match_ends(items)
        dropped = set(self.unwanted(items, owner))
        items = [item for item in items if item not in dropped]
        dropped.update(_attach_model_data(items))
        for each in lists:
            each[:] = [item for item in each if item not in dropped]
        for item in items:
            if isinstance(item, Line) and item not in dropped:
                _check_place(item, owner)
            for part in _parts(item):
                self.select(_lists(part), part)

    def unwanted(self, items: Items, owner: nodes.Item | None) -> Iterator[nodes.Item]:
        removed_until = None
        for index, item in enumerate(items):
            if removed_until is not None:
                yield item
                removed_until = None if item is removed_until else removed_until
            elif isinstance(item, Line):
                targets = item.request.items("target")
                if item.request.kind == "end sca" or (targets and self.settings.target not in targets):
                    yield from filter(None, (item, item.closer))
                elif item.request.kind == "remove":
                    yield item
                    removed_until = item.closer or _last_removed(item, items[index + 1 :], owner)
                    _check_conditionals(item, items[index : items.index(removed_until, index)])


def _parts(item: nodes.Item) -> list[nodes.Item]:
    if not isinstance(item, nodes.Construct | nodes.Unit | nodes.Interface | nodes.DerivedType):
        return []
    return [item, *getattr(item, "branches", ())]


def _lists(part: nodes.Item) -> list[Items]:
    return [found for name in ("specification", "body", "procedures") if (found := getattr(part, name, None))]


def _match_ends(items: Items) -> None:
    """Only `loop-hoist` nests. `remove` and `expand` need no end, so another of their kind supersedes them."""
    opened: dict[str, list[Line]] = {kind: [] for kind in ("remove", "expand", "loop-hoist", "model-data", "sca")}
    for line in items:
        if not isinstance(line, Line):
            continue
        kind = line.request.kind
        if kind.startswith("end "):
            if not opened[kind[4:]]:
                raise line.request.refusal(f"`{kind}` closes nothing in this block")
            opened[kind[4:]].pop().closer = line
        elif kind in opened:
            opened[kind] = [*opened[kind], line] if kind in ("loop-hoist", "model-data") else [line]
    for line in (*opened["loop-hoist"], *opened["model-data"]):
        raise line.request.refusal(f"`{line.request.kind}` has no `end {line.request.kind}` in this block")


def next_statement(items: Items) -> nodes.Item | None:
    return next((item for item in items if not isinstance(item, nodes.Comment | nodes.Directive)), None)


def _last_removed(line: Line, following: Items, owner: nodes.Item | None) -> nodes.Item:
    """Without an end, `remove` takes a construct, or a unit's `contains` and all that follows it."""
    construct = next_statement(following)
    if isinstance(owner, nodes.Unit) and construct in owner.procedures and line not in owner.procedures:
        owner.contains = None
        return following[-1]
    if not isinstance(construct, nodes.If | nodes.Loop):
        raise line.request.refusal("`remove` needs an `end remove` in this block, unless an `if` or `do` follows it")
    return construct


def _check_conditionals(line: Line, removed: Items) -> None:
    depth = 0
    for keyword in (item.keyword for item in removed if isinstance(item, nodes.Preprocessor)):
        is_stray = keyword in ("elif", "else", "endif") and depth == 0
        depth += keyword.startswith("if") - (keyword == "endif")
        if is_stray:
            depth = -1
            break
    if depth:
        raise line.request.refusal("`remove` would take only a part of a preprocessor conditional")


def _attach_model_data(items: Items) -> Iterator[Line]:
    """Tells `sca` of the names in `model-data` blocks. Gives those blocks' own lines."""
    lines = [item for item in items if isinstance(item, Line)]
    columns = next((line for line in lines if line.request.kind == "sca"), None)
    for block in lines:
        if block.request.kind != "model-data" or block.closer is None:
            continue
        if columns is None:
            raise block.request.refusal("`model-data` needs `sca` in the same procedure")
        for item in items[items.index(block) : items.index(block.closer)]:
            if isinstance(item, nodes.TypeDeclaration):
                columns.model_data.update({entity.name.name: block for entity in item.entities})
        yield from (block, block.closer)


def _check_place(line: Line, owner: nodes.Item | None) -> None:
    kind = line.request.kind
    if kind in _WHOLE_PROCEDURE and not isinstance(owner, nodes.Subprogram):
        raise line.request.refusal(f"`{kind}` must be in a subroutine or function, outside any construct")
    is_executable = isinstance(owner, nodes.Subprogram | nodes.Program | nodes.Construct | nodes.Branch)
    if not is_executable or line in getattr(owner, "procedures", ()):
        raise line.request.refusal(f"`{kind}` must be among the statements of a procedure")
