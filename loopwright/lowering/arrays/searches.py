"""Loops that stop at the first element that passes a test.

A loop with an exit has no vector form. So where the test is cheap, it is made on a whole block of elements at once.
"""

from __future__ import annotations

from collections.abc import Callable

from loopwright.lowering.arrays import terms
from loopwright.lowering.arrays.elements import Elements, Position
from loopwright.lowering.arrays.terms import FALSE, ZERO, Index
from loopwright.lowering.arrays.writer import Writer

SHORT = 8
"""So few elements gain nothing from vectors, or from another order."""
_BLOCK = 256
_BEYOND = 1 << 62


def gains_from_vectors(array: Elements) -> bool:
    """Whether it pays to evaluate elements that an ordinary search would not reach, or to evaluate them twice."""
    length = array.shape[0].number
    return (length is None or length > 2 * SHORT) and terms.is_cheap(array.sample)


def search(
    writer: Writer, tests: Elements, found: Callable[[Position], None], is_located: bool = True, up: bool = True
) -> None:
    """Writes `found` for the first true element. Unless that `is_located`, it is given no position."""
    if writer.unit.settings.target == "gpu" and gains_from_vectors(tests):
        _search_at_once(writer, tests, found, up)
        return
    rows = writer.nest(tests.shape[1:], tests.starts[1:], up)
    with writer.builder.scope(label := writer.label("search")), writer.loops(rows, ["sequential"]) as others:
        row = tests.line(0, others)

        def stop(position: Position) -> None:
            found(position)
            writer.leave(label)

        def scan(offset: Index, count: Index) -> None:
            nest = writer.nest([count], [row.starts[0] + offset], up)
            with writer.loops(nest, ["sequential"]) as (index,), writer.when(row.at([offset + index])):
                stop([offset + index, *others])

        if not gains_from_vectors(row):
            scan(ZERO, row.shape[0])
            return
        with writer.loops(writer.nest([(row.shape[0] + _BLOCK - 1) // _BLOCK], [ZERO], up), ["sequential"]) as (block,):
            offset = block * _BLOCK
            count = (row.shape[0] - offset).at_most(_BLOCK)
            nest, has_one = writer.nest([count], [row.starts[0] + offset]), writer.hold("has_one", FALSE)
            writer.sweep(nest, {has_one: terms.apply("or", terms.load(has_one), row.at([offset + nest.position[0]]))})
            with writer.when(terms.load(has_one), ["unlikely"]):
                if is_located:
                    scan(offset, count)
                else:
                    stop(())


def _search_at_once(writer: Writer, tests: Elements, found: Callable[[Position], None], up: bool) -> None:
    """One reduction over all elements, which can be one kernel. It finds the number of the element."""
    nest, none = writer.over(tests), Index(_BEYOND if up else -1)
    number, best = ZERO, writer.hold("first", none)
    for index, extent in reversed(list(zip(nest.position, tests.shape, strict=True))):
        number = number * extent + index
    candidate = terms.select(tests.at(nest.position), number, none)
    writer.sweep(nest, {best: terms.apply("min" if up else "max", terms.load(best), candidate)})
    with writer.when(terms.compare("ne", terms.index_in(best), none)):
        rest, position = terms.index_in(best), []
        for extent in tests.shape[:-1]:
            position.append(Index.of(terms.apply("rem", rest, extent)))
            rest = Index.of(terms.apply("div", rest, extent))
        found([*position, rest])
