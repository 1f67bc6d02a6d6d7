! How iterations and array statements are shared out inside a region.
program shares
  use omp_lib
  implicit none
  integer :: owner(5, 3, 2), flat(30), i, j, k, n, size, ticket, next, seen(40), down
  real(8) :: a(300, 200), b(300, 200), total
  do size = 1, 7, 3
    do n = 0, 5, 5
      owner = -1
      !$omp parallel num_threads(size)
      !$omp do collapse(3)
      do k = 2, 1, -1
        do j = 1, 3
          do i = 1, n
            owner(i, j, k) = owner(i, j, k) + 1 + omp_get_thread_num()
          end do
        end do
      end do
      !$omp end do nowait
      !$omp do schedule(static)
      do i = 1, 6*n
        flat(i) = owner(mod(i - 1, 5) + 1, mod((i - 1)/5, 3) + 1, 2 - (i - 1)/15)
      end do
      !$omp end parallel
      print '(60i2)', owner, flat(:6*n)
    end do
  end do

  next = 0
  down = 0
  seen = 0
  b = 2
  !$omp parallel num_threads(3) private(ticket)
  !$omp do collapse(2) lastprivate(i, j, k)
  do j = 1, 9, 2
    do i = 1, 8
      !$omp atomic capture
      next = 1 + next
      ticket = next
      !$omp end atomic
      !$omp atomic
      down = down - i
      seen(ticket) = seen(ticket) + 1
      k = i*j
    end do
  end do
  !$omp workshare
  a = sqrt(b + 2)
  where (a > 1) b = exp(a - 2)*b + 1
  total = sum(a*b)
  !$omp end workshare
  !$omp end parallel
  print *, i, j, k, all(seen == 1), down, total
end program
