! RUN: xopt %s -p to-core,reroll-loops | filecheck %s

! CHECK-LABEL: "unrolled_"
! CHECK:       prog.apply "floordiv"
! CHECK:       prog.store
! CHECK-NOT:   prog.store
subroutine unrolled(n, a, x, y)
  real :: x(*), y(*)
  do i = 1, n, 3
    y(i) = y(i) + a*x(2*i)
    y(i + 1) = y(i + 1) + a*x(2*i + 2)
    y(i + 2) = y(i + 2) + a*x(2*i + 4)
  end do
end

! CHECK-LABEL: "pairs_"
! CHECK-NOT:   "floordiv"
subroutine pairs(n, x, y)
  real :: x(*), y(*)
  do i = 1, n, 2
    y(i) = x(i)*i
    y(i + 1) = x(i + 1)*i
  end do
end
