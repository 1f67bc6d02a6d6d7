! Reals and complex numbers of kind 16. The differences are scaled up, so that a lost digit shows.
module quad
  use iso_fortran_env, only: qp => real128
  implicit none
  real(qp), parameter :: pi = 4*atan(1.0_qp), third = 1/3.0_qp, roots(2) = sqrt([2.0_qp, 3.0_qp])
  complex(qp), parameter :: turn = exp(cmplx(0, pi/3, qp))
  type sample
    integer :: tag = 1
    real(qp) :: value = 0.3_qp
  end type
contains
  elemental real(qp) function newton(a)
    real(qp), value :: a
    integer :: i
    newton = a
    do i = 1, 12
      newton = (newton + a/newton)/2
    end do
  end function

  complex(qp) function cubed(z)
    complex(qp), value :: z
    cubed = z**3
  end function

  ! Native code lacks this intrinsic for this kind, which does no harm until the procedure is called.
  real(qp) function unused(x)
    real(qp), intent(in) :: x
    unused = erfc_scaled(x)
  end function
end module

program quadruple
  use quad
  use ieee_arithmetic
  implicit none
  real(qp) :: x, a(40, 40), b(40, 40), read_back(3)
  complex(qp) :: z
  type(sample) :: s
  character(200) :: line
  integer :: i, j
  x = 2
  print *, pi, third, -0.0_qp, 1.5q-4000, huge(x), tiny(x), epsilon(x)
  print *, nint((newton(x) - roots(1))*1e30_qp), nint((acos(-x/2) - pi)*1e30_qp), nint((x/6 - third)*1e40_qp)
  print '(f40.35, es45.35e4, g0, 1x, f0.3, en20.3, 1x, z32)', exp(x), log(x), x**0.5_qp, 1e30_qp/3, gamma(x + 0.5), x
  z = cubed(turn)
  print *, nint(real(z)*1e6_qp), abs(aimag(z)) < 1e-32_qp, abs(sqrt(z*z)/z) > 0.5, turn%re, (1.0_qp, 0.3_qp)
  a = reshape([((1.0_qp/(i + j), i = 1, 40), j = 1, 40)], shape(a))
  b = matmul(a, transpose(a))
  print '(3f34.28, 2i3)', sum(b), maxval(b), norm2(a(:, 1)), minloc(b)
  print *, maxval(a(:0, 1)), floor(-x/3), mod(7.5_qp, x), sign(x, -0.0_qp), real(third), dble(pi), int(1e18_qp/3, 8)
  print *, s, storage_size(s), exponent(x), nearest(x, 1.0) - x, ieee_is_nan(ieee_value(x, ieee_quiet_nan))
  line = '0.3 -3.14159265358979323846264338327950288d2000 inf'
  read (line, *) read_back
  print *, read_back(1) == s%value, read_back
  write (line, '(2f40.36, es44.34e4)') pi, log(x), read_back(2)
  print *, line(20:40), ' ', line(60:78), ' ', line(100:116)
end program
