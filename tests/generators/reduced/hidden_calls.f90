! Final subroutines, defined assignment and defined output, which no statement names.
module m
  implicit none
  integer, parameter :: n = 30000
  integer :: seen = 0, g = 0
  type watched
    integer :: v = 0
  contains
    final :: done
  end type
  type counted
    integer :: v = 0
  contains
    procedure :: put
    generic :: assignment(=) => put
  end type
  type holder
    type(counted) :: c
  end type
  type shown
    integer :: v
  contains
    procedure :: show
    generic :: write(formatted) => show
  end type
contains
  subroutine done(w)
    type(watched), intent(inout) :: w
    seen = mod(seen*3 + w%v, 10007)
  end subroutine
  impure elemental subroutine put(a, b)
    class(counted), intent(inout) :: a
    class(counted), intent(in) :: b
    a%v = b%v
    seen = mod(seen*3 + b%v, 10007)
  end subroutine
  subroutine show(x, unit, iotype, vlist, iostat, iomsg)
    class(shown), intent(in) :: x
    integer, intent(in) :: unit, vlist(:)
    character(*), intent(in) :: iotype
    integer, intent(out) :: iostat
    character(*), intent(inout) :: iomsg
    write (unit, '(i6)', iostat=iostat) x%v + g
    seen = seen + 1
  end subroutine
  subroutine has_local(i)
    integer, intent(in) :: i
    type(watched) :: w
    w%v = i
  end subroutine
  subroutine has_out(w)
    type(watched), intent(out) :: w
  end subroutine
  subroutine in_a_callee(a)
    real :: a(n)
    integer :: i
    do i = 1, n
      call has_local(i)
      a(i) = sqrt(a(i)) + exp(a(i)/100) + seen
    end do
  end subroutine
  subroutine on_entry(a)
    real :: a(n)
    type(watched) :: w(n)
    integer :: i
    w%v = 1
    do i = 1, n
      call has_out(w(i))
      a(i) = sqrt(a(i)) + exp(a(i)/100) + seen
    end do
  end subroutine
  subroutine in_a_block(a)
    real :: a(n)
    integer :: i
    do i = 1, n
      block
        type(watched) :: w
        w%v = i
      end block
      a(i) = sqrt(a(i)) + exp(a(i)/100) + seen
    end do
  end subroutine
  subroutine by_assignment(a)
    real :: a(n)
    type(holder) :: x(n), y(n)
    integer :: i
    y%c%v = 3
    do i = 1, n
      x(i) = y(i)
      a(i) = sqrt(a(i)) + exp(a(i)/100) + seen
    end do
  end subroutine
  subroutine by_output(a)
    real :: a(n)
    type(shown) :: x
    character(12) :: text(n)
    integer :: i
    x%v = 1
    do i = 1, n
      g = i
      write (text(i), '(dt)') x
      a(i) = sqrt(a(i)) + exp(a(i)/100) + seen
    end do
    print *, text(5), text(n - 3)
  end subroutine
  subroutine when_freed(a)
    real :: a(n)
    type(watched), allocatable :: w
    integer :: i
    do i = 1, n
      allocate (w)
      w%v = i
      deallocate (w)
      a(i) = sqrt(a(i)) + exp(a(i)/100) + seen
    end do
  end subroutine
end module
program p
  use m
  real :: a(n)
  a = 2; call in_a_callee(a); print *, 1, sum(a)
  a = 2; call on_entry(a); print *, 2, sum(a)
  a = 2; call in_a_block(a); print *, 3, sum(a)
  a = 2; call by_assignment(a); print *, 4, sum(a)
  a = 2; call by_output(a); print *, 5, sum(a)
  a = 2; call when_freed(a); print *, 6, sum(a)
end program
