"""Tables whose cells follow the one before them in their row, as in alignments, and scalars that iterations hand on.
Some have tests that a scan cannot foresee, and values at the ends of their type. Even seeds are C."""

from generators import Chooser, Program

SIZES = [(3, 0), (2, 1), (3, 16), (2, 17), (5, 33), (4, 64), (9, 131)]


class C:
    SUFFIX, KINDS = ".c", ("int", "int", "int", "long", "short", "unsigned", "unsigned char")
    UNEQUAL, END = "!=", ";"
    PROGRAM = """\
#include <stdio.h>
#define max(a, b) ((a) > (b) ? (a) : (b))
#define min(a, b) ((a) < (b) ? (a) : (b))
#define merge(a, b, c) ((c) ? (a) : (b))
{routines}
int main(void) {{
{calls}
}}
"""
    ROUTINE = """
void loops{number}(int n, int m, int gap, {kind} t[][140], {kind} *e, const int *a, const int *far, float *r) {{
  {kind} best = 0, v, w;
  int at = -1;
  for (int i = 1; i <= n; i++) {{
    {kind} f = 1, d = e[0], dd = 2;
    float left = 0, right;
    for (int j = {header}) {{
{body}
    }}
    e[0] = d; t[i][139] = f; t[i][138] = dd; r[0] = left;
  }}
  printf("%ld %d ", (long)best, at);
}}
static void try{number}(int n, int m) {{
  {kind} t[10][140], e[140];
  int a[140], far[140];
  float r[140];
  long total = 0;
  for (int j = 0; j < 140; j++) {{
    e[j] = j % 5, a[j] = j * j / 3 % 4, r[j] = j % 7;
    far[j] = j % 23 == 5 ? -2147483647 : j % 37 == 7 ? 2147483647 : j % 50;
    for (int i = 0; i < 10; i++) t[i][j] = (i + j) % 11;
  }}
  loops{number}(n, m, 2, t, e, a, far, r);
  for (int j = 0; j < 1400; j++) total = (total * 31 + t[j / 140][j % 140] + e[j % 140] + (long)r[j % 140]) % 1000003;
  printf("%ld\\n", total);
}}"""
    CALL = "  try{}({}, {});"
    HEADERS = ("1; j <= m; j++", "m; j >= 1; j--")

    def element(self, name, *subscripts):
        return name + "".join(f"[{each}]" for each in subscripts)

    def branch(self, test, then, otherwise):
        return [f"if ({test}) {{", *then, *["} else {"] * bool(otherwise), *otherwise, "}"]


class Fortran:
    SUFFIX, KINDS = ".f90", ("integer",)
    UNEQUAL, END = "/=", ""
    PROGRAM = "{routines}\nprogram main\n{calls}\nend\n"
    ROUTINE = """
subroutine try{number}(n, m)
  integer :: t(0:139, 0:9), e(0:139), a(0:139), far(0:139), best, v, w, at, f, d, dd, gap, total
  real :: r(0:139), left, right
  do j = 0, 139
    e(j) = mod(j, 5); a(j) = mod(j*j/3, 4); r(j) = mod(j, 7); t(j, :) = mod([(i, i = 0, 9)] + j, 11)
    far(j) = merge(-2147483647, merge(2147483647, mod(j, 50), mod(j, 37) == 7), mod(j, 23) == 5)
  end do
  best = 0; at = -1; total = 0; gap = mod(n, 3)
  do i = 1, n
    f = 1; d = e(0); dd = 2; left = 0
    do j = {header}
{body}
    end do
    e(0) = d; t(139, i) = f; t(138, i) = dd; r(0) = left
  end do
  do j = 0, 1399
    total = mod(total*31 + t(mod(j, 140), j/140) + e(mod(j, 140)) + int(r(mod(j, 140))), 1000003)
  end do
  print *, best, at, total
end"""
    CALL = "  call try{}({}, {})"
    HEADERS = ("1, m", "m, 1, -1")

    def element(self, name, *subscripts):
        return f"{name}({', '.join(reversed(subscripts))})"

    def branch(self, test, then, otherwise):
        return [f"if ({test}) then", *then, *["else"] * bool(otherwise), *otherwise, "end if"]


