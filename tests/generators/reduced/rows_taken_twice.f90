! A vector may overlap the one before it only if running an iteration again changes nothing.
module rows
contains
  subroutine from_the_row_before(n, a)
    real :: a(:, :)
    do j = 2, n
      do i = 1, size(a, 1)
        a(i, j) = a(i, j - 1) + i
      end do
    end do
  end
  subroutine shifted_in_each_lane(n, a)
    real :: a(:, :)
    !$loop vectorize width(8)
    do i = 1, size(a, 1)
      do k = 1, n - 1
        a(i, k) = a(i, k + 1)
      end do
    end do
  end
  subroutine turned(a, b)
    real :: a(:, :), b(:, :)
    b = transpose(a)
  end
end
use rows
real :: a(74, 37), b(37, 37)
do m = 1, 37, 3
  a = reshape([(mod(k*k, 17), k = 1, size(a))], shape(a))
  call shifted_in_each_lane(m, a(:m, :))
  call turned(a(:m, :m), b(:m, :m))
  call from_the_row_before(m, b(:m, :))
  call turned(b(:m, :m), a(:2*m:2, :m))
  print '(i0)', sum(nint(a)*spread([(k, k = 1, 37)], 1, 74)), minloc(a(:3, :m), 2)
end do
end
