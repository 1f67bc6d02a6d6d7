"""Run-time tests of what a schedule assumes: that arrays lie apart, and that subscripts stay inside their rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial, reduce

from xdsl.dialects.builtin import i1, i32, i64
from xdsl.ir import SSAValue

from loopwright.analysis.places import is_pointer_step
from loopwright.analysis.polyhedral.dependences import are_alike_owners
from loopwright.analysis.polyhedral.expressions import (
    TRUE,
    ZERO,
    Condition,
    Expr,
    all_of,
    any_of,
    at_least,
    cases_of,
    extreme,
    named,
    symbol,
)
from loopwright.analysis.polyhedral.invariants import may_fault
from loopwright.analysis.polyhedral.model import Array, Hopes, spelling_of
from loopwright.analysis.polyhedral.sets import condition_of, expression_of, image, range_of, union
from loopwright.dialects import prog
from loopwright.lowering.looptransform.generation.site import Site, Subscript, is_fortran, linearised
from loopwright.lowering.ranges import trip_count

_Ends = tuple[Expr, Expr] | None
_MOST_UNRELATED = 3
_ABOVE_ALL_ADDRESSES = (1 << 63) - 1


class Footprint:
    """A box around what a nest touches of an array. A dimension without ends stands for all of it."""

    def __init__(self, array: Array) -> None:
        self.array = array
        references = array.references
        self.is_touched = condition_of(union(image(each.depth, each.domain, []) for each in references))
        self.ends = (
            self._packed_ends() if array.is_packed else [self._ends(k) for k in range(len(references[0].subscripts))]
        )
        if array.strides:
            lows, highs = (
                linearised(array, [each[side] for each in self.ends[-len(array.strides) :] if each]) for side in (0, 1)
            )
            self.ends[-len(array.strides) :] = [(lows[0], highs[0])]

    def _ends(self, dimension: int) -> _Ends:
        uses = {(each.depth, each.domain, each.piecewise[dimension]): None for each in self.array.references}
        if any(subscript is None for _, _, subscript in uses):
            return None
        by_parameters = defaultdict(list)
        for depth, domain, subscript in uses:
            for when, value in cases_of(subscript) or ():
                parameters = frozenset(name for name in value.symbols if name[0] != "c")
                by_parameters[parameters].append(image(depth, domain & when, [value]))
        if len(by_parameters) <= _MOST_UNRELATED or dimension < self.array.rows:
            return range_of(union(each for group in by_parameters.values() for each in group), 0)
        # isl would go through every order that the offsets can have. A group that is not touched only widens the box.
        ranges = [ends for group in by_parameters.values() if (ends := range_of(union(group), 0))]
        if len(ranges) < len(by_parameters):
            return None
        return extreme("min", (low for low, _ in ranges)), extreme("max", (high for _, high in ranges))

    def _packed_ends(self) -> list[_Ends]:
        """Its subscript grows from the first iteration to the last."""
        ordered = sorted(
            self.array.references, key=lambda each: each.subscripts[0].constant if each.subscripts[0] else 0
        )
        loops = ordered[0].statement.loops
        times = [each.counter * each.step for each in loops]
        points = image(len(loops), loops[-1].parts[0].domain, times)
        ends = []
        for reference, corner in (
            (ordered[0], points.lexmin_pw_multi_aff()),
            (ordered[-1], points.lexmax_pw_multi_aff()),
        ):
            counters = [expression_of(corner.get_pw_aff(loop.depth)) * loop.step for loop in loops]
            assert reference.written[0] is not None
            ends.append(reference.written[0].substitute(named("c", counters)))
        return [(ends[0], ends[1])]

    @property
    def may_fall(self) -> bool:
        """Whether a greater subscript may be at a lower address."""
        root = self.array.root.owner
        is_described = (
            isinstance(root, prog.VariableOp)
            and root.passing is not None
            and root.passing.data == prog.Passing.DESCRIPTOR
        )
        steps = [step for step in self.array.steps if not isinstance(step, int)]
        return is_described or isinstance(root, prog.AssociateOp) or any(map(is_pointer_step, steps))

    def bytes_touched(self, site: Site, rows: Sequence[Expr]) -> tuple[SSAValue, SSAValue]:
        """Variables with the first address of one row, and the one past its last."""
        builder, ends = site.builder, self.ends[len(rows) :]

        def place(sides: Iterable[int]) -> SSAValue:
            inner = [_end(site, each, side) for each, side in zip(ends, sides, strict=True)]
            return site.place_in(self.array, [*map(site.subscript, rows), *inner])

        def address(sides: Iterable[int]) -> SSAValue:
            return builder.convert(builder.inquire(prog.Inquiry.ADDRESS, place(sides)), i64)

        def farthest(side: int) -> SSAValue:
            if not self.may_fall or not ends:
                return address([side] * len(ends))
            corners = ([int(k == dimension) for k in range(len(ends))] for dimension in range(len(ends)))
            spans = (builder.apply("sub", address(corner), address([0] * len(ends))) for corner in corners)
            moves = [builder.apply("max" if side else "min", span, 0) for span in spans]
            return reduce(partial(builder.apply, "add"), moves, address([0] * len(ends)))

        def past_end() -> SSAValue:
            size = prog.size_of(prog.element_of(prog.content_of(self.array.references[0].access.place)))
            is_whole = size is not None and all(each.is_exact or None in each.written for each in self.array.references)
            return builder.apply(
                "add",
                farthest(1),
                size if size and is_whole else builder.inquire(prog.Inquiry.ELEMENT_SIZE, place([0] * len(ends))),
            )

        name = self.array.spelling
        return builder.temporary(f"{name}_begin", lambda: farthest(0)), builder.temporary(f"{name}_end", past_end)

    def hull(self, site: Site) -> tuple[SSAValue, SSAValue, SSAValue]:
        """Variables with the first and the last address of all rows, and whether one starts before another's end."""
        builder, name = site.builder, self.array.spelling
        lowest = builder.temporary(f"{name}_lowest", partial(builder.constant, _ABOVE_ALL_ADDRESSES))
        highest = builder.temporary(f"{name}_highest", partial(builder.constant, 0))
        is_mixed = _flag(site, f"{name}_is_mixed")
        _set_flag(builder, is_mixed, partial(builder.constant, False, i1))
        with self.each_row(site, "q") as (inner, rows):
            begin, end = self.bytes_touched(inner, rows)
            with builder.if_(lambda: builder.apply("lt", builder.load(begin), builder.load(highest))):
                _set_flag(builder, is_mixed, partial(builder.constant, True, i1))
            builder.set(lowest, lambda: builder.apply("min", builder.load(lowest), builder.load(begin)))
            builder.set(highest, lambda: builder.apply("max", builder.load(highest), builder.load(end)))
        return lowest, highest, is_mixed

    @contextmanager
    def each_row(self, site: Site, letter: str) -> Iterator[tuple[Site, list[Expr]]]:
        rows = []
        with ExitStack() as loops:
            for index in range(self.array.rows):
                variable = site.builder.variable("row", i64)
                loop = loops.enter_context(site.builder.loop(variable, partial(self._row_bounds, site, index)))
                loop.add_flags("guard")
                site = site.counting(f"{letter}{index}", variable)
                rows.append(symbol(f"{letter}{index}"))
            yield site, rows

    def _row_bounds(self, site: Site, level: int) -> list[SSAValue | int]:
        """Rows that are not sure to be reached may lie outside their table."""
        builder, ends = site.builder, self.ends[level]
        if ends is not None and self.array.has_sure_rows:
            return [site.integer(ends[0], i64), site.integer(ends[1], i64), 1]
        lower, upper = (builder.inquire(each, self.array.root, 0) for each in (prog.Inquiry.LOWER, prog.Inquiry.UPPER))
        if ends is None:
            return [lower, upper, 1]
        return [
            builder.apply("max", site.integer(ends[0], i64), lower),
            builder.apply("min", site.integer(ends[1], i64), upper),
            1,
        ]

    def listed(self, site: Site) -> tuple[SSAValue, SSAValue, SSAValue]:
        """Variables with the first address of each row, with how many there are, and with the size of each."""
        builder, name = site.builder, self.array.spelling

        def bounds() -> list[prog.Operand]:
            ranges = (map(builder.operand, self._row_bounds(site, k), [i64] * 3) for k in range(self.array.rows))
            return [0, reduce(partial(builder.apply, "mul"), (trip_count(builder, *each) for each in ranges))]

        starts = builder.variable(f"{name}_starts", prog.array([None], i64), bounds)
        count, size = (builder.temporary(f"{name}_{each}", partial(builder.constant, 0)) for each in ("rows", "size"))
        with self.each_row(site, "q") as (inner, rows):
            begin, end = self.bytes_touched(inner, rows)
            with builder.statement():
                builder.store(builder.load(begin), builder.element(starts, builder.load(count)))
                builder.store(builder.apply("sub", builder.load(end), builder.load(begin)), size)
                builder.store(builder.apply("add", builder.load(count), 1), count)
        return starts, count, size


