"""Copies and broadcasts, which follow allocatable components one by one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.symbols import Component
from loopwright.frontends.fortran.semantics.typed import Designator
from loopwright.frontends.fortran.serial.places import Place, mirrored
from loopwright.frontends.fortran.serial.rewriter import Lines, Rewriter, guarded, indented, listed
from loopwright.frontends.fortran.syntax import nodes

_Lineage = tuple[str, ...]
"""The types that hold the one in hand."""


def accessor(rewriter: Rewriter, verb: str, kind: Type, rank: int) -> str:
    if kind.derived:
        return f"caf_{verb}_structure"
    if rewriter.has_atomic_kinds and kind.category in (Category.INTEGER, Category.LOGICAL) and kind.kind == 4:
        rewriter.support.accessor(verb, replace(kind, kind=8), rank)
    return rewriter.support.accessor(verb, kind, rank)


def get(rewriter: Rewriter, place: Place, kind: Type, rank: int) -> str:
    return f"{accessor(rewriter, 'get', kind, rank)}({place.text}, {place.owner})"


def _allocation(name: str, kind: Type, bounds: list[str], length: str) -> str:
    is_deferred = kind.category is Category.CHARACTER and kind.length is None
    spelled = f"character(kind={kind.kind}, len={length}) :: " * is_deferred
    return f"allocate ({spelled}{name}{f'({listed(*bounds)})' * bool(bounds)})"


def allocation(name: str, like: str, kind: Type, rank: int, *, is_whole: bool = True) -> str:
    """Only a whole array has bounds of its own."""
    dimensions = (f"({like}, {k})" for k in range(1, rank + 1))
    bounds = [f"lbound{each}:ubound{each}" if is_whole else f"size{each}" for each in dimensions]
    return _allocation(name, kind, bounds, f"len({like})")


def is_deep(kind: Type) -> bool:
    return kind.derived is not None and kind.derived.has_allocatables


def _components(rewriter: Rewriter, kind: Type, node: nodes.Node, around: _Lineage) -> list[Component]:
    assert kind.derived is not None
    components = kind.derived.flat_components
    is_hidden = any(_is_hidden(rewriter, each) for each in components)
    has_classes = any(each.has("allocatable") and (each.type.is_polymorphic or each.corank) for each in components)
    if is_hidden or has_classes or kind.derived.symbol in around:
        rewriter.not_covered(node, f"a copy of {kind}, which is recursive, or has private or polymorphic components")
    return components


def _for_each(rewriter: Rewriter, array: str, rank: int, body: Callable[[str], Lines]) -> Lines:
    """The body is given the subscripts."""
    counters = [rewriter.declare("i", "integer(caf_word)") for _ in range(rank)]
    with rewriter.new_block() as block:
        lines = body(f"({listed(*counters)})" * bool(rank))
    lines = block.around(lines)
    for k, counter in enumerate(counters, 1):
        lines = [f"do {counter} = lbound({array}, {k}), ubound({array}, {k})", *indented(lines), "end do"]
    return lines


def copy(rewriter: Rewriter, goal: str, place: Place, found: Designator, section_rank: int) -> Lines:
    """Into a variable of the same bounds."""
    if not is_deep(found.type) or not found.rank or found.has("whole"):
        return _copy(
            rewriter, goal, place, found.type, found.rank if is_deep(found.type) else section_rank, found.node, ()
        )
    if not section_rank:
        rewriter.not_covered(found.node, "a copy of allocatable components from such a section")
    name = rewriter.fresh("section")
    lines = _copy(rewriter, goal, place._replace(text=name), found.type, found.rank, found.node, ())
    return [f"associate ({name} => {place.text})", *indented(lines), "end associate"]


def _copy(
    rewriter: Rewriter, goal: str, place: Place, kind: Type, rank: int, node: nodes.Node, around: _Lineage
) -> Lines:
    if not kind.derived:
        return [f"{goal} = {get(rewriter, place, kind, rank)}"]
    if not is_deep(kind):
        return [f"call caf_get_structure({goal}, {place.text}, {place.owner})"]

    def element(at: str) -> Lines:
        return _unpack(rewriter, goal + at, mirrored(rewriter, place.part(at), kind, node), kind, node, around)

    return _for_each(rewriter, goal, rank, element)


def _unpack(rewriter: Rewriter, goal: str, mirror: Place, kind: Type, node: nodes.Node, around: _Lineage) -> Lines:
    assert kind.derived is not None
    inner = (*around, kind.derived.symbol)

    def component(found: Component) -> Lines:
        own, theirs = f"{goal}%{found.spelling}", mirror.part(f"%{found.spelling}")
        if found.has("allocatable"):
            filled = _copy(rewriter, own, theirs, found.type, found.rank, node, inner)
            return guarded(f"allocated({theirs.text})", [allocation(own, theirs.text, found.type, found.rank), *filled])
        if found.has("pointer") or not is_deep(found.type):
            return [f"{own} {'=>' if found.has('pointer') else '='} {theirs.text}"]
        return _for_each(
            rewriter, own, found.rank, lambda at: _unpack(rewriter, own + at, theirs.part(at), found.type, node, inner)
        )

    return [line for each in _components(rewriter, kind, node, around) for line in component(each)]


def broadcast(
    rewriter: Rewriter, data: str, kind: Type, rank: int, source: str, node: nodes.Node, around: _Lineage = ()
) -> Lines:
    if kind.derived is None or not is_deep(kind):
        return [f"call {broadcaster(kind)}({data}, {source})"]
    inner = (*around, kind.derived.symbol)

    def component(holder: str, found: Component) -> Lines:
        own = f"{holder}%{found.spelling}"
        lines = [] if found.has("pointer") else broadcast(rewriter, own, found.type, found.rank, source, node, inner)
        return (
            [*_agree(rewriter, own, found, source), *guarded(f"allocated({own})", lines)]
            if found.has("allocatable")
            else lines
        )

    components = _components(rewriter, kind, node, around)
    return _for_each(
        rewriter, data, rank, lambda at: [line for each in components for line in component(data + at, each)]
    )


def assignment(rewriter: Rewriter, goal: str, origin: str, kind: Type, node: nodes.Node) -> Lines:
    """Of a value that has coarray components, whose pointers must stay as they are."""
    assert kind.derived is not None
    lines: Lines = []
    for each in kind.derived.flat_components:
        own, other = f"{goal}%{each.spelling}", f"{origin}%{each.spelling}"
        if _is_hidden(rewriter, each) and not each.has_coarrays:
            rewriter.not_covered(node, "the assignment of a value that has both coarrays and private components")
        if each.corank:
            lines.append(f"if (caf_allocated({own})) {own} = {other}")
        elif each.has_coarrays:
            lines += assignment(rewriter, own, other, each.type, node)
        elif each.has("allocatable"):
            released = f"if (allocated({own}) .and. caf_address({goal}) /= caf_address({origin})) deallocate ({own})"
            lines += [released, f"if (allocated({other})) {own} = {other}"]
        else:
            lines.append(f"{own} {'=>' if each.has('pointer') else '='} {other}")
    return lines


def _is_hidden(rewriter: Rewriter, component: Component) -> bool:
    return component.has("private") and component.module != rewriter.scope.module


def broadcaster(kind: Type) -> str:
    if kind.category is Category.CHARACTER and kind.kind == 1 and kind.length is None:
        return "caf_broadcast_text"
    return "prif_co_broadcast" if is_plain(kind) else "caf_broadcast_structure"


def is_plain(kind: Type) -> bool:
    """Whether it may be given to an argument of `type(*)`."""
    return not kind.derived or not any(each.bindings or each.finalizers for each in kind.derived.lineage())


def _agree(rewriter: Rewriter, own: str, found: Component, source: str) -> Lines:
    """Allocates a component as the source has."""
    facts, rank = rewriter.declare("facts", "integer(caf_word)", f"({2 * found.rank + 1})"), found.rank
    length = f"len({own})" if found.type.category is Category.CHARACTER else "0"
    known = listed(length, *[f"lbound({own})", f"ubound({own})"] * bool(rank))
    bounds = [f"{facts}({k + 2}):{facts}({k + rank + 2})" for k in range(rank)]
    renewal = [
        f"if (allocated({own})) deallocate ({own})",
        f"if ({facts}(1) >= 0) {_allocation(own, found.type, bounds, f'{facts}(1)')}",
    ]
    return [
        f"{facts} = -1",
        f"if (allocated({own})) {facts} = [{known}]",
        f"call prif_co_broadcast({facts}, {source})",
        *guarded(f"caf_this_image() /= {source}", renewal),
    ]
