! RUN: xopt %s -p to-scheduled | filecheck %s

! The test is on the counter, so each side gets a loop without it.
! CHECK-LABEL: "shifted_"
! CHECK:       prog.loop{{.*}}width
! CHECK-NOT:   prog.if
! CHECK:       prog.loop{{.*}}width
! CHECK-NOT:   prog.if
subroutine shifted(n, by, old, new)
  integer :: by, old(0:n), new(0:n)
  do i = 0, n
    if (i < by) then
      new(i) = old(i)
    else
      new(i) = max(old(i), old(i - by) + 1)
    end if
  end do
end
