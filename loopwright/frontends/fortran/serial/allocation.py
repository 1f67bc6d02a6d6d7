"""A coarray becomes a pointer. It is allocated as any pointer is, and then moved to memory that PRIF gives."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from loopwright.frontends.fortran.coarrays.declarations import pairs_of
from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.symbols import Variable
from loopwright.frontends.fortran.semantics.type_specs import specified_type
from loopwright.frontends.fortran.serial import access
from loopwright.frontends.fortran.serial.control import options_of
from loopwright.frontends.fortran.serial.inquiries import Arguments, is_coarray
from loopwright.frontends.fortran.serial.rewriter import USE_C, Block, Lines, Reports, Rewriter, colons, guarded, listed
from loopwright.frontends.fortran.syntax import nodes


class Pointer(NamedTuple):
    text: str
    type: Type
    rank: int

    @property
    def keeps_its_home(self) -> bool:
        """Whether the ordinary allocation stays, to be deallocated in the ordinary way, or to keep a length."""
        return (self.type.derived is not None or self.is_deferred) and not self.type.is_polymorphic

    @property
    def is_deferred(self) -> bool:
        return self.type.category is Category.CHARACTER and self.type.length is None


def cobounds(rewriter: Rewriter, pairs: Sequence[tuple[nodes.Expression | None, nodes.Expression | None]]) -> str:
    written = [each for pair in pairs for each in pair][:-1]
    return f"[integer(caf_word) :: {listed(*(rewriter.text(each) if each else '1' for each in written))}]"


def pointing(pointer: Pointer, memory: str, lowers: Sequence[object], extents: str) -> Lines:
    name = pointer.text
    bounded = f"{name}({listed(*(f'{each}:' for each in lowers))})" if lowers else name
    if not pointer.is_deferred:
        lines = [f"call c_f_pointer({listed(memory, name, extents * bool(lowers))})"]
        return lines + [f"{bounded} => {name}"] * any(each != 1 for each in lowers)
    # `c_f_pointer` sets no length.
    kind = f"character(kind={pointer.type.kind}, len=len({name})), pointer{', contiguous' * bool(lowers)}"
    lines = [f"call c_f_pointer({listed(memory, 'caf_text', extents * bool(lowers))})", f"{bounded} => caf_text"]
    return Block(declarations=[f"{kind} :: caf_text{colons(pointer.rank)}"]).around(lines)


def share(rewriter: Rewriter, pointer: Pointer, bounds: str, content: str, reports: Reports) -> Lines:
    """For a pointer that has just been allocated."""
    name, rank = pointer.text, pointer.rank
    rewriter.block.uses.append(USE_C)
    memory, lines, lowers, extents = rewriter.declare("memory", "type(c_ptr)"), [], [], ""
    if rank:
        lower, extents = (rewriter.declare(stem, "integer(caf_word)", f"({rank})") for stem in ("lower", "extents"))
        lines = [f"{lower} = lbound({name}, kind=caf_word)", f"{extents} = shape({name}, caf_word)"]
        lowers = [f"{lower}({k + 1})" for k in range(rank)]
    size = f"storage_size({name}, caf_word)/8" + f"*product({extents})" * bool(rank)
    content = "copied" if pointer.type.derived else content
    lines.append(f"call caf_share({listed(f'caf_address({name})', size, repr(content), bounds, memory, reports)})")
    return [
        *lines,
        f"call {rewriter.support.keeper(rank)}({name}, {memory})" if pointer.keeps_its_home else f"deallocate ({name})",
        *pointing(pointer, memory, lowers, extents),
    ]


def _pointer(rewriter: Rewriter, node: nodes.Expression) -> Pointer:
    found = rewriter.known(node)
    return Pointer(rewriter.text(node), found.type, found.rank)


def _in_turn(steps: Sequence[Lines], reports: Reports) -> Lines:
    """A later success must not hide a failure."""
    later = (guarded(f"{reports.stat} == 0", each) if reports.stat else each for each in steps[1:])
    return [*steps[0], *(line for each in later for line in each)]


def allocate(rewriter: Rewriter, node: nodes.Allocate) -> Lines | None:
    options = options_of(node.options)
    key = "source" if "source" in options else "mold"
    has_coarrays = any(isinstance(each, nodes.Coindexed) for each in node.objects)
    if not has_coarrays and not (key in options and access.is_coindexed(options[key])):
        return None
    reports, model = rewriter.reports(options), options.get(key)
    given = model and access.with_bounds(rewriter, model)
    heading = f"{rewriter.text(node.type)} :: " if node.type else ""
    outer: Lines = []
    if given and len(node.objects) > 1 and isinstance(model, nodes.Apply) and model in rewriter.survey.calls:
        name = rewriter.fresh("model")  # A function is called only once.
        outer, given = [f"associate ({name} => {given})"], name

    def statement(shaped: str) -> str:
        return f"allocate ({heading}{listed(shaped, given and f'{key}={given}', reports)})"

    def step(written: nodes.Expression) -> Lines:
        if not isinstance(written, nodes.Coindexed):
            return [statement(rewriter.text(written))]
        shaped = written.base
        whole = shaped.base if isinstance(shaped, nodes.Apply) else shaped
        pointer = made = _pointer(rewriter, whole)
        if pointer.type.is_polymorphic:
            made = _of_dynamic_type(rewriter, node, pointer, model)
        bounds = f"({listed(*map(rewriter.text, shaped.arguments))})" if isinstance(shaped, nodes.Apply) else ""
        pairs = pairs_of(written.arguments)
        sharing = share(
            rewriter, made, cobounds(rewriter, pairs), "copied" if "source" in options else "undefined", reports
        )
        sharing += [f"{pointer.text} => {made.text}"] * (made is not pointer)
        is_free = f"caf_may_allocate({listed(f'caf_address({pointer.text})', rewriter.line(node), reports)})"
        return guarded(is_free, _in_turn([[statement(made.text + bounds)], sharing], reports))

    lines = _in_turn([step(each) for each in node.objects], reports)
    return [*[rewriter.at(node)] * has_coarrays, *outer, *lines, *["end associate"] * bool(outer)]


def _of_dynamic_type(
    rewriter: Rewriter, node: nodes.Allocate, pointer: Pointer, model: nodes.Expression | None
) -> Pointer:
    kind = (
        specified_type(rewriter.survey, node.type)[0]
        if node.type
        else rewriter.known(model).type
        if model
        else pointer.type.declared
    )
    if kind.is_polymorphic or (kind.derived and any(each.finalizers for each in kind.derived.lineage())):
        rewriter.not_covered(node, "a polymorphic coarray whose type is not known here, or has a final procedure")
    name = rewriter.declare(
        "typed", f"{rewriter.type_text(kind, node)}, pointer{', contiguous' * bool(pointer.rank)}", colons(pointer.rank)
    )
    return Pointer(name, kind, pointer.rank)


def release(rewriter: Rewriter, pointer: Pointer, node: nodes.Node, reports: Reports) -> Lines:
    arguments = listed(f"caf_address({pointer.text})", rewriter.line(node), reports)
    return [f"call caf_release({arguments})", f"nullify ({pointer.text})"]


def deallocate(rewriter: Rewriter, node: nodes.Deallocate) -> Lines | None:
    if not any(is_coarray(rewriter, each) for each in node.objects):
        return None
    reports = rewriter.reports(options_of(node.options))
    steps = [
        release(rewriter, _pointer(rewriter, each), node, reports)
        if is_coarray(rewriter, each)
        else [f"deallocate ({listed(rewriter.text(each), reports)})"]
        for each in node.objects
    ]
    return [rewriter.at(node), *_in_turn(steps, reports)]


def move(rewriter: Rewriter, node: nodes.Call, given: Arguments) -> Lines:
    origin, goal = _pointer(rewriter, given["from"]), _pointer(rewriter, given["to"])
    return [
        rewriter.at(node),
        *release_all(rewriter, [goal], node),
        f"{goal.text} => {origin.text}",
        f"nullify ({origin.text})",
        f"call prif_sync_all({rewriter.reports(given)})",
    ]


def release_all(rewriter: Rewriter, pointers: Sequence[Pointer], node: nodes.Node) -> Lines:
    return [
        line
        for each in pointers
        for line in guarded(f"caf_allocated({each.text})", release(rewriter, each, node, Reports()))
    ]


def pointers_in(text: str, variable: Variable) -> Iterator[Pointer]:
    """The allocatable coarrays that a variable is or has."""
    if variable.corank:
        yield from [Pointer(text, variable.type, variable.rank)] * variable.has("allocatable")
    elif variable.has_coarrays and variable.type.derived:
        for component in variable.type.derived.flat_components:
            yield from pointers_in(f"{text}%{component.spelling}", component)
