! Reductions and searches at their edges: no elements, NaNs, infinities, overflow, and every type.
program reductions
  use, intrinsic :: ieee_arithmetic
  implicit none
  integer, parameter :: dp = kind(1d0)
  integer, parameter :: tc(2, 3) = reshape([4, 9, 9, -2, -2, 9], [2, 3])
  character(*), parameter :: r = '(a,*(1x,es13.5e3))', n = '(a,*(1x,i0))', l = '(a,*(l2))'
  real(dp) :: nan, inf, x(40), m(3, 20)
  real :: single(3) = [3e30, 4e30, 0.0]
  complex :: z(3) = [(1, 2), (3, -1), (0, 2)], zm(2, 3)
  integer :: t(2, 3) = tc, long(1200, 3), none = 0, two = 2, i
  logical :: flags(3, 12), square(2, 2) = reshape([.true., .false., .true., .true.], [2, 2])
  character(3) :: names(4) = ['ann', 'zed', 'bo ', 'zed']

  nan = ieee_value(nan, ieee_quiet_nan)
  inf = ieee_value(inf, ieee_positive_inf)
  x = [(sin(real(i, dp)), i=1, 40)]
  x([1, 17, 40]) = nan
  print r, 'skip', maxval(x), minval(x), maxval(x(:none)), minval(x, x > 2), maxval(x(1:17:16))
  print n, 'where', maxloc(x), minloc(x, 1), maxloc(x(1:17:16)), minloc(x(:none)), maxloc(x, x > 2)
  x = -inf
  m = reshape([(i, i=1, 60)], shape(m))
  m(2, :) = nan
  m(3, 5) = nan
  print r, 'infinite', maxval(x), minval(-x), maxval(m, 2), minval(m, 2, m > 99), maxval(m(2:, 4:5), 1)
  print r, 'norm', norm2(single), norm2([3d-200, 4d-200]), norm2(x(:none)), norm2(m(::2, :2)*1d300, 2), norm2(m(:1, :3), 1)
  print r, 'complex', sum(z), product(z), dot_product(z, z(3:1:-1)), dot_product([1, 2, 3], z)
  zm = spread(z, 1, 2)
  print r, 'matrices', matmul(zm, z), matmul(t, z), sum(zm, 2), matmul([1.5, 2.0], t), matmul(transpose(t), real(t))
  print n, 'bits', iall(t), iany(t, 1), iparity(t, 2, t > 0), iall(t(:, :none)), iall(tc), iany(tc, 1), iparity(tc, 2)
  flags = reshape([(mod(i, 5) /= 0, i=1, 36)], shape(flags))
  flags(2, :) = .true.
  print l, 'logical', all(flags), any(.not. flags), all(flags, 2), any(.not. flags, 1), parity(flags), parity(flags, two)
  print l, 'products', matmul(square, square), dot_product(square(:, 1), square(2, :)), all(flags(:, :none))
  print n, 'count', count(flags, kind=1), count(flags, 2), findloc(flags, .false.), count(tc > 0, 1)
  print '(*(1x,a))', maxval(names), minval(names, names > 'b'), maxval(reshape(names, [2, 2]), 2), max(names, 'c')
  print n, 'strings', maxloc(names), findloc(names, 'bo'), maxloc(names, back=.true.)
  print n, 'mixed', findloc(t, 9.0), findloc(z, (3, -1)), findloc(t, -2, dim=two), sum(t, .false.)

  long = reshape([(mod(37*i, 1000), i=1, size(long))], shape(long))
  print n, 'long', maxloc(long), minloc(long(:, 2)), findloc(long, 999), findloc(long(:, 3), 5), findloc(long, 1000), &
    maxloc(long, 1, long < 900), maxloc(long(:, 1), back=.true.), minloc(real(long)), maxloc(long + nan)
  print l, 'search', any(long == 999), any(long(:, 1) > 999), all(long(:300, :) >= 0), all(long < 999, 1)
  print n, 'folded', sum(tc, 1), product(tc, tc > 0), maxval(tc, 2), minloc(tc), findloc(tc, 9, 2), &
    matmul(tc, transpose(tc)), dot_product(tc(1, :), tc(2, :)), cshift(tc, [1, -1], 2), eoshift(tc, 1, 7), &
    pack(tc, tc > 0), unpack([1, 2], tc < 0, tc), spread(tc(:, 1), 1, 2), reshape(tc, [2, 4], [0], [2, 1])
end program
