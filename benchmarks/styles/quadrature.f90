! Simpson's rule on functions that are passed as arguments.
module q
  implicit none
contains
  real(8) function simpson(f, a, b, n)
    interface
      real(8) function f(x)
        real(8), intent(in) :: x
      end function
    end interface
    real(8), intent(in) :: a, b
    integer, intent(in) :: n
    real(8) :: h
    integer :: i
    h = (b - a)/n
    simpson = f(a) + f(b)
    do i = 1, n - 1
      simpson = simpson + merge(4, 2, mod(i, 2) == 1)*f(a + i*h)
    end do
    simpson = simpson*h/3
  end function
end module
program quadrature
  use q
  real(8) :: t, s
  s = 0
  do k = 1, 300
    t = 1 + 0.01d0*k
    s = s + simpson(planck, 1d-3, 30d0, 20000) + simpson(bessel, 0d0, 3.14d0, 10000)
  end do
  print '(es16.8)', s
contains
  real(8) function planck(x)
    real(8), intent(in) :: x
    planck = x**3/(exp(x/t) - 1)
  end function
  real(8) function bessel(x)
    real(8), intent(in) :: x
    bessel = cos(2*x - t*sin(x))
  end function
end program
