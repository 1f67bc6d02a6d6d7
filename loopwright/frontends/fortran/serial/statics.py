"""Static coarrays, which all images allocate together as the program starts."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.frontends.fortran.semantics.declared import Declared
from loopwright.frontends.fortran.semantics.symbols import Variable
from loopwright.frontends.fortran.serial import allocation
from loopwright.frontends.fortran.serial.declarations import as_pointer, use_statement
from loopwright.frontends.fortran.serial.rewriter import Block, Lines, Reports, Rewriter, indented, listed, words_of
from loopwright.frontends.fortran.syntax import nodes


def is_static(declared: Declared) -> bool:
    return not {"dummy", "allocatable"} & set(declared.attributes)


def creation(rewriter: Rewriter, declared: Declared, variable: Variable) -> Lines:
    """Where the variable can be named."""
    name, bounds = declared.name.spelling, declared.dimensions
    with rewriter.new_block() as block:
        lines = [f"allocate ({name}{f'({listed(*map(rewriter.text, bounds))})' if bounds else ''})"]
        lines += [f"{name} = {rewriter.text(declared.initial)}"] if declared.initial else []
        cobounds = allocation.cobounds(rewriter, [(each.lower, each.upper) for each in declared.codimensions or ()])
        pointer = allocation.Pointer(name, variable.type, variable.rank)
        lines += allocation.share(rewriter, pointer, cobounds, "copied" if declared.initial else "zero", Reports())
    return block.around(lines)


def creation_elsewhere(
    rewriter: Rewriter, declared: Declared, variable: Variable, specifications: Sequence[Sequence[nodes.Item]]
) -> tuple[Lines, Lines]:
    """For one that is saved in a procedure or block, whose specification parts are given, outermost first.

    Gives what creates it from outside them, and what then points the variable at it on entry.
    """
    name, held = declared.name.spelling, rewriter.fresh("saved")
    rewriter.support.declarations[held] = f"  integer(caf_word) :: {held}"

    attributes, entity = as_pointer(rewriter, declared)
    implied = None if declared.type else rewriter.type_text(variable.type, declared.name)
    heading = f"{listed(implied, attributes)} :: {entity}"
    lines = [heading, *creation(rewriter, declared, variable), f"{held} = caf_address({name})"]
    for items in reversed(specifications):
        # gfortran 12 makes invalid symbols for a type that is defined in a block without a name.
        scope, needed = rewriter.fresh("scope"), _needed(rewriter, items, words_of(" ".join(lines)))
        lines = [f"{scope}: block", *indented([*needed, *lines]), f"end block {scope}"]
    bounds = [
        (rewriter.text(each.lower) if each.lower else "1", rewriter.text(each.upper or each))
        for each in declared.dimensions or ()
    ]
    extents = f"[{listed(*(upper if lower == '1' else f'{upper} - ({lower}) + 1' for lower, upper in bounds))}]"
    entry = allocation.pointing(
        allocation.Pointer(name, variable.type, variable.rank),
        f"caf_pointer({held})",
        [1 if lower == "1" else lower for lower, _ in bounds],
        extents,
    )
    return lines, Block(uses=["use, intrinsic :: iso_c_binding, only: c_f_pointer"]).around(entry)


def _needed(rewriter: Rewriter, items: Sequence[nodes.Item], names: set[str]) -> Lines:
    """Copies of the statements that define these constants and types, and of all that those need."""
    lines: Lines = []
    for item in reversed(items):
        copy: Lines = []
        match item:
            case nodes.Use():
                copy = [rewriter.written(item)] if (kept := use_statement(rewriter, item)) is None else kept
            case nodes.DerivedType() if item.name.name in names:
                copy = [rewriter.text(item), *indented(map(rewriter.text, _declarations(item.components))), "end type"]
            case nodes.Enum() if any(names & words_of(rewriter.written(each)) for each in item.body):
                copy = [rewriter.text(item), *indented(map(rewriter.text, _declarations(item.body))), "end enum"]
            case nodes.TypeDeclaration() | nodes.AttributeStatement():
                copy = _constants(rewriter, item, names)
        names |= words_of(" ".join(copy)) if not isinstance(item, nodes.Use) else set()
        lines[:0] = copy
    return lines


def _declarations(items: Sequence[nodes.Item]) -> list[nodes.Item]:
    return [each for each in items if isinstance(each, nodes.Specification)]


def _constants(rewriter: Rewriter, item: nodes.TypeDeclaration | nodes.AttributeStatement, names: set[str]) -> Lines:
    found = {each: rewriter.scope.find(each.name.name) for each in item.entities}
    constants = [each for each, symbol in found.items() if isinstance(symbol, Variable) and symbol.has("parameter")]
    if not any(each.name.name in names for each in constants):
        return []
    if len(constants) == len(found) or isinstance(item, nodes.AttributeStatement):
        return [rewriter.text(item)]
    return [f"{listed(*map(rewriter.text, [item.type, *item.attributes]))} :: {listed(*map(rewriter.text, constants))}"]
