! Runge-Kutta steps on derivatives that are functions with array results.
module ops
  implicit none
  integer, parameter :: dp = kind(1d0)
  real(dp) :: dx = 0.1_dp, nu = 0.01_dp
contains
  pure function ddx(f) result(d)
    real(dp), intent(in) :: f(:, :)
    real(dp) :: d(size(f, 1), size(f, 2))
    d = (cshift(f, 1, 1) - cshift(f, -1, 1))/(2*dx)
  end function
  pure function ddy(f) result(d)
    real(dp), intent(in) :: f(:, :)
    real(dp) :: d(size(f, 1), size(f, 2))
    d = (cshift(f, 1, 2) - cshift(f, -1, 2))/(2*dx)
  end function
  pure function lap(f) result(d)
    real(dp), intent(in) :: f(:, :)
    real(dp), allocatable :: d(:, :)
    integer :: n, m
    n = size(f, 1)
    m = size(f, 2)
    allocate (d(n, m))
    d = 0
    d(2:n - 1, 2:m - 1) = (f(1:n - 2, 2:m - 1) + f(3:n, 2:m - 1) &
                           + f(2:n - 1, 1:m - 2) + f(2:n - 1, 3:m) - 4*f(2:n - 1, 2:m - 1))/dx**2
  end function
  pure function rhs(u) result(r)
    real(dp), intent(in) :: u(:, :)
    real(dp) :: r(size(u, 1), size(u, 2))
    r = -u*ddx(u) - 0.5_dp*ddy(u) + nu*lap(u)
  end function
end module
program array_functions
  use ops
  real(dp), allocatable, dimension(:, :) :: u, k1, k2, k3, k4
  real(dp) :: dt = 0.002_dp
  n = 256 + command_argument_count()
  u = reshape([((sin(i*6.28_dp/n)*cos(j*6.28_dp/n), i=1, n), j=1, n)], [n, n])
  do it = 1, 120
    k1 = rhs(u)
    k2 = rhs(u + dt/2*k1)
    k3 = rhs(u + dt/2*k2)
    k4 = rhs(u + dt*k3)
    u = u + dt/6*(k1 + 2*k2 + 2*k3 + k4)
  end do
  print '(es16.8)', sum(u**2)
end program
