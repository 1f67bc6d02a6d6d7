"""Finds the loop of each `!$omp parallel do`, `do` and `simd`. Native code covers no other way to share work."""

from __future__ import annotations

from collections.abc import Iterator

from loopwright.frontends.directives import is_openmp_transformation
from loopwright.frontends.fortran.loop_directives.clauses import name_of
from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.diagnostics import NotCovered, Refusal

THREADED = ("paralleldo", "paralleldosimd", "parallelloop")
IN_REGION = ("do", "dosimd")
_LOOPS = (*THREADED, *IN_REGION, "simd")


def _is_passed_over(name: str) -> bool:
    bare = name.removeprefix("end")
    return name == "declaresimd" or is_openmp_transformation(bare) or (bare != name and bare in _LOOPS)


def attach(parsed: nodes.ParsedFile) -> None:
    """Fills in `openmp` of each loop."""
    pending: list[list[nodes.Item]] = [parsed.items]
    while pending:
        items = pending.pop()
        _attach_in(items, parsed)
        pending += [inner for item in items for inner in _lists_in(item)]


def _lists_in(item: nodes.Item) -> Iterator[list[nodes.Item]]:
    if isinstance(item, nodes.Unit | nodes.Construct | nodes.Interface | nodes.DerivedType):
        yield [child for child in nodes.children(item) if isinstance(child, nodes.Item)]
    elif isinstance(item, nodes.Branch):
        yield item.body


def _attach_in(items: list[nodes.Item], parsed: nodes.ParsedFile) -> None:
    region: nodes.Directive | None = None
    waiting: list[nodes.Directive] = []
    for item in items:
        if isinstance(item, nodes.Directive) and item.sentinel == "omp":
            name = name_of(item)
            if name in _LOOPS and not waiting and (region is not None) == (name in IN_REGION):
                waiting = [region, item] if region else [item]
            elif name == ("endparallel" if region else "parallel") and not waiting:
                region = None if region else item
            elif not _is_passed_over(name) and not (region and name == "barrier"):
                raise NotCovered(
                    parsed.position(item.start), f"`!$omp {item.body.text.partition('(')[0][:40].strip()}` here"
                )
        elif waiting and isinstance(item, nodes.Do):
            item.openmp, waiting = tuple(waiting), []
        elif waiting and not isinstance(item, nodes.Comment | nodes.Directive):
            break
        elif region and not isinstance(item, nodes.Comment | nodes.Directive | nodes.End):
            raise NotCovered(parsed.position(region.start), "an OpenMP region that holds more than `!$omp do` loops")
    if waiting:
        raise Refusal(
            "bad-directive", parsed.position(waiting[-1].start), "a counted `do` loop must follow this directive"
        )
    if region:
        raise Refusal("bad-directive", parsed.position(region.start), "this has no `!$omp end parallel`")
