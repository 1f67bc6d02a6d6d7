"""`where` and `forall`, whose bodies can hold no calls."""

from __future__ import annotations

from collections.abc import Iterator

from loopwright.frontends.fortran.semantics.statements import parts_of
from loopwright.frontends.fortran.serial import access, expressions
from loopwright.frontends.fortran.serial.rewriter import Lines, Rewriter, colons, indented, listed
from loopwright.frontends.fortran.syntax import nodes, spans


def _counters(node: nodes.Item) -> list[nodes.Name]:
    return [each.counter for each in node.header.ranges] if isinstance(node, nodes.Forall) else []


def _changes(rewriter: Rewriter, item: nodes.Item) -> Iterator[tuple[nodes.Item, str]]:
    if isinstance(item, nodes.Assignment) and access.is_coindexed(item.target):
        rewriter.not_covered(item, "an assignment to another image beside others in `where` or `forall`")
    if isinstance(item, nodes.Where | nodes.Forall) and item.closing is None:
        with expressions.varying(rewriter, _counters(item)):
            heading = item.header if isinstance(item, nodes.Forall) else item.mask
            changes: list[tuple[nodes.Node, str]] = [(heading, text)] if (text := rewriter.changed(heading)) else []
            changes += _changes(rewriter, item.body[0])
        if changes:
            yield item, rewriter.spliced(item, changes)
        return
    for part in parts_of(item) if isinstance(item, nodes.Construct) else [item]:
        with (
            expressions.varying(rewriter, _counters(item)),
            rewriter.survey.within(rewriter.survey.scopes.get(part, rewriter.scope)),
        ):
            if isinstance(part, nodes.Executable | nodes.Branch) and (text := rewriter.changed(part)):
                yield part, text
            for inner in getattr(part, "body", ()):
                yield from _changes(rewriter, inner)


def only_put(node: nodes.Construct) -> nodes.Assignment | None:
    actions = [each for each in node.body if not isinstance(each, nodes.Comment)]
    if (
        not isinstance(node, nodes.Where | nodes.Forall)
        or len(actions) != 1
        or len(parts_of(node)) > 1
        or not isinstance(actions[0], nodes.Assignment)
    ):
        return None
    return actions[0] if access.is_coindexed(actions[0].target) else None


def translate(rewriter: Rewriter, node: nodes.Where | nodes.Forall) -> Lines | None:
    """Gives the opening statement."""
    changes = dict(_changes(rewriter, node))
    opening = changes.pop(node, None)
    for item, text in changes.items():
        rewriter.revise(
            item.tile if isinstance(item, nodes.Branch) or getattr(item, "closing", None) else spans.extent(item),
            [text],
        )
    return [opening or rewriter.written(node)] if opening or rewriter.block.opening else None


def lines(rewriter: Rewriter, node: nodes.Construct) -> Lines | None:
    """For a statement, or for a construct that only puts."""
    if (put := only_put(node)) is not None:
        with rewriter.survey.within(rewriter.survey.scopes.get(put, rewriter.scope)):
            return _forall(rewriter, node, put) if isinstance(node, nodes.Forall) else _where(rewriter, node, put)
    return [text for _, text in _changes(rewriter, node)] or None


def _where(rewriter: Rewriter, node: nodes.Construct, put: nodes.Assignment) -> Lines:
    assert isinstance(node, nodes.Where)
    mask = rewriter.declare("mask", "logical, allocatable", colons(rewriter.known(put.target).rank))
    copy, back = access.masked(rewriter, put, mask)
    return [f"{mask} = {rewriter.text(node.mask)}", f"where ({mask}) {copy} = {rewriter.text(put.value)}", *back]


def _forall(rewriter: Rewriter, node: nodes.Forall, put: nodes.Assignment) -> Lines:
    """All values are computed before any is put."""
    target, header = rewriter.known(put.target), node.header
    if target.rank or target.type.derived or "len=:" in (spelled := rewriter.type_text(target.type, put)):
        rewriter.not_covered(put, "arrays and structures that `forall` assigns to another image")
    ranges = [
        [rewriter.text(each) for each in (index.first, index.last, index.step) if each] for index in header.ranges
    ]
    names = [each.counter.spelling for each in header.ranges]
    rewriter.block.declarations += [
        f"{rewriter.type_text(rewriter.known(each.counter).type, node)} :: {each.counter.spelling}"
        for each in header.ranges
    ]
    shape = listed(*(f"min({first}, {last}):max({first}, {last})" for first, last, *_ in ranges))
    values, mask = (
        rewriter.declare(stem, f"{kind}, allocatable", colons(len(names)))
        for stem, kind in (("values", spelled), ("mask", "logical"))
    )
    at = f"({listed(*names)})"
    with expressions.varying(rewriter, _counters(node)):
        control = rewriter.text(header)
        computed = [
            f"forall {control} {mask}{at} = .true.",
            f"forall {control} {values}{at} = {rewriter.text(put.value)}",
        ]
    with rewriter.new_block() as block:
        loops = access.stored(rewriter, put.target, values + at, target)
    loops = [f"if ({mask}{at}) then", *indented(block.around(loops)), "end if"]
    for name, bounds in zip(names, ranges, strict=True):
        loops = [f"do {name} = {listed(*bounds)}", *indented(loops), "end do"]
    return [f"allocate ({values}({shape}), {mask}({shape}))", f"{mask} = .false.", *computed, *loops]
