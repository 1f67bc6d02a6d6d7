program transformed
  implicit none
  integer, parameter :: n = 37, side = 8
  real(8) :: a(n, n), b(n, n), c(n, n), x(0:n), y(n), z(n)
  integer :: I, j, k, middle

  !$omp tile sizes(side, 2*side)
  do j = 1, n
    do I = 1, n
      a(I, j) = I + 2*j; b(I, j) = mod(I*j, 7)
    end do
  end do
  !$omp end tile
  print *, I, j

  c = 0
  !$loop (i1, j1, k1) interchange permutation(j1, k1, i1)
  !$loop id(i1)
  do I = 1, n
    !$loop id(j1)
    do j = 1, n
      !$loop id(k1)
      do k = 1, n
        c(I, j) = c(I, j) + a(I, k)*b(k, j)
      end do
    end do
  end do

  x(0) = 1
  !$OMP UNROLL PARTIAL(4)
  do 10 k = 1, n
    if (k > 20) x(k) = x(k - 1) - c(k, k)
    if (k <= 20) x(k) = x(k - 1) + c(k, 1)
10 continue

  !$omp fuse
  do k = 1, n
    y(k) = 2*x(k)
  end do
  do j = 1, n - 3
    z(j) = y(j) + 1
  end do
  !$omp end fuse
  do k = n - 2, n
    z(k) = y(n + 1 - k)
  end do

  middle = int(a(1, 5))
  !$loop split &
  !$loop at(middle + 1)
  !$omp reverse
  do k = 1, n
    y(k) = y(k) + z(k)*k
  end do

  !$omp parallel do
  !$omp interchange
  do I = 1, n
    do j = 1, n
      b(I, j) = b(I, j) + c(j, I)
    end do
  end do
  print '(5f16.1)', sum(c), sum(b), x(n), sum(y), sum(z)
end program
