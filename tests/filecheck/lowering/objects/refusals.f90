! RUN: xopt %s -p to-core,standard --split-input-file --verify-diagnostics

module finalised_whole
  type :: handle
    integer :: id
  contains
    final :: close_all
  end type
contains
  subroutine close_all(handles)
    type(handle), intent(inout) :: handles(:)
  end subroutine
  subroutine replace(old, new)
    type(handle) :: old(:), new(:)
    ! expected-error@+1 {{assignment to an array that has a final subroutine for its rank}}
    old = new
  end subroutine
end module

! -----

program scalar_of_any_rank
  real, allocatable :: x
  ! expected-error@+1 {{allocatable or pointer of another length or rank}}
  call take(x)
contains
  subroutine take(any)
    real, allocatable :: any(..)
  end subroutine
end program
