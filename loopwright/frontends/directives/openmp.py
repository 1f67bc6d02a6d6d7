"""The loop-transforming constructs of OpenMP 5.1 and 6.0."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from loopwright.dialects import looptransform
from loopwright.frontends.directives.clauses import Clause, Clauses, Fragment, clauses_in, unknown
from loopwright.frontends.directives.requests import Number, Request

_USUAL_FACTOR = 4
Generated = dict[str, int]
"""The groups of loops that a construct leaves, outermost first, and how many each has."""


def is_openmp_transformation(text: str) -> bool:
    """Of what follows `omp`."""
    word = re.match(r"\s*(\w+)", text)
    return word is not None and word[1] in _CONSTRUCTS


def parse_openmp(text: Fragment) -> list[Request]:
    """Reads what follows `omp`. The requests go above the loop in this order."""
    return _construct(text, [])


def _construct(text: Fragment, loops: list[Fragment]) -> list[Request]:
    """`loops` begins with the one that an `apply` gives it, and goes on with those inside that."""
    verb, *given = clauses_in(text)
    if verb.name not in _CONSTRUCTS:
        raise unknown(verb.word, "a loop-transforming construct", [*_CONSTRUCTS, "nothing"])
    kind, fill, known, bare = _CONSTRUCTS[verb.name]
    request = Request(kind, verb.word)
    others = [each for each in given if each.name != "apply"]
    taken, generated = fill(request, Clauses(verb, others, [*known.split(), "apply"], bare.split()))
    request.loops = loops[:taken]
    if loops and len(loops) < taken:
        raise verb.word.malformed(f"`{verb.name}` needs {taken} loops here")
    applies = [each for each in given if each.name == "apply"]
    return [*_applied(request, generated, applies), request] if applies else [request]


def _applied(request: Request, generated: Generated, applies: list[Clause]) -> list[Request]:
    if not generated:
        raise applies[0].word.malformed(f"this `{request.at.text}` leaves no loop for `apply`")
    # No user can write these names.
    request.ids = [f"{group}.{k + 1}@{request.at.offset}" for group, count in generated.items() for k in range(count)]
    names = [replace(request.at, text=each) for each in request.ids]
    chosen: dict[int, Fragment] = {}
    for clause in applies:
        for index, directive in _targets(clause, generated):
            if index in chosen:
                raise directive.malformed("two directives apply to this loop")
            chosen[index] = directive
    stacks = {
        index: _construct(directive, names[index:] if request.kind is not looptransform.SplitOp else [names[index]])
        for index, directive in sorted(chosen.items())
        if directive.text != "nothing"
    }
    # A directive above takes the result of the first request, which must be the outermost loop.
    outermost = [] if 0 in stacks else [Request(looptransform.NameOp, request.at, names[:1])]
    return [*outermost, *(each for stack in stacks.values() for each in stack)]


def _targets(clause: Clause, generated: Generated) -> list[tuple[int, Fragment]]:
    """Each directive of an `apply`, with the number of its loop among all that are generated."""
    assert clause.items and clause.argument is not None
    *modifiers, listed = clause.argument.split(":")
    written = [each for modifier in modifiers for each in clauses_in(modifier)]
    if len(written) != len(modifiers) or len(written) > 1 or (not written and len(generated) > 1):
        raise clause.word.malformed(f"expected one of {', '.join(f'`{each}:`' for each in generated)} in `apply`")
    group = written[0].name if written else next(iter(generated))
    if group not in generated:
        raise unknown(written[0].word, "a group of these loops", generated)
    count = generated[group]
    numbers = _depths(written[0], count) if written and written[0].argument else list(range(1, count + 1))
    directives = Clause(clause.word, listed).counted(len(numbers), "loop")
    if (odd := next((each for each in directives if not each.text[0].isalpha()), None)) is not None:
        raise odd.malformed("expected a directive")
    first = sum(list(generated.values())[: list(generated).index(group)])
    return [(first + number - 1, directive) for number, directive in zip(numbers, directives, strict=True)]


def _depths(clause: Clause, most: int) -> list[int]:
    for item in clause.items:
        if not re.fullmatch(r"[1-9][0-9]{0,3}", item.text) or int(item.text) > most:
            raise item.malformed(f"expected a number from 1 to {most}")
    return [int(item.text) for item in clause.items]


def _sized(outer: str, inner: str) -> Callable[[Request, Clauses], tuple[int, Generated]]:
    def fill(request: Request, clauses: Clauses) -> tuple[int, Generated]:
        sizes = clauses.needed("sizes").items
        request.settings["sizes"] = [Number(each) for each in sizes]
        return len(sizes), {outer: len(sizes), inner: len(sizes)}

    return fill


def _unroll(request: Request, clauses: Clauses) -> tuple[int, Generated]:
    clause = clauses.one_of("full", "partial")
    if clause is None or clause.name == "partial":
        request.settings["factor"] = Number(clause.item) if clause and clause.argument else _USUAL_FACTOR
    request.flags += ["hint"] * (clause is None)
    return 1, {"unrolled": 1} if "partial" in clauses else {}


def _interchange(request: Request, clauses: Clauses) -> tuple[int, Generated]:
    count = 2
    if (clause := clauses.get("permutation")) is not None:
        count = len(clause.items)
        request.settings["depths"] = depths = _depths(clause, count)
        if len(set(depths)) < max(count, 2):
            raise clause.word.malformed(f"`permutation` must list each depth from 1 to {max(count, 2)} once")
    return count, {"interchanged": count}


def _split(request: Request, clauses: Clauses) -> tuple[int, Generated]:
    clause = clauses.needed("counts")
    if [each.text for each in clause.items].count("omp_fill") != 1:
        raise clause.word.malformed("`counts` needs exactly one `omp_fill`")
    request.settings["counts"] = [
        looptransform.FILL if n.text == "omp_fill" else Number(n, least=0) for n in clause.items
    ]
    return 1, {"split": len(clause.items)}


def _fuse(request: Request, clauses: Clauses) -> tuple[int, Generated]:
    if (clause := clauses.get("looprange")) is not None:
        if len(clause.items) != 2:
            raise clause.word.malformed("`looprange` takes the first loop's number and a count")
        request.settings.update(first=Number(clause.items[0]), count=Number(clause.items[1]))
    if "depth" in clauses:
        request.settings["depth"] = Number(clauses["depth"].item)
    return 1, {"fused": 1}


_Row = tuple[type[looptransform.RequestOp], Callable[[Request, Clauses], tuple[int, Generated]], str, str]
# Each has its op, its reader (which gives how many loops it takes), its clauses with values and those without.
_CONSTRUCTS: dict[str, _Row] = {
    "tile": (looptransform.TileOp, _sized("grid", "intratile"), "sizes", ""),
    "stripe": (looptransform.StripeOp, _sized("offsets", "grid"), "sizes", ""),
    "unroll": (looptransform.UnrollOp, _unroll, "partial", "full"),
    "reverse": (looptransform.ReverseOp, lambda *_: (1, {"reversed": 1}), "", ""),
    "interchange": (looptransform.InterchangeOp, _interchange, "permutation", ""),
    "split": (looptransform.SplitOp, _split, "counts", ""),
    "fuse": (looptransform.FuseOp, _fuse, "looprange depth", ""),
}
