"""Programs of many files, and the two routes."""

import json
from dataclasses import replace

import pytest
from programs import loopwright, run

from loopwright.cli.options import parse
from loopwright.driver import build, fortran_native
from loopwright.support.diagnostics import Refusal

FILES = {
    "main.f90": """
program main
  use geometry
  print '(f6.2)', area(2.0)
end
""",
    "details.f90": """
submodule (geometry) details
contains
  module procedure area
    area = pi*radius**2
  end procedure
end submodule
""",
    "geometry.f90": """
module geometry
  use constants
  interface
    module real function area(radius)
      real, intent(in) :: radius
    end function
  end interface
end module
""",
    "constants.F90": """
module constants
#include "pi.h"
end module
""",
    "pi.h": "real, parameter :: pi = 3\n",
}
SOURCES = [name for name in FILES if name != "pi.h"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def make(*arguments):
    """Builds in this process, and gives what was reported."""
    notes = []
    build.build(replace(parse(["build", *arguments])[1], report=lambda note: notes.append(str(note))))
    return notes


def output(folder):
    return run([folder / "a.out"], folder).stdout.strip()


def test_any_order_and_only_what_changed_is_rebuilt(folder, monkeypatch):
    compiled, real_build = [], fortran_native._Job
    monkeypatch.setattr(
        fortran_native, "_Job", lambda file, *rest: compiled.append(file.path.name) or real_build(file, *rest)
    )

    def rebuilt():
        compiled.clear()
        make(*SOURCES, "--route", "native")
        return sorted(compiled), output(folder)

    assert rebuilt() == (sorted(SOURCES), "12.00")
    assert rebuilt() == ([], "12.00")
    (folder / "details.f90").write_text(FILES["details.f90"].replace("**2", "**3"))
    assert rebuilt() == (["details.f90"], "24.00")
    (folder / "pi.h").write_text("real, parameter :: pi = 4\n")
    assert rebuilt() == (sorted(SOURCES), "32.00")
    assert not list(folder.glob("*mod"))


@pytest.mark.parametrize("route", ["native", "source"])
def test_separate_compilation(folder, route):
    (folder / "modules").mkdir()
    for name in reversed(SOURCES):
        make("-c", name, "-Imodules" if name == "main.f90" else "-Jmodules", "-MD", "--route", route)
    make("main.o", "details.o", "geometry.o", "constants.o")
    assert output(folder) == "12.00"
    assert "modules/geometry." in (folder / "main.d").read_text()
    assert "pi.h" in (folder / "constants.d").read_text()


def test_a_summary_from_another_version_is_refused(folder):
    make("-c", "constants.F90")
    summary = folder / "constants.lwmod"
    summary.write_text(json.dumps({**json.loads(summary.read_text()), "version": "older"}))
    with pytest.raises(Refusal, match=r"geometry.f90:3:.*another version(.|\n)*rebuild the file"):
        make("-c", "geometry.f90")


def test_a_failed_build_leaves_no_summary(folder):
    (folder / "geometry.f90").write_text("module geometry\n  use constants\n  real :: x = y\nend\n")
    with pytest.raises(Refusal):
        make("-c", "constants.F90", "geometry.f90")
    assert sorted(path.name for path in folder.iterdir()) == sorted(FILES)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("module constants\nend", "extra.f90:1:1: error: module 'constants' is defined twice"),
        ("module early\nuse geometry\nend", r"needs this file to be compiled first \[module-cycle\]"),
    ],
)
def test_modules_that_cannot_be_ordered(folder, extra, message):
    (folder / "constants.F90").write_text("module constants\nuse early\nend")
    (folder / "extra.f90").write_text(extra)
    with pytest.raises(Refusal, match=message):
        make(*SOURCES, "extra.f90")


def test_a_program_that_native_code_does_not_cover_goes_by_source(folder):
    (folder / "library.f90").write_text("module library\n  integer :: answer = 42\nend\n")
    run(["gfortran", "-c", "library.f90"], folder)
    (folder / "main.f90").write_text("use library\n!$ answer = 0\nprint *, answer\nend\n")
    (note,) = make("main.f90", "library.o")
    assert note.startswith("main.f90:1:5: note: native code does not cover the module library")
    assert "\n" not in note
    assert output(folder) == "42"
    for flags in (["--route", "native"], ["-c"]):
        with pytest.raises(Refusal, match=r"\[not-covered\]"):
            make("main.f90", *flags)


def test_a_flag_that_changes_meaning_is_not_ignored(folder):
    (folder / "main.f90").write_text("print *, kind(1)\nend\n")
    assert "does not cover the flag -fdefault-integer-8" in make("main.f90", "-Wall", "-fdefault-integer-8")[0]
    assert output(folder) == "8"


def test_a_small_procedure_is_copied_to_its_callers_unless_it_has_state(folder):
    (folder / "physics.f90").write_text("""
module physics
  real, parameter :: table(3) = [2, 3, 5]
  real :: offset = 1
contains
  elemental real function scaled(x)
    real, intent(in) :: x
    scaled = looked_up(int(x)) + offset
  end function
  pure real function looked_up(k)
    integer, intent(in) :: k
    looked_up = table(k)
  end function
  integer function ticket()
    integer, save :: last = 0
    last = last + 1
    ticket = last
  end function
end module
""")
    (folder / "main.f90").write_text("""
use physics
offset = 10
k = ticket()
print '(3f5.1, i2)', scaled([1., 2., 3.]), ticket()
end
""")
    make("-c", "physics.f90", "main.f90")
    needed = run(["nm", "--undefined-only", "main.o"], folder).stdout
    assert "ticket" in needed
    assert "scaled" not in needed
    make("main.o", "physics.o")
    assert output(folder) == "12.0 13.0 15.0 2"


def test_an_error_of_the_systems_compiler_is_located(folder):
    (folder / "main.f90").write_text("implicit none\nprint *, missing\nend\n")
    with pytest.raises(Refusal, match=r"^main.f90:2:\d+: error: .*missing.*\nprint \*, missing\n"):
        make("main.f90", "--route", "source")


def test_the_source_route_leaves_coarrays_to_a_compiler_that_the_user_asks(folder):
    (folder / "main.f90").write_text("integer :: x[*]\nx = num_images()\nprint *, x\nend\n")
    make("main.f90", "--route", "source", "-fcoarray=single")
    assert output(folder) == "1"


def test_images_that_cannot_be_started_are_refused(folder, monkeypatch):
    with pytest.raises(Refusal, match="expected a positive number"):
        parse(["run", "main.f90", "-n", "0"])
    (folder / "main.f90").write_text("sync all\nend\n")
    with pytest.raises(Refusal, match="not for a shared library"):
        make("main.f90", "--comm", "mpi", "-shared")
    monkeypatch.setenv("MPICC", "missing")
    with pytest.raises(Refusal, match=r"cannot find missing.*\nhelp: pip install"):
        make("main.f90", "--comm", "mpi")


def test_a_stale_module_file_does_not_hide_the_new_one(tmp_path):
    text = "module sizes\ninteger, parameter :: n = {}\nend\n"
    (tmp_path / "sizes.f90").write_text(text.format(1))
    run(["gfortran", "-c", "sizes.f90"], tmp_path)
    (tmp_path / "sizes.f90").write_text(text.format(2))
    (tmp_path / "main.f90").write_text("use sizes\nprint '(i0)', n\nend\n")
    assert loopwright("run", "--route", "source", "sizes.f90", "main.f90", folder=tmp_path).stdout == "2\n"
