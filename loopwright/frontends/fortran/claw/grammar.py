"""Splits a directive into its name and clauses, and checks their form."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches

from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.diagnostics import Position, Refusal

_NAME = r"[a-z]\w*"
_INTEGER = r"[-+]?\d{1,9}"
_BOUND = rf"(?:{_NAME}|{_INTEGER})"


def _list_of(item: str) -> str:
    return rf"{item}(?:,{item})*"


_NAMES = _list_of(_NAME)
_PAIRS = _list_of(rf"{_NAME}(?:/{_NAME})?")
_RANGE = rf"{_NAME}(?:={_BOUND},{_BOUND}(?:,{_BOUND})?)?"

# What may stand in a clause's parentheses, without blanks, and an example. An empty match needs no parentheses.
_FORMS: dict[str, tuple[str, str]] = {
    **{name: ("", name) for name in ("create", "fusion", "init", "parallel", "private")},
    **{name: (_NAMES, f"{name}(a, b)") for name in ("data", "scalar", "nopromote", "induction", "loop-hoist")},
    **{name: (f"(?:{_NAMES})?", f"{name}(k, i)") for name in ("interchange", "loop-interchange")},
    **{name: ("(?:in|out)?", f"{name}(in)") for name in ("copy", "update")},
    **{name: (_NAME, f"{name}(name)") for name in ("group", "layout")},
    "acc": (".+", "acc(loop gang)"),
    "cleanup": ("(?:acc|omp)?", "cleanup(acc)"),
    "collapse": (r"[1-9]\d?", "collapse(2)"),
    "constraint": ("direct|none", "constraint(none)"),
    "dimension": (rf"{_BOUND}:{_BOUND}", "define dimension column(1:n)"),
    "loop-extract": (f"(?:{_RANGE})?", "loop-extract range(i=1,n)"),
    "map": (rf"{_PAIRS}:{_PAIRS}", "map(a, b/dummy : i)"),
    "metadata": (".+", "metadata(name)"),
    "offset": (_list_of(_INTEGER), "offset(0, -1)"),
    "over": (_list_of(f"(?:{_NAME}|:)"), "over(column, :)"),
    "range": (_RANGE, "range(i=1,n)"),
    "reshape": (_list_of(rf"{_NAME}\(\d\d?(?:,\d\d?)*\)"), "reshape(a(0), b(1,2))"),
    "savepoint": (_NAME, "savepoint=name"),
    "target": (_list_of("(?:cpu|gpu|mic|arm|fpga|none)"), "target(gpu)"),
}
_FUSION = "group collapse constraint"
_CLAUSES = {
    "ignore": "",
    "remove": "target",
    "expand": f"induction fusion {_FUSION} parallel acc update savepoint metadata target",
    "loop-extract": f"range map fusion {_FUSION} parallel acc target",
    "loop-hoist": f"interchange reshape cleanup fusion {_FUSION} target",
    "loop-fusion": f"{_FUSION} target",
    "loop-interchange": "parallel acc target",
    "call": "target",
    "kcache": "data offset init private target",
    "if-extract": "target",
    "sca": "data over scalar nopromote copy update create",
    "sca forward": "copy update create parallel savepoint metadata",
    "sca routine": "",
    "model-data": "layout",
    "nodep": "",
    **{f"end {name}": "" for name in ("ignore", "remove", "expand", "loop-hoist", "sca", "model-data")},
}
_REPEATABLE = ("data", "over", "scalar", "nopromote", "map", "metadata")
_OLD_NAMES = {"parallelize": "sca", "array-transform": "expand"}
_WORD = re.compile(r"[\s,]*([a-z][\w-]*)\s*(?:=\s*(\w+)\s*)?", re.IGNORECASE | re.ASCII)
_CALL = re.compile(rf"\s*call\s+({_NAME})\s*=\s*({_NAME})\s*(?=\()", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class Clause:
    """`name(text)` or `name=text`, which begins at `offset` in the file."""

    name: str
    text: str
    offset: int

    @property
    def compact(self) -> str:
        text = self.text.lower()
        if self.name == "offset":  # The specification's examples have blanks for commas.
            text = re.sub(r"(?<=\d)\s+(?=[-+\d])", ",", text)
        return re.sub(r"(?<!\w)\s+|\s+(?!\w)", "", text)

    @property
    def items(self) -> list[str]:
        return self.compact.split(",") if self.compact else []


@dataclass
class Request:
    """A directive that is well formed. `head` is its name, with what is in parentheses after that."""

    kind: str
    head: Clause
    clauses: list[Clause]
    position: Position
    dimensions: list[tuple[str, Clause]] = field(default_factory=list)
    call: nodes.Joined | None = None
    """For `call`: the function reference. `head` then holds the array's name."""

    def clause(self, name: str) -> Clause | None:
        return next((each for each in self.clauses if each.name == name), None)

    def items(self, name: str) -> list[str]:
        return [item for each in self.clauses if each.name == name for item in each.items]

    def refusal(self, text: str, help: str | None = None) -> Refusal:
        return Refusal("bad-directive", self.position, text, help=help)