class Recurrence(Chooser):
    def __init__(self, language, *seed):
        super().__init__(*seed)
        self.language = language
        self.is_backward, self.extreme = self.chance(0.25), self.pick("min", "max")
        behind, ahead = ("j + 1", "j - 1") if self.is_backward else ("j - 1", "j + 1")
        element = language.element
        if self.chance(0.6):
            self.own, self.before = element("t", "i", "j"), element("t", "i", behind)
            self.others = [element("t", "i - 1", each) for each in ("j", behind, ahead)]
        else:
            self.own, self.before = element("e", "j"), element("e", behind)
            self.others = [self.own, "d", element("e", ahead)]
        self.others += ["dd", "f"] * self.chance(0.3)

    def set(self, target, value):
        return [f"{target} = {value}{self.language.END}"]

    def matches(self):
        element = self.language.element
        return f"{element('a', 'j')} {self.pick('==', self.language.UNEQUAL, '>')} {self.pick(element('a', 'i'), '1')}"

    def plus(self, value):
        cost = self.pick("1", "3", "gap", "gap", self.language.element("a", "j"), f"merge(2, 1, {self.matches()})")
        return self.pick(value, *[f"({value} {self.pick('+', '-')} {cost})"] * 3)

    def other(self):
        return self.plus(self.pick(*self.others))

    def choice(self, target, one, other):
        """The extreme of two values, in one of the ways that people write it."""
        one, other = self.random.sample([one, other], 2)
        wins = self.pick(">", ">=") if self.extreme == "max" else self.pick("<", "<=")
        return self.pick(
            *[self.set(target, self.plus(f"{self.extreme}({one}, {other})"))] * 2,
            self.language.branch(f"{one} {wins} {other}", self.set(target, one), self.set(target, self.plus(other))),
            self.set("w", one)
            + self.language.branch(f"{other} {wins} w", self.set("w", other), [])
            + self.set(target, "w"),
        )

    def cell(self, target):
        lines = self.choice(target, self.plus(self.before), f"{self.extreme}({self.other()}, {self.other()})")
        test = self.pick(self.matches(), self.matches(), f"{self.before} > {self.pick(*self.others)}", "j > 3")
        return self.pick(
            lines,
            lines,
            self.language.branch(test, self.set(target, self.other()), lines),
            self.language.branch(
                test, lines, self.set(target, self.other()) * (target != self.own or self.chance(0.5))
            ),
        )

    def body(self):
        language, element = self.language, self.language.element
        lines = self.choice("f", self.plus("f"), self.plus(self.pick(self.before, "d"))) * self.chance(0.3)
        lines += self.set("dd", "d") * self.chance(0.3)
        handing_on = self.set("d", self.pick(self.own, self.others[0])) * self.chance(0.6)
        if self.chance(0.4):
            lines += self.cell("v") + handing_on + self.set(self.own, "v")
        elif self.chance(0.85):
            lines += self.cell(self.own) + handing_on
        else:
            lines += self.set("v", self.others[0]) + self.set(self.own, self.plus("d")) + self.set("d", "v")
        found = self.set("best", self.own) + self.set("at", "j + 1000*i")
        lines += self.pick(
            [],
            self.set("best", f"max(best, {self.own})"),
            language.branch(f"{self.own} {self.pick('>', '>=')} best", found, []),
            self.set("best", f"{self.extreme}(best, {element('far', 'j')})")
            + self.set(element("r", "j"), "best > 9" if language.END else "merge(1, 0, best > 9)"),
            self.set("right", f"{element('a', 'j')}*0.5")
            + self.set(element("r", "j"), "right - left")
            + self.set("left", "right"),
        )
        return "\n".join(lines)


def program(seed, count):
    language = Fortran() if seed % 2 else C()
    routines = []
    for number in range(count):
        recurrence = Recurrence(language, seed, number)
        header, kind = language.HEADERS[recurrence.is_backward], recurrence.pick(*language.KINDS)
        routines.append(language.ROUTINE.format(number=number, kind=kind, header=header, body=recurrence.body()))
    calls = [language.CALL.format(number, *size) for number in range(count) for size in SIZES]
    text = language.PROGRAM.format(routines="\n".join(routines), calls="\n".join(calls))
    return Program(language.SUFFIX, text, ("default", "other-machine"))
