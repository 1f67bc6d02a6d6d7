! What ends with a team is finalised, by the procedure for its rank; and the parts of complex arrays travel.
module ledgers
  implicit none
  integer :: closed = 0
  type :: ledger
    integer :: id = 0
    integer, allocatable :: rows(:)
  contains
    final :: close_one, close_table
  end type
contains
  subroutine close_one(book)
    type(ledger), intent(inout) :: book
    closed = closed + book%id + size(book%rows)
  end subroutine

  subroutine close_table(books)
    type(ledger), intent(inout) :: books(:, :)
    closed = closed + 100*sum(books%id)
  end subroutine
end module

program endings
  use, intrinsic :: iso_fortran_env, only: team_type
  use ledgers
  implicit none
  type(team_type) :: everyone
  type(ledger), allocatable :: book[:], table(:, :)[:], lasting[:]
  character(len=:), allocatable :: title[:]
  complex :: z(4)[*], w(2, 3)
  real :: parts(4)
  integer :: me, np, right, round

  me = this_image()
  np = num_images()
  right = modulo(me, np) + 1
  allocate (lasting[*])
  allocate (lasting%rows(1))
  form team (1, everyone)
  do round = 1, 2
    closed = 0
    change team (everyone)
      allocate (book[*], table(2, 0:2)[*])
      allocate (character(len=3) :: title[*])
      allocate (book%rows(4))
      table%id = 1
      book[right]%id = 3
    end team
    if (allocated(book) .or. allocated(table) .or. allocated(title) .or. closed /= 607) error stop 1
  end do
  deallocate (lasting)
  if (closed /= 608) error stop 2

  z = cmplx(me, [1, 2, 3, 4])
  w = cmplx(me, -me)
  call co_sum(z%im)
  call co_max(w(2, ::2)%re)
  call co_broadcast(w%im, np)
  if (any(z /= cmplx(me, np*[1, 2, 3, 4])) .or. any(w%im /= -np)) error stop 3
  if (any(w(1, :)%re /= me) .or. any(w(2, :)%re /= [np, me, np])) error stop 4
  sync all
  parts = z(:)[right]%re + z(4:1:-1)[right]%im
  if (any(parts /= right + np*[4, 3, 2, 1])) error stop 5
  sync all
  z(2:3)[right]%im = [7, 8]
  z(1)[right]%re = 9
  sync all
  if (any(z /= cmplx([9, me, me, me], [np, 7, 8, 4*np]))) error stop 6
  if (me == 1) print *, 'checked', np
end program
