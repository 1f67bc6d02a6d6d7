! RUN: xopt %s -p to-scheduled,vectorize | filecheck %s
! RUN: xopt %s -p to-scheduled,vectorize -s whole-program | filecheck %s --check-prefix=WHOLE

! Another object's threads may be setting the elements that the mask leaves out.
! CHECK-NOT: {{^ *}}%blend = prog.variable
! WHOLE:     {{^ *}}%blend = prog.variable
subroutine clear(n, a, mask)
  real :: a(n), mask(n)
  where (mask > 0) a = 0
end
