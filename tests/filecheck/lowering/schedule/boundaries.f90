! RUN: xopt %s -p to-scheduled | filecheck %s

! CHECK-LABEL: "periodic_"
! CHECK:       prog.variable "low"
! CHECK:       prog.loop(%{{.*}}) <{{.*}}parallel
! CHECK-NOT:   "select"
! CHECK-NOT:   "rem"
! CHECK:       prog.loop(%{{.*}}) <{{.*}}width = 1>
subroutine periodic(n, a, b)
  real :: a(n), b(n)
  do i = 1, n
    b(i) = a(mod(i, n) + 1) - a(i)
  end do
end subroutine

! The test changes in the middle of the row, so there is no edge to take off.
! CHECK-LABEL: "halves_"
! CHECK-NOT:   prog.variable "low"
subroutine halves(n, m, a, b)
  real :: a(n), b(n)
  do i = 1, n
    b(i) = a(min(i, m))
  end do
end subroutine
