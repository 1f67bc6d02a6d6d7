! Lanes that take neighbouring elements of their own rows, which the vectoriser moves by transposes.
program records
  implicit none
  type :: body
    real(8) :: x, y
    integer :: tag
    real(8) :: z
    real(8) :: v(0:1) = 1
  end type
  integer, parameter :: n = 45
  type(body) :: bodies(n)
  real(8) :: x(3, n), wide(0:12, n), length(n)
  real :: pairs(2*n + 1)
  integer :: near(n), i, j
  x = reshape([(mod(7*i, 13), i=1, 3*n)], shape(x))
  wide = reshape([(mod(5*i, 17), i=1, 13*n)], shape(wide))
  pairs = [(i, i=1, 2*n + 1)]
  near = [(1 + mod(11*i, n), i=1, n)]
  bodies = [(body(i, 2*i, -i, 3*i), i=1, n)]
  !$omp simd simdlen(8)
  do i = 1, n
    length(i) = x(1, near(i))**2 + x(3, near(i))**2 - x(2, i)*x(1, i)
  end do
  !$omp simd simdlen(4)
  do i = n, 1, -1
    x(1, i) = x(2, i) + x(3, i)
    x(3, i) = x(1, i) - x(3, i)
  end do
  !$omp simd simdlen(16)
  do i = 1, n
    pairs(2*i) = pairs(2*i) + pairs(2*i + 1)
    pairs(2*i - 1) = -pairs(2*i)
  end do
  !$omp simd simdlen(8)
  do i = 1, n
    bodies(i)%y = bodies(i)%x + bodies(i)%z
    bodies(i)%x = bodies(i)%y + bodies(i)%tag
  end do
  !$omp simd simdlen(8)
  do i = 1, n
    do j = 0, 3, 3
      wide(j + 1, i) = wide(j, i) + wide(j + 9, i)
      wide(j + 2, i) = wide(j + 1, i) + wide(j + 2, i)
      wide(j + 3, i) = wide(j + 2, i) + wide(j + 7, i)
    end do
  end do
  !$omp simd simdlen(8)
  do i = 1, n
    bodies(i)%v(0) = bodies(i)%v(1) + bodies(i)%x
    bodies(i)%v(1) = -bodies(i)%v(0)
  end do
  !$omp simd simdlen(8)
  do i = n - 1, 1, -2
    if (near(i) > 9) length(i) = pairs(2*i + 1) + pairs(3*(n - i)/2 + 1)
  end do
  !$omp simd simdlen(8) private(j)
  do i = 1, n
    j = i - 1
    if (j < 1) j = n
    x(2, i) = length(mod(i, size(near)/near(4) + 30) + 1) + length(j) - length(min(i + 2, n))
  end do
  print '(10f8.1)', bodies%v(0), bodies%v(1)
  print '(10f8.1)', length, x, pairs, wide, bodies%x, bodies%y, bodies%z
  print *, sum(bodies%tag)
end program
