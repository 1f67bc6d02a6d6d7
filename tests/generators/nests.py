"""Random loop nests that can be printed as C or Fortran, and run in Python to list their accesses."""

import re
from dataclasses import dataclass, field

SIZES = [(0, 3), (3, 0), (1, 1), (2, 7), (6, 4), (9, 9), (11, 5)]
"""The values of n and m."""
COUNTERS = "ijk"


@dataclass
class Assign:
    """Places are written as in C: `a[i][j + 1]`, `p[i*ld + j]`, `t`."""

    target: str
    value: str
    test: str = ""
    """A place that must hold an even number."""


@dataclass
class If:
    condition: str
    then: list
    otherwise: list


@dataclass
class For:
    name: str
    counter: str
    first: str
    last: str
    step: int
    body: list = field(default_factory=list)


class Generator:
    def __init__(self, random):
        self.random, self.loops, self.has_index = random, 0, False

    def nest(self):
        return [self.loop("") for _ in range(self.random.choice([1, 1, 2]))]

    def loop(self, outer):
        pick, counter = self.random.choice, COUNTERS[len(outer)]
        low = pick(["0", "0", "1", "2", *outer[-1:], *(f"{each} + 1" for each in outer[-1:])])
        high = pick(["n", "m", "n - 1", "m + 1", "4", *outer[-1:], *(f"{each} + 2" for each in outer[:1])])
        step = pick([1, 1, 1, 1, 1, -1, 2, -3])
        self.loops += 1
        loop = For(f"l{self.loops}", counter, *((low, high) if step > 0 else (high, low)), step)
        loop.body = self.body(outer + counter)
        return loop

    def body(self, counters):
        chance = self.random.random
        inner = (
            [self.loop(counters) for _ in range(1 + (chance() < 0.2))]
            if chance() < [0.85, 0.35, 0][len(counters) - 1]
            else []
        )
        body = inner or [self.statement(counters) for _ in range(self.random.choice([1, 1, 2, 3]))]
        if chance() < 0.2:
            body.insert(self.random.choice([0, len(body)]), self.statement(counters))
        if chance() < 0.2:
            name = self.random.choice("tu")
            if inner and isinstance(body[-1], For):
                body[-1].body.append(Assign(name, f"(3*{name} + {self.place(counters + body[-1].counter)}) % 1009"))
            body = [Assign(name, f"{self.place(counters)} + 1"), *body, Assign(self.place(counters, "c"), name)]
        if chance() < 0.07:
            body = [Assign("w[1]", self.place(counters)), *body, Assign(self.place(counters, "c"), "w[1] + 2")]
        if not inner and not self.has_index and chance() < 0.12:
            self.has_index = True
            body += [Assign("q[x]", f"{self.place(counters)} + x"), Assign("x", "x + 1")]
        return body

    def statement(self, counters):
        chance = self.random.random()
        if chance < 0.1:
            condition = (
                f"{counters[-1]} {self.random.choice(['<', '==', '>='])} {self.random.choice([counters[0], 'm', '2'])}"
            )
            return If(condition, [self.statement(counters)], [self.statement(counters)] if chance < 0.05 else [])
        if chance < 0.17:
            return Assign("s", f"s + {self.place(counters)}")
        target = self.place(counters)
        first = self.random.choice([target, self.place(counters)])
        value = f"(3*{first} + {self.place(counters)} + {counters[-1]} + 40) % 1009"
        return Assign(target, value, self.place(counters) if chance < 0.24 else "")

    def place(self, counters, arrays="aabbcdep"):
        def shifted(counter):
            return f"{counter} + {self.random.choice([4, 4, 4, 4, 3, 5])}"

        array, pair = self.random.choice(arrays), (counters * 2)[-2:]
        row, column = pair if self.random.random() < 0.85 else self.random.choices(counters, k=2)
        return (
            f"p[({shifted(row)})*ld + {shifted(column)}]"
            if array == "p"
            else f"{array}[{shifted(row)}][{shifted(column)}]"
        )


_PLACE = re.compile(r"\b([a-epqw])((?:\[[^\]]*\])+)|\b([stux])\b")


def runs_of(nodes, values, counters=()):
    """Each run of a statement, in order: the statement's node, its counters, what it may read, and what it writes."""
    for node in nodes:
        if isinstance(node, For):
            first, last = eval(node.first, {}, values), eval(node.last, {}, values)
            for value in range(first, last + (1 if node.step > 0 else -1), node.step):
                values[node.counter] = value
                yield from runs_of(node.body, values, (*counters, value))
        elif isinstance(node, If):
            yield from runs_of(node.then if eval(node.condition, {}, values) else node.otherwise, values, counters)
        else:
            yield node, counters, _cells(f"{node.value} {node.test}", values), _cells(node.target, values)
            values["x"] += node.target == "x"


def _cells(text, values):
    return {
        (array or scalar, *eval(subscripts.replace("][", ",") or "()", {}, values))
        for array, subscripts, scalar in _PLACE.findall(text)
    }


def statements_of(nodes):
    for node in nodes:
        if isinstance(node, Assign):
            yield node
        else:
            yield from statements_of(node.body if isinstance(node, For) else node.then + node.otherwise)


def loops_of(nodes):
    for node in nodes:
        if isinstance(node, For):
            yield node
            yield from loops_of(node.body)


