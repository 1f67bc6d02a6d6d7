module tools
  implicit none
  real(8), allocatable :: front(:), back(:)
  abstract interface
    integer function unary(x)
      integer, intent(in) :: x
    end function
  end interface
contains
  integer function applied(f, x)
    procedure(unary), optional :: f
    integer, value :: x
    applied = x
    if (present(f)) applied = f(x)
  end function
  recursive integer function nested(depth, inner) result(found)
    integer, intent(in) :: depth
    procedure(unary), optional :: inner
    integer :: own(depth + 1)
    own = 10*depth
    if (depth == 0) then
      found = applied(inner, 1)
    else
      found = nested(depth - 1, mine)
    end if
  contains
    recursive integer function mine(x)
      integer, intent(in) :: x
      mine = sibling() + applied(inner, x + 1)
    end function
    integer function sibling()
      sibling = own(depth + 1) + size(own)
    end function
  end function
  subroutine swap
    real(8), allocatable :: spare(:)
    call move_alloc(front, spare)
    call move_alloc(back, front)
    call move_alloc(spare, back)
  end subroutine
  subroutine pass_on(a, n)
    real(8), intent(in), optional :: a(:)
    integer, intent(in), optional :: n
    call receive(a, n)
  end subroutine
  subroutine receive(a, n)
    real(8), intent(in), optional :: a(0:)
    integer, intent(in), optional :: n
    print '(2l2)', present(a), present(n)
    if (present(a)) print '(2i3)', size(a), ubound(a)
  end subroutine
  subroutine any_rank(a)
    integer, intent(in) :: a(..)
    print '(*(i3))', rank(a), size(a), shape(a)
  end subroutine
  subroutine steps(first, last, step)
    integer, intent(in) :: first, last, step
    integer :: i, trips
    trips = 0
    do i = first, last, step
      trips = trips + 1
    end do
    print '(2i12)', trips, i
  end subroutine
  subroutine numbers(x, z, n)
    real(8), intent(in) :: x
    complex(8), intent(in) :: z
    integer, intent(in) :: n
    print '(*(es18.9))', x**n, x**(-3), x**0, z**n, z**2, z/(x + (0, 3)), 1/z, abs(z), sqrt(z), exp(z), z**z
    print '(*(es14.5))', log(cmplx(z)), mod(x, 0.4d0), modulo(x, -0.4d0), sign(x, -1d0), aint(x), anint(x), hypot(x, x)
    print '(*(i8))', 2**n, (-1)**n, n**3, mod(n, 3), modulo(n, 3), modulo(n, -3), n/2, nint(x), floor(x), ceiling(x)
  end subroutine
end module
program control
  use tools
  implicit none
  procedure(unary), pointer :: chosen => null()
  real(8), allocatable :: missing(:)
  integer, target :: grid(3, 4), line(12)
  integer, pointer :: view(:, :), one
  integer :: i, j, bits
  integer(1) :: tiny
  real :: same
  equivalence(bits, same)
  print '(i5)', nested(3)
  chosen => doubled
  j = 5
  print '(2i4)', chosen(4), applied(chosen, 1)
  allocate (front(50), back(50), source=1d0)
  do j = 1, 7
    do i = 2, 49
      back(i) = front(i - 1) + front(i + 1)
    end do
    call swap
  end do
  print '(2f9.1)', sum(front), sum(back)
  call pass_on()
  call pass_on(missing, 1)
  call pass_on(front(5:4))
  call pass_on(front(::7))
  grid = reshape([(i, i=1, 12)], shape(grid))
  line = 0
  call any_rank(grid(:, ::2))
  call any_rank(j)
  view(0:1, -1:1) => line(::2)
  view = grid(:2, 2:)
  one => view(1, 0)
  one = -one
  print '(*(i3))', line, lbound(view)
  call steps(1, 10, 3)
  call steps(10, 1, -4)
  call steps(5, 4, 1)
  call steps(4, 5, -1)
  call steps(-huge(1), huge(1) - 2**30, 2**29)
  do tiny = 120, -120, -7
    if (tiny < -100) exit
  end do
  print '(i5)', tiny
  outer: do i = 1, 4
    j = 0
    do while (j < 4)
      j = j + 1
      if (j == 2) cycle
      if (j > i) cycle outer
      if (i*j == 9) exit outer
    end do
  end do outer
  print '(2i3)', i, j
20 i = i + 1
  same = i
  if (i < 6) goto 20
  print '(z9)', bits
  do i = -3, 5, 4
    call numbers(-2.5d0 + 0.75d0*i, cmplx(i, 0.5d0, 8), i)
  end do
contains
  integer function doubled(x)
    integer, intent(in) :: x
    doubled = 2*x + j
  end function
end program
