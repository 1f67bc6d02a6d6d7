! What translated source does not cover, for any number of images.
module ledgers
  implicit none
  type :: ledger
    integer, allocatable :: rows(:, :)
  contains
    final :: close_ledger
  end type
  integer :: closed = 0
contains
  subroutine close_ledger(book)
    type(ledger), intent(inout) :: book
    closed = closed + size(book%rows)
  end subroutine

  pure function later(one, other)
    character(*), intent(in) :: one, other
    character(len(one)) :: later
    later = max(one, other)
  end function
end module

program native_only
  use, intrinsic :: iso_fortran_env, only: team_type
  use ledgers
  implicit none
  type(team_type) :: everyone
  type(ledger), allocatable :: book[:]
  character(:), allocatable :: name
  integer :: right, left, i
  right = modulo(this_image(), num_images()) + 1
  left = modulo(this_image() - 2, num_images()) + 1
  form team (1, everyone)
  change team (everyone)
    allocate (book[*])
    allocate (book%rows(2, 4), source=0)
    sync all
    forall (i=1:4)
      book[right]%rows(:, i) = [i, 0]
      book[right]%rows(2, i) = book[right]%rows(1, 5 - i) + this_image()
    end forall
    sync all
    if (any(book%rows(2, :) /= [4, 3, 2, 1] + left)) error stop 1
  end team
  if (allocated(book) .or. closed /= 8) error stop 2
  name = 'image '//achar(48 + this_image())
  call co_reduce(name, later)
  if (name /= 'image '//achar(48 + num_images())) error stop 3
  if (this_image() == 1) print *, 'checked', num_images()
end program
