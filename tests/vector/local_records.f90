! Local records in loops: copies, defaults, nesting, array fields, and those that must stay whole.
module shapes
  implicit none
  type pair
    real :: x = 1.5, y = -2
  end type
  type, extends(pair) :: tagged
    logical :: is_on = .true.
    integer(2) :: tag = -3
    complex :: z = (1, 2)
    real(8) :: w(0:1, 2) = reshape([1, 2, 3, 4], [2, 2])
  end type
contains
  pure type(pair) function turned(p)
    type(pair), intent(in) :: p
    turned = pair(p%y, -p%x)
  end function
  pure subroutine restart(t, x)
    type(tagged), intent(out) :: t
    real, intent(in) :: x
    t%x = x
  end subroutine
  subroutine show(p)
    type(pair) :: p
    print *, p
  end subroutine
end module

program local_records
  use shapes
  implicit none
  integer, parameter :: n = 37
  type(pair) :: a(n), p, q, carried, shown
  type(tagged) :: t, u, all(n)
  integer :: i
  a = [(pair(i, 2*i), i = 1, n)]
  do i = 1, n
    p = turned(a(i))
    q = p
    p = pair(p%y, p%x)
    if (mod(i, 3) == 0) q = turned(q)
    a(i) = pair(p%x + q%x, p%y - 2*q%y)
  end do
  print *, a, p, q%x
  do i = 1, n
    call restart(t, real(i))
    t%w(mod(i, 2), 2) = i
    t%z%im = t%z%re + i
    t%is_on = t%is_on .and. i > 5
    u = t
    u%pair = carried
    carried = a(i)
    all(i) = u
  end do
  print *, all(1), all(n - 1), all(n)
  !$omp parallel do private(t)
  do i = 1, n
    t = all(i)
    do while (t%x < 50)
      t%x = abs(t%x)*2 + 1
    end do
    all(i)%y = t%x + sum(t%w)
  end do
  print *, all%y
  do i = 1, 2
    shown = a(i)
    call show(shown)
  end do
end program
