"""Input far past a limit gets a result or a located refusal, soon and in little memory."""

import pytest
from in_process import carry_out, under_caps
from warm import import_the_compiler

from loopwright.frontends.cxx.files import growth
from loopwright.support.diagnostics import Refusal

MOST_CPU_SECONDS = 15
MOST_BYTES = 3 << 30


def doubling(pattern, count=40):
    return "".join(pattern.replace("@", str(k + 1)).replace("~", str(k)) for k in range(count))


def directed(body, before="", directive="omp reverse"):
    return f"{before}void f(int n, int *a) {{\n#pragma {directive}\nfor (int i = 0; i < n; i++) {{ {body} }}\n}}\n"


def sac(body, before=""):
    return f"use Array: all;\n{before}int main() {{ {body} }}\n"


def fortran(body, before=""):
    return f"module m\ncontains\n{before}subroutine s(a, n)\nreal a(:)\n{body}end\nend\n"


def types(components, body):
    definitions = "type t0\nreal :: r = 1\nend type\n" + doubling(f"type t@\n{components}\nend type\n")
    return fortran(f"{definitions}type(t40) x, y\n{body}")


MACROS = "#define M0 1\n" + doubling("#define M@ M~ + M~\n")
ITSELF = '#include "monster.F90"\n' * 2
PARENTHESES = f"{'(' * 30000}1{')' * 30000}"
FUNCTION = "pure function f@(x)\nintent(in) x\nf@ = f~(x) + f~(2*x)\nend\n"
FUNCTIONS = "pure function f0(x)\nintent(in) x\nf0 = x\nend\n" + doubling(FUNCTION)
C_FUNCTIONS = "int g0(int x) { return x; }\n" + doubling("int g@(int x) { return g~(x) + g~(x + 1); }\n")
TEMPORARIES = doubling("k@ = max(k~, n) - min(k~, 7)\n")
TEMPLATE = "template <int n> struct T { enum { v = T<n - 1>::v }; };\n"
TREE = """template <int N, class T> struct Tree { enum { v = Tree<N - 1, T *>::v | Tree<N - 1, T (*)()>::v }; };
template <class T> struct Tree<0, T> { enum { v = 1 }; };
"""
PAIRS = "template <class A, class B> struct P { int v; };\nusing P0 = int;\n"
PAIRS += doubling("using P@ = P<P~, P~>;\n") + "P40 *p;\n"
MONSTERS = {
    "macros.F90": (MACROS + "x = M40\nend\n", "limit"),
    "lines.F90": (f"#define WIDE {'1 + ' * 9999}1\n" + "x = WIDE\n" * 9999, "limit"),
    "arguments.F90": (f"#define D(x) {'x ' * 9999}\nD(D(D(D(1))))\n", "limit"),
    "types.f90": (types("type(t~) a, b", "print *, x\n"), "limit"),
    "owners.f90": (types("type(t~), allocatable :: a, b", "y = x\n"), None),
    "includes.F90": (ITSELF, "limit"),
    "constructs.f90": (fortran("do\n" * 9999 + "end do\n" * 9999), "limit"),
    "parentheses.f90": (fortran(f"x = {PARENTHESES}\n"), "limit"),
    "constant.f90": (fortran("integer, parameter :: k(2**30) = [(i, i=1, 2**30)]\n"), "limit"),
    "unrolling.f90": (fortran("!$omp unroll full\ndo i = 1, 10**9\nx = i\nend do\n"), "limit"),
    "calls.f90": (fortran("do i = 1, n\na(i) = f40(a(i))\nend do\n", FUNCTIONS), None),
    "nest.f90": (fortran(doubling("do i@ = 1, n\n", 60) + "a(i1 + i60) = a(i30)\n" + "end do\n" * 60), None),
    "temporaries.f90": (fortran(f"do k0 = 1, n\n{TEMPORARIES}a(k40) = 1\nend do\n"), None),
    "shifts.f90": (fortran(f"a = {'eoshift(' * 30}a{', 1)' * 30}\n"), None),
    "macros.c": (directed("a[i] = M40;", MACROS), "limit"),
    "offsets.c": (
        directed(f"a[i] = {' + '.join(f'b[i + d[{k}]]' for k in range(12))};", "long d[12]; extern int *b;\n"),
        None,
    ),
    "includes.c": (directed("a[i] = 1;", ITSELF.replace("F90", "c")), "does-not-compile"),
    "constructs.c": (directed("if (n) " * 999 + "a[i] = 1;"), "limit"),
    "parentheses.c": (directed(f"a[i] = {PARENTHESES};"), "does-not-compile"),
    "terms.c": (directed(f"a[i] = {'n + ' * 99999}n;"), "limit"),
    "unrolling.c": (directed("a[i] = 1;", directive="omp unroll partial(99999)"), "malformed-request"),
    "calls.c": (directed("a[i] = g40(n);", C_FUNCTIONS), None),
    "open-strings.c": ("#if 0\n" + 'R"(' * 99999, None),
    "arguments.c": (directed(f"a[i] = {'TWICE(' * 40}n{')' * 40};", "#define TWICE(x) x + x\n"), "limit"),
    "statements.c": (directed(f"{'TWICE(' * 17}a[i]++;{')' * 17}", "#define TWICE(x) {x x}\n"), "limit"),
    "instantiations.cpp": (directed("a[i] = Tree<40, int>::v;", TREE), "limit"),
    "type-names.cpp": (directed("a[i] = sizeof(P40) + p[i].v;", PAIRS), None),
    "templates.cpp": (directed("a[i] = T<9999>::v;", TEMPLATE), "does-not-compile"),
    "pastes.sac": (sac(f"return {'T(' * 40}x{')' * 40};", "#define P(x) x##x\n#define T(x) P(x)\n"), "limit"),
    "structs.sac": (
        sac("return s40{};", "struct s0 { int a; };" + doubling("struct s@ { struct s~ a, b; };")),
        "limit",
    ),
    "inlines.sac": (sac("return g40(1);", C_FUNCTIONS.replace("int g", "inline int g")), None),
    "joins.sac": (sac(f"x = [1]; {'x = x ++ x;' * 28} return sum(x);"), None),
    "specialisations.sac": (
        sac(
            "return g40([1]);",
            "int g0(int[.] a) { return sum(a); }"
            + doubling("int g@(int[.] a) { return g~(a ++ a) + g~(a ++ a ++ [1]); }"),
        ),
        "limit",
    ),
    "shapes.sac": (
        sac(doubling("a@ = [1]; while (sum(a@) < 99) { a@ = a@ ++ a@;") + "}" * 40 + "return 0;"),
        "limit",
    ),
    "includes.sac": (ITSELF.replace("F90", "sac"), "limit"),
    "constructs.sac": (sac("x = 1;" + "if (true) { " * 9999 + "x = 2;" + "}" * 9999 + "return x;"), "limit"),
    "parentheses.sac": (sac(f"return {PARENTHESES};"), "limit"),
}


def refusal_of(source):
    """Its code, if it is located. None if the source compiles."""
    growth.MOST_SECONDS = 2
    command = ["translate"] if source.suffix in (".c", ".cpp") else ["build", "-c"]
    try:
        carry_out(*command, source, "-J", source.parent, "-o", f"{source}.out")
    except Refusal as refusal:
        return refusal.code if refusal.position else f"{refusal.code}, without a position"
    return None


@pytest.fixture(scope="module", autouse=True)
def warm():
    import_the_compiler()


@pytest.mark.parametrize("name", MONSTERS)
def test_monster(name, tmp_path):
    text, code = MONSTERS[name]
    (source := tmp_path / f"monster.{name.partition('.')[2]}").write_text(text)
    assert under_caps(lambda: refusal_of(source), MOST_CPU_SECONDS, MOST_BYTES) == code
