! Diffusion and drift on a torus, with the largest change found by a test.
program periodic_diffusion
  implicit none
  real(8), allocatable :: u(:, :), v(:, :)
  real(8) :: change, largest
  integer :: n, i, j, step, east, west, north, south
  n = 301 + command_argument_count()
  u = reshape([(mod(i/3 + i, 7)*0.1d0, i=1, n*n)], [n, n])
  v = u
  do step = 1, 1500
    do j = 1, n
      north = mod(j, n) + 1
      south = mod(j - 2 + n, n) + 1
      do i = 1, n
        east = mod(i, n) + 1
        west = mod(i - 2 + n, n) + 1
        v(i, j) = u(i, j) + 0.1d0*(u(east, j) + u(west, j) + u(i, north) + u(i, south) - 4*u(i, j))
      end do
    end do
    largest = 0
    do j = 1, n
      do i = 1, n
        east = i + 1
        if (east > n) east = 1
        change = 0.2d0*(v(east, j) - v(i, j))
        u(i, j) = v(i, j) + change
        if (abs(change) > largest) largest = abs(change)
      end do
    end do
  end do
  print '(2es18.8)', sum(u*u), largest
end program
