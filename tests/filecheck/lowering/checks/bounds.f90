! RUN: xopt %s -p to-core -s check_bounds | filecheck %s
! RUN: xopt %s -p to-core | filecheck %s --check-prefix OFF

! OFF:     {{^ *}}prog.procedure
! OFF-NOT: prog.fail
! CHECK:   {{^ *}}prog.procedure
! CHECK:   prog.fail "subscript {} in dimension 1 of 'a' is below the lower bound {}"
! CHECK:   prog.fail "subscript {} in dimension 1 of 'a' is above the upper bound {}"
! CHECK:   prog.element(%a,
! CHECK:   prog.fail "characters {} to {} are not all in 's', which has {}"
subroutine touch(a, s, i)
  real :: a(0:)
  character(*) :: s
  a(i) = 0
  s(i:) = ''
end
