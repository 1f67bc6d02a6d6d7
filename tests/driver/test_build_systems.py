"""Unchanged Make, CMake and fpm projects, built by `loopwright-fc`, `loopwright-cc` and `loopwright-c++`."""

import os

import pytest
from programs import installed_commands, run

FILES = {
    "sizes.F90": """module sizes
integer :: n = COUNT
contains
subroutine show(k)
integer :: k
print '(i0)', k
end subroutine
end module
""",
    "main.f90": """program model
use sizes
interface
  integer function total(n) bind(c)
    integer, value :: n
  end
end interface
call show(total(n))
end
""",
    "my scale.h": "#define SCALE 2\n",
    "total.c": """#include "my scale.h"
int total(int n) {
  int sum = 0;
#pragma omp tile sizes(4)
  for (int i = 1; i <= n; i++) sum += SCALE * i;
  return sum;
}
""",
    "other.cpp": '#include <cstdio>\nextern "C" int total(int);\nint main() { std::printf("%d\\n", total(3)); }\n',
    "Makefile": """model: main.o libparts.a
\t$(FC) -o $@ main.o -L. -lparts
libparts.a: sizes.o total.o
\tar rcs $@ $^
main.o: main.f90 sizes.mod
\t$(FC) -O2 -g3 -Wall -flto=auto -ffat-lto-objects -fcheck=do,bounds -c $<
sizes.o sizes.mod &: sizes.F90
\t$(FC) -D COUNT=10 -c $<
CFLAGS = -O2 -MMD -MP
-include total.d
""",
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.18)
project(model Fortran C CXX)
add_library(sizes STATIC sizes.F90)
target_compile_definitions(sizes PRIVATE COUNT=10)
set_target_properties(sizes PROPERTIES Fortran_MODULE_DIRECTORY modules)
target_include_directories(sizes PUBLIC ${CMAKE_BINARY_DIR}/modules)
add_library(total SHARED total.c)
add_executable(model main.f90)
target_link_libraries(model sizes total)
add_executable(other other.cpp)
target_link_libraries(other total)
""",
}


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "a project"
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def compilers(tmp_path):
    return {
        **installed_commands(tmp_path / "bin"),
        "FC": "loopwright-fc",
        "CC": "loopwright-cc",
        "CXX": "loopwright-c++",
    }


def assert_follows_the_header(command, program, project, compilers):
    run(command, project, env=compilers)
    assert run([program], project).stdout == "110\n"
    assert b"lw_io_" in program.read_bytes()
    (project / "my scale.h").write_text("#define SCALE 3\n")
    again = run(command, project, env=compilers).stdout
    assert "total.c" in again and "sizes.F90" not in again
    assert run([program], project).stdout == "165\n"


def test_make(project, compilers):
    assert_follows_the_header(["make"], project / "model", project, compilers)
    assert (project / "total.d").read_text() == "total.o: \\\n  total.c \\\n  my\\ scale.h\nmy\\ scale.h:\n"


def test_cmake(project, compilers):
    generator = os.environ.get("CMAKE_GENERATOR", "Unix Makefiles")
    run(["cmake", "-B", "build", "-G", generator, "-DCMAKE_BUILD_TYPE=Release"], project, env=compilers)
    assert_follows_the_header(["cmake", "--build", "build"], project / "build" / "model", project, compilers)
    assert run([project / "build" / "other"], project).stdout == "18\n"


def test_fpm(project, compilers):
    (project / "fpm.toml").write_text('name = "model"\n[preprocess.cpp]\nmacros = ["COUNT=10"]\n')
    for folder, names in {"src": ["sizes.F90", "total.c"], "app": ["main.f90"], "include": ["my scale.h"]}.items():
        (project / folder).mkdir()
        for name in names:
            (project / name).rename(project / folder / name)
    for compiler, profile in (("loopwright-fc", "release"), ("loopwright-gfortran", "debug")):
        variables = {"PATH": compilers["PATH"], "FPM_FC": compiler, "FPM_CC": "loopwright-cc"}
        assert run(["fpm", "run", "--profile", profile], project, env=variables).stdout.endswith("110\n")
    assert all(b"lw_io_" in each.read_bytes() for each in project.glob("build/*/app/model"))


def test_queries_go_to_the_system_compiler_and_mistakes_are_refused(project, compilers):
    assert "sum += 2 * i" in run(["loopwright-cc", "--no-auto", "-E", "total.c"], project, env=compilers).stdout
    for arguments, message in [
        (["total.c", "-o"], "-o needs a value"),
        (["total.c", "-o", "total.c"], "would overwrite the input"),
        (["-c", "total.c", "other.cpp", "-o", "both.o"], "with -o exactly one"),
    ]:
        result = run(["loopwright-cc", *arguments], project, env=compilers, check=False)
        assert result.returncode == 1 and message in result.stderr
