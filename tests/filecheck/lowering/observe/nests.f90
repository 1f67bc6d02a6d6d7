! RUN: xopt %s -s profile -p to-core,observe | filecheck %s
! RUN: xopt %s -p to-core,observe | filecheck %s --check-prefix PLAIN
! RUN: xopt %s -s openmp -p to-core,observe --verify-diagnostics -o /dev/null

! PLAIN-NOT: prog.call "lw_profile

! The loop over time and the nest in it are marked; the nest's inner loop and the short loop are not.
! CHECK:      %[[OUTER:[a-z_0-9]+]] = prog.variable "outer"
! CHECK:      prog.call "lw_profile_enter"
! CHECK:      prog.defer {
! CHECK-NEXT:   prog.statement {
! CHECK-NEXT:     prog.call "lw_profile_leave"(%[[OUTER]])
! CHECK:      prog.loop(%step)
! CHECK:        prog.call "lw_profile_enter"
! CHECK:        prog.loop(%j)
! CHECK-NOT:    lw_profile
! CHECK:      prog.global "profile.site.0"
! CHECK-NEXT: prog.global "profile.site.1"
subroutine advance(a, n)
  real :: a(n, n)
  integer :: step
  do step = 1, n
    !$omp parallel do
    do j = 1, n  ! expected-decision {{runs as its directives ask}}
      do i = 1, n
        a(i, j) = 2 * a(i, j)
      end do
    end do
    do i = 1, 2
      a(i, i) = 0
    end do
    call show(a)
  end do
end
