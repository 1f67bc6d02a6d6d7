"""Times one-line Fortran idioms on small and large arrays, beside gfortran, and lists those that lose.

Each is a routine of its own, in another file than its caller, so neither compiler knows the sizes.
"""

from __future__ import annotations

import argparse
import statistics
import tempfile
from pathlib import Path

from race import KEEP_FREED_MEMORY, LOOPWRIGHT, TUNED, assert_agree, timed

SIDES = (27, 150)
IDIOMS = """\
c = 0
c = a
c = a**3 + b**2
c = sign(a, b - 2) + dim(a, b)
c = modulo(a - 4, b + 1)
c = nint(a/3) + floor(b/2)
c = exp(-a)*tanh(b)
c = merge(a, b, mask)
where (a > 3) c = b
where (mask) c = c + a
c(1, 1) = sum(a)
c(1, 1) = sum(a, mask)
c(1, 1) = count(a > b)
c(1, 1) = maxval(abs(a - b))
c(1, 1) = maxval(abs(a(2:n - 1, 2:n - 1)))
if (any(a > 99)) c(1, 1) = 1
c(:, 1) = sum(a, 1)
c(:, 1) = sum(a, 2)
c(:, 1) = minval(a, 2)
c(:2, 1) = maxloc(a)
c(:, 1) = maxloc(a, 1)
c(:, 1) = minloc(a, 2)
c(:, 1) = matmul(a, b(:, 1))
c(:, 1) = matmul(b(:, 1), a)
c = transpose(a)
c = a + transpose(a)
c = transpose(c)
c = cshift(a, 1, 1) + cshift(a, -1, 1)
c = cshift(c, 3, 1)
c = eoshift(a, 2, dim=2)
c = spread(a(:, 1), 2, n)*spread(b(:, 1), 1, n)
c = unpack(pack(a, mask), mask, b)
c = a(n:1:-1, :)
c = c(n:1:-1, :)
c(:n/2, :) = a(1:n - 1:2, :) + a(2:n:2, :)
c(1:n:2, :) = c(1:n:2, :) + a(1:n:2, :)
c = a(order, :)
c(order, :) = a
c(:, 2:) = c(:, :n - 1)
c(2:n - 1, :) = (c(:n - 2, :) + c(3:, :))/2
c(1, :) = c(n - 1, :); c(n, :) = c(2, :); c(:, 1) = c(:, n - 1); c(:, n) = c(:, 2)
forall (i = 1:n, j = 1:n, i /= j) c(i, j) = a(j, i)
do i = 1, n; c(i, :) = a(i, :) + b(:, i); end do
do i = 1, n; do j = 1, n; c(i, j) = a(i, j) + b(i, j); end do; end do
do j = 1, n; do i = 2, n; c(i, j) = c(i - 1, j)/2 + a(i, j); end do; end do
do j = 2, n; do i = 1, n; c(i, j) = c(i, j - 1)/2 + a(i, j); end do; end do
do j = 1, n; do i = 1, j - 1; c(j, i) = c(i, j); end do; end do
do j = 1, n; do i = order(j), n; c(i, j) = a(i, j) + b(i, j); end do; end do
do j = 1, n; do i = 1, n; c(i, j) = c(i, j) + a((i + 1)/2, (j + 1)/2); end do; end do
do j = 1, n; do i = 2, n - 1; if (mask(i, j)) c(i, j) = a(i - 1, j) + a(i + 1, j); end do; end do
do j = 1, n; do i = 1, n; if (a(i, j) > 8) exit; end do; c(j, 1) = i; end do
""".splitlines()

ROUTINE = """\
subroutine idiom_{number}(n, a, b, c, mask, order)
  integer :: n, order(:), i, j
  real({kind}), dimension({shape}) :: a, b, c
  logical :: mask({shape})
  {idiom}
end subroutine
"""
MAIN = """\
use idioms
{calls}
contains
subroutine measure(idiom, n)
  procedure(idiom_0) :: idiom
  real({kind}), allocatable :: a(:, :), b(:, :), c(:, :)
  logical, allocatable :: mask(:, :)
  integer, allocatable :: order(:)
  integer(8) :: start, finish, rate, best
  a = reshape([(mod(i/5*7, 10), i = 1, n*n)], [n, n])
  b = reshape([(mod(i/9, 6), i = 1, n*n)], [n, n])
  mask = reshape([(mod(i/11, 3) > 0, i = 1, n*n)], [n, n])
  order = [(mod(7*i, n) + 1, i = 1, n)]
  c = b
  best = huge(best)
  do k = 1, 7
    call system_clock(start, rate)
    do i = 1, 500000/n**2
      call idiom(n, a, b, c, mask, order)
    end do
    call system_clock(finish)
    best = min(best, finish - start)
  end do
  print '(2es16.6)', dble(best)/rate, sum(dble(c)*(a + 1))
end subroutine
end
"""


def seconds_under(compiler: list[str], folder: str, environment: dict[str, str]) -> tuple[list[float], str]:
    """Of each idiom at each size; and the sums of what they computed."""
    timed([*compiler, "idioms.f90", "main.f90", "-o", "idioms"], folder, {})
    numbers = timed(["./idioms"], folder, environment | {"OMP_NUM_THREADS": "1"})[1].split()
    return list(map(float, numbers[::2])), "\n".join(numbers[1::2])


def gains_for(kind: int, shape: str) -> list[float]:
    routines = (ROUTINE.format(number=at, idiom=each, kind=kind, shape=shape) for at, each in enumerate(IDIOMS))
    calls = (f"call measure(idiom_{number}, {side})" for side in SIDES for number in range(len(IDIOMS)))
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        texts = {
            "idioms.f90": "module idioms\ncontains\n" + "".join(routines) + "end\n",
            "main.f90": MAIN.format(calls="\n".join(calls), kind=kind),
        }
        for folder in (ours, theirs):
            for name, text in texts.items():
                Path(folder, name).write_text(text)
        own, output = seconds_under(LOOPWRIGHT, ours, {})
        peer, expected = seconds_under(["gfortran", *TUNED], theirs, KEEP_FREED_MEMORY)
    assert_agree(output, expected, tolerance=1e-4)
    return [one / other for one, other in zip(peer, own, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--below", type=float, default=0.7, help="list the idioms with a smaller gain")
    below, losers = parser.parse_args().below, []
    print("| Arrays | Side | Mean gain | Gains under 0.9 | Least |\n|---|--:|--:|--:|--:|")
    for kind, shape in [(kind, shape) for kind in (8, 4) for shape in ("n, n", ":, :")]:
        gains, arrays = gains_for(kind, shape), f"`real({kind}) :: a({shape})`"
        for index, side in enumerate(SIDES):
            own = gains[index * len(IDIOMS) : (index + 1) * len(IDIOMS)]
            mean, slower = statistics.geometric_mean(own), sum(each < 0.9 for each in own)
            print(f"| {arrays} | {side} | {mean:.1f} | {slower} | {min(own):.2f} |", flush=True)
            losers += [(gain, arrays, side, idiom) for gain, idiom in zip(own, IDIOMS, strict=True) if gain < below]
    for gain, arrays, side, idiom in sorted(losers):
        print(f"{gain:.2f}  {arrays}, side {side}: {idiom}")


if __name__ == "__main__":
    main()
