! A pure subroutine may change what its arguments point at, also where its body cannot be seen.
module tallies
  implicit none
  integer, parameter :: n = 20000
  type link
    integer, pointer :: at
  end type
  type tally
    type(link) :: to
  contains
    procedure :: bump
  end type
contains
  pure subroutine bump(self)
    class(tally), intent(inout) :: self
    self%to%at = self%to%at + 1
  end subroutine

  pure subroutine raise(p)
    integer, pointer, intent(inout) :: p
    p = p + 1
  end subroutine

  pure subroutine raise_nested(t)
    type(tally), intent(inout) :: t
    t%to%at = t%to%at + 1
  end subroutine

  subroutine through_unseen_calls(t, p, by_pointer, by_record)
    class(tally), intent(inout) :: t
    integer, pointer, intent(inout) :: p
    procedure(raise) :: by_pointer
    procedure(raise_nested) :: by_record
    integer, target :: k
    type(tally) :: plain
    integer :: a(n), i
    a = 0
    k = 1
    t%to%at => k
    plain%to%at => k
    p => k
    associate (x => a(k))
      call t%bump
      x = 1
    end associate
    associate (x => a(k))
      call by_pointer(p)
      x = 2
    end associate
    associate (x => a(k))
      call by_record(plain)
      x = 3
    end associate
    print *, a(:5)
    do i = 1, n
      call t%bump
      a(i) = k
    end do
    print *, sum(a)
  end subroutine
end module

program pure_subroutines
  use tallies
  implicit none
  type(tally) :: t
  integer, pointer :: p
  call through_unseen_calls(t, p, raise, raise_nested)
end program
