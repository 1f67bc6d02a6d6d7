"""gfortran's flags that change what a program means."""

import pytest
from programs import assert_agree, loopwright, native_output, reference_output

PROGRAM = r"""
subroutine tally(is_first)
  logical is_first
  if (is_first) n = 0
  n = n + 1
  print *, n
end subroutine
recursive subroutine descend(depth)
  integer depth
  own = depth
  if (depth > 0) call descend(depth - 1)
  print *, own
end subroutine
intrinsic sqrt
real*4 narrow
double precision wide
complex z
character(8) bytes
x = 0.1
z = cmplx(x, 1)*(1, 3)
print *, kind(x), kind(narrow), kind(wide), kind(1d0), kind(real(1)), kind(dble(x)), kind(z), kind(1.0_4)
print *, nint(1e15*(amax1(x, 0.) - 0.1d0)), alog(float(3)), dsqrt(2d0), cabs(z), applied(sqrt, x)
call tally(.true.)
call descend(1)
call tally(.false.)
print *, len('a\tb\\c\q'), iachar('\n')
write (20) 1684234849
open (21, status='scratch', form='unformatted', convert='little_endian')
inquire (21, convert=bytes)
close (20)
print *, bytes
open (20, access='stream')
read (20, pos=5) bytes(:4)
print *, bytes(:4)
close (20, status='delete')
end
function applied(f, x)
  applied = f(x)
end
"""


def test_flags_are_followed_as_gfortran_follows_them(tmp_path):
    source = tmp_path / "flags.f90"
    source.write_text(PROGRAM)
    flags = ["-fdefault-real-8", "-fdefault-double-8", "-fno-automatic", "-fbackslash", "-fconvert=big-endian"]
    assert_agree(native_output(source, tmp_path, *flags), reference_output(source, tmp_path, *flags), 1e-14)


OWN_NAMES = """
real function rand()
  rand = 7
end function
real function gamma(x)
  gamma = -x
end function
subroutine fresh(n)
  real work(n), large(5000)
  character(2) text
  logical flag
  print *, work, sum(large), iachar(text(2:)), flag, implied
  work = 1; large = 1; text = 'ab'; flag = .true.; implied = 1
end subroutine
call fresh(20)
call fresh(20)
print *, rand(), gamma(4.0), sqrt(4.0)
end
"""


def test_a_standard_frees_later_names_and_locals_may_start_as_zero(tmp_path):
    source = tmp_path / "names.f90"
    source.write_text(OWN_NAMES)
    flags = ["-std=f2003", "-finit-local-zero"]
    assert_agree(native_output(source, tmp_path, *flags), reference_output(source, tmp_path, *flags))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-fdefault-integer-8"], "does not cover the flag -fdefault-integer-8"),
        (["-fno-range-check"], "does not cover what -fno-range-check may allow here (this constant expression"),
        ([], "error: this constant expression divides by zero"),
    ],
)
def test_what_a_flag_brings_about_may_not_be_covered(flags, message, tmp_path):
    (tmp_path / "main.f90").write_text("print *, 1d0, 1./0.\nend\n")
    assert message in loopwright("build", "--route", "native", "main.f90", *flags, folder=tmp_path, check=False).stderr
