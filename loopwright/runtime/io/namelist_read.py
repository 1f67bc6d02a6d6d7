"""Namelist input. The values after each name are read as a list."""

from __future__ import annotations

from loopwright.dialects.io.codes import Category
from loopwright.frontends.python.native import Record
from loopwright.runtime import scalars
from loopwright.runtime.descriptors import Descriptor, Dimension
from loopwright.runtime.io import list_read, members, scanning, structures
from loopwright.runtime.io.scanning import END
from loopwright.runtime.io.statement import Error, Statement, current
from loopwright.runtime.io.structures import Field

LARGEST_SUBSCRIPT = 1 << 50


class Selection(Record):
    """What a designator names."""

    field: Field
    data: Descriptor = Descriptor()
    has_bounds: bool
    """It is a whole array, which may be given subscripts."""
    is_element: bool
    first: int
    """Values after an element's go on into the rest of its array, so `data` is all of that."""

    def narrow(self) -> None:
        if self.is_element:
            self.data.describe_scalar(self.data.element(self.first))
        self.is_element, self.first = False, 0


def start(group: bytes) -> None:
    statement = current()
    statement.is_namelist = True
    if list_read.prepare(statement):
        _find_group(statement, group)
        while statement.has_name or not _is_at_end(statement):
            _assignment(statement)
    statement.survives()


def _take_name(statement: Statement) -> bytes:
    text = scanning.rest(statement)
    length = scanning.name_length(text)
    statement.position += length
    return text[:length]


def _accept(statement: Statement, character: int) -> bool:
    is_there = scanning.skip_spaces(statement) == character
    statement.position += is_there
    return is_there


def _find_group(statement: Statement, group: bytes) -> None:
    while (character := scanning.skip_spaces(statement)) != END:
        statement.position += 1
        if character in b"&$" and scalars.same_word(_take_name(statement), group):
            rest = scanning.rest(statement)
            if not rest or scanning.ends_value(statement, rest[0]):
                return


def _is_at_end(statement: Statement) -> bool:
    while not statement.status and scanning.is_separator(statement, scanning.skip_spaces(statement)):
        statement.position += 1
    if statement.status or _accept(statement, ord("/")):
        return True
    is_old_style = _accept(statement, ord("$"))
    if not is_old_style and not _accept(statement, ord("&")):
        return False
    word = _take_name(statement)
    if not scalars.same_word(word, b"end") and (word or not is_old_style):
        statement.fail(Error.READ_VALUE, "namelist not terminated with / or &end")
    return True


def _fail(statement: Statement, message: str, name: bytes, number: int = 0) -> None:
    """Names appear in lower case."""
    statement.token.length = 0
    if lowered := statement.extend(statement.token, len(name)):
        for index in range(len(name)):
            lowered[index] = name[index] + 32 if ord("A") <= name[index] <= ord("Z") else name[index]
        statement.fail(Error.READ_VALUE, message, number, statement.token.content)


def _assignment(statement: Statement) -> None:
    selection = Selection()
    if not _select_member(statement, selection):
        return
    while not statement.status and not _accept(statement, ord("=")):
        if _accept(statement, ord("%")):
            _select_component(statement, selection)
        elif not _accept(statement, ord("(")):
            _fail(statement, "Equal sign must follow namelist object name $", selection.field.name)
        elif selection.has_bounds:
            _select_section(statement, selection)
        else:
            _select_substring(statement, selection)
    statement.has_value = statement.is_stopped = False
    index, count = selection.first, selection.data.count()
    while index < count and not statement.status and not statement.is_stopped:
        structures.element(statement, selection.field, selection.data.element(index))
        index += 1
    if statement.status == Error.READ_VALUE and index > selection.first:
        statement.status = 0
        _fail(statement, "Bad data for namelist object $", selection.field.name)
    elif statement.repeats_left:
        _fail(statement, "Repeat count too large for namelist object $", selection.field.name)


