! Column routines that lean on helpers: explicit shapes, local records, allocatable work arrays, internal procedures.
module helpers
  implicit none
  type rates
    real(8) :: gain = 0, loss = 0.5d0
  end type
contains
  subroutine solve(n, diagonal, rhs, x)
    integer, intent(in) :: n
    real(8), intent(in) :: diagonal(0:n - 1), rhs(n)
    real(8), intent(out) :: x(*)
    integer :: k
    x(1) = rhs(1)/diagonal(0) + sum(diagonal) + ubound(diagonal, 1)
    do k = 2, n
      x(k) = (rhs(k) - x(k - 1))/diagonal(k - 1)
    end do
    call halve(n - 1, x(1:n))
  end subroutine

  subroutine halve(n, x)
    integer, intent(in) :: n
    real(8), intent(inout) :: x(n)
    x = x/2 + size(x)
  end subroutine

  ! The element stands for the rest of the array, which must therefore be contiguous.
  subroutine halve_the_rest(n, x)
    integer, intent(in) :: n
    real(8), intent(inout) :: x(n)
    call halve(n - 2, x(3))
  end subroutine

  pure type(rates) function rates_at(q) result(r)
    real(8), intent(in) :: q
    if (q > 3) r%gain = sqrt(q)
  end function
end module

module physics
  use helpers
  implicit none
contains
  subroutine implicit_step(n, q, source)
    integer, intent(in) :: n
    real(8), intent(inout) :: q(n)
    real(8), intent(in) :: source(n)
    real(8) :: diagonal(n), rhs(n)
    integer :: k
    !$claw define dimension column(1:columns) parallelize
    diagonal = [(2 + k*source(k), k=1, n)]
    rhs = q + source
    call solve(n - 1, diagonal, rhs, q)
  end subroutine

  subroutine by_sequence(n, kept, q)
    integer :: n
    real(8), intent(out), optional :: kept(n)
    real(8) :: q(n), work(n)
    !$claw define dimension column(1:columns) parallelize
    call halve_the_rest(n, q)
    work = q
    call halve(2, work(n - 1))
    call halve(n - 1, q(2))
    q = q + work
    if (present(kept)) kept = work
  end subroutine

  subroutine react(n, top, y)
    integer, intent(in) :: n, top
    real(8), intent(inout) :: y(0:n - 1, 2)
    real(8), allocatable :: light(:), spare(:)
    type(rates) :: r
    integer :: k
    !$claw define dimension column(1:columns) parallelize
    if (top < 1) return
    allocate (light(n))
    light = y(:, 1)/8
    spare = 2*light
    do k = 0, top - 1
      r = rates_at(y(k, 2))
      call advance()
    end do
    y(0, 1) = y(0, 1) + size(spare) + sum(spare)
    deallocate (light)
  contains
    subroutine advance()
      y(k, :) = y(k, :)*r%loss + r%gain*y(0, 1)
    end subroutine
  end subroutine

  subroutine regrow(q)
    real(8), intent(inout) :: q(:)
    real(8), allocatable :: kept(:)
    !$claw define dimension column(1:columns) parallelize
    allocate (kept(0:size(q) - 1))
    kept = q(2:)
    q(1) = size(kept) + kept(1)
    kept = q(3:)
    q(2) = size(kept) + kept(1)
  end subroutine
end module

program column_helpers
  use physics
  implicit none
  integer, parameter :: m = 37, n = 19
  real(8) :: q(m, n + 2), source(m, n), y(m, n, 2)
  integer :: top(m), i, k
  q = reshape([(mod(7*k, 11), k=1, size(q))], shape(q))
  source = q(:, 2:n + 1)/4
  y = reshape([(mod(5*k, 13), k=1, size(y))], shape(y))
  top = [(mod(3*i, n), i=1, m)]
  !$claw parallelize forward
  do i = 3, m - 1
    call implicit_step(n, q(i, :), source(i, :))
  end do
  print *, sum(q, 1), q(:, 2)
  !$claw parallelize forward
  do i = 1, m
    call by_sequence(n, q=q(i, :))
  end do
  !$claw parallelize forward
  do i = 1, m
    call by_sequence(n, source(i, :), q(i, :))
  end do
  print *, sum(q, 1), sum(source, 1)
  !$claw parallelize forward
  do i = 1, m
    call react(n, top(i), y(i, :, :))
  end do
  print *, sum(y, 1)
  !$claw parallelize forward
  do i = 1, m
    call regrow(q(i, :))
  end do
  do i = 1, m
    call solve(n, source(i, :) + 1, y(i, :, 1), q(i, :))
  end do
  do i = 1, m
    call halve_the_rest(n, q(i, :))
  end do
  print *, sum(q, 1)
end program