def _end(site: Site, ends: _Ends, side: int) -> Subscript:
    if ends is not None:
        return site.subscript(ends[side])
    return partial(site.builder.inquire, prog.Inquiry.UPPER if side else prog.Inquiry.LOWER)


class Guard:
    """The tests run in stages, since a later one may read what only an earlier one shows to exist."""

    def __init__(
        self, hopes: Hopes, linear: Sequence[Array], apart: Sequence[tuple[Array, Array]], dense: Iterable[Array]
    ) -> None:
        """The `dense` arrays must have their first subscript run through neighbours in memory."""
        self.dense = list(dense)
        self.owners = [pair for pair in apart if are_alike_owners(*pair)]
        self.apart, self.unwritten = [pair for pair in apart if pair not in self.owners], hopes.unwritten
        arrays = [*(each for pair in self.apart for each in pair), *(array for _, array in hopes.unwritten)]
        self.footprints = {array: Footprint(array) for array in dict.fromkeys(arrays)}
        rising = (
            at_least(stride, 0)
            for array in self.footprints
            for stride in array.strides
            if array.rows_hold == TRUE or array not in linear
        )
        risky = (each.is_touched for array, each in self.footprints.items() if array.rows or may_fault(array.root))
        self.condition = all_of([hopes.no_wrap, *(array.rows_hold for array in linear), *rising, *risky])

    @property
    def symbols(self) -> set[str]:
        ends = (end for each in self.footprints.values() for ends in each.ends for end in ends or ())
        return {name for each in (self.condition, *ends) for name in each.symbols}

    def write(self, site: Site, preconditions: Sequence[Condition]) -> Callable[[], SSAValue] | None:
        """Writes what must come before the branch, and gives its test; None if there is nothing to test."""
        builder = site.builder
        conditions = dict.fromkeys([*preconditions, self.condition])
        stages = [partial(site.condition, each) for each in conditions if each != TRUE]
        stages += [partial(self._are_dense, site)] if self.dense else []
        stages += [partial(self._owners_differ, builder)] if self.owners else []
        if not self.footprints and len(stages) <= 1:
            return stages[0] if stages else None
        if not stages and not any(array.rows for array in self.footprints):
            return self._blocks_apart(site)
        safe = _flag(site, "is_safe")
        record, passed = partial(_set_flag, builder, safe), partial(_is_set, builder, safe)
        record(stages[0] if stages else partial(site.condition, TRUE))
        for stage in stages[1:]:
            with builder.if_(passed):
                record(stage)
        if self.footprints:
            with builder.if_(passed):
                record(self._blocks_apart(site))
                self._rows_apart(site, lambda: record(partial(builder.constant, False, i1)))
        return passed

    def _owners_differ(self, builder: prog.Builder) -> SSAValue:
        def address(array: Array) -> SSAValue:
            return builder.convert(builder.inquire(prog.Inquiry.ADDRESS, array.root), i64)

        tests = (builder.apply("ne", *map(address, pair)) for pair in self.owners)
        return reduce(partial(builder.apply, "and"), tests)

    def _are_dense(self, site: Site) -> SSAValue:
        builder = site.builder

        def is_dense(array: Array) -> SSAValue:
            element = site.place_in(array, [site.subscript(ZERO)] * len(array.references[0].written)).owner
            assert isinstance(element, prog.ElementOp)
            stride = builder.inquire(prog.Inquiry.STRIDE, element.base, 0)
            return builder.apply("eq", stride, prog.size_of(prog.content_of(element.place)) or 0)

        return reduce(partial(builder.apply, "and"), map(is_dense, self.dense))

    def _blocks_apart(self, site: Site) -> Callable[[], SSAValue]:
        builder = site.builder
        self.blocks = {array: each.bytes_touched(site, []) for array, each in self.footprints.items() if not array.rows}
        pairs = [(self.blocks[one], self.blocks[other]) for one, other in self.apart if not one.rows and not other.rows]
        numbers = {place: _bytes_of(builder, place) for place in dict.fromkeys(place for place, _ in self.unwritten)}
        pairs += [(numbers[place], self.blocks[array]) for place, array in self.unwritten]

        def test() -> SSAValue:
            tests = [_are_apart(builder, *pair) for pair in pairs] or [builder.constant(True, i1)]
            return reduce(partial(builder.apply, "and"), tests)

        return test

    def _rows_apart(self, site: Site, fail: Callable[[], None]) -> None:
        """Rows are compared one with another only if they are out of order, or lie among those of another array."""
        builder = site.builder
        hulls = {array: each.hull(site) for array, each in self.footprints.items() if array.rows}
        spans = self.blocks | {array: hull[:2] for array, hull in hulls.items()}
        for one, other in (pair for pair in self.apart if pair[0].rows or pair[1].rows):
            is_mixed = (
                partial(_is_set, builder, hulls[one][2])
                if one is other
                else partial(_overlap, builder, spans[one], spans[other])
            )
            settings = site.parameters.nest.settings
            may_sort = one.rows and other.rows and site.parameters.is_native and settings.target != "gpu"
            with builder.if_(is_mixed):
                (self._sort_rows if may_sort else self._compare_rows)(site, one, other, fail)

    def _sort_rows(self, site: Site, one: Array, other: Array, fail: Callable[[], None]) -> None:
        builder, lists = site.builder, [self.footprints[each].listed(site) for each in dict.fromkeys((one, other))]

        def meet() -> SSAValue:
            given = [each for starts, *numbers in lists for each in (starts, *map(builder.load, numbers))]
            symbol = "lw_rows_meet_each_other" if one is other else "lw_rows_meet"
            return builder.call(symbol, *given, result=i32, flags=["pure", "infallible"]).results[0]

        found = builder.temporary("meet", meet)
        with builder.if_(lambda: builder.apply("ne", builder.load(found), 0), flags=["unlikely"]):
            fail()

    def _compare_rows(self, site: Site, one: Array, other: Array, fail: Callable[[], None]) -> None:
        """A block of memory is one row."""
        builder, spans, positions = site.builder, [], []
        with ExitStack() as loops:
            for array, letter in ((one, "q"), (other, "r")):
                site, rows = loops.enter_context(self.footprints[array].each_row(site, letter))
                spans.append(self.footprints[array].bytes_touched(site, rows) if rows else self.blocks[array])
                positions.append(rows)
            if one is other:
                differ = any_of(at_least(a, b + 1) for a, b in zip(*positions, strict=True))
                loops.enter_context(builder.if_(partial(site.condition, differ)))
            with builder.if_(partial(_overlap, builder, *spans), flags=["unlikely"]):
                fail()


