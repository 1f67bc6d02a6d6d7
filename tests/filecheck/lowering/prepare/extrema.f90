! RUN: xopt %s -p to-core,recognise-extrema | filecheck %s
! RUN: xopt %s -p to-core,recognise-extrema -s fp-model=strict | filecheck %s --check-prefix=STRICT

! CHECK-LABEL: "largest_change_"
! CHECK:       %[[BEST:.*]] = prog.variable "best"
! CHECK:       prog.loop
! CHECK-NOT:   prog.if
! CHECK:       prog.apply "max"
! CHECK:       prog.store(%{{.*}}, %[[BEST]])
! CHECK:       prog.if
! CHECK:       prog.apply "gt"
! STRICT-LABEL: "largest_change_"
! STRICT-NOT:  "max"
subroutine largest_change(a, b, error)
  real :: a(99), b(99), error, change
  do i = 1, 99
    change = abs(a(i) - b(i))
    if (change > error) error = change
  end do
end subroutine

! CHECK-LABEL: "least_integer_"
! CHECK-NOT:   prog.if
! CHECK:       prog.apply "min"
! STRICT-LABEL: "least_integer_"
function least_integer(k) result(least)
  integer :: k(99), least
  least = 7
  do i = 1, 99
    if (least >= k(i)) least = k(i)
  end do
end function

! Of 0.0 and -0.0, the test keeps the first.
! CHECK-LABEL: "either_zero_"
! CHECK-NOT:   "max"
subroutine either_zero(a, top)
  real :: a(99), top
  do i = 1, 99
    if (a(i) > top) top = a(i)
  end do
end subroutine

! CHECK-LABEL: "read_on_the_way_"
! CHECK-NOT:   "max"
subroutine read_on_the_way(a, top)
  real :: a(99), top
  do i = 1, 99
    if (abs(a(i)) > top) top = abs(a(i))
    a(i) = top
  end do
end subroutine

! CHECK-LABEL: "greater_of_two_"
! CHECK-NOT:   prog.if
! CHECK:       prog.apply "max"
subroutine greater_of_two(k, l, m)
  integer :: k(99), l(99), m(99)
  do i = 1, 99
    if (k(i) < l(i)) then
      m(i) = l(i)
    else
      m(i) = k(i)
    end if
  end do
end