def parse(directive: nodes.Directive, parsed: nodes.ParsedFile) -> Request:
    return _Parser(directive, parsed).request()


class _Parser:
    def __init__(self, directive: nodes.Directive, parsed: nodes.ParsedFile) -> None:
        self.directive = directive
        self.body = directive.body
        self.parsed = parsed

    def refusal(self, offset: int, text: str, help: str | None = None) -> Refusal:
        return Refusal("bad-directive", self.parsed.position(offset), text, help=help)

    def request(self) -> Request:
        position = self.parsed.position(self.directive.start)
        if call := _CALL.match(self.body.text):
            end = self.closing(call.end())
            array = Clause("call", call[1], self.body.offset(call.start(1)))
            clauses = self.checked("call", list(self.clauses(end)))
            return Request("call", array, clauses, position, call=self.body.part(call.start(2), end))
        clauses = list(self.clauses(0))
        dimensions = self.take_dimensions(clauses)
        kind, head = self.take_name(clauses)
        if dimensions and kind != "sca":
            raise self.refusal(head.offset, "`define dimension` must be continued by `sca` or `parallelize`")
        return Request(kind, head, self.checked(kind, clauses), position, dimensions)

    def clauses(self, index: int) -> Iterator[Clause]:
        text = self.body.text.rstrip()
        while index < len(text):
            word = _WORD.match(text, index)
            if word is None:
                raise self.refusal(self.body.offset(index), f"expected a clause, not `{text[index:].strip()[:20]}`")
            index, argument = word.end(), word[2] or ""
            if text.startswith("(", index):
                opening, index = index, self.closing(index)
                argument = text[opening + 1 : index - 1]
            yield Clause(word[1].lower(), argument.strip(), self.body.offset(word.start(1)))

    def closing(self, opening: int) -> int:
        depth = 0
        for index in range(opening, len(self.body.text)):
            depth += {"(": 1, ")": -1}.get(self.body.text[index], 0)
            if depth == 0:
                return index + 1
        raise self.refusal(self.body.offset(opening), "this parenthesis is not closed")

    def take_dimensions(self, clauses: list[Clause]) -> list[tuple[str, Clause]]:
        dimensions: dict[str, Clause] = {}
        while clauses and clauses[0].name == "define":
            if len(clauses) < 3 or clauses[1].name != "dimension":
                raise self.refusal(clauses[0].offset, f"expected `{_FORMS['dimension'][1]}`")
            named = clauses[2]
            if named.name in dimensions or not named.name.isidentifier():
                raise self.refusal(named.offset, f"`{named.name}` cannot name another dimension")
            dimensions[named.name] = self.well_formed(Clause("dimension", named.text, named.offset))
            del clauses[:3]
        if dimensions and not clauses:
            raise self.refusal(self.directive.start, "`define dimension` must be continued by `sca` or `parallelize`")
        return list(dimensions.items())

    def take_name(self, clauses: list[Clause]) -> tuple[str, Clause]:
        if not clauses:
            raise self.refusal(self.directive.start, "the directive has no name")
        names = [_OLD_NAMES.get(each.name, each.name) for each in clauses[:2]]
        count = len(names) if names[0] == "end" or " ".join(names) in _CLAUSES else 1
        kind, heads = " ".join(names[:count]), clauses[:count]
        if kind == "call":
            raise self.refusal(heads[0].offset, "expected `call array=function(arguments)`")
        if kind not in _CLAUSES:
            raise self.refusal(heads[0].offset, f"unknown CLAW directive `{kind}`", _suggestion(kind, list(_CLAUSES)))
        del clauses[:count]
        if count == 2 and any(head.text for head in heads):
            raise self.refusal(heads[0].offset, f"`{kind}` takes nothing in parentheses")
        return kind, heads[-1] if count == 2 else self.well_formed(heads[0])

    def checked(self, kind: str, clauses: list[Clause]) -> list[Clause]:
        allowed, seen = _CLAUSES[kind].split(), set()
        for clause in clauses:
            if clause.name not in allowed:
                text = f"`{kind}` has no clause `{clause.name}`"
                raise self.refusal(clause.offset, text, _suggestion(clause.name, allowed))
            if clause.name in seen and clause.name not in _REPEATABLE:
                raise self.refusal(clause.offset, f"the clause `{clause.name}` is given twice")
            if clause.name in _FUSION.split() and kind != "loop-fusion" and "fusion" not in seen:
                raise self.refusal(clause.offset, f"the clause `{clause.name}` must follow `fusion`")
            seen.add(self.well_formed(clause).name)
        return clauses

    def well_formed(self, clause: Clause) -> Clause:
        form, example = _FORMS.get(clause.name, ("", clause.name))
        if not re.fullmatch(form, clause.compact, re.ASCII):
            raise self.refusal(clause.offset, f"expected something like `{example}`")
        return clause


def _suggestion(word: str, known: list[str]) -> str | None:
    return next((f"did you mean `{each}`?" for each in get_close_matches(word, known, 1)), None)
