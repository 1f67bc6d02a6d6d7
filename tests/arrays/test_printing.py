"""For source output, an intrinsic whose text is forgotten must be printed so that it means the same."""

from programs import reference_output

from loopwright.dialects import prog
from loopwright.driver import languages
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

EXPRESSIONS = """
int(x); int(z, 8); real(z); real(i); dble(m); aimag(z); abs(z); real(conjg(z)*cmplx(x, i, 8)); nint(x, 2); floor(x)
aint(x); anint(x, 4); sign(i, -1); sign(x, -1d0); dim(x, 1d0); mod(i, 3); modulo(x, 2d0); max(i, 1, k); amax0(i, k)
dsqrt(abs(x)); atan(x, 2d0); gamma(x); log_gamma(x); erfc_scaled(x); bessel_jn(1, k, x); sind(x); exponent(x)
spacing(x); nearest(x, 1.0); selected_real_kind(r=9*k); ieor(i, z'f'); not(i)
ishft(i, -k); ishftc(i, 1, k); popcnt(i)
ibits(i, 1, k); maskr(k, 8); merge(1, 0, btest(i, k)); merge(1, 0, lge(s, 'b') .and. allocated(h)); len(t); len_trim(s)
index(s, 'b', back=.true.); iachar(achar(65 + k)); len(trim(s)//repeat('x', k)); size(h); size(h, k - 1); size(m + 1, 2)
lbound(h); ubound(h, 1); lbound(h, 2, 8); shape(h(:, 2:)); storage_size(t); sum(m, 1, m > 1); sum(m, m > 1); maxloc(m)
count(m > 1, kind=8); findloc(m, k, dim=2); matmul(m, transpose(m)); dot_product(m(1, :), m(2, :)); cshift(m, k, 2)
eoshift(m, 1, dim=2); spread(m, 1, k); reshape(m, [k, 2], order=[2, 1]); pack(m, m > 2); transfer(x, m); norm2(h)
"""

PROGRAM = """\
real(8), allocatable :: v(:), h(:, :)
real(8) :: x = -2.75d0
complex(8) :: z = (3.5d0, -4d0)
integer :: i = -77, k = 3, m(2, 3) = reshape([1, 5, 3, 4, 2, 6], [2, 3])
character(5) :: s = 'abcb'
character(:), allocatable :: t
t = 'four'
allocate (h(-1:0, 2:4), source=0.5d0)
call mvbits(k, 0, 2, i, 1)
{}
end
"""


def test_intrinsics_that_are_printed_anew_mean_the_same(tmp_path):
    expressions = EXPRESSIONS.strip().replace("\n", "; ").split("; ")
    text = PROGRAM.format("\n".join(f"v = [real(8) :: {each}]\nprint *, v" for each in expressions))
    module = languages.read(SourceFile("given.f90", text.encode()), Settings(output="source"), Reading())
    calls = [op for op in prog.walk(module) if isinstance(op, prog.IntrinsicOp | prog.ApplyOp | prog.InquireOp)]
    assert len(calls) > len(expressions)
    for op in calls:
        prog.forget_spelling(op)
    (tmp_path / "given.f90").write_text(text)
    (tmp_path / "printed.f90").write_bytes(languages.emit("fortran", module))
    assert (tmp_path / "printed.f90").read_text() != text
    assert reference_output("printed.f90", tmp_path) == reference_output("given.f90", tmp_path)
