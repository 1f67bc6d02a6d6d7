! Gravity between bodies, with a type of three components and its operators.
module v3
  implicit none
  type vec
    real(8) :: x, y, z
  end type
  type body
    type(vec) :: r, v, f
    real(8) :: m
  end type
  interface operator(+)
    module procedure add
  end interface
  interface operator(-)
    module procedure sub
  end interface
  interface operator(*)
    module procedure scal
  end interface
  interface operator(.dot.)
    module procedure dot
  end interface
contains
  elemental type(vec) function add(a, b)
    type(vec), intent(in) :: a, b
    add = vec(a%x + b%x, a%y + b%y, a%z + b%z)
  end function
  elemental type(vec) function sub(a, b)
    type(vec), intent(in) :: a, b
    sub = vec(a%x - b%x, a%y - b%y, a%z - b%z)
  end function
  elemental type(vec) function scal(s, a)
    real(8), intent(in) :: s
    type(vec), intent(in) :: a
    scal%x = s*a%x
    scal%y = s*a%y
    scal%z = s*a%z
  end function
  elemental real(8) function dot(a, b)
    type(vec), intent(in) :: a, b
    dot = a%x*b%x + a%y*b%y + a%z*b%z
  end function
  subroutine forces(b)
    type(body), intent(inout) :: b(:)
    type(vec) :: d, f
    real(8) :: r2
    integer :: i, j
    do i = 1, size(b)
      f = vec(0, 0, 0)
      do j = 1, size(b)
        d = b(j)%r - b(i)%r
        r2 = (d.dot.d) + 0.01d0
        f = f + (b(j)%m/(r2*sqrt(r2)))*d
      end do
      b(i)%f = f
    end do
  end subroutine
end module
program vector_type
  use v3
  type(body), allocatable :: b(:)
  n = 1500 + command_argument_count()
  allocate (b(n))
  do i = 1, n
    b(i) = body(vec(sin(1d0*i), cos(2d0*i), sin(3d0*i + 1)), vec(0, 0, 0), vec(0, 0, 0), 1d0/n)
  end do
  do it = 1, 25
    call forces(b)
    b%v = b%v + 1d-3*b%f
    b%r = b%r + 1d-3*b%v
  end do
  print '(es16.8)', sum(b%v.dot.b%v)
end program
