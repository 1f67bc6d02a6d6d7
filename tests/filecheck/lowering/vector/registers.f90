! RUN: xopt %s -p to-core,promote-to-registers | filecheck %s

! CHECK-LABEL: "two_rows_lie_apart_"
! CHECK:       %held = prog.variable
! CHECK:       %held_1 = prog.variable
! CHECK:       prog.loop(%k)
! CHECK-NOT:   prog.element(%c
! CHECK:       prog.store(%{{.*}}, %held_1)
! CHECK:       prog.element(%c
subroutine two_rows_lie_apart(n, j, a, c)
  real :: a(n), c(n, n)
  do k = 1, n
    c(1, j) = c(1, j) + a(k)
    c(1, j + 1) = c(1, j + 1) - a(k)
  end do
end

! CHECK-LABEL: "another_access_may_meet_it_"
! CHECK-NOT:   held
subroutine another_access_may_meet_it(n, j, c)
  real :: c(n)
  do k = 1, n
    c(j) = c(j) + c(k)
  end do
end

subroutine a_guarded_store_stays(n, j, a, c)
  real :: a(n), c(n)
  do k = 1, n
    if (a(k) > 0) c(j) = c(j) + a(k)
  end do
end

subroutine the_subscript_changes(n, j, c)
  real :: c(n)
  do k = 1, n
    c(j) = c(j) + 1
    j = j + 1
  end do
end
