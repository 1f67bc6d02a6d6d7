"""Checks that stop the program, and jumps, leave a column routine its vectors and its kernel."""

import pytest
from programs import loopwright, reference_output, run

PROGRAM = """
module m
contains
  real function checked(x, level)
    logical :: is_odd
    is_odd = mod(level, 2) == 1
    half = x/2
    if (x < 0) then
      print *, 'negative', x, half, level, is_odd .and. x < -1
      stop 3
    end if
    checked = half
  end function
  subroutine relax(n, q)
    real :: q(n)
    integer :: turn
    !$claw define dimension column(1:columns) parallelize
    do 30 k = 1, n
      do 10 turn = 1, 9
        if (q(k) > 90) go to 30
        q(k) = checked(q(k), k)
        if (q(k) < 4) go to 20
10    continue
20    q(k) = q(k) + turn
30  continue
  end subroutine
  subroutine test(q)
    real :: q(:)
    !$claw define dimension column(1:columns) parallelize
    do k = 1, size(q)
      q(k) = checked(q(k), k)
      if (q(k) > 1000) error stop 'large'
    end do
  end subroutine
end module
use m
real :: q(37, 5)
q = reshape([(mod(7*i, 100), i=1, size(q))], shape(q))
!$claw parallelize forward
do i = 1, 37
  call relax(5, q(i, :))
end do
print *, sum(q, 2)
if (command_argument_count() > 0) q(23 + 11*(command_argument_count() - 1), 3) = -6
!$claw parallelize forward
do i = 1, 37
  call test(q(i, :))
end do
print *, sum(q, 2)
end
"""


@pytest.mark.parametrize("target", ["cpu", "gpu"])
def test_the_column_that_stops_shows_its_own_values(target, tmp_path, monkeypatch):
    monkeypatch.setenv("LOOPWRIGHT_GPU", "emulate")
    source = tmp_path / "endings.f90"
    source.write_text(PROGRAM)
    loopwright("build", source, "--route", "native", "--target", target, "-o", "program", folder=tmp_path)
    assert run([tmp_path / "program"], tmp_path).stdout == reference_output(source, tmp_path, "-w")
    for arguments in (["in a whole vector"], ["in the", "last lanes"]):
        ours, theirs = (run([tmp_path / each, *arguments], tmp_path, check=False) for each in ("program", "reference"))
        assert (ours.returncode, ours.stdout) == (3, theirs.stdout)
    explained = loopwright("explain", source, "--target", target, "--brief", folder=tmp_path).stdout
    assert "stays scalar" not in explained and "stays on the host, because" not in explained
