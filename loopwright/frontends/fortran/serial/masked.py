"""`where` and `forall`, whose bodies can hold no calls."""

from __future__ import annotations

from collections.abc import Iterator

from loopwright.frontends.fortran.semantics import labels
from loopwright.frontends.fortran.semantics.statements import parts_of
from loopwright.frontends.fortran.serial import access, expressions
from loopwright.frontends.fortran.serial.rewriter import Lines, Rewriter, colons, indented, listed
from loopwright.frontends.fortran.syntax import nodes, spans


def _counters(node: nodes.Item) -> list[nodes.Name]:
    return [each.counter for each in node.header.ranges] if isinstance(node, nodes.Forall) else []


def _changes(rewriter: Rewriter, item: nodes.Item) -> Iterator[tuple[nodes.Item, str]]:
    if _is_put(item):
        rewriter.not_covered(item, "an assignment to another image beside others in `forall`")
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


def _actions(part: nodes.Construct | nodes.Branch) -> list[nodes.Item]:
    return [each for each in part.body if not isinstance(each, nodes.Comment)]


def _is_put(item: nodes.Item) -> bool:
    return isinstance(item, nodes.Assignment) and access.is_coindexed(item.target)


def is_taken_apart(node: nodes.Item) -> bool:
    """Whether it is a `where` that puts, or a `forall` that does nothing else."""
    if isinstance(node, nodes.Forall):
        return list(map(_is_put, _actions(node))) == [True]
    return isinstance(node, nodes.Where) and any(map(_is_put, (each for each, _ in labels.nested_items([node]))))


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
    """For a statement, or for a construct that is taken apart."""
    if not is_taken_apart(node):
        return [text for _, text in _changes(rewriter, node)] or None
    if isinstance(node, nodes.Where):
        return _where(rewriter, node)
    (put,) = _actions(node)
    assert isinstance(node, nodes.Forall) and isinstance(put, nodes.Assignment)
    with rewriter.survey.within(rewriter.survey.scopes.get(put, rewriter.scope)):
        return _forall(rewriter, node, put)


def _where(rewriter: Rewriter, node: nodes.Where, control: str | None = None) -> Lines:
    """One statement after the other, each under a mask that is a variable. `control` is that of an outer construct."""
    shape = colons(rewriter.known(node.mask).rank)
    parts: list[nodes.Where | nodes.ElseWhere] = [node, *node.branches]
    made: Lines = []
    for part in parts:
        mask = control
        if part.mask is not None:
            mask = rewriter.declare("mask", "logical, allocatable", shape)
            with rewriter.new_block() as block:
                test = f"{mask} = {rewriter.text(part.mask)}"
            made += block.around([f"{mask} = {control}", f"where ({control}) {test}"] if control else [test])
        assert mask is not None
        if part is not parts[-1]:
            rest = rewriter.declare("rest", "logical, allocatable", shape)
            made.append(f"{rest} = {f'{control} .and. ' if control else ''}.not. {mask}")
            control = rest
        for item in _actions(part):
            with rewriter.new_block() as block:
                step = _under(rewriter, mask, item)
            made += block.around(step)
    return made


def _under(rewriter: Rewriter, mask: str, item: nodes.Item) -> Lines:
    if isinstance(item, nodes.Where):
        return _where(rewriter, item, mask)
    if not isinstance(item, nodes.Assignment):
        rewriter.not_covered(item, "this line in a `where` that assigns to another image")
    if not _is_put(item):
        return [f"where ({mask}) {rewriter.text(item)}"]
    copy, back = access.masked(rewriter, item, mask)
    return [f"where ({mask}) {copy} = {rewriter.text(item.value)}", *back]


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
