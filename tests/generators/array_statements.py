"""Seeded random programs in array syntax.

Each statement starts from the same data and is followed by a line with its number and a checksum of all arrays. Values
are small whole numbers, so any order of evaluation gives the same result. Some forms are left out, or written in
an odd way, because gfortran crashes on them.
"""

import math
import textwrap

from generators import Chooser, Program

ARRAYS = {
    "a": [(-2, 11)],
    "b": [(1, 12)],
    "p": [(1, 7)],
    "heap": [(3, 14)],
    "dummy": [(0, 11)],
    "cells%v": [(1, 12)],
    "m": [(0, 7), (-3, 4)],
    "w": [(1, 8), (1, 8)],
    "pile": [(2, 9), (1, 8)],
    "box%g": [(1, 7), (0, 7)],
    "cube": [(1, 6), (0, 5), (-1, 4)],
}
"""`p` points into `a`."""
LONGEST = 6

PREAMBLE = """\
module state
  implicit none
  type :: cell
    integer(2) :: tag
    {kind} :: v
  end type
  type :: holder
    {kind}, allocatable :: g(:, :)
  end type
  {kind}, target :: a(-2:11)
  {kind} :: b(12), m(0:7, -3:4), cube(6, 0:5, -1:4), s
  {kind}, pointer :: p(:)
  {kind}, allocatable :: heap(:), pile(:, :), grown(:), sheet(:, :)
  type(cell) :: cells(12)
  type(holder) :: box
contains
  subroutine fill(x, n, salt)
    integer :: n, salt, i
    {kind} :: x(n)
    do i = 1, n
      x(i) = mod(i*i*salt + 3*i + salt, 13) - 6
    end do
  end subroutine
  integer function digest(x, n)
    integer :: n, i
    {kind} :: x(n)
    digest = n
    do i = 1, n
      digest = int(modulo(31_8*digest + int(x(i), 8), 1000003_8))
    end do
  end function
  subroutine reset(dummy, w)
    {kind} :: dummy(:), w(8, 8)
    if (.not. allocated(heap)) allocate (heap(3:14), pile(2:9, 8), box%g(7, 0:7))
    if (allocated(grown)) deallocate (grown, sheet)
    allocate (grown(0:3), sheet(-1:1, 2))
    call fill(a, 14, 1); call fill(b, 12, 2); call fill(heap, 12, 3); call fill(dummy, 12, 4)
    call fill(cells%v, 12, 5); call fill(m, 64, 6); call fill(w, 64, 7); call fill(pile, 64, 8)
    call fill(box%g, 56, 9); call fill(cube, 216, 10); call fill(grown, 4, 11); call fill(sheet, 6, 12)
    p => a(10:-2:-2)
    s = 2
  end subroutine
  subroutine report(number, dummy, w)
    integer :: number
    {kind} :: dummy(:), w(8, 8)
    print *, number, digest(a, 14), digest(b, 12), digest(heap, 12), digest(dummy, 12), digest(cells%v, 12), &
      digest(m, 64), digest(w, 64), digest(pile, 64), digest(box%g, 56), digest(cube, 216), int(s), &
      digest(grown, size(grown)), lbound(grown), digest(sheet, size(sheet)), lbound(sheet), shape(sheet)
    call reset(dummy, w)
  end subroutine
  elemental {kind} function blend(x, y)
    {kind}, intent(in) :: x, y
    blend = 2*x - y
  end function
  elemental subroutine raise(x, by)
    {kind}, intent(inout) :: x
    {kind}, intent(in) :: by
    x = x + 3*by
  end subroutine
  pure function sums(x) result(r)
    {kind}, intent(in) :: x(:)
    {kind} :: r(size(x))
    integer :: i
    do i = 1, size(x)
      r(i) = sum(x(:i))
    end do
  end function
  pure function flipped(x) result(r)
    {kind}, intent(in) :: x(:, :)
    {kind}, allocatable :: r(:, :)
    r = x(size(x, 1):1:-1, :)
  end function
end module
"""

PART = """\
subroutine part{number}(dummy, w, n, k)
  use state
  implicit none
  integer, intent(in) :: n, k
  {kind} :: dummy(0:), w(n, n)
  integer :: i, j
{body}
end subroutine
"""

PROGRAM = """\
program random_statements
  use state
  implicit none
  {kind} :: dummy(24), w(8, 8)
  call reset(dummy(::2), w)
{calls}
contains
{parts}
end program
"""


