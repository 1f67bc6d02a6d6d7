"""Turns OpenMP's lines, and the statements that they govern, into constructs."""

from __future__ import annotations

import re
from collections import deque
from typing import NoReturn

from loopwright.frontends.directives import is_openmp_transformation
from loopwright.frontends.fortran.loop_directives.clauses import clauses_of, name_of
from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.diagnostics import NotCovered, Refusal
from loopwright.support.limits import DEEPEST_CONSTRUCT

TEAM_LOOPS = ("paralleldo", "paralleldosimd", "parallelloop")
SHARED_LOOPS = ("do", "dosimd")
_LOOPS = (*TEAM_LOOPS, *SHARED_LOOPS, "simd", "taskloop", "taskloopsimd", "distribute")
_SECTIONS = ("sections", "parallelsections")
_BLOCKS = (
    *_SECTIONS,
    *("parallel", "parallelworkshare", "workshare", "single", "master", "masked", "critical", "ordered"),
    *("task", "taskgroup", "target", "targetdata", "teams"),
)
_ALONE = ("barrier", "flush", "taskwait", "taskyield", "targetupdate")
_DECLARATIONS = ("threadprivate", "declaresimd", "declaretarget", "requires")
_ON_THE_HOST = {
    **dict.fromkeys(("targetenterdata", "targetexitdata"), "targetupdate"),
    "teamsdistribute": "paralleldo",
    "teamsdistributesimd": "paralleldosimd",
    "teamsloop": "parallelloop",
}


def nest(parsed: nodes.ParsedFile) -> None:
    pending: list[nodes.Item] = list(parsed.items)
    _Nester(parsed, parsed.items).refuse_constructs()
    while pending:
        holder = pending.pop()
        if isinstance(holder, nodes.Unit | nodes.Block):
            _Nester(parsed, holder.specification).refuse_constructs()
        if isinstance(holder, nodes.Unit | nodes.Construct | nodes.Branch):
            pending += [each for each in nodes.children(holder) if isinstance(each, nodes.Item)]
            holder.body[:] = _Nester(parsed, holder.body).until(None)
        elif isinstance(holder, nodes.Interface):
            pending += holder.body


def _name(item: nodes.Item) -> str | None:
    return name_of(item) if isinstance(item, nodes.Directive) and item.sentinel == "omp" else None


def _kind(name: str) -> str:
    """What a construct comes to, given that the only device is the host, with one team."""
    bare = re.sub("^target(?=teams|parallel|simd)", "", name)
    return _ON_THE_HOST.get(bare) or re.sub("^(teams)?distribute(?=.)", "", bare)


def _stays_a_line(name: str) -> bool:
    """The end of a loop's or an atomic statement's directive says nothing, unless `_ending` takes it."""
    bare = name.removeprefix("end")
    return (
        name in _DECLARATIONS or is_openmp_transformation(bare) or (bare != name and _kind(bare) in (*_LOOPS, "atomic"))
    )


class _Nester:
    def __init__(self, parsed: nodes.ParsedFile, items: list[nodes.Item]) -> None:
        self.parsed = parsed
        self.items = deque(items)
        self.depth = 0

    def refuse(self, item: nodes.Item, problem: str, code: str = "bad-directive") -> NoReturn:
        raise Refusal(code, self.parsed.position(item.start), problem)

    def refuse_constructs(self) -> None:
        for item in self.items:
            if isinstance(item, nodes.Directive) and (name := _name(item)) is not None and not _stays_a_line(name):
                self._refuse_uncovered(item)

    def _refuse_uncovered(self, line: nodes.Directive) -> NoReturn:
        written = line.body.text.partition("(")[0][:40].strip()
        raise NotCovered(self.parsed.position(line.start), f"`!$omp {written}` here")

    def until(self, opening: nodes.Directive | None, *endings: str) -> list[nodes.Item]:
        """Takes the items before one of these lines, which a construct's `opening` needs."""
        taken: list[nodes.Item] = []
        while self.items and _name(self.items[0]) not in endings:
            item = self.items.popleft()
            name = _name(item)
            is_construct = name is not None and not _stays_a_line(name)
            taken.append(self._construct(item) if is_construct and isinstance(item, nodes.Directive) else item)
        if opening and not self.items:
            written = re.sub("(parallel|target)", r"\1 ", name_of(opening)).strip()
            self.refuse(opening, f"this has no `!$omp end {written}`")
        return taken

    def _construct(self, line: nodes.Directive) -> nodes.OpenMP:
        kind, ending = _kind(name_of(line)), f"end{name_of(line)}"
        construct = nodes.OpenMP(kind, line, has_loop=kind in _LOOPS, start=line.start, end=line.end)
        self.depth += 1
        if self.depth > DEEPEST_CONSTRUCT:
            self.refuse(line, f"constructs are nested more than {DEEPEST_CONSTRUCT} deep", "limit")
        if construct.has_loop:
            construct.body = self._governed(line, nodes.Do, "a counted `do` loop")
        elif kind == "atomic":
            clauses = [each.name for each in clauses_of(line, self.parsed)]
            if "compare" in clauses:
                self._refuse_uncovered(line)
            for _ in range(1 + ("capture" in clauses)):
                construct.body += self._governed(line, nodes.Assignment, "an assignment")
        elif kind in _SECTIONS:
            construct.body = self._sections(line)
        elif kind in _BLOCKS and not (kind == "ordered" and "(" in line.body.text):
            construct.body = self.until(line, ending)
        elif kind == "section" or (kind.startswith("end") and _kind(kind.removeprefix("end")) in _BLOCKS):
            self.refuse(line, "no directive before this one opens such a construct")
        elif kind not in _ALONE:
            self._refuse_uncovered(line)
        self.depth -= 1
        construct.ending = self._ending(ending)
        return construct

    def _governed(self, line: nodes.Directive, kind: type[nodes.Item], what: str) -> list[nodes.Item]:
        """The statement that follows, last among the lines that lead to it."""
        taken: list[nodes.Item] = []
        while self.items and isinstance(item := self.items[0], nodes.Comment | nodes.Directive):
            if isinstance(item, nodes.Directive) and (name := _name(item)) is not None and not _stays_a_line(name):
                self._refuse_uncovered(item)
            taken.append(self.items.popleft())
        if not self.items or not isinstance(self.items[0], kind):
            self.refuse(line, f"{what} must follow this directive")
        return [*taken, self.items.popleft()]

    def _sections(self, line: nodes.Directive) -> list[nodes.Item]:
        sections: list[nodes.Item] = []
        while True:
            body = self.until(line, "section", f"end{name_of(line)}")
            if any(isinstance(each, nodes.Executable) for each in body):
                sections.append(nodes.OpenMP("section", line, body=body, start=line.start, end=line.end))
            if _name(self.items[0]) != "section":
                return sections
            self.items.popleft()

    def _ending(self, name: str) -> nodes.Directive | None:
        while self.items and isinstance(self.items[0], nodes.Comment):
            self.items.popleft()
        if self.items and isinstance(line := self.items[0], nodes.Directive) and _name(line) == name:
            self.items.popleft()
            return line
        return None
