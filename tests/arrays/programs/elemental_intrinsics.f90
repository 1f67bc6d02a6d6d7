! Each elemental function on variables, and again on constants, which the frontend folds.
program elemental_intrinsics
  implicit none
  integer, parameter :: dp = kind(1d0)
  real(dp), parameter :: xc(4) = [-2.5_dp, -0.25_dp, 0.5_dp, 3.75_dp]
  integer, parameter :: ic(4) = [-7, 0, 5, huge(0)]
  complex(dp), parameter :: zc = (0.6_dp, -1.25_dp)
  character(*), parameter :: r = '(a,*(1x,es17.10))', n = '(a,*(1x,i0))', l = '(a,*(l2))'
  real(dp) :: x(4) = xc
  real :: y = 0.3
  integer :: i(4) = ic, three = 3, bits(4) = [0, 1, 17, 32], word
  integer(1) :: small = -100_1
  integer(8) :: big = -2_8**40
  complex(dp) :: z = zc

  print n, 'round', int(x), nint(x), floor(x), ceiling(x, 8), int(xc), nint(xc), floor(xc), ceiling(xc), int(z), idnint(x)
  print r, 'whole', aint(x), anint(x), aint(xc), anint(xc), dint(x(1)), real(i(1), dp), dble(z), real(z), dble(float(three))
  print n, 'mod', mod(i, three), modulo(i, three), modulo(i, -three), mod(ic, 3), modulo(ic, -3), mod(big, 7_8)
  print r, 'rmod', mod(x, 0.75_dp), modulo(x, 0.75_dp), modulo(x, -2.0_dp), mod(xc, 0.75_dp), modulo(xc, -2.0_dp)
  print n, 'sign', sign(three, i), isign(i(1), 1), sign(3, ic), dim(i, three), dim(ic, 3), abs(i), iabs(ic)
  print r, 'rsign', sign(2.0_dp, x), dim(x, 0.0_dp), dsign(xc, -1d0), dprod(y, y), abs(z), abs(zc), cdabs(z)
  print n, 'extreme', max(i, three), min(i, 1, three), max0(1, three, 2), max(ic, 3), min(a2=three, a1=9), max1(y, 2.5)
  print r, 'complex', cmplx(x(1), three, dp), dcmplx(x(2)), conjg(z), aimag(z), sqrt(z), exp(z), log(z), sin(z), cos(z)
  print r, 'folded', cmplx(xc(1), 3, dp), conjg(zc), dimag(zc), sqrt(zc), exp(zc), log(zc), sin(zc), cos(zc), tanh(zc)
  print r, 'trig', sin(x), cos(x), tan(x), atan(x), atan2(x, 2d0), atan(x, -1d0), asin(x/4), acos(x/4), hypot(x, 3d0)
  print r, 'hyper', sinh(x), cosh(x), tanh(x), asinh(x), acosh(x + 4), atanh(x/4), tanh(z), dsqrt(abs(x)), dlog10(x + 3)
  print r, 'special', erf(x), erfc(x), gamma(x), log_gamma(x), erfc_scaled([x, 30d0]), gamma(xc), erf(xc)
  print r, 'bessel', bessel_j0(x), bessel_j1(x), bessel_y0(abs(x)), bessel_yn(2, abs(x)), bessel_jn(1, three, x(4))
  print r, 'tables', bessel_j1(xc), bessel_yn(0, 2, 1.5d0), erfc_scaled([xc, 30d0]), log_gamma(xc), dmax1(y, 0.1)
  print r, 'degrees', sind(60*x), cosd(60*x), tand(10*x), sind(270d0), cosd(xc*60), atand(x), asind(x/4), atan2d(x, 1d0)
  print r, 'model', fraction(x), spacing(x), rrspacing(x), scale(x, three), set_exponent(x, three), nearest(x, -1d0) - x
  print r, 'constant', fraction(xc), spacing(xc), rrspacing(xc), scale(xc, 3), nearest(xc, -1d0) - xc, spacing(0d0)
  print n, 'exponent', exponent(x), exponent(xc), exponent(0*y), digits(y), digits(i), precision(z), range(x), range(big)
  print r, 'limits', huge(x), tiny(x), epsilon(x), dble(huge(y)), dble(tiny(y)), dble(epsilon(y)), dble(spacing(y))
  print n, 'kinds', selected_int_kind(9), selected_int_kind(three), selected_int_kind(99), selected_real_kind(12, 300), &
    selected_real_kind(three), selected_real_kind(r=20*three), selected_real_kind(20*three), selected_real_kind(40, 9999), &
    selected_char_kind('ASCII'), kind(small), huge(small), bit_size(big), minexponent(y), maxexponent(x), radix(i)

  print n, 'logic', iand(i, 6), ior(i, 6), ieor(i, 6), not(i), iand(ic, z'ff'), not(ic), merge_bits(i, -1, 12)
  print n, 'shift', ishft(i, three), ishft(i, -three), ishft(-1, bits), ishft(-1, -bits), ishft(ic, -3), ishft(small, -2)
  print n, 'shifts', shiftl(-5, bits), shiftr(-5, bits), shifta(-5, bits), shifta(ic, 32), shiftr(big, three), ishft(i, 32)
  print n, 'turn', ishftc(i, three), ishftc(i, -three, 8), ishftc(ic, -3, 8), dshiftl(i, 77, three), dshiftr(ic, 77, 3)
  print n, 'fields', ibits(i, three, 5), ibits(-1, 0, bits(:3)), ibset(i, 31), ibclr(i, 0), ibits(ic, 3, 5), ibset(small, 6)
  print n, 'masks', maskl(bits), maskr(bits), maskr(three, 8), maskl(3, 1), int(z'7f'), int(b'101', 2)
  print n, 'counts', popcnt(i), poppar(i), leadz(i), trailz(i), popcnt(ic), poppar(ic), leadz(ic), trailz(ic), leadz(small)
  print l, 'tests', btest(i, 2), btest(ic, 2), bge(i, three), blt(small, three), ble(ic, 3), logical(i > 0, 1), isnan(x)
  word = -1
  call mvbits(three, 0, 4, word, 8)
  call mvbits(i(1), 1, 3, bits, 2)
  print n, 'moved', word, bits
  print n, 'guarded', merge(12/i(:3), 0, i(:3) /= 0), merge(12/i(2), -1, i(2) /= 0)
end program
