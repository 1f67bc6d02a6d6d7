! Results of every kind, copies of scattered arguments, absent arguments, and elemental calls.
module callees
  implicit none
  type :: pair
    integer :: key = -1
    real :: weight = 0.5
  end type
  type :: bag
    integer, allocatable :: items(:)
  end type
  integer :: table(5) = [1, 2, 3, 4, 5], calls = 0
  integer, target :: pool(6) = [10, 20, 30, 40, 50, 60]
  interface assignment(=)
    module procedure from_key
  end interface
contains
  pure function cross(a, b)
    real, intent(in) :: a(3), b(3)
    real :: cross(3)
    cross = cshift(a, 1)*cshift(b, 2) - cshift(a, 2)*cshift(b, 1)
  end function
  function ramp(n) result(r)
    integer, intent(in) :: n
    integer :: r(0:n - 1, 2), i
    calls = calls + 1
    r(:, 1) = [(i, i=lbound(r, 1), ubound(r, 1))]
    r(:, 2) = -r(:, 1)
    if (n > 3) return
    r = 10*r
  end function
  function offset(n) result(r)
    integer, intent(in) :: n
    integer, allocatable :: r(:)
    allocate (r(5:4 + n), source=n)
  end function
  function evens() result(p)
    integer, pointer :: p(:)
    p => pool(2::2)
  end function
  pure function stars(n)
    integer, intent(in) :: n
    character(n) :: stars
    stars = repeat('*', n)
  end function
  function labels(n)
    integer, intent(in) :: n
    character(n) :: labels(n - 1)
    labels = 'abcdef'
  end function
  elemental function keyed(key) result(p)
    integer, intent(in) :: key
    type(pair) :: p
    p%key = key
  end function
  elemental character(2) function letters(i)
    integer, intent(in) :: i
    letters = achar(64 + i)//achar(96 + i)
  end function
  pure type(bag) function filled(n)
    integer, intent(in) :: n
    filled%items = spread(n, 1, n)
  end function
  elemental integer function total(b)
    type(bag), intent(in) :: b
    total = sum(b%items)
  end function
  elemental subroutine from_key(p, key)
    type(pair), intent(out) :: p
    integer, intent(in) :: key
    p%key = 2*key
  end subroutine
  elemental integer function plus(x, y)
    integer, intent(in) :: x
    integer, intent(in), optional :: y
    plus = x
    if (present(y)) plus = x + y
  end function
  impure elemental integer function counted(x)
    integer, intent(in) :: x
    calls = calls + 1
    counted = 100*calls + x
  end function
  subroutine flat(x, n, extra)
    integer :: n, x(n)
    integer, optional :: extra(*)
    x = x + 1
    if (present(extra)) extra(2) = 99
    n = 1
  end subroutine
  subroutine forward(x, extra, mask)
    integer :: x(:, :), n
    integer, optional :: extra(:)
    logical, optional :: mask(:, :)
    n = size(x)
    call flat(x, n, extra)
    print *, sum(x, mask=mask), plus(x(:2, 1), extra), maxloc(x, mask), merge(1, 0, present(extra))
  end subroutine
  subroutine bags(b)
    type(bag) :: b(2)
    b(2)%items = [b(1)%items, b(2)%items]
  end subroutine
  subroutine any_rank(x)
    integer :: x(..)
    print *, rank(x), size(x), shape(x), lbound(x), ubound(x)
  end subroutine
  subroutine apply(f)
    procedure(ramp) :: f
    print *, f(2)
  end subroutine
end module

program calling_rules
  use callees
  implicit none
  real :: u(3) = [1, 2, 3]
  integer :: m(4, 3), v(6), i, n
  integer, allocatable :: a(:), r(:, :)
  type(pair) :: pairs(4)
  type(bag) :: b(3)

  u = cross(u, cross([0., 1., 0.], u))
  r = ramp(3)
  a = offset(2)
  print *, nint(u), r, lbound(r), shape(ramp(4)), sum(ramp(5)**2, 1), a, lbound(a), lbound(offset(3))
  a = evens()
  evens() = evens() + a
  print *, pool, size(evens()), stars(3)//'|', len(stars(5)), labels(3), letters([1, 2]), len(labels(4))
  call apply(ramp)

  pairs = keyed([3, 1, 4, 1])
  pairs(2:) = pairs(:3)%key
  where (pairs%key > 4) pairs = 1
  b = [(filled(i), i=1, 3)]
  print *, pairs%key, total(b), total(filled(4)), total([b(3:2:-1), filled(1)])
  call bags(b(3:1:-2))
  print *, b(1)%items

  m = reshape([(i, i=1, 12)], shape(m))
  v = 0
  call forward(m)
  call forward(m(::2, 2:), v(::5), m(::2, 2:) < 12)
  n = 3
  call flat(m(n, :), n)
  n = 4
  call flat(m(2, 2), n)
  print *, m, v
  call any_rank(m(2:, :))
  call any_rank(n)

  calls = 0
  v(6:2:-1) = counted(v(5:1:-1))
  print *, v, sum(spread(counted([1, 2]), 1, 2)), calls
  i = 0
  do while (sum(ramp(i + 1), ramp(i + 1) > 0) < 50 .and. i < 9)
    i = i + 1
  end do
  do n = minval(table), size(pack(table, table > 2))
    if (n == 1) then
      cycle
    else if (any(offset(n) == 3)) then
      print *, i, n
    end if
  end do
end program
