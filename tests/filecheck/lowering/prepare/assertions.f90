! RUN: xopt %s -p to-core,defer-stops | filecheck %s

! CHECK-LABEL: "stops_after_the_nest_"
! CHECK:       prog.loop(%j
! CHECK:       prog.loop(%i
! CHECK:       prog.jump "cycle"
! CHECK:       prog.jump "cycle"
! CHECK:       prog.call "lw_control_stop"
! CHECK-NOT:   prog.jump
subroutine stops_after_the_nest(t, n)
  real :: t(n, n)
  do j = 1, n
    do i = 1, n
      if (t(i, j) < 0) error stop 'negative'
      t(i, j) = sqrt(t(i, j))
    end do
  end do
end

! CHECK-LABEL: "a_fixed_choice_guards_no_subscript_"
! CHECK:       prog.jump "cycle"
subroutine a_fixed_choice_guards_no_subscript(t, n)
  real :: t(n)
  integer :: scheme
  common /options/ scheme
  do i = 1, n
    if (scheme /= 1) error stop 'no such scheme'
    t(i) = sqrt(t(i))
  end do
end

! CHECK-LABEL: "later_iterations_need_its_subscript_"
! CHECK-NOT:   prog.jump
subroutine later_iterations_need_its_subscript(t, k, n)
  real :: t(n)
  integer :: k(n)
  do i = 2, n
    if (t(k(i - 1)) < 0) error stop
    k(i) = i
  end do
end

! CHECK-LABEL: "later_iterations_would_overrun_"
! CHECK-NOT:   prog.jump
subroutine later_iterations_would_overrun(t, kept, k, n, room)
  integer :: k(n), room
  real :: t(n), kept(room)
  do i = 1, n
    if (i == room + 1) error stop
    kept(i) = t(i)
  end do
  do i = 1, n
    kept(i) = t(i)
    if (i >= room) error stop
  end do
  do i = 1, n
    if (k(i) < 0) error stop
    t(i) = kept(k(i))
  end do
  last = 0
  do i = 1, n
    last = last + 1
    if (t(i) < 0) error stop
    kept(last) = t(i)
  end do
end

! CHECK-LABEL: "a_run_that_diverges_stops_at_once_"
! CHECK-NOT:   prog.jump
subroutine a_run_that_diverges_stops_at_once(u, forcing, n, steps)
  integer :: step, steps
  real :: u(n), forcing(steps)
  do step = 1, steps
    do i = 1, n
      u(i) = 2 * u(i) + forcing(step)
    end do
    if (u(1) > 1e30) error stop 'diverged'
  end do
end
