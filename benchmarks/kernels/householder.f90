! A QR factorisation by reflections: for each column a dot product, and then an update.
program householder
  implicit none
  real(8), allocatable :: a(:, :), v(:)
  real(8) :: projection
  integer :: n, i, j, k
  n = 1103 + command_argument_count()
  allocate (a(n, n), v(n))
  do j = 1, n
    a(:, j) = [(mod(7*i*i + 13*j + i*j, 101)/101d0, i=1, n)]
    a(j, j) = a(j, j) + 3
  end do
  do k = 1, n - 1
    v(k:) = a(k:, k)
    v(k) = v(k) + sign(sqrt(sum(v(k:)**2)), v(k))
    v(k:) = v(k:)/sqrt(sum(v(k:)**2))
    do j = k, n
      projection = 0
      do i = k, n
        projection = projection + v(i)*a(i, j)
      end do
      do i = k, n
        a(i, j) = a(i, j) - 2*projection*v(i)
      end do
    end do
  end do
  print '(es16.7)', sum([(log(abs(a(i, i))), i=1, n)])
end program
