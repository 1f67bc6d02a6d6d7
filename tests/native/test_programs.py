"""Whole Fortran programs that reach strings, derived types, control flow and the C convention."""

import shutil
from pathlib import Path

import pytest
from programs import assert_agree, loopwright, native_output, reference_output, run

PROGRAMS = Path(__file__).parent / "programs"


@pytest.mark.parametrize("name", ["strings", "control", "callbacks", "remainders", "changing"])
def test_agrees_with_gfortran(tmp_path, name):
    source = PROGRAMS / f"{name}.f90"
    assert_agree(native_output(source, tmp_path), reference_output(source, tmp_path), tolerance=1e-5)


@pytest.mark.parametrize("name", ["objects", "lists"])
def test_derived_types_lose_no_memory(tmp_path, name):
    """gfortran crashes on these, so their output was worked out from the standard."""
    output = native_output(PROGRAMS / f"{name}.f90", tmp_path, "-O1", "-march=x86-64-v3")
    assert output == (PROGRAMS / f"{name}.expected").read_text()
    if shutil.which("valgrind"):
        run(["valgrind", "-q", "--leak-check=full", "--error-exitcode=1", "./native"], tmp_path)


def test_values_cross_to_c_and_back(tmp_path):
    run(["gcc", "-O1", "-c", PROGRAMS / "interop.c"], tmp_path)
    source = PROGRAMS / "interop.f90"
    assert native_output(source, tmp_path, "interop.o") == reference_output(source, tmp_path, "interop.o")


FAULTY = """\
program faulty
  real, allocatable :: a(:, :), never(:)
  character(5) :: s = 'abcde'
  read *, i
  allocate (a(0:2, 3), source=1.0)
  if (i == 1) a(i - 2, 1) = 0
  if (i == 2) print *, sum(a(:, 2:i + 2))
  if (i == 3) print *, s(i:2*i)
  if (i == 4) never(i) = 0
  if (i == 5) allocate (a(1, 1))
  if (i == 6) deallocate (never)
  if (i == 7) allocate (never(2_8**55*i))
  if (i == 8) print *, repeat(s, -i)
  if (i == 9) allocate (never(i), source=a(:, 1))
  print *, sum(a(i:0, :)), s(i:i - 1)
end
"""
FAULTS = [
    "subscript -1 in dimension 1 of 'a' is below the lower bound 0",
    "subscript 4 in dimension 2 of 'a' is above the upper bound 3",
    "characters 3 to 6 are not all in 's', which has 5",
    "'never' is not allocated or associated",
    "cannot allocate 'a', which is already allocated",
    "cannot deallocate 'never', which is not allocated",
    "there is not enough memory for 1008806316530991104 bytes",
    "`repeat` was asked for -8 copies",
    "",
]


def test_a_run_time_error_names_its_line(tmp_path):
    (tmp_path / "faulty.f90").write_text(FAULTY)
    loopwright("build", "faulty.f90", "-fcheck=bounds", "-g", "-o", "faulty", folder=tmp_path)
    for number, text in enumerate(FAULTS, 1):
        result = run(["./faulty"], tmp_path, stdin=str(number), check=False)
        assert result.returncode == 2
        assert f"faulty.f90:{number + 5}: error: {text}" in result.stderr
    assert run(["./faulty"], tmp_path, stdin="99").stdout.split() == ["0.00000000"]
    assert "faulty.f90" in run(["readelf", "--debug-dump=decodedline", "faulty"], tmp_path).stdout


def test_the_first_iteration_that_fails_ends_the_program(tmp_path):
    source = tmp_path / "checked.f90"
    source.write_text(
        """real :: t(900, 900) = 1
        t(700, 300) = 9; t(800, 300) = -1; t(1, 301) = -1
        do j = 1, 900; do i = 1, 900
          if (t(i, j) < 0) error stop 3
          if (t(i, j) > 5) error stop 4
          t(i, j) = exp(t(i, j))
        end do; end do
        print *, sum(t)
        end"""
    )
    result = loopwright("run", source, folder=tmp_path, check=False)
    assert (result.returncode, result.stdout) == (4, "")
