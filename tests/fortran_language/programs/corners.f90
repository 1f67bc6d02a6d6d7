module corner_parts
  implicit none
  type :: pair
    integer :: first, second
  end type
contains
  subroutine held(a)
    integer, allocatable :: a(..)
    print *, lbound(a), ubound(a)
    call plain(a)
  end subroutine
  subroutine plain(a)
    integer :: a(..)
    print *, lbound(a), ubound(a)
  end subroutine
  type(pair) function twins()
    twins = pair(4, 4)
  end function
end module

! An external procedure has its own interface.
recursive subroutine halve(n, visit, depth)
  optional depth
  external visit
  if (n > 1) call halve(n/2, depth=real(n), visit=visit)
  if (present(depth)) print *, n, depth
  if (n == 1) call visit(halve)
end subroutine

program corners
  use corner_parts
  implicit none
  interface
    recursive subroutine halve(n, visit, depth)
      integer n
      external visit
      real, optional :: depth
    end subroutine
  end interface
  real(8), parameter :: root(1) = transfer(transfer(sqrt(2d0), [.true.]), [0d0], 1)
  integer, allocatable :: grid(:, :)
  logical :: bag(2)
  integer :: i
  character(5) :: padded
  procedure(type(pair)), pointer :: maker
  data padded(2:3) /'ab'/
  allocate (grid(-1:1, 4:5))
  call held(grid)
  i = 42
  bag = transfer([i, 7], bag)
  print *, root, transfer(transfer(i, .true.), 0), transfer(transfer(43, .true.), 0), transfer(bag, [0])
  print *, padded == ' ab'
  maker => twins
  print *, maker()
  call halve(4, visit)
contains
  subroutine visit(given)
    procedure(halve) :: given
    call given(0, visit, 9.0)
  end subroutine
end program
