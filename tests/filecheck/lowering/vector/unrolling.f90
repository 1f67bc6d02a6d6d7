! RUN: xopt %s -p to-scheduled,unroll-scattered | filecheck %s

! CHECK-LABEL: "gathered_"
! CHECK:       prog.loop(%i{{.*}}unroll = 4
subroutine gathered(n, a, b, at)
  real(8) :: a(n, n), b(n, n)
  integer :: at(n)
  do j = 1, n
    do i = 1, n
      b(i, j) = a(at(i), j)
    end do
  end do
end

! CHECK-LABEL: "sparse_rows_are_short_"
! CHECK-NOT:   unroll = 4
! CHECK:       prog.call "done_"
subroutine sparse_rows_are_short(n, starts, at, x, y)
  real(8) :: x(n), y(n)
  integer :: starts(n + 1), at(*)
  do j = 1, n
    do k = starts(j), starts(j + 1) - 1
      y(j) = y(j) + x(at(k))
    end do
  end do
  call done
end
