"""Merges the element-wise gets and puts of a loop into one strided transfer each, before and after it.

    do i = 1, n; x(i) = 2*a(i + 1)[k]; end do  ->  row = a(2:n + 1)[k]; do i = 1, n; x(i) = 2*row(i); end do

The body must be only assignments, and call no procedures. So it lies in one segment, and every access happens.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from loopwright.frontends.fortran.semantics import intrinsic_modules
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.semantics.typed import Designator
from loopwright.frontends.fortran.serial import access, structures
from loopwright.frontends.fortran.serial.inquiries import intrinsic_name
from loopwright.frontends.fortran.serial.places import place_of
from loopwright.frontends.fortran.serial.rewriter import Rewriter, guarded, listed
from loopwright.frontends.fortran.syntax import nodes


def merge_transfers(rewriter: Rewriter, loop: nodes.Do) -> None:
    """Adds to the block around the loop, and notes what stands for each access that is merged."""
    body = [each for each in loop.body if not isinstance(each, nodes.Comment)]
    assignments = [each for each in body if isinstance(each, nodes.Assignment) and each.label is None]
    parts = list(nodes.walk(loop))
    if len(assignments) < len(body) or not any(isinstance(each, nodes.Coindexed) for each in parts):
        return
    accesses = {node: rewriter.meaning(node) for each in assignments for node in _designators(each)}
    variables = {node: each for node, each in accesses.items() if isinstance(each, Designator)}
    targets = [each.target for each in assignments]
    is_opaque = any(_is_opaque(rewriter, each) for each in parts)
    if (
        is_opaque
        or rewriter.has_directives
        or None in accesses.values()
        or not all(each in variables for each in targets)
    ):
        return

    def is_fixed(node: nodes.Node) -> bool:
        """Whether no round of the loop changes its value."""
        for each in _designators(node):
            found = rewriter.meaning(each)
            if found is None or access.is_coindexed(each) or _mentions(each, loop.counter):
                return False
            if isinstance(found, Designator) and any(_may_overlap(found, variables[other]) for other in targets):
                return False
        return True

    if not all(is_fixed(each) for each in (loop.first, loop.last, loop.step) if each):
        return
    for node, found in variables.items():
        rivals = [variables[each] for each in (variables if node in targets else targets) if each is not node]
        moving = _moving_subscript(node, loop.counter) if found.has("coindexed") and not found.rank else None
        is_number = found.type.is_numeric or found.type.category is Category.LOGICAL
        if moving is None or not is_number or any(_may_overlap(found, each) for each in rivals):
            continue
        if all(map(is_fixed, _fixed_parts(node, moving, loop.counter))):
            _merge(rewriter, loop, node, moving, is_put=node in targets)


def _is_opaque(rewriter: Rewriter, node: nodes.Node) -> bool:
    name = intrinsic_name(rewriter, node.base, node) if isinstance(node, nodes.Apply) else None
    intrinsic = intrinsic_modules.procedure(name) if name else None
    is_impure = intrinsic is not None and not intrinsic.is_pure
    return is_impure or node in rewriter.survey.calls or isinstance(node, nodes.ImpliedDo)


def _designators(node: nodes.Node) -> Iterator[nodes.Expression]:
    """The whole designators and function references in it, also those in subscripts."""
    if not isinstance(node, nodes.Name | nodes.Apply | nodes.Component | nodes.Coindexed):
        yield from (found for each in nodes.children(node) for found in _designators(each))
        return
    yield node
    while isinstance(node, nodes.Apply | nodes.Component | nodes.Coindexed):
        yield from (found for each in getattr(node, "arguments", ()) for found in _designators(each))
        node = node.base


def _mentions(node: nodes.Node, counter: nodes.Name) -> bool:
    return any(isinstance(each, nodes.Name) and each.name == counter.name for each in nodes.walk(node))


def _may_overlap(one: Designator, other: Designator) -> bool:
    def is_alias(each: Designator) -> bool:
        root = each.root
        return (
            root is None
            or root.selector is not None
            or any(map(each.has, ("pointer", "through_pointer")))
            or root.has("equivalenced")
        )

    def is_shared(each: Designator) -> bool:
        return each.has("in_coarray") or each.has("target")

    if one.root is None or other.root is None or one.root.is_same(other.root) or is_alias(one) or is_alias(other):
        return True
    return is_shared(one) and is_shared(other) and (one.root.has("dummy") or other.root.has("dummy"))


def _subscripts(node: nodes.Expression) -> Sequence[nodes.Expression]:
    """Those of the last part."""
    last = node.base if isinstance(node, nodes.Coindexed) else node
    return last.arguments if isinstance(last, nodes.Apply) else ()


def _moving_subscript(node: nodes.Expression, counter: nodes.Name) -> nodes.Expression | None:
    moving = [each for each in _subscripts(node) if _mentions(each, counter)]
    return moving[0] if len(moving) == 1 else None


def _fixed_parts(node: nodes.Expression, moving: nodes.Expression, counter: nodes.Name) -> Iterator[nodes.Node]:
    """What must not change, for the elements to be evenly spaced."""
    while isinstance(node, nodes.Apply | nodes.Component | nodes.Coindexed):
        yield from (each for each in getattr(node, "arguments", ()) if each is not moving)
        node = node.base
    while not isinstance(moving, nodes.Name):
        match moving:
            case nodes.Parenthesised(inner) | nodes.Unary("+" | "-", inner):
                moving = inner
            case nodes.Binary("*", nodes.IntegerLiteral(factor), inner) if factor:
                moving = inner
            case nodes.Binary("+" | "-", left, right):
                moving, fixed = (left, right) if _mentions(left, counter) else (right, left)
                yield fixed
            case _:
                yield moving
                return


def _merge(
    rewriter: Rewriter, loop: nodes.Do, node: nodes.Expression, moving: nodes.Expression, *, is_put: bool
) -> None:
    first, last = rewriter.text(loop.first), rewriter.text(loop.last)
    step = rewriter.text(loop.step) if loop.step else "1"
    counters = [each for each in nodes.walk(moving) if isinstance(each, nodes.Name) and each.name == loop.counter.name]

    def at(value: str) -> str:
        return rewriter.spliced(moving, [(each, f"({value})") for each in counters])

    found, block, substitutes = rewriter.known(node), rewriter.block, rewriter.substitutes
    row = rewriter.declare("row", f"{rewriter.type_text(found.type, node)}, allocatable", "(:)")
    count = f"(({last}) - ({first}) + ({step}))/({step})"
    substitutes[moving] = f"{at(first)}:{at(last)}:{at(step)} - ({at('0')})"
    with rewriter.new_block() as inner:
        place = place_of(rewriter, node)
    del substitutes[moving]
    if is_put:
        put = f"call {structures.accessor(rewriter, 'put', found.type, 1)}({listed(place.text, place.owner, row)})"
        block.before.append(f"allocate ({row}({count}))")
        block.after += guarded(f"{count} > 0", inner.around([put]))
    else:
        block.before += guarded(
            f"{count} > 0", inner.around([f"{row} = {structures.get(rewriter, place, found.type, 1)}"])
        )
    substitutes[node] = f"{row}(({loop.counter.spelling} - ({first}))/({step}) + 1)"
