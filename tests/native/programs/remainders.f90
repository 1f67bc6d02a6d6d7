! `mod` and `modulo` of reals are exact, in lanes and alone, also where the quotient rounds up or is huge.
program remainders
  use ieee_arithmetic
  implicit none
  real(8) :: x(60), y(60), r(60), m(60)
  real :: single(60)
  integer :: i
  y = [(merge(0.1d0, -3d0, mod(i, 3) > 0) * i, i = 1, 60)] + command_argument_count()
  x = [(nearest(y(i) * 7d0**(i / 3), merge(1d0, -1d0, mod(i, 2) > 0)), i = 1, 60)]
  x(::5) = -x(::5)
  x(:6) = [0d0, -0d0, 1d-310, 1d300, y(5), nearest(y(6), 1d0)]
  y(7) = ieee_value(1d0, ieee_positive_inf)
  y(8) = 3d-320
  r = mod(x, y)
  m = modulo(x, y)
  single = mod([(scale(1.7, i - 9), i = 1, 60)], 0.3 + command_argument_count())
  do i = 1, 60
    print '(3(z17), z9)', r(i), m(i), mod(x(i), y(i)), single(i)
  end do
end program
