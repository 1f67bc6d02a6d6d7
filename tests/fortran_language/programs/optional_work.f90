! What need not be evaluated, conversions that only old programs ask for, and results that describe themselves.
module optional_parts
  implicit none
  type cell
    integer :: size = 0
  end type
contains
  function row(n) result(r)
    integer, intent(in) :: n
    character(n + 1) :: r
    dimension r(len(r) + 1)
    r = repeat('ab', n)
  end function
  logical function noisy(code)
    integer, intent(in) :: code
    noisy = .false.
    stop code
  end function
  integer function answer()
    answer = 42
  end function
  function pointed() result(p)
    procedure(answer), pointer :: p
    p => answer
  end function
  subroutine ask(p)
    procedure(answer), pointer :: p
    print *, p()
  end subroutine
  function first(n)
    integer, intent(in) :: n
    character(n), pointer :: first, second
  entry second(n)
    allocate (second)
    second = 'abcdefg'
  end function
end module

program optional_work
  use optional_parts
  use ieee_exceptions
  implicit none
  integer :: i, j, key, numbers(6) = [5, 3, 0, 9, 1, 0], truths(3) = [.true., .false., .true.]
  logical :: flags(3)
  type(cell), allocatable :: cells(:)
  type(ieee_status_type) :: saved
  type(cell), pointer :: nowhere => null()

  do i = 1, 6
    if (numbers(i) /= 0 .and. 90/numbers(i) > 17) print *, i
    if (numbers(i) < 100 .or. nowhere%size > 0) j = i
  end do
  do i = 2, 6
    key = numbers(i)
    j = i - 1
    do while (j >= 1 .and. numbers(j) > key)
      numbers(j + 1) = numbers(j)
      j = j - 1
    end do
    numbers(j + 1) = key
  end do
  print *, numbers, key > 99 .and. noisy(1), key < 99 .or. noisy(2), merge(.true., noisy(3), key < 99)

  flags = min(numbers(2:4), 1)
  i = flags(2)
  print *, truths, flags, i
  truths = .not. flags
  print *, truths, row(2), size(row(3)), first(3), second(5), associated(pointed())
  call ask(pointed())
  call ieee_get_status(saved)
  allocate (cells(numbers(5)/2.0))
  print *, size(cells), numbers(i*3.7), numbers(2.5:i + 2.5), amax1(0.1d0, -1d0*i), dmin1(0.1, 1.0*i), max0(1_8*i, 2_8)
  call ieee_set_status(saved)
  ! Each lies so near the middle of two reals that rounding it to a double first would give the wrong one.
  print '(3z9)', 1.00000005960464477540, 1.00000017881393432617, real(2_8**60 + 2_8**36 + 1)
end program
