"""A subscript that comes from data stops no loop, once the file shows that its array is not the one that is written."""

import pytest

from loopwright.dialects import prog
from loopwright.driver import cxx
from loopwright.driver.request import Request
from loopwright.support.settings import Settings
from loopwright.support.source import SourceFile

PROGRAM = """
#include <stdlib.h>
static double table[99], *shared;
static double *fresh(int n) {{ double *p = (double *)malloc(8 * n); if (!p) return 0; return p; }}
static double *leaked(int n) {{ double *p = (double *)malloc(8 * n); shared = p; return p; }}
static double *same(int n) {{ return table + n; }}
{linkage} void gather(int n, const int *at, const double *x, double *y) {{
  for (int i = 0; i < n; i++) y[i] = x[at[i]];
}}
void caller(int n, int *at, double *given) {{
  double *p = (double *)malloc(8 * n), *q = (double *)malloc(8 * n), rows[9][9], *r;
  {calls}
}}
"""
APART = [
    "gather(n, at, p, q);",
    "gather(n, at, &rows[1][2], n ? table : q + 1); gather(n, at, p, table);",
    "r = fresh(n); gather(n, at, r, fresh(n));",
    "shared = p; gather(n, at, shared, q);",
]
MAYBE_NOT = [
    "gather(n, at, p, p + 1);",
    "gather(n, at, p, given);",
    "gather(n, at, p, q); gather(n, at, rows[0], rows[1]);",
    "r = q; if (n) r = p; gather(n, at, p, r);",
    "double **both = &q; *both = p; gather(n, at, p, q);",
    "r = leaked(n); gather(n, at, r, shared);",
    "gather(n, at, same(0), same(1));",
    "gather(n, at, p, (double *)(long)p);",
    "gather(n, at, p, q); void (*f)(int, const int *, const double *, double *) = gather; f(n, at, p, p);",
    "#define AGAIN gather(n, at, q, q)\n gather(n, at, p, q); AGAIN;",
]
MAYBE_NOT_IN_CPLUSPLUS = [
    "double *&other = q; other = p; gather(n, at, p, q);",
    "[&] { q = p; }(); gather(n, at, p, q);",
    "gather(n, at, p, q); [&](auto *z) { gather(n, at, z, z); }(p);",
]


def are_apart(calls, suffix=".c", linkage="static", **settings):
    file = SourceFile(f"gather{suffix}", PROGRAM.format(calls=f"\n{calls}", linkage=linkage).encode())
    (nest,) = prog.procedures_in(cxx.lifted(file, Request((), settings=Settings(**settings))))
    return not any(each.has("may_overlap") for each in nest.arguments)


@pytest.mark.parametrize("calls", APART + MAYBE_NOT)
def test_callers(calls):
    assert are_apart(calls) == (calls in APART)


@pytest.mark.parametrize("calls", MAYBE_NOT_IN_CPLUSPLUS)
def test_references_and_lambdas(calls):
    assert not are_apart(calls, ".cpp")


def test_other_files_may_call_it():
    assert not are_apart(APART[0], linkage="")
    assert not are_apart(APART[0], linkage="static __attribute__((used))")
    assert are_apart(APART[0], linkage="static __attribute__((noinline))")
    assert are_apart(APART[0], linkage="", whole_program=True)
