! The squared distances between all pairs of points, in the order in which one would first write the loops.
program distances
  implicit none
  integer, parameter :: n = 400
  real(8), allocatable :: point(:, :), squared(:, :)
  integer :: i, j, k

  allocate (point(n, n), squared(n, n), source=0d0)
  call scatter(point)
  do i = 1, n
    do j = 1, n
      do k = 1, n
        squared(i, j) = squared(i, j) + (point(i, k) - point(j, k))**2
      end do
    end do
  end do
  print '(a, f0.4)', 'the largest distance is ', sqrt(maxval(squared))
contains
  subroutine scatter(values)
    real(8), intent(out) :: values(:, :)
    integer :: row, column
    do concurrent(column=1:n, row=1:n)
      values(row, column) = mod(row*column, 1009)/1009d0
    end do
  end subroutine
end program
