! Tensor contractions: a four-index array changes basis, one index at a time.
program index_transform
  implicit none
  real(8), allocatable :: old(:, :, :, :), new(:, :, :, :), basis(:, :)
  integer :: n, a, p, q, r, s, round
  n = 53 + command_argument_count()
  allocate (old(n, n, n, n), new(n, n, n, n), basis(n, n))
  do concurrent(p=1:n, q=1:n)
    basis(p, q) = sqrt(2d0/(n + 1))*sin(acos(-1d0)*p*q/(n + 1))
  end do
  do concurrent(s=1:n, r=1:n, q=1:n, p=1:n)
    old(p, q, r, s) = 1d0/(1 + abs(p - q) + abs(r - s) + abs(p - r))
  end do
  do round = 1, 8
    new = 0
    do a = 1, n
      do s = 1, n
        do r = 1, n
          do q = 1, n
            do p = 1, n
              new(q, r, s, a) = new(q, r, s, a) + basis(p, a)*old(p, q, r, s)
            end do
          end do
        end do
      end do
    end do
    old = new
  end do
  print '(3es18.10)', sum(old**2), old(1, 1, 1, 1), old(7, 5, 3, 9)
end program
