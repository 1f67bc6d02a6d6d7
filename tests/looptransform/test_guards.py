"""Each run-time test takes both its branches, and no new bound wraps."""

from pathlib import Path

import pytest
from programs import loopwright, native_output, reference_output, translated_output

PROGRAMS = Path(__file__).parent / "programs"


@pytest.mark.parametrize("route", [translated_output, native_output])
def test_each_guard_takes_both_branches(tmp_path, route):
    source = PROGRAMS / "guards.f90"
    *orders, pool = "".join(route(source, tmp_path).splitlines()).split(";")
    *original, expected = "".join(reference_output(source, tmp_path).splitlines()).split(";")
    assert orders[0::2] == ["321", "1324", "321", "2211", "1324"]
    assert orders[1::2] == original[1::2]
    assert pool == expected


def test_new_bounds_do_not_wrap(tmp_path):
    source = PROGRAMS / "limits.c"
    expected = reference_output(source, tmp_path)
    loopwright("translate", source, "-o", "new.c", folder=tmp_path)
    assert reference_output(tmp_path / "new.c", tmp_path, "-ftrapv") == expected
    assert native_output(source, tmp_path) == expected


BOUNDS_IN_VARIABLES = """\
integer :: a(9), b(9), k, m
b = 0
!$loop distribute
do i = 1, 9
  k = i + 1
  a(i) = k
  if (k > 5) b(i) = 1
  do m = 1, k
    b(i) = b(i) + 10
  end do
end do
print *, a, b, k
end
"""


@pytest.mark.parametrize("route", [translated_output, native_output])
def test_conditions_and_bounds_follow_a_variable_that_is_set_in_another_loop_now(tmp_path, route):
    source = tmp_path / "bounds.f90"
    source.write_text(BOUNDS_IN_VARIABLES)
    assert route(source, tmp_path).split() == reference_output(source, tmp_path).split()
