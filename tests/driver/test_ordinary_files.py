"""Files as people save them give the same results, and `translate` keeps their conventions."""

import re
from codecs import BOM_UTF8
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from in_process import carry_out
from programs import run

from loopwright.support.diagnostics import Refusal

FREE = b"""\
! note
module physics
contains
  subroutine warm(t)
    real, intent(inout) :: t(:) ! note
    !$claw define dimension column(1:columns) &
    !$claw parallelize
    t(2:) = t(2:) + &
      t(1)
  end subroutine
end module
program main
  use physics
  real :: t(5, 3) = 1
  !$claw parallelize forward
  do k = 1, 5 ! note
    call warm(t(k, :))
  end do
  !$omp tile sizes(2, 2)
  do j = 1, 3
    do i = 1, 5
      t(i, j) = t(i, j)*i ! note
    end do
  end do
  print '(i0)', nint(sum(t))
end program
"""
FIXED = b"""\
c note
      real t(5, 3)
c$claw loop-interchange
      do 10 i = 1, 5
      do 10 j = 1, 3
        t(i, j) = i*
     1    min(j, 2) ! note
   10 continue
      print '(i0)', nint(sum(t))
      end
"""
C = b"""\
/* note */
#include <stdio.h>
#define WEIGHT(j) \\
  ((j) ? 2 : 1)
static int t[3][5];
int main(void) {
  int sum = 0; // note
  #pragma clang loop(j,i) tile \\
    sizes(2, 2)
  for (int j = 0; j < 3; j++)
    for (int i = 0; i < 5; i++)
      t[j][i] = (i + 1) * // note
        WEIGHT(j);
  for (int k = 0; k < 15; k++) sum += t[k / 5][k % 5];
  printf("%d\\n", sum);
}
"""
SAC = b"""\
/* note */
use StdIO: all;
use Array: all;
#define WEIGHT(j) \\
  (j > 0 ? 2 : 1)
int main() {
  t = { [j, i] -> (i + 1) * WEIGHT(j) | [j, i] < [3, 5] }; // note
  printf("%d\\n", sum(t));
  return 0;
}
"""
SAMPLES = {".f90": FREE, ".F90": FREE, ".f": FIXED, ".c": C, ".cc": C, ".sac": SAC}
HABITS = {
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "bom": lambda text: BOM_UTF8 + text,
    "tabs": lambda text: re.sub(rb"(?m)^(?: {6}| {2,4}(?! )(?!1))", b"\t", text),
    "no-final-newline": lambda text: text.rstrip(),
    "trailing-blanks": lambda text: re.sub(rb"(?<=[&\\;])\n", b" \n", text),
    "accents": lambda text: text.replace(b"note", "température ±".encode()),
    "latin-1": lambda text: text.replace(b"note", "température ±".encode("latin-1")),
}


def translation(text, suffix, folder):
    (source := folder / f"program{suffix}").write_bytes(text)
    carry_out("translate", source, "-J", folder, "-o", folder / "translated")
    return (folder / "translated").read_bytes()


@cache
def usual_translation(suffix):
    with TemporaryDirectory() as folder:
        return translation(SAMPLES[suffix], suffix, Path(folder))


def words(text):
    return re.findall(rb"\w+|\S", re.sub(rb"temp\S+ \S+", b"note", text.removeprefix(BOM_UTF8)).lower())


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("suffix", [".f90", ".f", ".c"])
def test_translate_keeps_a_habit(suffix, habit, tmp_path):
    text = HABITS[habit](SAMPLES[suffix])
    translated = translation(text, suffix, tmp_path)
    assert words(translated) == words(usual_translation(suffix)) != words(text)
    assert translated.count(b"\r\n") == translated.count(b"\n") * (habit == "crlf")
    assert translated[:6] == text[:6] and translated[-2:] == text[-2:]


def test_carriage_returns_alone_are_refused(tmp_path):
    with pytest.raises(Refusal, match="carriage return"):
        translation(FREE.replace(b"\n", b"\r"), ".f90", tmp_path)


def test_a_header_is_translated_like_a_source_file(tmp_path):
    assert translation(C, ".hpp", tmp_path) == translation(C, ".cc", tmp_path) != C


@pytest.mark.parametrize(
    ("suffix", "route"),
    [*((each, "native") for each in SAMPLES), (".F90", "source"), (".f", "source"), (".c", "source")],
)
def test_all_habits_at_once_give_the_same_result(suffix, route, tmp_path):
    text = SAMPLES[suffix].upper() if suffix in (".F90", ".f") else SAMPLES[suffix]
    for habit in ("tabs", "latin-1" if suffix in (".f90", ".c") else "accents", "crlf", "no-final-newline", "bom"):
        text = HABITS[habit](text.replace(b"NOTE", b"note"))
    (folder := tmp_path / 'it\'s a "földer" $HOME').mkdir()
    (source := folder / f"my model's; (é){suffix}").write_bytes(text)
    carry_out("build", source, "--route", route, "-g", "-o", folder / "the program")
    assert run([folder / "the program"], folder).stdout == "75\n"
