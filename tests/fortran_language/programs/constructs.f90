! Constructs, their names, and the scopes that they open.
program constructs
  implicit none
  type :: cell
    integer :: n(0:2) = 0
    character(4) :: name = 'none'
  end type
  type(cell) :: cells(3)
  integer :: i, j, n, a(-1:3), m(3, 3), calls = 0
  integer(1) :: small
  real, allocatable :: x(:), y(:)
  character(:), allocatable :: text
  character(40) :: message

  a = [(10*i, i=-1, 3)]
  associate (whole => a, part => a(0:2), twice => 2*a, word => 'ab'//'cd', n1 => cells%n(1), next => counter())
    whole(-1) = 7
    part(1) = 8
    n1 = [4, 5, 6]
    print *, lbound(whole), lbound(part), twice, word(2:3), next, next, cells(2)
  end associate

  outer: do i = 1, 3
    inner: do j = 3, 1, -1
      check: block
        integer :: work(i:j + 3)
        integer, save :: visits = 0
        visits = visits + 1
        if (j == 3) exit check
        if (i == 2) cycle outer
        if (i == 3) exit outer
        print *, i, j, size(work), visits
      end block check
    end do inner
  end do outer
  do small = 120, 124, 3
  end do
  n = 3
  do i = 1, n
    n = n + 1
  end do
  print *, i, j, small, n

  do i = -2, 12, 2
    choice: select case (i + counter() - calls)
    case default
      if (i == 4) exit choice
      print *, 'other', i
    case (:-1, 10:)
      print *, 'outside', i
    case (0, 2, 7:6)
      print *, 'small', i
    end select choice
  end do
  text = 'pear  '
  select case (text)
  case ('apple':'fig')
    print *, 'early'
  case ('pear', 'plum')
    print *, 'late'
  end select
  select case (n > 3)
  case (.true.)
    print *, 'many', calls
  end select

  m = 0
  n = 2
  do concurrent(i=1:3, j=1:n, i /= j)
    m(i, j) = i*10 + j
  end do
  forall (i=1:3)
    forall (j=1:i) m(i, j) = m(j, i) + 1
    where (m(:, i) == 0) m(:, i) = -i
  end forall
  print *, m, i

  allocate (x(2), y(0:1), source=real(counter()))
  allocate (x(3), y(3), stat=i, errmsg=message)
  print *, x, y, i /= 0
  deallocate (x)
  deallocate (x, y, stat=i)
  print *, i /= 0
  n = 2
  print '(3("[",a,"]"))', [character(n + 1) :: 'a', text, 'bcdef']
contains
  integer function counter()
    calls = calls + 1
    counter = calls
  end function
end program constructs
