! A fit by automatic differentiation, with elemental operators on a derived type.
module ad
  implicit none
  type dual
    real(8) :: v, d(4)
  end type
  interface operator(+)
    module procedure add
  end interface
  interface operator(*)
    module procedure mul, rmul
  end interface
  interface exp
    module procedure dexp_
  end interface
contains
  elemental type(dual) function add(a, b)
    type(dual), intent(in) :: a, b
    add%v = a%v + b%v
    add%d = a%d + b%d
  end function
  elemental type(dual) function mul(a, b)
    type(dual), intent(in) :: a, b
    mul%v = a%v*b%v
    mul%d = a%d*b%v + a%v*b%d
  end function
  elemental type(dual) function rmul(a, b)
    real(8), intent(in) :: a
    type(dual), intent(in) :: b
    rmul%v = a*b%v
    rmul%d = a*b%d
  end function
  elemental type(dual) function dexp_(a)
    type(dual), intent(in) :: a
    dexp_%v = exp(a%v)
    dexp_%d = dexp_%v*a%d
  end function
end module
program dual_numbers
  use ad
  type(dual) :: q(4)
  type(dual), allocatable :: y(:)
  real(8), allocatable :: t(:)
  n = 5000 + command_argument_count()
  t = [(i*1d-3, i=1, n)]
  do k = 1, 4
    q(k)%v = 0.3d0*k
    q(k)%d = 0
    q(k)%d(k) = 1
  end do
  do it = 1, 2000
    y = q(1)*exp((-t)*q(2)) + q(3)*exp((-t*t)*q(4))
    do k = 1, 4
      q(k)%v = q(k)%v - 1d-6*sum((y%v - 1/(1 + t))*y%d(k))
    end do
  end do
  print '(4es16.8)', q%v
end program
