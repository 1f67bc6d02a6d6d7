! Whole-array programs on n by n grids, line for line as in composed.py. Prints seconds and a checksum for each.
program composed
  implicit none
  integer, parameter :: dp = kind(1d0), steps = 100
  real(dp), allocatable :: u(:, :), v(:, :), next_u(:, :), next_v(:, :), r(:, :), p(:, :), x(:, :), q(:, :)
  real(dp) :: size_of_r, last, alpha
  integer :: n, round, step, i, j
  integer(8) :: started
  character(20) :: argument

  call get_command_argument(1, argument)
  read (argument, *) n
  allocate (u(n, n), v(n, n), q(n, n))
  do round = 1, 2
    do concurrent(j=1:n, i=1:n)
      v(i, j) = mod(7*i + 13*j, 31)/124.0_dp
    end do
    u = 1 - v
    call system_clock(started)
    do step = 1, steps
      next_u = u + 0.16_dp*(cshift(u, 1, 1) + cshift(u, -1, 1) + cshift(u, 1, 2) + cshift(u, -1, 2) - 4*u) &
               - u*v*v + 0.035_dp*(1 - u)
      next_v = v + 0.08_dp*(cshift(v, 1, 1) + cshift(v, -1, 1) + cshift(v, 1, 2) + cshift(v, -1, 2) - 4*v) &
               + u*v*v - 0.095_dp*v
      u = next_u
      v = next_v
    end do
    call report('reaction', sum(u))

    x = 0*v
    r = v
    p = r
    size_of_r = sum(r*r)
    do step = 1, steps
      q = 4.001_dp*p - (cshift(p, 1, 1) + cshift(p, -1, 1) + cshift(p, 1, 2) + cshift(p, -1, 2))
      alpha = size_of_r/sum(p*q)
      x = x + alpha*p
      r = r - alpha*q
      last = size_of_r
      size_of_r = sum(r*r)
      p = r + size_of_r/last*p
    end do
    call report('gradients', sum(x))
  end do
contains
  subroutine report(name, checksum)
    character(*), intent(in) :: name
    real(dp), intent(in) :: checksum
    integer(8) :: now, rate
    call system_clock(now, rate)
    if (round == 2) print *, name, real(now - started, dp)/rate, checksum
    call system_clock(started)
  end subroutine report
end program composed
