! expand and kcache keep every value, whatever overlaps.
module arrays
  implicit none
  integer, parameter :: dp = kind(1.0d0), levels = 6
  type cell
    real(dp) :: mass
    integer :: count
  end type cell
contains
  elemental real(dp) function halved(x, extra)
    real(dp), intent(in) :: x
    real(dp), intent(in), optional :: extra
    halved = 0.5_dp*x
    if (present(extra)) halved = halved + extra
  end function halved

  subroutine expand(n, m, a, b, plane, empty)
    integer, intent(in) :: n, m
    real(dp), intent(inout), target :: a(-2:), b(n), plane(0:n, levels)
    real(dp), intent(inout) :: empty(-3:)
    real(dp), pointer :: alias(:)
    real(dp), allocatable :: grown(:)
    logical :: wet(n)
    type(cell) :: cells(n)
    integer :: i, order(n)

    i = 42
    !$claw expand induction(i)
    a(1:n-3) = a(1+m:n-3+m) + b(1:n-3)*b(n)
    !$claw expand
    b(n:1:-1) = b
    !$claw expand
    a(-2:n-3:2) = a(-1:n-2:2) - halved(b(1:n:2), a(0))
    !$claw expand
    b(3:n:2) = b(1:n-2:2) + sum(b)
    !$claw expand
    empty = 1.0_dp
    !$claw array-transform induction(jc, jk)
    plane(1:n, 2:) = plane(0:n-1, :levels-1) + plane(1:n, 2:)
    !$claw expand parallel
    plane(0:n-1, :) = plane(1:n, :)
    !$claw expand
    plane(2, :) = plane(1:levels, 2)
    alias => a(2:)
    !$claw expand
    alias(1:4) = 2.0_dp*a(1:4)
    !$claw expand
    b = cshift(b, 2) + [(real(i, dp), i = 1, n)]
    !$claw expand
    grown = a(0:3)
    !$claw expand
    grown = grown + 1.0_dp
    !$claw expand
    grown = b
    order = [(1 + mod(3*i, n), i = 1, n)]

    !$claw expand
    wet = b > 40.0_dp
    cells%mass = merge(b, -b, wet)
    cells%count = int(cells%mass)
    b(2:n) = b(2:n) + 1.0_dp
    a(2:n) = b(1:n-1)
    b(2:n) = a(2:n) + a(1:n-1)
    b = b(order)
    !$claw end expand
    print '(8f12.4)', grown, cells%mass, real(cells%count, dp), real(i, dp)
  end subroutine expand

  subroutine cache(n, a, b, c)
    integer, intent(in) :: n
    real(dp), intent(inout) :: a(0:n, levels), b(n), c(n)
    integer :: i, k

    !$omp parallel do private(k)
    do i = 0, n
      do k = levels - 1, 1, -1
        !$claw kcache data(a) offset(0, 1) init private
        a(i, k) = 0.5_dp*a(i, k) + a(i, k+1)
      end do
    end do
    do k = 2, levels
      do i = 0, n
        !$claw kcache data(a) offset(0 -1)
        if (a(i, k-1) > 30.0_dp) a(i, k-1) = 1.0_dp
        a(i, k) = a(i, k-1) + a(i, k)
        a(i, 3) = 0.25_dp*a(i, k-1)
        a(i, k) = a(i, k) - a(i, k-1)
      end do
    end do
    do i = 1, n
      !$claw kcache data(b) offset(-1) init
      !$claw kcache data(c)
      if (i > 1) b(i) = b(i-1) + c(i)
      c(i) = c(i) + b(i)
      if (c(i) > 100.0_dp) cycle
      call bump(c)
      b(i) = b(i) + c(i)
    end do
  end subroutine cache

  subroutine bump(x)
    real(dp), intent(inout) :: x(:)
    x = x + 1.0_dp
  end subroutine bump
end module arrays

program array_directives
  use arrays
  implicit none
  integer, parameter :: n = 8
  real(dp) :: a(n + 3), b(n), plane(0:n, levels), none(0)
  integer :: k, shift
  a = [(1.5_dp*k, k = 1, n + 3)]
  b = [(1.0_dp + mod(5*k, 7), k = 1, n)]
  plane = reshape([(0.1_dp*k, k = 1, size(plane))], shape(plane))
  do shift = -1, 1, 2
    call expand(n, shift, a, b, plane, none)
    print '(8f12.4)', a, b, plane
  end do
  call cache(n, plane, b, a)
  print '(8f12.4)', a, b, plane
end program array_directives
