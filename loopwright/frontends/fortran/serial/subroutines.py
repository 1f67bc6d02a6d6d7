"""Calls: of the parallel intrinsic subroutines, and with arguments on other images."""

from __future__ import annotations

from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.serial import access, allocation, collectives
from loopwright.frontends.fortran.serial.control import shared_variable
from loopwright.frontends.fortran.serial.inquiries import Arguments, intrinsic_name, is_coarray
from loopwright.frontends.fortran.serial.rewriter import Lines, Rewriter, listed
from loopwright.frontends.fortran.syntax import nodes

_UPDATES = ("add", "and", "or", "xor")
_KEYWORDS = {
    **dict.fromkeys(("co_sum", "co_min", "co_max"), "a result_image stat errmsg"),
    "co_reduce": "a operation result_image stat errmsg",
    "co_broadcast": "a source_image stat errmsg",
    **{f"atomic_{each}": "atom value stat" for each in ("define", *_UPDATES)},
    **{f"atomic_fetch_{each}": "atom value old stat" for each in _UPDATES},
    "atomic_ref": "value atom stat",
    "atomic_cas": "atom old compare new stat",
    "event_query": "event count stat",
    "random_init": "repeatable image_distinct",
    "move_alloc": "from to stat errmsg",
}


def call(rewriter: Rewriter, node: nodes.Call) -> Lines | None:
    name = intrinsic_name(rewriter, node.procedure, node)
    if name is None or name not in _KEYWORDS:
        return _other(rewriter, node)
    given = Arguments(rewriter, node, _KEYWORDS[name])
    if name == "move_alloc":
        return allocation.move(rewriter, node, given) if is_coarray(rewriter, given["from"]) else None
    if name == "random_init":
        choices = (f"logical({rewriter.text(given[key])})" for key in _KEYWORDS[name].split())
        return [f"call caf_random_init({listed(*choices)})"]
    if name == "event_query":
        event, count = rewriter.text(given["event"]), rewriter.result(given["count"], "integer(caf_word)")
        return [
            f"call prif_event_query({listed(f'caf_pointer(caf_address({event}))', count, rewriter.reports(given))})"
        ]
    if name.startswith("atomic"):
        return _atomic(rewriter, name, given)
    return [rewriter.at(node), *collectives.call(rewriter, name, given)]


def _other(rewriter: Rewriter, node: nodes.Call) -> Lines | None:
    """Any argument may change, unless the interface says otherwise."""
    arguments = [each.value if isinstance(each, nodes.Keyword) else each for each in node.arguments]
    if not any(map(access.is_coindexed, [node.procedure, *arguments])):
        return None
    is_bound = access.is_coindexed(node.procedure)
    texts = [access.bound_reference(rewriter, node.procedure) if is_bound else rewriter.text(node.procedure)]
    texts += [
        rewriter.text(each) if each in rewriter.survey.arguments else access.variable(rewriter, each)
        for each in arguments
    ]
    return [rewriter.spliced(node, list(zip([node.procedure, *arguments], texts, strict=True)))]


def _atomic(rewriter: Rewriter, name: str, given: Arguments) -> Lines:
    category = "logical" if rewriter.known(given["atom"]).type.category is Category.LOGICAL else "int"
    kind = f"prif_atomic_{category}_kind"
    declaration = f"{'integer' if category == 'int' else category}({kind})"
    suffix, arguments, atom = shared_variable(rewriter, given["atom"])
    for key in (key for key in _KEYWORDS[name].split() if key not in ("atom", "stat")):
        if key == "old" or name == "atomic_ref":
            arguments += f", {rewriter.result(given[key], declaration)}"
        else:
            arguments += f", {category}({rewriter.text(given[key])}, {kind})"
    typed = f"_{category}" * (name in ("atomic_define", "atomic_ref", "atomic_cas"))
    return [
        f"call caf_check_atom(storage_size({atom}), {rewriter.line(given['atom'])})",
        f"call prif_{name}{typed}{suffix}({listed(arguments, rewriter.reports(given))})",
    ]
