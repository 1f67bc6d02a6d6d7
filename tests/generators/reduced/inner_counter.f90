! The counter of a loop that the model cannot see into is read after a parallel nest.
subroutine count_on(n, m, a)
  integer :: n, m, a(0:n, 0:m), i, j, q
  j = -1
  do i = 0, n - 1
    q = mod(i, m) + 1
    do j = q, m - 1
      q = j + 1
      a(i, j) = q
    end do
  end do
  print *, j, sum(a)
end subroutine

integer :: a(0:421, 0:398) = 0
call count_on(1, 1, a)
call count_on(421, 398, a)
end
