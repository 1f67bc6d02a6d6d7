"""Random loops and array statements under CLAW's low-level directives. The reference ignores the directives.

Many of the directives would change a result. A routine whose directives are refused is drawn again, so what is
tested is that nothing wrong is accepted.
"""

from itertools import count as numbers

from generators import Program
from generators.fortran import Writer, continued
from loopwright.driver import languages
from loopwright.driver.pipelines import run_pipeline
from loopwright.support.diagnostics import Refusal
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

SIZES = ["0, 3, 1", "3, 0, -1", "1, 1, 0", "2, 7, 2", "9, 4, -1", "41, 35, 1"]
"""`n`, `m` and `shift`."""
EXTENT = {"i": "n", "j": "m", "k": "2"}


class Routine(Writer):
    """Every dimension has room from -2 to three more than the greater size. `u` and `v` are work arrays."""

    def __init__(self, seed, number, attempt):
        super().__init__(seed, number, attempt)
        self.number, self.callees, self.risk = number, [], self.pick(0.05, 0.15, 0.3)
        self.written = []
        family = [self.fusion, self.interchange, self.hoist, self.hoist, self.if_extract, self.kcache, self.kcache]
        family += [self.expand, self.expand, self.extract]
        self.lines = [line for _ in range(self.pick(1, 1, 2)) for line in self.inside_another(self.pick(*family)())]

    def is_odd(self):
        return self.chance(self.risk)

    def inside_another(self, lines):
        return self.pick(*[lines] * 4, ["do step = 1, 2", *lines, "end do"], ["if (n /= 2) then", *lines, "end if"])

    def near(self, counter):
        odd = [f"{counter} - 1", f"{counter} - 1", f"{counter} + 1", f"{counter} + shift", "1", f"picks({counter})"]
        return self.pick(*odd) if self.is_odd() else counter

    def element(self, counters, names="abcu"):
        if len(counters) != 2 and (not counters or self.chance(0.7)) and names == "abcu":
            return f"{self.pick(*'xyv')}({self.near(self.pick(*counters or '1'))})"
        row, column = ([*sorted(counters), "1", "1"])[:2]
        if "j" in counters and "i" not in counters:
            row, column = column, row
        return f"{self.pick(*names)}({self.near(row)}, {self.near(column)})"

    def operand(self, counters):
        odd = ["r", "s", self.typed(self.pick("i", "j"))]
        recent = [target for around, target in self.written if around == counters][-1:]
        usual = [*[self.element(counters)] * 4, *recent * 2, "dt", *map(self.typed, counters[-1:])]
        return self.pick(*(odd if self.is_odd() else usual))

    def value(self, counters):
        return self.blend(self.operand(counters), self.operand(counters))

    def test(self, counters):
        return self.pick(*[f"{self.element(counters)} > 0"] * 2, "shift > 0", *(f"{each} > 1" for each in counters))

    def statement(self, counters):
        target, value = self.element(counters), self.value(counters)
        self.written.append((counters, target))
        odd = [[f"r = {value}"], [f"s = {self.blend('s', value)}"], [f"if ({self.test(counters)}) r = {value}"]]
        odd += [[f"call bump({target}, {value})"], [f"call bump(r, {value})"]]
        odd += [[f"if ({self.test(counters)}) {self.pick('cycle', 'cycle', 'exit')}"]] * bool(counters)
        through_scalar = [f"r = {value}", f"{target} = {self.blend('r', self.operand(counters))}"]
        usual = [*[[f"{target} = {value}"]] * 4, through_scalar, [f"if ({self.test(counters)}) {target} = {value}"]]
        return self.pick(*(odd if self.is_odd() else usual))

    def statements(self, counters):
        return [line for _ in range(self.pick(1, 1, 2)) for line in self.statement(counters)]

    def nest(self, counters, body, outer=""):
        for depth in range(len(counters), 0, -1):
            counter, around = counters[depth - 1], outer + counters[: depth - 1]
            last = EXTENT[counter]
            odd = [f"2, {last}", f"2, {last}", f"0, {last} - 1", f"{last}, 1, -1", f"1, {last}, 2", "1, picks(1)"]
            ends = self.pick(*odd, *(f"1, {each}" for each in around)) if self.is_odd() else f"1, {last}"
            body = [f"do {counter} = {ends}", *body, "end do"]
        return body

    def between(self):
        return self.pick(self.statement(""), ["r = dt + 1"], ["r = dt + 1"]) if self.is_odd() else []

    def fusion(self):
        counters = self.pick("i", "ji", "ji")
        clauses = self.pick("", "collapse(2)" * (len(counters) == 2)) + f" group(g{self.pick(1, 2, 3)})"
        lines = []
        for _ in range(self.pick(2, 2, 3)):
            swap = ["!$claw loop-interchange"] * (len(counters) == 2 and not lines and self.is_odd())
            lines += [f"!$claw loop-fusion {clauses}", *swap, *self.nest(counters, self.statements(counters))]
            lines += self.between()
        return lines

    def interchange(self):
        counters = self.pick("ij", "ji", "kji", "ikj")
        order = ", ".join(self.random.sample(counters, len(counters)))
        clauses = self.pick(f"({order})", f"({order})", "") + " parallel" * self.chance(0.3)
        return [f"!$claw loop-interchange {clauses}", *self.nest(counters, self.statements(counters))]

    def hoist(self):
        counters, lines, clauses = self.pick("i", "ji", "ji", "ij"), [], ""
        if len(counters) == 2 and self.chance(0.4):
            clauses += f" reshape(own({self.pick('0', '0', '1,1', '1,2')}))"
            lines += self.through_own(counters)
        clauses += " interchange" * (len(counters) == 2 and self.chance(0.4))
        for _ in range(self.pick(1, 2, 2, 3)):
            around = self.pick(*[""] * 3, "if", "do")
            nest = self.nest(counters, self.statements(counters + "k" * (around == "do")))
            lines += (
                self.between()
                + {
                    "": nest,
                    "if": [f"if ({self.test('')}) then", *nest, "end if"],
                    "do": self.nest("k", nest),
                }[around]
            )
        return [f"!$claw loop-hoist({', '.join(counters)}){clauses}", *lines, "!$claw end loop-hoist"]

    def through_own(self, counters):
        """`own` is not set beforehand, so only elements that the first nest sets are read."""
        read = self.pick("own(i, j)", "own(i, j)", "own(i - 1, j)", "own(i, j - 1)")
        lines = []
        for first, statement in (
            ("1", f"own(i, j) = {self.value(counters)}"),
            ("1" if read == "own(i, j)" else "2", f"{self.element(counters)} = {self.blend(read, 'dt')}"),
        ):
            lines += [*(f"do {each} = {first}, {EXTENT[each]}" for each in counters), statement, "end do", "end do"]
        return lines

    def if_extract(self):
        counters = self.pick("i", "ji")

        def test():
            return self.test(counters) if self.is_odd() else self.pick(self.test(""), "m > n", "r > 0")

        second = [f"else if ({test()}) then", *self.statements(counters)] * self.chance(0.3)
        last = ["else", *self.statements(counters)] * self.chance(0.6)
        branch = [f"if ({test()}) then", *self.statements(counters), *second, *last, "end if"]
        body = [*self.statement(counters) * self.is_odd(), *branch, *self.statement(counters) * self.is_odd()]
        inner = ["!$claw if-extract", *self.nest(counters[-1], body, counters[:-1])]
        return self.nest(counters[:-1], inner)

    def kcache(self):
        counters, name = self.pick("ij", "ij", "ji"), self.pick(*"abu")
        offsets = self.random.sample([(0, 0), (0, -1), (0, -1), (-1, 0), (0, 1), (0, -2)], self.pick(1, 2))
        lines = [
            f"!$claw kcache data({name}) offset({i}, {j}){self.pick('', ' init')}" for i, j in dict.fromkeys(offsets)
        ]
        cached = [f"{name}(i{i:+d}, j{j:+d})".replace("+0", "") for i, j in offsets]
        for _ in range(self.pick(2, 3)):
            target = self.pick(f"{name}(i, j)", self.pick(*cached), self.element(counters))
            use = f"{target} = {self.blend(self.pick(*cached), self.pick(f'{name}(i, j)', self.operand(counters)))}"
            lines += self.pick([use], [use], [use], [f"if ({self.test(counters)}) {use}"], self.statement(counters))
        return self.nest(counters, [*self.statement(counters) * self.is_odd(), *lines])

    def section(self, rank):
        def ends(last):
            odd = [f"0:{last} - 1", f"2:{last} + 1", f"{last}:1:-1", f"1 + shift:{last} + shift"]
            return self.pick(*odd) if self.chance(2 * self.risk) else f"1:{last}"

        if rank == 2:
            return f"{self.pick(*'abcu')}({ends('n')}, {ends('m')})"
        matrix, fixed = self.pick(*"abcu"), self.pick("1", "2", "shift")
        return self.pick(
            *[f"{self.pick(*'xyv')}({ends('n')})"] * 3, f"{matrix}({ends('n')}, {fixed})", f"a({fixed}, {ends('n')})"
        )

    def array_assignment(self, rank):
        odd = [self.element(""), f"(sum({self.section(1)})/99)", f"cshift({self.section(rank)}, 1)", "r"]
        other = self.pick(*odd) if self.is_odd() else self.pick(self.section(rank), "dt")
        whole = f"{self.pick('x(:)', 'y', 'v')} = {self.blend(self.pick('x', 'y(:)', 'v'), self.element(''))}"
        return whole if self.is_odd() else f"{self.section(rank)} = {self.blend(self.section(rank), other)}"

    def expand(self):
        rank = self.pick(1, 1, 2)
        clauses = self.pick("", "", " parallel", " induction(p)" * (rank == 1))
        if self.chance(0.3):
            directive = f"!$claw expand fusion group(e){clauses}"
            return [line for _ in range(2) for line in (directive, self.array_assignment(rank), *self.between())]
        block = [line for _ in range(self.pick(1, 2, 3)) for line in (self.array_assignment(rank), *self.between())]
        return [f"!$claw expand{clauses}", *block, "!$claw end expand"]

    def extract(self):
        name, (source, target) = f"part{self.number}_{len(self.callees)}", self.random.sample("xyv", 2)
        step = self.pick(*[""] * 4, ", 2")
        read = "from(l - 1)" if self.is_odd() else "from(l)"
        self.callees += [
            f"subroutine {name}(first, last, from, to, by)",
            "integer, intent(in) :: first, last",
            f"{self.kind} :: from({self.pick('-2:', '-2:*')}), to(-2:), by, r",
            "integer :: l",
            "r = by + 1",
            f"do l = first, last{step}",
            *[f"{self.pick('r', 'by')} = {self.blend('r', 'from(l)')}"] * self.is_odd(),
            f"to(l) = {self.blend(read, self.pick('r', 'to(l)', self.typed('l')))}",
            "end do",
            "end subroutine",
        ]
        fusion = " fusion group(f)" * self.chance(0.5)
        lines = [
            f"!$claw loop-extract range(l=first,last{step}) map({source}/from, {target}/to : l){fusion}",
            f"call {name}({self.pick(1, 1, 2)}, n, {source}, {target}, s)",
        ]
        return lines + ["!$claw loop-fusion group(f)", *self.nest("i", self.statements("i"))] * bool(fusion)

    def text(self):
        shown = self.pick("s", "s", "s, r", "s, r, i, j, k")
        work = self.pick("", ", digest(u, size(u)), digest(v, size(v))")
        vector, matrix = "-2:top", "-2:top, -2:top"
        return continued(
            [
                *self.callees,
                f"subroutine loops{self.number}(n, m, shift, top, a, b, c, x, y, picks)",
                "integer, intent(in) :: n, m, shift, top, picks(-2:top)",
                f"{self.kind}, dimension({self.pick(matrix, '-2:, -2:')}) :: a, b, c",
                f"{self.kind} :: x({vector}), y({self.pick(vector, '-2:')}), v({vector}), u({matrix}), own({matrix})",
                f"{self.kind} :: r, s, dt",
                "integer :: i, j, k, p, step",
                "i = 1; j = 2; k = 1; r = 1; s = 2; dt = 3; u = 4; v = 5",
                *self.lines,
                f"print '(2i4,3z17)', {self.number}, n, digest([{self.kind} :: {shown}], {len(shown.split())}){work}",
                "end subroutine",
            ]
        )


