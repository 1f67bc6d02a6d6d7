! The loop directives, alone and on each other's results.
module callees
  implicit none
  private
  public :: dp, scale_rows, profile
  integer, parameter :: dp = kind(1.0d0)
contains
  subroutine scale_rows(n, m, x, y, shift)
    integer, intent(in) :: n, m
    real(dp), intent(in) :: x(0:n-1, m)
    real(dp), intent(out) :: y(0:)
    real(dp), intent(in), optional :: shift
    real(dp) :: half
    integer :: i
    half = 0.5_dp
    do i = 0, size(y) - 1
      y(i) = half*sum(x(i, :)) + i
      if (y(i) > 9.0_dp) cycle
      if (present(shift)) y(i) = y(i) + shift
    end do
  end subroutine scale_rows

  pure real(dp) function profile(k)
    integer, intent(in) :: k
    profile = 1.0_dp/k
  end function profile
end module callees

module loops
  use callees, only: dp, scale_rows, profile
  implicit none
contains
  subroutine extracted(rows, x, y)
    integer, intent(in) :: rows
    real(dp), intent(inout) :: x(:, :), y(-1:)
    !$claw loop-extract range(i) map(x, y : i) parallel
    call scale_rows(size(x, 1), size(x, 2), x, y, shift=2.0_dp)
    x(:, 1) = y
    !$claw loop-extract range(i) map(x : i) map(y : i)
    call scale_rows(rows, 2, x, y(rows-2:-1:-1))
  end subroutine extracted

  subroutine hoisted(n, m, active, a, b, last)
    integer, intent(in) :: n, m
    logical, intent(in) :: active
    real(dp), intent(inout) :: a(n, m), b(n, m)
    real(dp), intent(out) :: last
    real(dp) :: work(n, m), weights(m), factor
    integer :: i, k, species

    do species = 1, 3
      !$claw loop-hoist(k, i) reshape(work(0)) interchange(i, k)
      if (species == 2) cycle
      last = 2.0_dp*species
      do k = 1, m
        do i = 1, n
          work(i, k) = last*a(i, k)
        end do
      end do
      factor = 1.0_dp/last
      if (active) then
        do k = 2, m
          do i = 1, n
            b(i, k) = b(i, k) + factor*work(i, k)**2
          end do
        end do
      end if
      !$claw end loop-hoist
    end do

    !$claw loop-fusion group(columns) constraint(none)
    do i = 1, n
      a(i, 1) = a(i, 1) + 1.0_dp
    end do
    weights = [(profile(k), k = 1, m)]
    !$claw loop-fusion group(columns)
    do species = 1, n
      b(species, 1) = a(species, 1)
    end do

    !$claw loop-hoist(i)
    do k = 2, m
      if (k /= 3) then
        do i = 1, n
          !$claw call weights=profile(k)
          b(i, k) = b(i, k-1)*weights(k)
        end do
      end if
    end do
    !$claw end loop-hoist
  end subroutine hoisted

  subroutine reordered(n, m, mode, c)
    integer, intent(in) :: n, m, mode
    real(dp), intent(inout) :: c(n, m, 2, 2)
    integer :: i, j, k, l

    !$claw loop-fusion collapse(3)
    !$claw loop-interchange(k, i, j)
    do i = 1, n
      do j = 1, m
        do k = 1, 2
          c(i, j, k, 1) = i + 0.1_dp*j - k
        end do
      end do
    end do
    !$claw loop-fusion collapse(3)
    do i = 1, n
      do j = 1, m
        do k = 1, 2
          c(i, j, k, 2) = 2.0_dp*c(i, j, k, 1)
        end do
      end do
    end do

    !$claw loop-interchange(l, k, j, i) parallel
    do i = 2, n
      do j = 1, m
        do k = 1, 2
          do l = 1, 2
            c(i, j, k, l) = c(i, j, k, l) + c(i-1, j, k, l)
          end do
        end do
      end do
    end do

    !$claw loop-fusion group(once)
    !$claw loop-interchange
    do l = 2, 2
      do i = 1, n
        c(i, 1, 2, l) = 0.5_dp*c(i, 1, 2, l)
      end do
    end do
    !$claw loop-fusion group(once)
    do l = 2, 2
    end do

    !$claw if-extract
    rows: do i = 1, n
      ! The last test depends on the row, so it stays inside.
      if (mode == 1) then
        if (c(i, 1, 1, 1) > 3.0_dp) exit rows
        c(i, 1, 1, 1) = 0.0_dp
      else if (mode == 2) then
        c(i, 1, 1, 1) = -1.0_dp
      else if (i > 2) then
        c(i, 1, 1, 1) = -2.0_dp
      end if
    end do rows
    !$claw if-extract
    do j = 1, m
      if (mode == 2) c(1, j, 2, 2) = 7.0_dp
    end do
    c(1, 1, 1, 2) = i + j
  end subroutine reordered
end module loops

program loop_directives
  use loops
  implicit none
  integer, parameter :: n = 5, m = 4
  real(dp) :: a(n, m), b(n, m), y(n), c(n, m, 2, 2), last
  integer :: k
  a = reshape([(0.3_dp*k, k = 1, n*m)], shape(a))
  b = 1.0_dp - a
  call extracted(n, a, y)
  call extracted(3, a, y)
  print '(5f12.5)', a, y
  call hoisted(n, m, .true., a, b, last)
  call hoisted(n, m, .false., a, b, last)
  print '(5f12.5)', a, b, last
  call hoisted(0, m, .true., a, b, last)
  print '(f12.5)', last
  do k = 1, 3
    call reordered(n, m, k, c)
    print '(10f8.2)', c
  end do
end program loop_directives