def _select_member(statement: Statement, selection: Selection) -> bool:
    text = statement.value if statement.has_name else scanning.rest(statement)
    name = text if statement.has_name else _take_name(statement)
    statement.has_name = False
    for index in range(members.count(statement)):
        member = members.at(statement, index)
        if scalars.same_word(name, member.field.name):
            selection.field, selection.has_bounds = member.field, member.data.rank > 0
            selection.data.copy(member.data)
            return True
    length = len(name)
    while length < len(text) and text[length] not in b" \t=(%":
        length += 1
    _fail(statement, "Cannot match namelist object name $", text[:length])
    return False


def _component(record: Field, name: bytes) -> Field | None:
    """A parent is at offset zero, so the offsets of its components hold in the whole."""
    child = record.child_after(None)
    while child is not None and not scalars.same_word(name, child.name):
        if child.is_parent and (inherited := _component(child, name)) is not None:
            return inherited
        child = record.child_after(child)
    return child


def _select_component(statement: Statement, selection: Selection) -> None:
    selection.narrow()
    data, name = selection.data, _take_name(statement)
    if (component := _component(selection.field, name)) is None:
        _fail(statement, "Cannot match namelist object name $", name)
    elif component.shape.rank and data.rank:
        _fail(statement, "Multiple sub-objects with non-zero rank in namelist object $", name)
    else:
        address = data.address + component.offset
        if component.shape.rank:
            data.copy(component.shape)
        data.address, data.element_size = address, component.shape.element_size
        selection.field, selection.has_bounds = component, component.shape.rank > 0


def _number(statement: Statement, default: int) -> tuple[int, bool]:
    sign = -1 if _accept(statement, ord("-")) else 1
    _accept(statement, ord("+"))
    value, is_given = 0, False
    while (text := scanning.rest(statement)) and scalars.is_digit(text[0]):
        value, is_given = min(value * 10 + (text[0] & 15), LARGEST_SUBSCRIPT), True
        statement.position += 1
    return sign * value if is_given else default, is_given


def _subscript(statement: Statement, dimension: Dimension, name: bytes, number: int) -> tuple[int, bool]:
    """Narrows the dimension. Gives how many of its elements are skipped, and whether the subscript is a range."""
    upper, step = dimension.lower + dimension.extent - 1, 1
    first, is_given = _number(statement, dimension.lower)
    is_range = _accept(statement, ord(":"))
    last = _number(statement, upper)[0] if is_range else first
    if is_range and _accept(statement, ord(":")):
        step = _number(statement, 0)[0]
    if not step or not (is_given or is_range):
        _fail(statement, "Bad index triplet for namelist variable $", name)
    elif not dimension.lower <= first <= upper or not dimension.lower <= last <= upper:
        _fail(statement, "Index # out of range for namelist variable $", name, number)
    elif (last - first) * step < 0:
        _fail(statement, "Bad range in index # for namelist variable $", name, number)
    else:
        dimension.extent, dimension.stride = (last - first) // step + 1, dimension.stride * step
    return first - dimension.lower, is_range


def _select_section(statement: Statement, selection: Selection) -> None:
    whole, section, name = selection.data, Descriptor(), selection.field.name
    section.copy(whole)
    first, elements_before, is_section = 0, 1, False
    for index in range(whole.rank):
        skipped, is_range = _subscript(statement, section.dimensions[index], name, index + 1)
        section.address += skipped * whole.dimensions[index].stride
        first += skipped * elements_before
        elements_before *= whole.dimensions[index].extent
        is_section |= is_range
        if not _accept(statement, ord(")") if index == whole.rank - 1 else ord(",")):
            _fail(statement, "Bad number of index fields for namelist variable $", name)
    selection.has_bounds, selection.is_element = False, not is_section
    if is_section:
        whole.copy(section)
    else:
        selection.first = first


def _select_substring(statement: Statement, selection: Selection) -> None:
    selection.narrow()
    data, characters, name = selection.data, Dimension(), selection.field.name
    if selection.field.category != Category.CHARACTER:
        _fail(statement, "Qualifier for a scalar or non-character namelist object $", name)
        return
    characters.lower, characters.extent, characters.stride = 1, data.element_size, 1
    skipped, is_range = _subscript(statement, characters, name, 1)
    data.address, data.element_size = data.address + skipped, characters.extent
    if not is_range or characters.stride != 1 or not _accept(statement, ord(")")):
        _fail(statement, "Bad substring qualifier for namelist variable $", name)
