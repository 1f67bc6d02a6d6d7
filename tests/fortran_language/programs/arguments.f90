! The ways in which an argument reaches its dummy.
module callees
  implicit none
  type :: pair
    integer :: a, b(2)
  end type
  interface describe
    module procedure of_integer, of_any_rank, of_elements, of_function, of_wide
  end interface
  interface sqrt
    module procedure root_of_pair
  end interface
  interface pair
    module procedure pair_of_one
  end interface
contains
  subroutine by_value(i, p, maybe)
    integer, value :: i
    type(pair), value :: p
    real, value, optional :: maybe
    i = i + 1
    p%b = 0
    if (present(maybe)) maybe = -maybe
    print *, i, p, present(maybe)
    if (present(maybe)) call relay(maybe)
  end subroutine
  subroutine relay(maybe)
    real, optional :: maybe
    if (present(maybe) .and. maybe /= 0) print *, 'relayed', maybe
  end subroutine
  subroutine split(line, words)
    character(*), intent(in) :: line
    character(*), allocatable, intent(out) :: words(:)
    character(len(line) - 2), allocatable :: short(:)
    allocate (words(2))
    words(1) = line(:3)
    words(2) = line(4:)
    allocate (short(1))
    short(1) = line
    print *, len(words), len(short), short
  end subroutine
  subroutine look(p, q)
    integer, pointer, intent(in) :: p(:)
    integer, pointer, intent(in), optional :: q
    print *, associated(p), present(q)
    if (associated(p)) print *, lbound(p), p
  end subroutine
  subroutine sequence(n, m, a, text)
    integer :: a(n, 2:*), n, m
    character(2) :: text(m)
    print *, a(:, 3), text(m)
  end subroutine
  subroutine ranks(x)
    real :: x(..)
    select rank (x)
    rank (0)
      x = -x
    rank (2)
      print *, 'matrix', x(2, :)
    rank default
      print *, 'rank', rank(x), size(x)
    end select
  end subroutine
  character(8) function of_integer(i)
    integer, intent(in) :: i
    of_integer = 'integer'
  end function
  character(8) function of_any_rank(x)
    real, intent(in) :: x(..)
    write (of_any_rank, '(a,i0)') 'real', rank(x)
  end function
  elemental character(8) function of_elements(i)
    logical, intent(in) :: i
    of_elements = 'element'
  end function
  character(8) function of_function(f)
    procedure(of_integer) :: f
    of_function = 'f'//f(1)
  end function
  character(8) function of_wide(x)
    real(10), intent(in) :: x
    write (of_wide, '(f8.2)') x
  end function
  real function root_of_pair(p)
    type(pair), intent(in) :: p
    root_of_pair = sqrt(real(p%a))
  end function
  type(pair) function pair_of_one(a)
    integer, intent(in) :: a
    pair_of_one = pair(a, [a, -a])
  end function
  function slot(list, i)
    integer, target :: list(:)
    integer, intent(in) :: i
    integer, pointer :: slot
    slot => list(i)
  end function
  function counted(n)
    integer, intent(in) :: n
    integer, allocatable :: counted(:)
    allocate (counted(-1:n), source=n)
  end function
end module callees

program arguments
  use callees
  implicit none
  integer, target :: list(0:5) = [1, 2, 3, 4, 5, 6]
  integer, allocatable :: made(:)
  character(4), allocatable :: words(:)
  type(pair) :: p = pair(9, [2, 3])
  real :: x = 1.5, m(2, 2) = reshape([1, 2, 3, 4], [2, 2])
  integer :: i = 1
  call by_value(i, p, x)
  call by_value(p=pair(4), i=i*10)
  print *, i, p, x
  call split('abcdefgh', words)
  print *, words
  call look(list)
  call look(list(5:1:-2), null())
  call look(null())
  call sequence(2, 3, list(1), 'aabbcc')
  call ranks(x)
  call ranks(m)
  call ranks(m(1, :))
  print *, x, describe(1), describe([.true., .false.]), describe(x), describe(m), describe(of_integer)
  print *, sqrt(p), sqrt(4.0)
  slot(list, 2) = 20
  made = counted(1)
  print *, list, slot(list, 6) + 1, lbound(made), made
end program arguments