def _flag(site: Site, spelling: str) -> SSAValue:
    return site.builder.variable(spelling, prog.logical(4) if is_fortran(site.parameters.nest.ops[0]) else i1)


def _set_flag(builder: prog.Builder, flag: SSAValue, test: Callable[[], SSAValue]) -> None:
    builder.set(flag, lambda: builder.convert(test(), prog.content_of(flag)))


def _is_set(builder: prog.Builder, flag: SSAValue) -> SSAValue:
    return builder.convert(builder.load(flag), i1)


def _bytes_of(builder: prog.Builder, place: SSAValue) -> tuple[SSAValue, SSAValue]:
    name, size = spelling_of(place), prog.size_of(prog.content_of(place)) or prog.WORD
    begin = builder.temporary(
        f"{name}_begin", lambda: builder.convert(builder.inquire(prog.Inquiry.ADDRESS, builder.copy(place)), i64)
    )
    return begin, builder.temporary(f"{name}_end", lambda: builder.apply("add", builder.load(begin), size))


def _are_apart(builder: prog.Builder, one: tuple[SSAValue, SSAValue], other: tuple[SSAValue, SSAValue]) -> SSAValue:
    tests = [builder.apply("le", builder.load(a[1]), builder.load(b[0])) for a, b in ((one, other), (other, one))]
    return builder.apply("or", *tests)


def _overlap(builder: prog.Builder, one: tuple[SSAValue, SSAValue], other: tuple[SSAValue, SSAValue]) -> SSAValue:
    return builder.apply("not", _are_apart(builder, one, other))
