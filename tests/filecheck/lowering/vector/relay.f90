! RUN: xopt %s -p to-scheduled | filecheck %s
! RUN: xopt %s -p to-scheduled,vectorize | filecheck %s --check-prefix=LANES

! CHECK-LABEL: "running_gap_"
! CHECK:       prog.loop{{.*}}links = 1
! LANES-LABEL: "running_gap_"
! LANES:       prog.variable "previous"
! LANES:       prog.while
! LANES:       prog.apply "ne"
! LANES:       prog.store_lanes
subroutine running_gap(n, a, x)
  integer :: a(n), x(0:n)
  do j = 1, n
    x(j) = max(a(j), x(j - 1) - 2)
  end do
end

! A flux does not follow itself, so there is nothing to guess or check.
! CHECK-LABEL: "handed_flux_"
! CHECK:       prog.loop{{.*}}links = 0
! LANES-LABEL: "handed_flux_"
! LANES:       prog.variable "previous"
! LANES-NOT:   prog.while
! LANES:       prog.store_lanes
subroutine handed_flux(n, q, change)
  real :: q(n + 1), change(n), left, right
  left = 0
  do j = 1, n
    right = sqrt(q(j)*q(j + 1))
    change(j) = right - left
    left = right
  end do
end

! CHECK-LABEL: "reals_round_"
! CHECK-NOT:   links
subroutine reals_round(n, a, x)
  real :: a(n), x(0:n)
  do j = 1, n
    x(j) = max(a(j), x(j - 1) - 0.1)
  end do
end

! A wrong guess could read outside `a`.
! CHECK-LABEL: "guess_as_subscript_"
! CHECK-NOT:   links
subroutine guess_as_subscript(n, a, x)
  integer :: a(n), x(0:n)
  do j = 1, n
    x(j) = max(a(x(j - 1)), x(j - 1) - 2)
  end do
end

! CHECK-LABEL: "two_behind_"
! CHECK-NOT:   links
subroutine two_behind(n, x)
  integer :: x(-1:n)
  do j = 1, n
    x(j) = max(x(j - 2), x(j - 1) - 2)
  end do
end

! CHECK-LABEL: "updated_in_place_"
! CHECK:       prog.loop{{.*}}links
! LANES-LABEL: "updated_in_place_"
! LANES:       prog.store_lanes
subroutine updated_in_place(n, q)
  real :: q(n + 1), left, right
  left = 0
  do j = 1, n
    right = sqrt(q(j)*q(j + 1))
    q(j) = q(j) - (right - left)
    left = right
  end do
end
