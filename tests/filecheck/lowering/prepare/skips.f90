! RUN: xopt %s -p to-core,structure-skips | filecheck %s

! CHECK-LABEL: "all_but_one_"
! CHECK:       prog.if
! CHECK:       prog.apply "not"
! CHECK-NOT:   prog.jump
! CHECK:       prog.store
subroutine all_but_one(n, k, a)
  real :: a(n)
  do i = 1, n
    if (i == k) cycle
    a(i) = 0
  end do
end

! CHECK-LABEL: "to_the_outer_loop_"
! CHECK:       prog.jump
subroutine to_the_outer_loop(n, a)
  real :: a(n, n)
  rows: do j = 1, n
    do i = 1, n
      if (a(i, j) < 0) cycle rows
      a(i, j) = 0
    end do
  end do rows
end
