! Types, callbacks, targets and extents that change while the program runs, against what the compiler guesses of them.
module parts
  implicit none
  type, abstract :: shape
  contains
    procedure(area_of), deferred :: area
  end type
  abstract interface
    pure real(8) function area_of(s, x)
      import
      class(shape), intent(in) :: s
      real(8), intent(in) :: x
    end function
    real(8) function integrand(x)
      real(8), intent(in) :: x
    end function
  end interface
  type, extends(shape) :: square
    real(8) :: w = 2
  contains
    procedure :: area => square_area
  end type
  type, extends(square) :: big
  contains
    procedure :: area => big_area
  end type
  type, extends(square) :: heir
    integer :: pad = 3
  end type
  type :: holder
    real(8), pointer :: p(:) => null(), q(:) => null()
  end type
  real(8), allocatable :: g(:,:), h(:,:)
  integer :: calls = 0
contains
  pure real(8) function square_area(s, x)
    class(square), intent(in) :: s
    real(8), intent(in) :: x
    square_area = s%w*x
  end function
  pure real(8) function big_area(s, x)
    class(big), intent(in) :: s
    real(8), intent(in) :: x
    big_area = s%w*x + 100
  end function
  real(8) function total(s, n)
    class(shape), allocatable, intent(inout) :: s
    integer :: n, i
    total = 0
    do i = 1, n
      total = total + s%area(real(i, 8))
      if (i == 7) then
        deallocate(s); allocate(big :: s)
      end if
    end do
  end function
  real(8) function plain(s, n)
    class(shape), intent(in) :: s
    integer :: n, i
    plain = 0
    do i = 1, n
      plain = plain + s%area(real(i, 8))
    end do
  end function
  real(8) function quad(f, n)
    procedure(integrand) :: f
    integer :: n, i
    integer, save :: entered = 0
    entered = entered + 1
    quad = entered
    do i = 1, n
      quad = quad + f(real(i, 8))
    end do
  end function
  recursive real(8) function deep(f, k, n) result(r)
    procedure(integrand) :: f, k
    integer :: n, i
    r = 0
    do i = 1, 3
      r = r + f(real(i, 8))
    end do
    if (n > 0) r = 2*r + deep(k, f, n - 1)
  end function
  real(8) function one(x)
    real(8), intent(in) :: x
    one = x + 1
  end function
  real(8) function two(x)
    real(8), intent(in) :: x
    calls = calls + 1
    two = x*calls
  end function
  subroutine regrow(a)
    real(8), allocatable :: a(:,:)
    a = reshape([a, a], [2*size(a, 1), size(a, 2)])
  end subroutine
  subroutine strided(a)
    real(8) :: a(:)
    a = a + 1
  end subroutine
end module
program changing
  use parts
  implicit none
  class(shape), allocatable :: s
  type(holder) :: o
  real(8), target :: t(40)
  real(8), pointer :: a(:), b(:), c(:)
  real(8), allocatable :: e(:,:)
  complex(8) :: z(37), y(37)
  procedure(integrand), pointer :: pp
  integer :: i, k
  allocate(square :: s); print *, plain(s, 20); print *, total(s, 20); print *, plain(s, 20)
  deallocate(s); allocate(heir :: s); print *, plain(s, 20)
  print *, quad(one, 10); print *, quad(two, 10); print *, quad(one, 3)
  pp => two; print *, quad(pp, 4)
  print *, deep(one, one, 3); print *, deep(one, two, 0)
  t = [(i, i = 1, 40)]
  o%p => t(1:39); o%q => t(2:40)
  do i = 1, 39
    o%q(i) = o%p(i) + 1
  end do
  a => t(1:20); b => t(21:40)
  do k = 1, 3
    a = a + b(20:1:-1); c => a; a => b; b => c
  end do
  a => t(1:40:2); call strided(a); call strided(t)
  print *, sum(t*[(i, i = 1, 40)])
  allocate(g(3, 5), e(3, 5)); g = 1; e = 2
  call regrow(g); print *, shape_of(g), sum(g)
  allocate(h(3, 2)); h = 4; call move_alloc(g, h); print *, shape_of(h), sum(h)
  e = transpose(e); print *, shape_of(e)
  z = [(cmplx(i, -2*i, 8), i = 1, 37)]; y = conjg(z)
  z(2:) = z(:36)*y(2:) + z(2:)%im
  y%re = z%im; where (z%re > 900) y = y*(0, 1)
  print *, sum(z), sum(y), dot_product(z, y)
contains
  function shape_of(x)
    real(8) :: x(:,:)
    integer :: shape_of(2)
    shape_of = ubound(x)
  end function
end program
