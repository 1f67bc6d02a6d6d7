! Microseconds for a barrier, a scalar sum and a sum of 64 KiB; the best of five batches.
program scaling
  implicit none
  integer, parameter :: repeats = 200
  integer :: operation, batch, i
  integer(8) :: start, finish, rate
  real(8) :: best(3), scalar, row(8192)
  best = huge(best)
  scalar = 0
  row = 0
  do operation = 1, 3
    do batch = 1, 5
      sync all
      call system_clock(start, rate)
      do i = 1, repeats
        if (operation == 1) sync all
        if (operation == 2) call co_sum(scalar)
        if (operation == 3) call co_sum(row)
      end do
      call system_clock(finish)
      best(operation) = min(best(operation), 1d6 * (finish - start) / rate / repeats)
    end do
  end do
  if (this_image() == 1) print '(3f12.2)', best
end program