_HELPERS = """\
module loops
use base
implicit none
contains
subroutine bump(x, by)
  {kind} :: x, by
  x = (x + by)/2
end subroutine
"""

_MAIN = """\
end module
use loops
{calls}
contains
subroutine try(n, m, shift)
  integer :: n, m, shift, top, i, picks(max(n, m) + 6)
  {kind} :: a(max(n, m) + 6, max(n, m) + 6, 3), x(max(n, m) + 6, 2)
  top = max(n, m) + 3
  picks = [(mod(i*i, n + 1), i=1, size(picks))]
{cases}
end subroutine
end
"""

_CASE = """\
  call fill(a, size(a), 1); call fill(x, size(x), 2)
  call loops{number}(n, m, shift, top, a(:, :, 1), a(:, :, 2), a(:, :, 3), x(:, 1), x(:, 2), picks)
  print '(2i4,2z17)', {number}, n, digest(a, size(a)), digest(x, size(x))
"""


def is_accepted(text):
    file = SourceFile("loops.f90", text.encode())
    try:
        run_pipeline("to-source", languages.read(file, Settings(output="source", auto=False), Reading()))
    except Refusal:
        return False
    return True


def _accepted(seed, number, opening):
    texts = (Routine(seed, number, attempt).text() for attempt in numbers())
    return next(text for text in texts if is_accepted(f"{opening}{text}end module\n"))


def program(seed, count):
    writer = Writer(seed)
    opening = writer.base_module() + _HELPERS.format(kind=writer.kind)
    main = _MAIN.format(
        kind=writer.kind,
        calls="\n".join(f"call try({sizes})" for sizes in SIZES),
        cases="".join(_CASE.format(number=number) for number in range(count)),
    )
    text = "".join([opening, *(_accepted(seed, number, opening) for number in range(count)), main])
    return Program(".f90", text, ("strict", "translated"))