class Generator(Chooser):
    def __init__(self, seed):
        super().__init__(seed)
        self.kind = self.random.choice(["integer", "real(8)"])
        self.favourites = []

    def number(self, value):
        """Often one that only the running program knows: `k` is 3."""
        return self.pick(f"{value}", f"{value}", f"k{value - 3:+d}")

    def typed(self, integers):
        return integers if self.kind == "integer" else f"real({integers}, 8)"

    def extent(self):
        return self.pick(0, 1, 2, 3, 3, 4, 4, 5, 5, LONGEST)

    def shape(self):
        return [self.extent() for _ in range(self.pick(1, 1, 1, 2, 2, 3))]

    def subscript(self, lower, upper, extent, vectors):
        if vectors and extent and self.chance(0.1):
            return f"[{', '.join(map(self.number, self.random.sample(range(lower, upper + 1), extent)))}]"
        steps = [step for step in (1, 1, 1, 1, -1, 2, -2, 3) if abs(step) * (extent - 1) <= upper - lower]
        step = self.pick(*steps)
        reach = abs(step) * max(extent - 1, 0)
        first = self.random.randint(lower, upper - reach) + reach * (step < 0)
        last = first + step * (extent - 1)
        ends = [
            "" if end == bound and self.chance(0.7) else self.number(end)
            for end, bound in ((first, lower), (last, upper))
        ]
        return ":".join(ends) + ("" if step == 1 and self.chance(0.9) else f":{self.number(step)}")

    def section(self, shape, vectors=True, names=()):
        fitting = [name for name in names or ARRAYS if len(ARRAYS[name]) >= len(shape)]
        liked = [name for name in self.favourites if name in fitting]
        name = self.pick(*(liked if liked and self.chance(0.7) else fitting))
        self.favourites += [name, *{"a": "p", "p": "a"}.get(name, "")]
        ranged, extents = self.random.sample(range(len(ARRAYS[name])), len(shape)), iter(shape)
        subscripts = [
            self.subscript(*bounds, next(extents), vectors)
            if axis in ranged
            else self.number(self.random.randint(*bounds))
            for axis, bounds in enumerate(ARRAYS[name])
        ]
        array, field = name.removesuffix("%v"), "%v" * name.endswith("%v")
        return f"{array}({', '.join(subscripts)}){field}"

    def mask(self, shape, depth):
        test = f"{self.value(shape, depth)} {self.pick('>', '<', '/=', '>=')} {self.operand(shape, 0)}"
        return self.pick(test, test, f".not. ({test})", f"({test} .or. {self.value(shape, 0)} == 1)")

    def operand(self, shape, depth):
        return self.value(shape if self.chance(0.7) else [], depth)

    def value(self, shape, depth):
        if depth <= 0:
            return (
                self.section(shape) if shape or self.chance(0.6) else self.pick("s", self.typed("k"), self.typed("2"))
            )
        forms = [self.arithmetic, self.arithmetic, self.elemental, self.reduction, self.product, self.location]
        forms += [self.shift, self.spread, self.reshape, self.by_rank, self.by_rank] if shape else [self.inquiry]
        return self.pick(*forms)(shape, depth - 1) or self.value(shape, depth - 1)

    def arithmetic(self, shape, depth):
        one, other = self.value(shape, depth), self.operand(shape, self.pick(0, depth) // 2)
        return f"({one} {self.pick('+', '-', '+', '*')} {other})"

    def elemental(self, shape, depth):
        one, other = self.value(shape, depth), self.operand(shape, 0)
        merge = f"merge({one}, {other}, {self.mask(shape, 0)})"
        return self.pick(f"abs({one})", f"max({other}, {one})", f"blend({one}, {other})", merge)

    def reduced(self, shape, least=0):
        """The shape of an array that reduces to this one, and the arguments that do it."""
        if not shape and self.chance(0.7):
            return [max(extent, least) for extent in self.shape()], ""
        axis = self.random.randint(0, len(shape))
        return [*shape[:axis], max(self.extent(), least), *shape[axis:]], f", dim={self.number(axis + 1)}"

    def reduction(self, shape, depth):
        if len(shape) == 3 or 0 in shape:
            return None
        whole, dim = self.reduced(shape)
        array, mask = self.value(whole, depth), self.pick("", f", mask={self.mask(whole, 0)}")
        mask = "" if 0 in whole and dim else mask  # gfortran would leave the result unset.
        return self.pick(
            f"sum({array}{dim}{mask})",
            f"sum({array}{dim})",
            f"max({self.typed('-9')}, maxval({array}{dim}{mask}))",
            f"min({self.typed('9')}, minval({array}{dim}{mask}))",
            self.typed(f"count({self.mask(whole, depth)}{dim})"),
            self.typed(f"merge(1, 0, {self.pick('any', 'all')}({self.mask(whole, depth)}{dim}))"),
        )

    def location(self, shape, depth):
        if len(shape) == 3:
            return None
        whole, dim = self.reduced(shape, least=1)
        name, value = self.pick(("maxloc", ""), ("minloc", ""), ("findloc", f", {self.typed('1')}"))
        # gfortran gets `back` wrong together with a mask or a stride.
        options = self.pick("", f", mask={self.mask(whole, 0)}", ", back=.true.", ", back=k > 3")
        found = f"{name}({self.value(whole, depth)} + 1{value}{dim}{options})"
        return self.typed(found if dim else f"sum({found}*[(i, i=1, {len(whole)})])")

    def product(self, shape, depth):
        inner = max(self.extent(), 1)
        if not shape:
            return f"dot_product({self.value([inner], depth)}, {self.value([inner], 0)})"
        if len(shape) == 3 or 0 in shape:
            return None
        rows = self.pick(0, 1) if len(shape) == 1 else 1
        return f"matmul({self.value([*shape[:rows], inner], depth)}, {self.value([inner, *shape[rows:]], 0)})"

    def inquiry(self, _, depth):
        whole = self.shape()
        array, dim = self.value(whole, depth), self.number(self.random.randint(1, len(whole)))
        return self.typed(
            self.pick(f"size({array})", f"size({array}, {dim})", f"sum(ubound({array}) - 2*lbound({array}))")
        )

    def shift(self, shape, depth):
        if 0 in shape:
            return None
        axis = self.random.randrange(len(shape))
        others = shape[:axis] + shape[axis + 1 :]
        by = self.pick(
            self.number(self.pick(-1, 1)), self.number(self.random.randint(-8, 8)), f"int({self.value(others, 0)})"
        )
        boundary = self.pick("", f", boundary={self.operand(others, 0)}")
        array, dim = self.value(shape, depth), self.number(axis + 1)
        return self.pick(f"cshift({array}, {by}, {dim})", f"eoshift({array}, {by}{boundary}, dim={dim})")

    def spread(self, shape, depth):
        axis = self.random.randrange(len(shape))
        source = self.value(shape[:axis] + shape[axis + 1 :], depth)
        return None if 0 in shape else f"(spread({source}, {self.number(axis + 1)}, {self.number(shape[axis])}) + 0)"

    def reshape(self, shape, depth):
        whole = self.pick(shape[::-1], [extent + 1 for extent in shape if extent < LONGEST] or [1], self.shape())
        order = self.random.sample(range(1, len(shape) + 1), len(shape))
        options = f", pad={self.value([2], 0)}" * (math.prod(whole) < math.prod(shape))
        options += self.pick("", "", f", order=[{', '.join(map(self.number, order))}]")
        return (
            None
            if 0 in whole + shape
            else f"reshape({self.value(whole, depth)}, [{', '.join(map(self.number, shape))}]{options})"
        )

    def by_rank(self, shape, depth):
        if 0 in shape:
            return None
        size = math.prod(shape)
        unpack = f"unpack([({self.typed('i')}, i=1, {size})], {self.mask(shape, depth)}, {self.operand(shape, 0)})"
        if len(shape) == 2:
            return self.pick(
                f"transpose({self.value(shape[::-1], depth)})", f"flipped({self.value(shape, depth)})", unpack
            )
        if len(shape) == 3:
            return unpack
        cut, first = self.random.randint(0, size), self.random.randint(1, 6)
        return self.pick(
            f"sums({self.value(shape, depth)})",
            f"[{self.value([cut], depth)}, {self.value([size - cut], 0)}]",
            f"[{', '.join(self.value([], 0) for _ in range(size))}]",
            f"[(b(j) - j, j={self.number(first + size - 1)}, {self.number(first)}, -1)]",
            f"[(sum(m(:, j - 3)), j=1, {self.number(size)})]",
            f"pack({self.value(shape, depth)}, {self.mask(shape, 0)}, {self.value(shape, 0)})",
            unpack,
        )

    def assignment(self, shape, depth=None):
        target = self.section(shape)
        return f"{target} = {self.operand(shape, self.pick(0, 1, 1, 2, 2, 3) if depth is None else depth)}"

    def where(self, shape, nesting=1):
        target = self.section(shape, vectors=False)

        def part():
            if nesting and self.chance(0.15):
                return self.where(shape, nesting - 1)
            return self.pick(
                self.assignment(shape, self.pick(0, 1)), *[f"{target} = {target} + {self.operand(shape, 0)}"] * 2
            )

        lines = [
            f"where ({self.pick(f'{target} > 0', self.mask(shape, 1))})",
            *(part() for _ in range(self.pick(1, 1, 2))),
        ]
        lines += [f"elsewhere ({self.mask(shape, 0)})", part()] * self.chance(0.3)
        return "\n".join([*lines, *["elsewhere", part()] * self.chance(0.5), "end where"])

    def forall(self, _):
        def at():
            return self.pick("i", "i", "i + 1", "7 - i", "k", "j", "j", "j + 1")

        def read():
            return self.pick(f"w({at()}, {at()})", f"b({at()})", f"a({at()})", f"p({at()})", f"sum(w({at()}, :))")

        def masked(counters):
            return self.pick(counters, f"{counters}, {read()} > 0")

        outer, inner = self.pick("i=1:6", "i=k + 2:1:-2", "i=2:k + 2"), self.pick("j=1:5", "j=k:6")
        cell = f"w({self.pick('i, j', 'j, i', 'i + 1, j')}) = {read()} + {read()}"
        row = self.pick(f"w(i, 1:4) = w({at()}, 2:5)", f"b(i) = {read()}", f"a(i + 1) = {read()}", "w(:, i) = w(i, :)")
        row = row.replace("j", "i")
        forms = [
            f"forall ({masked(f'{outer}, {inner}')}) {cell}",
            f"forall ({masked(f'{outer}, {inner}')})\n{cell}\nw(j, i) = {read()}\nend forall",
            f"forall ({masked(outer).replace('j', 'i')}) {row}",
            f"forall ({outer})\n{row}\nforall ({self.pick(masked(inner), 'j=1:i')}) {cell}\nend forall",
            f"forall ({outer})\nwhere (w(:, i) > 0) w(:, i) = w(:, {at().replace('j', 'i')}) - 1\n{row}\nend forall",
        ]
        return self.pick(*forms)

    def reallocation(self, shape):
        name, shape = ("grown", shape[:1]) if len(shape) != 2 else ("sheet", shape)
        itself = (
            ["[grown, s]", "grown(3:1:-1)", "pack(grown, grown > 0)", "grown + sums(grown)", "heap", "cshift(grown, k)"]
            if name == "grown"
            else ["transpose(sheet)", "sheet(0:, :)", "flipped(sheet)", "matmul(sheet, transpose(sheet))", "pile"]
        )
        return f"{name} = {self.pick(self.value(shape, self.pick(0, 1, 2)), self.pick(*itself))}"

    def call(self, shape):
        target = self.section(shape, vectors=False)
        return self.pick(
            f"call fill({target}, {math.prod(shape)}, 5)",
            f"call raise({target}, {self.typed('k')})",
            f"s = digest({self.value(shape, 1)}, {math.prod(shape)})",
        )

    def statement(self):
        self.favourites = []
        forms = [self.assignment] * 5 + [self.where, self.forall, self.reallocation, self.call]
        return self.pick(*forms, lambda _: f"s = {self.value([], 2)}")(self.shape())


def continued(line):
    return " &\n    ".join(textwrap.wrap(f"  {line}", 110, break_long_words=False, break_on_hyphens=False))


def program(seed, count):
    generator = Generator(seed)
    lines = [f"{generator.statement()}\ncall report({number}, dummy, w)" for number in range(count)]
    bodies = ["\n".join(map(continued, "\n".join(lines[at : at + 10]).split("\n"))) for at in range(0, count, 10)]
    parts = [PART.format(number=number, kind=generator.kind, body=body) for number, body in enumerate(bodies)]
    calls = "\n".join(f"  call part{number}(dummy(::2), w, 8, 3)" for number in range(len(parts)))
    text = PREAMBLE.format(kind=generator.kind) + PROGRAM.format(kind=generator.kind, calls=calls, parts="".join(parts))
    return Program(".f90", text, ("unoptimised", "default"))
