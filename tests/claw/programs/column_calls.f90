! The ways to reach a column routine: functions, bindings, components, optional arguments, and other ranges.
module kernels
  implicit none
  integer, parameter :: dp = kind(1.0d0)
  type solver
    real(dp) :: rate = 0.25_dp
  contains
    procedure :: relax
  end type solver
contains
  subroutine relax(this, nz, t, goal, extra)
    class(solver), intent(in) :: this
    integer, intent(in) :: nz
    real(dp), intent(inout) :: t(nz)
    real(dp), intent(in) :: goal
    real(dp), intent(in), optional :: extra(:)
    integer :: k
    !$claw define dimension jc(1:nproma) &
    !$claw sca
    do k = 1, nz
      t(k) = t(k) + this%rate*(goal - t(k))
      if (present(extra)) t(k) = t(k) + extra(k)
    end do
  end subroutine relax

  pure function mean(t)
    real(dp), intent(in) :: t(:)
    real(dp) :: mean
    !$claw define dimension jc(1:nproma) &
    !$claw sca
    mean = sum(t)/size(t)
  end function mean

  function gradient(nz, t) result(slope)
    integer, intent(in) :: nz
    real(dp), intent(in) :: t(nz)
    real(dp) :: slope(nz)
    !$claw define dimension jc(1:nproma) &
    !$claw sca data(t, slope)
    slope(1) = 0.0_dp
    slope(2:) = t(2:) - t(:nz-1)
  end function gradient

  subroutine levels_first(nz, t, factor)
    integer, intent(in) :: nz
    real(dp), intent(inout) :: t(nz)
    real(dp), value :: factor
    !$claw define dimension jc(first:last) &
    !$claw sca data(t, factor) over(:, jc)
    t = factor*t + size(t)
    t(2:) = t(2:) + sum(t)
  end subroutine levels_first

  subroutine plane(q, flag)
    real(dp), intent(inout) :: q(:, :)
    logical, intent(out) :: flag
    !$claw define dimension i(1:nx) &
    !$claw define dimension j(1:ny) &
    !$claw sca data(q) over(:, i, j, :) scalar(flag)
    q(1, :) = q(1, :) + q(2, :)
    flag = q(1, 2) > 9.0_dp
  end subroutine plane
end module kernels

module physics
  use kernels
  implicit none
contains
  subroutine step(nz, repeats, t, extra)
    integer, intent(in) :: nz, repeats
    real(dp), intent(inout) :: t(:)
    real(dp), intent(in), optional :: extra(:)
    real(dp) :: goal, slope(nz), weight, own(nz)
    integer :: repeat, k
    weight = 0.5_dp
    do repeat = 1, repeats
      !$claw sca forward
      goal = 1.0_dp + mean(t)
      if (repeat == 3) exit
      do k = 1, nz
        weight = 0.9_dp*weight
        t(k) = t(k) + weight
      end do
      !$claw sca forward
      call relax(solver(), nz, t, weight*goal, extra)
    end do
    !$claw sca forward
    slope = gradient(nz, t)
    own = slope + weight
    if (goal > 3.0_dp) then
      !$claw sca forward
      call relax(solver(0.5_dp), nz, own, goal)
    end if
    !$claw sca forward
    call levels_first(nz, own, 2.0_dp)
    t = t + 0.01_dp*own
  end subroutine step
end module physics

program column_calls
  use physics
  implicit none
  integer, parameter :: n = 70, nz = 5
  type state
    real(dp), allocatable :: t(:, :)
  end type state
  type site
    real(dp) :: profile(nz), goal
  end type site
  type(state) :: model
  type(site) :: sites(n)
  class(solver), allocatable :: method
  real(dp) :: t(0:n+1, nz), extra(n, nz), shared(nz), means(n), total, wide(nz + 2, n), cube(2, 3, 4, 2)
  logical :: flags(3, 4)
  integer :: p, k, i, j, order(n), count

  t = reshape([((1.0_dp + 0.04_dp*mod(7*p + 13*k, 53), p = 0, n + 1), k = 1, nz)], shape(t))
  extra = 0.01_dp*t(1:n, :)
  shared = t(3, :)
  model%t = t
  allocate (method)
  order = [(1 + mod(3*p, n), p = 1, n)]
  do p = 1, n
    sites(p) = site(t(p, :), 0.1_dp*p)
  end do

  count = n - 3
  !$claw sca forward
  do p = 2, count
    call step(nz, 4, t(p + 1, :), extra=extra(p, :))
  end do
  !$claw sca forward
  do p = n, 1, -3
    call step(nz, 1, model%t(p, :))
  end do
  print '(i4, (5es20.11))', p, sum(t, dim=1), sum(model%t, dim=1), t(2, :), t(n - 1, :)

  !$claw sca forward
  do p = 1, n
    call method%relax(nz, sites(p)%profile, sites(p)%goal, shared)
  end do
  !$claw sca forward
  do p = 1, n
    call method%relax(nz, t(order(p), :), real(p, dp))
  end do
  !$claw sca forward
  do p = 5, 4
    call method%relax(nz, t(p, :), 1.0_dp)
  end do
  print '(5es20.11)', sites(1)%profile, sites(n)%profile, t(1, :), t(n, :)

  total = 0.0_dp
  !$claw sca forward
  do p = 1, n
    means(p) = mean(t(p, :))
  end do
  !$claw sca forward
  do p = 1, n
    total = total + p*mean(t(p, :))
  end do
  call method%relax(nz, shared, total)
  print '(5es20.11)', means(1), means(n), total, shared

  wide = 1.0_dp
  !$claw sca forward
  do p = 3, n
    call levels_first(nz, wide(:, p), means(p))
  end do
  print '(7es20.11)', sum(wide, dim=2)

  cube = reshape([(0.3_dp*k, k = 1, size(cube))], shape(cube))
  !$claw sca forward
  do i = 1, 3
    do j = 1, 4
      call plane(cube(:, i, j, :), flags(i, j))
    end do
  end do
  print '(8f8.3)', cube
  print *, flags, i, j
end program column_calls
