"""`loopwright run --profile`. The nests wait for the clock, so their order does not depend on the machine."""

import re

import pytest
from programs import loopwright

FORTRAN = """integer(8) :: start, now, rate
call system_clock(start, rate)
do k = 0, command_argument_count()
  do i = 1, 1000000000
    call system_clock(now)
    if (now - start > rate / 20) exit
  end do
  do while (now - start < rate / 2)
    call system_clock(now)
  end do
end do
print '(a)', 'done'
stop 3
end
"""
C = """#include <stdio.h>
#include <unistd.h>
int main(int count, char **arguments) {
  for (int i = 0; i < 5; i++) usleep(10000);
  double a[4096];
  for (int i = 0; i < 4096; i++) a[i] = i * count;
  int left = 45;
  while (1) { usleep(10000); if (!--left) goto end; }
end:
  puts(a[9] == 9 ? "done" : "wrong");
  return 3;
}
"""


@pytest.mark.parametrize(("name", "text"), [("a b.f90", FORTRAN), ('a "b".c', C)], ids=["fortran", "c"])
def test_the_hottest_nest_comes_first_with_its_line(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    result = loopwright("run", "--profile", name, folder=tmp_path, check=False)
    assert (result.returncode, result.stdout) == (3, "done\n")
    rows = re.findall(rf"(?m)^ +[\d.]+ +[\d.]+%  {name}:(\d+) +(.*)", result.stderr)
    assert rows[:2] == [(str(line), text.splitlines()[line - 1].strip()) for line in (8, 4)]
    assert result.stderr.endswith("100.0%  in all\n")
