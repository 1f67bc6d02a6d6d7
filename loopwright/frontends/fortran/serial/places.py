"""Where a coindexed object lies: on which image, and at which address there."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from loopwright.frontends.fortran.semantics.datatypes import Type
from loopwright.frontends.fortran.semantics.typed import Constant, Designator
from loopwright.frontends.fortran.serial.rewriter import USE_C, Rewriter, listed
from loopwright.frontends.fortran.syntax import nodes

Part = nodes.Apply | nodes.Component | nodes.Coindexed


class Place(NamedTuple):
    text: str
    """A designator without cosubscripts. Only its address, bounds and status may be used."""
    image: str
    """In the initial team."""
    is_indirect: bool = False
    """The address is the other image's own, and not that of the corresponding object here."""

    @property
    def owner(self) -> str:
        """As the helpers take it."""
        return f"-{self.image}" if self.is_indirect else self.image

    def part(self, suffix: str) -> Place:
        return self._replace(text=self.text + suffix)


def place_of(rewriter: Rewriter, node: nodes.Expression, *, is_held: bool = False) -> Place:
    """Its text may be repeated. If it `is_held`, it means the same after the statement has changed any variable."""
    _hold_subscripts(rewriter, node, all_of_them=is_held)
    return _place(rewriter, node)


def held_text(rewriter: Rewriter, node: nodes.Expression) -> str:
    """Of a variable on this image, to be repeated."""
    _hold_subscripts(rewriter, node, all_of_them=False)
    return rewriter.text(node)


def _hold_subscripts(rewriter: Rewriter, node: nodes.Expression, *, all_of_them: bool) -> None:
    for each in _subscripts(node) if not rewriter.block.counters else ():
        has_effects = not all(rewriter.survey.calls.get(part, True) for part in nodes.walk(each))
        if (all_of_them or has_effects) and not isinstance(found := rewriter.meaning(each), Constant):
            shape = "(:)" if found and found.rank else ""
            held = rewriter.declare("subscript", "integer(caf_word)" + ", allocatable" * bool(shape), shape)
            rewriter.block.before.append(f"{held} = {rewriter.text(each)}")
            rewriter.substitutes[each] = held


def _subscripts(node: nodes.Expression) -> Iterator[nodes.Expression]:
    while isinstance(node, Part):
        for each in node.arguments if isinstance(node, nodes.Apply) else ():
            yield from filter(None, (each.lower, each.upper, each.stride)) if isinstance(each, nodes.Range) else [each]
        node = node.base


def _place(rewriter: Rewriter, node: nodes.Expression) -> Place:
    assert isinstance(node, Part)
    if isinstance(node, nodes.Coindexed):
        return Place(rewriter.text(node.base), _image(rewriter, node))
    base = _place(rewriter, node.base)
    if isinstance(node, nodes.Apply):
        return base.part(f"({listed(*map(rewriter.text, node.arguments))})")
    kind = rewriter.known(node.base).type
    component = kind.derived.component(node.name.name) if kind.derived else None
    if component is not None and component.is_box:
        base = mirrored(rewriter, base, kind, node)
    return base.part(f"%{node.name.spelling}")


def settled(rewriter: Rewriter, place: Place) -> Place:
    """With its image worked out once, before the statement."""
    if place.image.isidentifier():
        return place
    rewriter.block.require_fixed(f"{place.text} {place.image}")
    image = rewriter.declare("image", "integer")
    rewriter.block.before.append(f"{image} = {place.image}")
    return place._replace(image=image)


def mirrored(rewriter: Rewriter, place: Place, kind: Type, node: nodes.Node) -> Place:
    """Another image's structure, or a copy of its bits. Its descriptors tell where its components lie on that image."""
    rewriter.block.require_fixed(place.text)
    place, block = settled(rewriter, place), rewriter.block
    bits = rewriter.declare("bits", "integer(caf_word), allocatable, target", "(:)")
    address = rewriter.declare("address", "integer(caf_word)")
    pointer = f"{rewriter.type_text(kind, node)}, pointer"
    block.before.append(f"call caf_mirror({listed(place.text, place.owner, bits, address)})")
    if rewriter.is_pure:
        return Place(_pointed_purely(rewriter, pointer, address), place.image, is_indirect=True)
    mirror = rewriter.declare("mirror", pointer)
    block.uses.append(USE_C)
    block.before.append(f"call c_f_pointer(caf_pointer({address}), {mirror})")
    return Place(mirror, place.image, is_indirect=True)


def _pointed_purely(rewriter: Rewriter, pointer: str, address: str) -> str:
    """`c_f_pointer` is not pure. A pointer begins with its address, so that is written into a null one."""
    holder = rewriter.fresh("holder")
    rewriter.block.declarations += [f"type :: {holder}", f"  {pointer} :: at => null()", "end type"]
    mirror = rewriter.declare("mirror", f"type({holder})")
    rewriter.block.before.append(
        f"{mirror} = transfer(caf_redirected(transfer({mirror}, [0_caf_word]), {address}), {mirror})"
    )
    return f"{mirror}%at"


def cobounds_of(rewriter: Rewriter, node: nodes.Expression) -> list[str]:
    """Lower and upper in turn, without the last upper."""
    found = rewriter.known(node)
    assert isinstance(found, Designator) and found.coarray is not None
    declared = found.coarray.declared
    positions = range(2 * declared.corank - 1)
    if declared.has("allocatable"):
        while isinstance(node, Part) and isinstance(base := rewriter.meaning(node.base), Designator) and base.coarray:
            node = node.base
        # A `class(*)` array costs a copy of its descriptor, and a `type(*)` takes no type with bound procedures.
        address = f"caf_{'address' if declared.type.derived or declared.type.is_polymorphic else 'location'}"
        return [f"caf_cobound({address}({rewriter.text(node)}), {position + 1})" for position in positions]
    if None in declared.known_cobounds and declared not in rewriter.cobounds:
        rewriter.not_covered(node, "cobounds that are computed, and are not declared in this procedure")
    return [
        f"{rewriter.cobounds[declared]}({position + 1})" if known is None else f"({known})" if known < 0 else str(known)
        for position, known in enumerate(declared.known_cobounds)
    ]


def _image(rewriter: Rewriter, node: nodes.Coindexed) -> str:
    cobounds = cobounds_of(rewriter, node.base)
    written = [each for each in node.arguments if not isinstance(each, nodes.Keyword)]
    if cobounds == ["1"]:
        index = rewriter.integer(written[0])
    else:
        index = f"({rewriter.text(written[-1])}) - {cobounds[-1]}"
        for k in reversed(range(len(written) - 1)):
            lower, upper = cobounds[2 * k : 2 * k + 2]
            index = f"({rewriter.text(written[k])}) - {lower} + ({upper} - {lower} + 1)*({index})"
        index = f"int({index} + 1)"
    options = {each.name: each.value for each in node.arguments if isinstance(each, nodes.Keyword)}
    image = f"caf_image({listed(index, str(rewriter.line(node)), chosen_team(rewriter, options))})"
    if "stat" not in options:
        return image
    image = settled(rewriter, Place(rewriter.text(options["stat"]), image)).image
    rewriter.block.before.append(f"{rewriter.text(options['stat'])} = caf_failure({image})")
    return image


def chosen_team(rewriter: Rewriter, options: dict[str, nodes.Expression]) -> str:
    team, number = options.get("team"), options.get("team_number")
    return listed(team and f"team={rewriter.text(team)}", number and f"team_number={rewriter.integer(number)}")
