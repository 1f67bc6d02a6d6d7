"""How a nested procedure reaches the variables of its hosts.

A host has a frame: a row of words, the first of which is its own host's frame. Where it declares a variable that a
guest uses, it writes there whatever about the place is not known at compile time. A guest reads those words once, when
it starts.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from xdsl.ir import Operation, SSAValue

from loopwright.dialects import prog
from loopwright.lowering.standard.code import Index
from loopwright.lowering.standard.forms import POINTER, bytes_type
from loopwright.lowering.standard.place import DESCRIPTORS, Place
from loopwright.lowering.standard.state import Lowering
from loopwright.lowering.standard.survey import Facts


@dataclass
class Frame:
    """Its places and keys are values of the host's code, which guests only look up."""

    symbols: dict[SSAValue, tuple[str, int]]
    static_symbol: str | None = None
    """The main program's frame is static if a guest's code may reach C, which would call it without one."""
    size: int = prog.WORD
    places: dict[SSAValue, Place] = field(default_factory=dict)
    offsets: dict[SSAValue, dict[SSAValue, int]] = field(default_factory=dict)


def _mapped(place: Place, change: Callable[[SSAValue], SSAValue]) -> Place:
    def index(value: Index) -> Index:
        return value if isinstance(value, int) else change(value)

    return replace(
        place,
        address=change(place.address),
        element_size=index(place.element_size),
        lowers=[*map(index, place.lowers)],
        extents=[*map(index, place.extents)],
        strides=[*map(index, place.strides)],
        table=place.table and change(place.table),
        descriptor=place.descriptor and change(place.descriptor),
    )


def open_frame(state: Lowering) -> Frame:
    """Makes the frame of a procedure that has guests."""
    code, facts = state.code, state.facts
    frame = Frame(code.symbols)
    if facts.procedure.has("program") and any(guest.is_closure for guest in facts.guests):
        frame.static_symbol = state.unit.fresh("lw.frame")
    address = state.frames[facts] = code.address_of(frame.static_symbol) if frame.static_symbol else code.slot(0)
    if facts.host:
        code.store(state.frames[facts.host], address, prog.WORD, DESCRIPTORS)

    def share(variable: SSAValue, place: Place) -> None:
        def write(value: SSAValue) -> SSAValue:
            if value not in code.symbols and value not in offsets:
                offsets[value] = frame.size
                code.store(value, code.offset(address, frame.size), prog.WORD, DESCRIPTORS)
                frame.size += prog.WORD
            return value

        if variable in state.survey.captured:
            offsets = frame.offsets[variable] = {}
            frame.places[variable] = _mapped(place, write)

    state.on_declaration = share
    return frame


def close_frame(state: Lowering, frame: Frame) -> None:
    """Gives the frame its size, now that all is in it."""
    if frame.static_symbol:
        state.unit.data(frame.static_symbol, frame.size, state.code.own_location, ("private",))
    else:
        slot = state.frames[state.facts].owner
        assert isinstance(slot, Operation)
        slot.properties["elem_type"] = bytes_type(frame.size)


def enter_hosts(state: Lowering, address: SSAValue, frames: dict[Facts, Frame]) -> None:
    """Finds the frames of a guest's hosts, and in them the variables that it names."""
    code, host = state.code, state.facts.host
    while host:
        symbol = frames[host].static_symbol
        state.frames[host] = address = code.address_of(symbol) if symbol else address
        host = host.host
        if host:
            address = code.load(address, POINTER, prog.WORD, DESCRIPTORS)
    for variable in state.facts.borrowed:
        owner = state.survey.declared_in[variable]
        state.places[variable] = _borrow(state, variable, frames[owner], state.frames[owner])


def _borrow(state: Lowering, variable: SSAValue, frame: Frame, address: SSAValue) -> Place:
    code, offsets = state.code, frame.offsets[variable]

    def read(value: SSAValue) -> SSAValue:
        if value in frame.symbols:
            return code.address_of(*frame.symbols[value])
        return code.load(code.offset(address, offsets[value]), value.type, prog.WORD, DESCRIPTORS)

    return _mapped(frame.places[variable], read)
