"""A build lifts the nests of the user's headers, and all positions stay those of the files as written."""

import pytest
from programs import loopwright, reference_output, run

FILES = {
    "main.cpp": """#include <cstdio>
#include "numerics/grid.h"
#ifdef NEVER
#include "numerics/grid.h"
#else
static int first = __LINE__;
#endif
#include <shared.h> /* again,
  by another way */
int main() {
  Grid<double> grid(40);
  grid.turn();
  std::printf("%g %d %d %d %d\\n", grid.sum(), first, __LINE__, shared_line(), grid_line);
}
""",
    "numerics/grid.h": """\ufeff#pragma once\r
#include <vector>\r
#include "../common/shared.h"\r
template <class T> struct Grid {\r
  int n;\r
  std::vector<T> cells, other;\r
  Grid(int n) : n(n), cells(n * n, 1), other(n * n) {}\r
  void turn() {\r
    for (int i = 0; i < n; i++)\r
      for (int j = 0; j < n; j++) other[j * n + i] = cells[i * n + j] * i;\r
  }\r
  T sum() const { return other[n + 7] + other.back(); }\r
};\r
inline void unused(float *a, int n) { for (int i = 0; i < n; i++) a[i] *= 2; }\r
static const int grid_line = __LINE__; // no line end""",
    "common/shared.h": "#pragma once\nstatic inline int shared_line() { return __LINE__; }\n",
}


@pytest.fixture
def folder(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    return tmp_path


def test_a_nest_in_a_header_is_lifted_if_it_is_reached(folder):
    result = loopwright("build", "main.cpp", "-Icommon", "-Wall", "-Wextra", "-MD", "-o", "main", folder=folder)
    assert "warning" not in result.stderr
    assert run([folder / "main"], folder).stdout == reference_output("main.cpp", folder, "-Icommon")
    assert b"loopwright_nest" in (folder / "main").read_bytes()
    assert "grid.h" in (rule := (folder / "main.d").read_text()) and "shared.h" in rule
    explained = loopwright("explain", "--brief", "main.cpp", "-Icommon", folder=folder).stdout
    assert "numerics/grid.h:9:5: decision" in explained and "grid.h:14" not in explained


def test_a_directive_in_a_header_is_checked(folder):
    loop = "void f(int *a) {\n#pragma omp reverse\nfor (int i = 1; i < 9; i++) a[i] = a[i - 1];\n}\n"
    (folder / "common/shared.h").write_text(FILES["common/shared.h"] + loop)
    result = loopwright("build", "-c", "main.cpp", "-Icommon", folder=folder, check=False)
    assert "shared.h:4:1: error: " in result.stderr and "[broken-dependence]" in result.stderr
