! Recursion, type-bound procedures, procedure arguments and small array arguments.
module callees
  implicit none
  type, abstract :: term
  contains
    procedure(evaluation), deferred :: at
  end type
  abstract interface
    real(8) function evaluation(self, x)
      import :: term
      class(term), intent(in) :: self
      real(8), intent(in) :: x
    end function
    real(8) function curve(x)
      real(8), intent(in) :: x
    end function
  end interface
  type, extends(term) :: line
    real(8) :: slope
  contains
    procedure :: at => line_at
  end type
  type, extends(term) :: parabola
    real(8) :: bend
  contains
    procedure :: at => parabola_at
  end type
  type :: slot
    class(term), allocatable :: held
  end type
contains
  real(8) function line_at(self, x)
    class(line), intent(in) :: self
    real(8), intent(in) :: x
    line_at = self%slope*x
  end function
  real(8) function parabola_at(self, x)
    class(parabola), intent(in) :: self
    real(8), intent(in) :: x
    parabola_at = self%bend*x*x
  end function
  recursive integer function placements(columns, row) result(found)
    integer, intent(inout) :: columns(:)
    integer, intent(in) :: row
    integer :: column
    found = merge(1, 0, row > size(columns))
    if (found == 1) return
    do column = 1, size(columns)
      columns(row) = column
      if (is_safe(columns(:row))) found = found + placements(columns, row + 1)
    end do
  end function
  logical function is_safe(columns)
    integer, intent(in) :: columns(:)
    integer :: row, gap
    is_safe = .false.
    do row = 1, size(columns) - 1
      gap = abs(columns(row) - columns(size(columns)))
      if (gap == 0 .or. gap == size(columns) - row) return
    end do
    is_safe = .true.
  end function
  recursive real(8) function area(f, left, right, depth) result(total)
    procedure(curve) :: f
    real(8), intent(in) :: left, right
    integer, intent(in) :: depth
    if (depth == 0) then
      total = (right - left)*f((left + right)/2)
    else
      total = area(f, left, (left + right)/2, depth - 1) + area(f, (left + right)/2, right, depth - 1)
    end if
  end function
end module
program calls
  use callees
  implicit none
  type(slot) :: terms(64)
  integer :: columns(11), i, step
  real(8) :: total, width
  print '(i0)', placements(columns, 1)
  do i = 1, size(terms)
    if (mod(i, 3) == 0) then
      allocate (terms(i)%held, source=line(1d0/i))
    else
      allocate (terms(i)%held, source=parabola(1d0/i))
    end if
  end do
  total = 0
  do step = 1, 1000000
    do i = 1, size(terms)
      total = total + terms(i)%held%at(step*1d-6)
    end do
  end do
  width = 2
  print '(2es16.8)', total, area(bell, -1d0, 1d0, 25)
contains
  real(8) function bell(x)
    real(8), intent(in) :: x
    bell = 1/(1 + width*x*x)
  end function
end program
