! RUN: xopt %s -p to-core,separate-terms | filecheck %s
! RUN: xopt %s -p to-scheduled --decisions -o /dev/null 2>&1 | filecheck %s --check-prefix=STRIPS

! CHECK-LABEL: "entropy_"
! CHECK:       %[[TERM:.*]] = prog.variable "term"
! CHECK:       prog.constant -0.0
! CHECK:       prog.if
! CHECK:       %[[LOGARITHM:.*]] = prog.apply "log"
! CHECK-NEXT:  prog.store(%[[LOGARITHM]], %[[TERM]])
! CHECK:       prog.load(%[[TERM]])
! CHECK-NEXT:  prog.apply "add"
! STRIPS:      loop(i) tile
! STRIPS-NEXT: loop(i) distribute
! STRIPS-NEXT: loop(i_1) vectorize
function entropy(n, p) result(total)
  real :: p(n)
  total = 0
  do i = 1, n
    if (p(i) > 0) total = total + log(p(i))
  end do
end function

! CHECK-LABEL: "cheap_"
! CHECK-NOT:   "term"
function cheap(n, p) result(total)
  real :: p(n)
  total = 0
  do i = 1, n
    total = total + 2*p(i)
  end do
end function

! The caller may pass a constant, if the test never holds.
! CHECK-LABEL: "into_a_dummy_"
! CHECK-NOT:   "term"
subroutine into_a_dummy(n, p, total)
  real :: p(n)
  do i = 1, n
    if (p(i) > 0) total = total + log(p(i))
  end do
end subroutine
