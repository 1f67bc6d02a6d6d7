"""Seeded random runs of stencils, for fusion.

Each routine is called on several sizes, from none to several blocks, and followed by a checksum of its arrays.
"""

from generators import Chooser, Program

SIZES = {1: ["0", "1", "3", "70"], 2: ["0, 2", "3, 1", "2, 3", "19, 34", "5, 101"], 3: ["2, 1, 3", "9, 4, 27"]}
COUNTERS, EXTENTS = "ijk", ["l", "m", "n"]


class Routine(Chooser):
    def __init__(self, seed, number):
        super().__init__(seed, number)
        self.number = number
        self.rank = self.pick(1, 2, 2, 2, 3)
        self.extents = EXTENTS[: self.rank]
        self.defined = ["a", "b", "c"]

    def part(self, name, margins, offsets, as_loop):
        if as_loop:
            return f"{name}({', '.join(f'{i}{by:+d}' for i, by in zip(COUNTERS, offsets, strict=False))})"
        ranges = [
            f"{1 + low + by}:{extent}{by - high:+d}" if low or high else ":"
            for extent, (low, high), by in zip(self.extents, margins, offsets, strict=True)
        ]
        return name if set(ranges) == {":"} else f"{name}({', '.join(ranges)})"

    def value(self, margins, as_loop):
        reads = [
            self.part(
                self.pick(*self.defined, self.defined[-1]),
                margins,
                [self.pick(0, self.random.randint(-low, high)) for low, high in margins],
                as_loop,
            )
            for _ in range(self.pick(1, 2, 3))
        ]
        return (
            f"iand({' + '.join(f'{self.pick(1, 3, 5)}*{read}' for read in reads)} + {self.pick('1', 's', '2*r')}, 1023)"
        )

    def sweep(self, target, margins):
        as_loop = self.random.random() < 0.25
        assignment = f"{self.part(target, margins, [0] * self.rank, as_loop)} = {self.value(margins, as_loop)}"
        loops = zip(COUNTERS, self.extents, margins, strict=False)
        heads = [f"do {i} = {1 + low}, {extent} - {high}" for i, extent, (low, high) in loops][::-1]
        return [*heads, assignment, *["end do"] * self.rank] if as_loop else [assignment]

    def through_reallocation(self, target, margins):
        part = self.part(target, margins, [0] * self.rank, False)
        return [f"v = {self.value(margins, False)}", f"{part} = iand(3*v + {self.value(margins, False)}, 1023)"]

    def masked(self, target, margins):
        part = self.part(target, margins, [0] * self.rank, False)
        return [f"where ({self.value(margins, False)} > 300) {part} = {self.value(margins, False)}"]

    def shifted(self, target, _):
        shift, source = self.pick("cshift", "eoshift"), self.pick(*self.defined)
        by, dim = self.pick(-2, -1, 1, 2), self.random.randint(1, self.rank)
        return [f"{target} = iand({shift}({source}, {by}, dim={dim}) + 3*{self.pick(*self.defined)}, 1023)"]

    def statement(self):
        target, whole = self.pick("a", "b", "c", "t", "w"), [(0, 0)] * self.rank
        margins = self.pick(whole, [self.pick((0, 0), (1, 1), (1, 0), (0, 2)) for _ in whole])
        if self.random.random() < 0.15:
            return [self.pick(f"s = mod(sum({self.value(margins, False)}), 7)", "r = mod(r + s, 5)", "r = s + 1")]
        if target in self.defined:
            forms = [self.sweep] * 5 + [self.through_reallocation, self.masked, self.shifted]
            return self.pick(*forms)(target, margins)
        lines = [f"{target} = 0"] * (margins != whole) + self.sweep(target, margins)
        self.defined.append(target)
        return lines

    def text(self):
        body = [line for _ in range(self.random.randint(2, 7)) for line in self.statement()]
        body = ["do step = 1, 3", *body, "end do"] if self.random.random() < 0.25 else body
        extents, colons = ", ".join(self.extents), ", ".join(":" * self.rank)
        return [
            f"subroutine sweeps{self.number}(a, b, c, s, {extents})",
            f"integer, intent(in) :: {extents}",
            f"integer, dimension({self.pick(extents, colons)}) :: a, b, c",
            f"integer :: s, r, step, i, j, k, t({extents})",
            f"integer, allocatable :: v({colons}), w({colons})",
            f"allocate (w({extents}))",
            "r = 3",
            *body,
            "s = s + r",
            "end subroutine",
            f"subroutine run{self.number}({extents})",
            f"integer :: {extents}, s, i",
            f"integer, dimension({extents}) :: a, b, c",
            *(f"{name} = reshape([(mod(i*i + {by}*i, 97), i=1, size(a))], shape(a))" for by, name in enumerate("abc")),
            "s = 1",
            f"call sweeps{self.number}(a, b, c, s, {extents})",
            f"print *, {self.number}, s, digest(a, size(a)), digest(b, size(a)), digest(c, size(a))",
            "end subroutine",
        ]


DIGEST = """\
integer function digest(x, n)
integer :: n, x(n), i
digest = 0
do i = 1, n
digest = mod(31*digest + x(i), 1000003)
end do
end function"""


def program(seed, count):
    routines = [Routine(seed, number) for number in range(count)]
    calls = [f"call run{each.number}({size})" for each in routines for size in SIZES[each.rank]]
    lines = ["module sweeps", "contains", DIGEST, *(line for each in routines for line in each.text()), "end module"]
    return Program(".f90", "\n".join([*lines, "use sweeps", *calls, "end", ""]), ("default", "other-machine"))