def _c_lines(nodes, declares, named):
    for node in nodes:
        if isinstance(node, For):
            name, test = node.counter, "<=" if node.step > 0 else ">="
            yield from [f"#pragma clang loop id({node.name})"] * named
            yield f"for ({'int ' * declares}{name} = {node.first}; {name} {test} {node.last}; {name} += {node.step}) {{"
            yield from [*_c_lines(node.body, declares, named), "}"]
        elif isinstance(node, If):
            yield from [f"if ({node.condition}) {{", *_c_lines(node.then, declares, named), "} else {"]
            yield from [*_c_lines(node.otherwise, declares, named), "}"]
        else:
            yield f"{f'if ({node.test} % 2 == 0) ' * bool(node.test)}{node.target} = {node.value};"


def c_program(cases):
    """`cases` are pairs of a nest and its directives. Every other one has counters and temporaries that outlive it."""
    lines = [
        "#include <stdio.h>",
        "static long a[32][32], b[32][32], c[32][32], d[32][32], e[32][32], q[4096], flat[1024];",
    ]
    for index, (nest, directives) in enumerate(cases):
        lines += [
            f"static void nest{index}(int n, int m, int ld, long *p, long *restrict q) {{",
            "int i = 77, j = 88, k = 99, x = 2;",
        ]
        lines += ["long s = 0, t = 5, u = 6, w[2] = {7, 8};", *_c_lines(nest, index % 2, True)]
        lines += [f"#pragma clang loop{each}" for each in directives]
        lines += [
            'printf("%ld ", s);' if index % 2 else 'printf("%d %d %d %d %ld %ld %ld %ld ", i, j, k, x, s, t, u, w[1]);',
            "}",
        ]
    lines += [
        _C_MAIN.format(
            nests=", ".join(f"nest{index}" for index in range(len(cases))),
            sizes=str(SIZES).translate(str.maketrans("[]()", "{}{}")),
        )
    ]
    return "\n".join(lines)


_C_MAIN = """
int main(void) {{
    void (*nests[])(int, int, int, long *, long *) = {{{nests}}};
    static const int sizes[][2] = {sizes};
    long *arrays[] = {{a[0], b[0], c[0], d[0], e[0], flat, q}};
    for (unsigned nest = 0; nest < sizeof nests / sizeof *nests; nest++)
        for (unsigned size = 0; size < sizeof sizes / sizeof *sizes; size++) {{
            unsigned digest = 0;
            for (int cell = 0; cell < 7 * 1024; cell++)
                arrays[cell / 1024][cell % 1024] = cell * 37 % 101;
            printf("nest %u: ", nest);
            nests[nest](sizes[size][0], sizes[size][1], size == 4 ? 2 : 32, size == 5 ? a[0] + 1 : flat, q);
            for (int cell = 0; cell < 7 * 1024; cell++)
                digest = digest * 31u + (unsigned)arrays[cell / 1024][cell % 1024];
            printf("%u\\n", digest);
        }}
}}
"""


def _fortran(text):
    text = re.sub(r"\[([^\]]*)\]\[([^\]]*)\]", r"(\2, \1)", text).replace("[", "(").replace("]", ")")
    return re.sub(r"^\((.*)\) % 1009$", r"mod(\1, 1009_8)", text)


def _fortran_lines(nodes, named):
    for node in nodes:
        if isinstance(node, For):
            yield from [f"!$loop id({node.name})"] * named
            yield from [
                f"do {node.counter} = {node.first}, {node.last}, {node.step}",
                *_fortran_lines(node.body, named),
                "end do",
            ]
        elif isinstance(node, If):
            yield from [f"if ({node.condition}) then", *_fortran_lines(node.then, named), "else"]
            yield from [*_fortran_lines(node.otherwise, named), "end if"]
        else:
            test = f"if (mod({_fortran(node.test)}, 2_8) == 0) " * bool(node.test)
            yield f"{test}{_fortran(node.target)} = {_fortran(node.value)}"


def fortran_procedure(index, nest, directives, named=True):
    return [
        f"subroutine nest{index}(n, m, ld, a, b, c, d, e, p, q)",
        "integer :: n, m, ld, i, j, k, x",
        "integer(8), dimension(0:31, 0:31) :: a, b, c, d, e",
        "integer(8) :: p(0:*), q(0:4095), s, t, u, w(0:1)",
        "i = 77; j = 88; k = 99; x = 2; s = 0; t = 5; u = 6; w = 8",
        *_fortran_lines(nest, named),
        *(f"!$loop{each}" for each in directives),
        f"print '(9(i0, 1x))', {index}, s{'' if index % 2 else ', i, j, k, x, t, u, w(1)'}",
        "end subroutine",
    ]


def fortran_program(cases):
    lines = [line for index, case in enumerate(cases) for line in fortran_procedure(index, *case)]
    calls = (
        f"call fill; call nest{index}(n, m, ld, {', '.join(f'z({k * 1024})' for k in range(7))}); call show"
        for index in range(len(cases))
    )
    return "\n".join(
        [
            *lines,
            _FORTRAN_MAIN.format(
                calls="\n".join(calls), count=len(SIZES), sizes=[each for pair in SIZES for each in pair]
            ),
        ]
    )


_FORTRAN_MAIN = """
program main
  integer(8) :: z(0:10 * 1024)
  integer :: sizes(2, {count}) = reshape({sizes}, [2, {count}]), round, n, m, ld
  do round = 1, {count}
    n = sizes(1, round); m = sizes(2, round); ld = merge(2, 32, round == 5)
{calls}
  end do
contains
  subroutine fill
    integer :: cell
    z = [(mod(cell * 37, 101), cell = 0, 10 * 1024)]
  end subroutine
  subroutine show
    integer(8) :: digest, cell
    digest = 0
    do cell = 0, 10 * 1024
      digest = mod(digest * 31 + z(cell), 1000000007_8)
    end do
    print '(i0)', digest
  end subroutine
end program
"""
