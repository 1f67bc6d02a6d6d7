! Vectors run on into the next row only where no gap lies between, and take short rows apart.
module rows
  type point
    real :: x, y, z
  end type
contains
  subroutine update(a, b, total)
    integer :: a(:, :, :), b(:, :, :), total
    a = mod(3*a + b, 101)
    where (b > 40) a = a - 1
    total = sum(a) + count(a > b) + maxval(b - a)
  end
  subroutine some_rows(n, m, lead, a, last)
    integer :: a(lead, *), last
    do j = 2, m
      do i = 1, n
        a(i, j) = a(i, j) + 2
      end do
    end do
    do l = 1, m
      do k = 1, n
        a(k, l) = a(k, l)*3
      end do
    end do
    last = k + 100*l
  end
  subroutine turn(n, x, p)
    real :: x(3, n)
    type(point) :: p(n)
    do i = 1, n
      x(:, i) = [x(3, i) + p(i)%y, x(1, i) - p(i)%x, x(2, i) + p(i)%z]
      p(i) = point(p(i)%z, p(i)%x + 1, p(i)%y)
    end do
  end
end
use rows
integer :: a(6, 9, 5), b(6, 9, 5), totals(8)
real :: x(3, 41)
type(point) :: p(41)
a = reshape([(mod(k*k, 89), k = 1, size(a))], shape(a))
b = cshift(a, 4, 2)
call update(a, b, totals(1))
call update(a(:, :7, :), b(:, 3:, :), totals(2))
call update(a(:5, :, :), b(2:, :, :), totals(3))
call update(a(6:1:-1, 9:1:-1, :), b, totals(4))
call update(a(::2, :, ::2), b(2::2, :, 3:), totals(5))
call update(a(:, :0, :), b(:, :0, :), totals(6))
call some_rows(6, 45, 6, a, totals(7))
call some_rows(5, 45, 6, a, totals(8))
print '(i0)', totals, sum(a*b)
x = reshape([(k, k = 1, size(x))], shape(x))
p = [(point(k, -k, mod(k, 3)), k = 1, size(p))]
do n = 0, 41, 5
  call turn(n, x, p)
end do
print '(i0)', nint(x), nint(p%x + 2*p%y + 3*p%z)
end
