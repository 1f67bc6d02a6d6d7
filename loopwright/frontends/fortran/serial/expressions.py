"""Which expressions change: those on other images, the inquiries about images, and the names that PRIF defines."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from loopwright.frontends.fortran.semantics.symbols import Symbol, Variable
from loopwright.frontends.fortran.serial import access, inquiries
from loopwright.frontends.fortran.serial.rewriter import Rewriter, Varies, indented, listed
from loopwright.frontends.fortran.syntax import nodes

PRIF_NAMES = frozenset(
    [
        "atomic_int_kind",
        "atomic_logical_kind",
        "event_type",
        "lock_type",
        "team_type",
        "current_team",
        "initial_team",
        "parent_team",
        "stat_failed_image",
        "stat_locked",
        "stat_locked_other_image",
        "stat_stopped_image",
        "stat_unlocked",
        "stat_unlocked_failed_image",
    ]
)
"""Those of `iso_fortran_env` that `prif` has with a prefix."""


def is_prif_name(symbol: Symbol | None) -> bool:
    return symbol is not None and symbol.module == "iso_fortran_env" and symbol.name in PRIF_NAMES


def translated(rewriter: Rewriter, node: nodes.Node) -> str | None:
    match node:
        case nodes.Name(name) if (symbol := rewriter.scope.find(name)) and is_prif_name(symbol):
            return f"prif_{symbol.name}"
        case nodes.Apply() | nodes.Component() | nodes.Coindexed() if access.is_coindexed(node):
            return access.value(rewriter, node)
        case _ if (dummy := rewriter.survey.dummies.get(node)) and (text := _argument(rewriter, node, dummy)):
            return text
        case nodes.Apply(nodes.Name()):
            return inquiries.translated(rewriter, node)
        case nodes.ImpliedDo():
            return _implied_do(rewriter, node)
    return None


def _argument(rewriter: Rewriter, node: nodes.Node, dummy: Variable) -> str | None:
    """A coarray is now a pointer, which some arguments do not take."""
    if not isinstance(node, nodes.Name | nodes.Component | nodes.Apply) or not inquiries.is_coarray(rewriter, node):
        return None
    found = rewriter.known(node)
    if dummy.has("allocatable") and not dummy.corank:
        copy, text = access.declare_like(rewriter, found, found.type), rewriter.changed_inside(node)
        text = text or rewriter.written(node)
        rewriter.block.before.append(f"if (caf_allocated({text})) allocate ({copy}, source={text})")
        return copy
    if isinstance(node, nodes.Apply) and dummy.rank and not found.rank and rewriter.known(node.base).rank:
        # An element that stands for the rest of its array becomes a section with the same address.
        texts = [(each, rewriter.text(each) + ":" * (each is node.arguments[0])) for each in node.arguments]
        return rewriter.spliced(node, [(node.base, rewriter.text(node.base)), *texts])
    return None


@contextmanager
def varying(rewriter: Rewriter, counters: Iterable[nodes.Name]) -> Iterator[None]:
    block, outer = rewriter.block, rewriter.block.counters
    block.counters |= {each.name for each in counters}
    try:
        yield
    finally:
        block.counters = outer


def _implied_do(rewriter: Rewriter, node: nodes.ImpliedDo) -> str | None:
    if not any(isinstance(each, nodes.Coindexed) for each in nodes.walk(node)):
        return None
    try:
        with varying(rewriter, [node.counter]):
            return rewriter.changed_inside(node)
    except Varies:
        rewriter.block.require_fixed(rewriter.written(node))
    return _collected(rewriter, node)


def _collected(rewriter: Rewriter, node: nodes.ImpliedDo) -> str:
    """The values of an implied `do` that needs statements in each round."""
    kinds = [rewriter.known(each).type for each in _leaves(node)]
    if len(set(kinds)) > 1 or kinds[0].is_polymorphic:
        rewriter.not_covered(node, "items of several types in an implied `do` that follows components on other images")
    spelled = rewriter.type_text(kinds[0], node)
    if "len=:" in spelled:
        rewriter.not_covered(node, "strings of varying length in an implied `do` over components on other images")
    values = rewriter.declare("list", f"{spelled}, allocatable", "(:)")
    with rewriter.new_block() as outer:
        outer.declarations.append(
            f"{rewriter.type_text(rewriter.known(node.counter).type, node)} :: {node.counter.spelling}"
        )
        control = listed(*(each and rewriter.text(each) for each in (node.first, node.last, node.step)))
        with rewriter.new_block() as inner:
            step = f"{values} = [{listed(values, *map(rewriter.text, node.items))}]"
    loop = [f"do {node.counter.spelling} = {control}", *indented(inner.around([step])), "end do"]
    rewriter.block.before += [f"allocate ({values}(0))", *outer.around(loop)]
    return values


def _leaves(node: nodes.ImpliedDo) -> Iterator[nodes.Expression]:
    for item in node.items:
        yield from _leaves(item) if isinstance(item, nodes.ImpliedDo) else [item]
