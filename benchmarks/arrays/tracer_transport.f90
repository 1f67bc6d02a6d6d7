! Upwind transport in three dimensions, with the fields in a derived type.
module ocean
  implicit none
  type :: state
    real, allocatable, dimension(:, :, :) :: tracer, u, v, w
  end type
contains
  subroutine transport(s, ratio)
    type(state), intent(inout) :: s
    real, intent(in) :: ratio
    real, allocatable, dimension(:, :, :) :: east, north, up
    integer :: l, m, n
    l = size(s%tracer, 1)
    m = size(s%tracer, 2)
    n = size(s%tracer, 3)
    east = max(s%u(2:, :, :), 0.)*s%tracer(:l - 1, :, :) + min(s%u(2:, :, :), 0.)*s%tracer(2:, :, :)
    north = max(s%v(:, 2:, :), 0.)*s%tracer(:, :m - 1, :) + min(s%v(:, 2:, :), 0.)*s%tracer(:, 2:, :)
    up = max(s%w(:, :, 2:), 0.)*s%tracer(:, :, :n - 1) + min(s%w(:, :, 2:), 0.)*s%tracer(:, :, 2:)
    s%tracer(2:l - 1, :, :) = s%tracer(2:l - 1, :, :) - ratio*(east(2:, :, :) - east(:l - 2, :, :))
    s%tracer(:, 2:m - 1, :) = s%tracer(:, 2:m - 1, :) - ratio*(north(:, 2:, :) - north(:, :m - 2, :))
    s%tracer(:, :, 2:n - 1) = s%tracer(:, :, 2:n - 1) - ratio*(up(:, :, 2:) - up(:, :, :n - 2))
  end subroutine
end module

program tracer_transport
  use ocean
  implicit none
  type(state) :: s
  integer :: n, i, j, k
  n = 150 + command_argument_count()
  allocate (s%tracer(n, n, n), s%u(n, n, n), s%v(n, n, n), s%w(n, n, n))
  do concurrent(k=1:n, j=1:n, i=1:n)
    s%tracer(i, j, k) = 1 + mod(i*j + k, 5)
    s%u(i, j, k) = (j - 70)/100.
    s%v(i, j, k) = (k - 60)/100.
    s%w(i, j, k) = (i - 80)/100.
  end do
  do i = 1, 50
    call transport(s, 0.25)
  end do
  print '(es12.3)', sum(real(s%tracer, 8)**2)
end program
