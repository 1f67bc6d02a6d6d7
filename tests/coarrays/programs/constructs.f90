! Other images' data in conditions, masks, collectives and argument lists, for any number of images.
module checks
  implicit none
  type :: bag
    integer, allocatable :: items(:)
    character(:), allocatable :: name
  end type
  type :: shelf
    type(bag), allocatable :: bags(:)
  end type
  integer :: me, np, right, left
contains
  subroutine check(holds, number)
    logical, intent(in) :: holds
    integer, intent(in) :: number
    if (.not. holds) error stop number
  end subroutine

  subroutine constructors_in_conditions
    integer, save :: mine[*]
    integer :: i, rounds
    mine = me
    sync all
    if (sum([(mine[i], i=1, np)]) /= np*(np + 1)/2) error stop 10
    rounds = 0
    do i = 1, maxval([mine[np], mine[1]])
      rounds = rounds + 1
    end do
    do while (any([mine[np]] > rounds - 2))
      rounds = rounds + 1
    end do
    call check(rounds == np + 2, 11)
  end subroutine

  subroutine masks
    integer, save :: a(6)[*], b(6)[*]
    integer :: branch(6), i
    a = 0
    b = [(i, i=1, 6)]
    branch = 0
    sync all
    where (b(:)[left] > 2)
      a(:)[right] = 60/(b - 1)
      where (a(:)[right] > 15)
        branch = 1
        a(:)[right] = a(:)[right] + me
      elsewhere
        branch = 2
      end where
    elsewhere (b == 1)
      where (branch == 0) a(:)[right] = -me
    elsewhere
      branch = 3
    end where
    sync all
    call check(all(a == [-left, 0, 30 + left, 20 + left, 15, 12]) .and. all(branch == [0, 3, 1, 1, 2, 2]), 20)
  end subroutine

  subroutine broadcasts(shelves)
    type(shelf), intent(inout) :: shelves(:)
    if (me == np) shelves(2) = shelf([bag([1, 2, 3], 'first'), bag(null(), 'second')])
    if (me /= np) shelves(1) = shelf([bag([me], 'lost')])
    call co_broadcast(shelves, np)
    call check(.not. allocated(shelves(1)%bags) .and. size(shelves(2)%bags) == 2, 30)
    call check(sum(shelves(2)%bags(1)%items) == 6 .and. shelves(2)%bags(2)%name == 'second', 31)
  end subroutine

  integer function count_of_images(receiver) result(total)
    integer, intent(in), optional :: receiver
    total = 1
    call co_sum(total, result_image=receiver)
  end function

  subroutine arguments
    real, allocatable :: grid(:, :)[:]
    external :: fill
    allocate (grid(0:3, 3)[*], source=0.0)
    call fill(grid(2, 1), 5)
    call check(sum(grid) == 5 .and. grid(2, 2) == 1 .and. lowest(grid) == 0, 40)
    sync all
    call mark(grid(1, 2))
    sync all
    call check(all(grid(0:1, 3) == left) .and. grid(2, 3) == 0, 41)
  contains
    integer function lowest(array)
      real, allocatable, intent(in) :: array(:, :)
      lowest = lbound(array, 1)
    end function
    subroutine mark(rest)
      real :: rest(3, *)[*]
      rest(1:2, 2)[right] = me
    end subroutine
  end subroutine
end module

subroutine fill(row, n)
  real :: row(n)
  row = 1
end subroutine

program constructs
  use checks
  implicit none
  type(shelf) :: shelves(5)
  integer :: total
  me = this_image()
  np = num_images()
  right = modulo(me, np) + 1
  left = modulo(me - 2, np) + 1
  call constructors_in_conditions
  call masks
  call broadcasts(shelves(::2))
  total = count_of_images(1)
  call check(count_of_images() == np .and. (me /= 1 .or. total == np), 50)
  call arguments
  if (me == 1) print *, 'checked', np
end program
