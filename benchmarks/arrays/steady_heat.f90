! Jacobi's iteration until it settles: a stencil, its largest change, and a copy back.
program steady_heat
  implicit none
  real(8), allocatable :: old(:, :), new(:, :)
  real(8) :: change
  integer :: n, sweeps
  n = 900 + command_argument_count()
  allocate (old(0:n + 1, 0:n + 1), source=1d0)
  old(0, :) = 100
  new = old
  change = 1
  sweeps = 0
  do while (change > 0.06d0)
    new(1:n, 1:n) = (old(:n - 1, 1:n) + old(2:, 1:n) + old(1:n, :n - 1) + old(1:n, 2:))/4
    change = maxval(abs(new(1:n, 1:n) - old(1:n, 1:n)))
    old(1:n, 1:n) = new(1:n, 1:n)
    sweeps = sweeps + 1
  end do
  print '(i6,es18.10)', sweeps, sum(old)
end program
