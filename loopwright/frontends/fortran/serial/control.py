"""Image control statements, and `stop`."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.serial.access import is_coindexed
from loopwright.frontends.fortran.serial.places import Place, place_of
from loopwright.frontends.fortran.serial.rewriter import Lines, Rewriter, listed
from loopwright.frontends.fortran.syntax import nodes

END_OF_PROGRAM = "call prif_stop(logical(.true., caf_bool))"


def options_of(written: Sequence[nodes.Keyword]) -> dict[str, nodes.Expression]:
    return {each.name: each.value for each in written}


def shared_variable(rewriter: Rewriter, node: nodes.Expression) -> tuple[str, str, str]:
    """For an atom, a lock or an event: the suffix of PRIF's procedure, its first arguments, and the designator."""
    place = (
        place_of(rewriter, node)
        if is_coindexed(node)
        else Place(rewriter.text(node), "caf_own_image()", _is_outside(rewriter, node))
    )
    if place.is_indirect:
        return "_indirect", f"{place.image}, caf_address({place.text})", place.text
    return "", f"{place.image}, caf_handle({place.text}), caf_offset({place.text})", place.text


def _is_outside(rewriter: Rewriter, node: nodes.Expression) -> bool:
    """Whether it is in the target of a coarray's component."""
    return getattr(rewriter.known(node), "coarray", None) is None


def statement(rewriter: Rewriter, node: nodes.ImageControl) -> Lines:
    name, options, given = node.kind.replace(" ", "_"), options_of(node.options), node.arguments
    arguments: list[str] = []
    match node.kind:
        case "sync images" if not isinstance(given[0], nodes.Star):
            arguments = [f"[{rewriter.integer(given[0])}]"]
        case "sync team":
            arguments = [rewriter.text(given[0])]
        case "form team":
            arguments = [f"int({rewriter.text(given[0])}, caf_word)", rewriter.text(given[1])]
        case "event wait":
            arguments = [f"caf_pointer(caf_address({rewriter.text(given[0])}))"]
        case "event post" | "lock" | "unlock":
            suffix, first, _ = shared_variable(rewriter, given[0])
            name, arguments = name + suffix, [first]
    if "new_index" in options:
        arguments.append(rewriter.integer(options["new_index"]))
    if "until_count" in options:
        arguments.append(f"int({rewriter.text(options['until_count'])}, caf_word)")
    if "acquired_lock" in options:
        arguments.append(rewriter.result(options["acquired_lock"], "logical(caf_bool)"))
    return [rewriter.at(node), f"call prif_{name}({listed(*arguments, rewriter.reports(options))})"]


def stop(rewriter: Rewriter, node: nodes.Stop) -> Lines | None:
    if node.kind == "pause" or rewriter.is_pure:
        return None
    is_silent = node.kind == "stop" and node.code is None
    quiet = rewriter.text(node.quiet) if node.quiet else ".true." if is_silent else ".false."
    code = None
    if node.code is not None and rewriter.known(node.code).type.category is Category.CHARACTER:
        code = f"stop_code_char={rewriter.text(node.code)}"
    elif node.code is not None:
        code = rewriter.integer(node.code)
    return [f"call prif_{node.kind.replace(' ', '_')}({listed(f'logical({quiet}, caf_bool)', code)})"]
