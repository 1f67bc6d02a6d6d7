! RUN: xopt %s -p to-core,merge-updates | filecheck %s

! CHECK-LABEL: "shortest_"
! CHECK-NOT:   prog.if
! CHECK:       %[[LENGTH:.*]] = prog.apply "add"
! CHECK-NOT:   prog.store
! CHECK:       %[[SHORTER:.*]] = prog.apply "lt"(%[[LENGTH]],
! CHECK:       prog.apply "select"(%[[SHORTER]], %[[LENGTH]],
subroutine shortest(a, b, c)
  real :: a(99, 99), b(99, 99), c(99, 99), length
  do j = 1, 99
    do i = 1, 99
      do k = 1, 99
        length = a(i, k) + b(k, j)
        if (length < c(i, j)) c(i, j) = length
      end do
    end do
  end do
end subroutine

! The test may be what keeps the branch from reading past `b`.
! CHECK-LABEL: "guarded_"
! CHECK:       prog.if
subroutine guarded(b, c)
  real :: b(99, 99), c(99, 99)
  do j = 1, 99
    do i = 1, 99
      do k = 1, 999
        if (c(i, j) > k) c(i, j) = b(k, j)
      end do
    end do
  end do
end subroutine

! CHECK-LABEL: "read_afterwards_"
! CHECK:       prog.store(%{{.*}}, %last{{.*}})
subroutine read_afterwards(a, c, last)
  integer :: a(99, 99), c(99, 99), last
  do j = 1, 99
    do i = 1, 99
      do k = 1, 99
        last = a(i, k)
        c(i, j) = c(i, j) + last
      end do
    end do
  end do
end subroutine
