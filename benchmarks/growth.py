"""Shows how the compiler's time and memory grow when one feature of the input becomes ten times as large.

    python benchmarks/growth.py [PART_OF_A_NAME...]

Start-up is left out: each input is compiled in a fork of a process that has compiled a small one.
"""

from __future__ import annotations

import os
import resource
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from loopwright.cli.options import parse
from loopwright.driver.build import build, translate

MOST_SECONDS = 30


class Shape(NamedTuple):
    suffix: str
    command: str
    usual: int
    text: Callable[[int], str]


def repeated(count: int, piece: str) -> str:
    """In the piece, `@` is its number and `~` the one before."""
    return "".join(piece.replace("@", str(k + 1)).replace("~", str(k)) for k in range(count))


def fortran(body: str, declarations: str = "") -> str:
    return f"subroutine s(n, a, b, x)\ninteger :: n, i, j\nreal :: a(n, n), b(n, n), x\n{declarations}{body}end\n"


def column(body: str) -> str:
    return (
        "module m\ncontains\nsubroutine s(n, q, t)\ninteger, intent(in) :: n\nreal, intent(inout) :: q(n), t(n)\n"
        f"!$claw define dimension c(1:columns) parallelize\n{body}end subroutine\nend\n"
    )


def c(body: str, before: str = "") -> str:
    return f"{before}void s(int n, float a[n][n], float b[n][n], float x) {{\n{body}}}\n"


def sac(body: str, before: str = "") -> str:
    start = "a = { [i] -> tod(i) | [i] < [hidden(99)] }; x = 1d;\n"
    helper = "use Array: all;\nnoinline int hidden(int n) { return n; }\n"
    return f"{helper}{before}int main() {{\n{start}{body}return toi(sum(a) + x);\n}}\n"


NEST = "do j = 1, n\ndo i = 1, n\na(i, j) = b(i, j)*@\nend do\nend do\n"
C_NEST = "for (int j = 0; j < n; j++) for (int i = 0; i < n; i++) a[j][i] = b[j][i]*@;\n"
LOOP = "do i = 1, n\na(i, @) = b(i, @)\nend do\n"
LEVELS = "do k = 2, n\nx@ = q(k - 1)*@\nif (x@ > t(k)) q(k) = x@\nend do\n"
BUILD, TRANSLATE = "build -c", "translate"
SHAPES = {
    "Fortran: procedures": Shape(".f90", BUILD, 5, lambda n: repeated(n, fortran(NEST).replace(" s(", " s@("))),
    "Fortran: nests in a procedure": Shape(".f90", BUILD, 10, lambda n: fortran(repeated(n, NEST + "call f\n"))),
    "Fortran: adjacent nests": Shape(".f90", BUILD, 10, lambda n: fortran(repeated(n, NEST))),
    "Fortran: array statements": Shape(".f90", BUILD, 10, lambda n: fortran(repeated(n, "a = a*@ + b\nb = b - a\n"))),
    "Fortran: statements in a loop": Shape(
        ".f90", BUILD, 30, lambda n: fortran(f"do i = 1, n\n{repeated(n, 'a(i, @) = b(i, @) + x;')}\nend do\n")
    ),
    "Fortran: scalar variables": Shape(".f90", BUILD, 200, lambda n: fortran(repeated(n, "x@ = x + @\nx = x*x@\n"))),
    "Fortran: branches": Shape(
        ".f90",
        BUILD,
        50,
        lambda n: fortran("if (n < 0) then\n" + repeated(n, "else if (n == @) then\nx = @\n") + "end if\n"),
    ),
    "Fortran: terms": Shape(".f90", BUILD, 100, lambda n: fortran("x = x" + repeated(n, " &\n+ x*a(@, 1)") + "\n")),
    "Fortran: modules in a chain": Shape(
        ".f90", BUILD, 20, lambda n: "module m0\nend\n" + repeated(n, "module m@\nuse m~\nreal :: v@\nend\n")
    ),
    "Fortran: loop directives": Shape(
        ".f90", TRANSLATE, 20, lambda n: fortran(repeated(n, "!$omp tile sizes(4, 4)\n" + NEST))
    ),
    "CLAW: interchanges": Shape(
        ".f90", TRANSLATE, 20, lambda n: fortran(repeated(n, "!$claw loop-interchange\n" + NEST))
    ),
    "CLAW: loops to fuse": Shape(".f90", TRANSLATE, 10, lambda n: fortran(repeated(n, "!$claw loop-fusion\n" + LOOP))),
    "CLAW: expansions": Shape(".f90", TRANSLATE, 20, lambda n: fortran(repeated(n, "!$claw expand\na = b*@\n"))),
    "CLAW: loops of a column": Shape(".f90", TRANSLATE, 30, lambda n: column(repeated(n, LEVELS))),
    "C: functions": Shape(".c", BUILD, 5, lambda n: repeated(n, c(C_NEST).replace(" s(", " s@("))),
    "C: nests in a function": Shape(".c", BUILD, 10, lambda n: c(repeated(n, C_NEST + "f();\n"), "void f(void);\n")),
    "C: loop directives": Shape(
        ".c", TRANSLATE, 20, lambda n: c(repeated(n, "#pragma omp tile sizes(4, 4)\n" + C_NEST))
    ),
    "C: statements in a loop": Shape(
        ".c", BUILD, 20, lambda n: c(f"for (int i = 0; i < n; i++) {{{repeated(n, 'a[@][i] = b[@][i] + x;')}}}")
    ),
    "SaC: functions": Shape(
        ".sac",
        BUILD,
        10,
        lambda n: sac(
            repeated(n, "a = f@(a);\n"), repeated(n, "noinline double[.] f@(double[.] a) { return a*@d; }\n")
        ),
    ),
    "SaC: array statements": Shape(".sac", BUILD, 10, lambda n: sac(repeated(n, "a = a*@d + rotate([1], a);\n"))),
    "SaC: scalar statements": Shape(".sac", BUILD, 100, lambda n: sac(repeated(n, "x = x*a[@ % 99] + @d;\n"))),
}


def compile_text(shape: Shape, size: int, folder: Path) -> None:
    source = folder / f"input{shape.suffix}"
    source.write_text(shape.text(size))
    request = parse([*shape.command.split(), str(source), "-J", str(folder), "-o", str(folder / "output")]).request
    (translate if shape.command == TRANSLATE else build)(replace(request, report=lambda message: None))


def cost(shape: Shape, size: int, folder: Path) -> tuple[float, float]:
    """Seconds of processor time, and peak megabytes."""
    if (child := os.fork()) == 0:
        resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
        compile_text(shape, size, folder)
        os._exit(0)
    _, status, usage = os.wait4(child, 0)
    return float("inf") if status else usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    print("| Input | Command | Sizes | Seconds | Ratio | MB |\n|---|---|--:|--:|--:|--:|")
    for name, shape in SHAPES.items():
        if any(part in name for part in sys.argv[1:] or [""]):
            with tempfile.TemporaryDirectory() as folder:
                compile_text(shape, 2, Path(folder))
                sizes = shape.usual, 10 * shape.usual
                (short, small), (long, large) = (cost(shape, size, Path(folder)) for size in sizes)
            figures = f"{short:.2f}, {long:.2f} | {long / short:.1f} | {small:.0f}, {large:.0f}"
            print(f"| {name} | `{shape.command}` | {sizes[0]}, {sizes[1]} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
