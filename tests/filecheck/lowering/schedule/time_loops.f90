! RUN: xopt %s -p to-core,prepare,regularise-time-loops | filecheck %s

! CHECK-LABEL: {{^ *}}prog.procedure "occasional_output_"
! CHECK:         prog.while
! CHECK:           prog.apply "mod"
! CHECK:           prog.loop(%step
! CHECK:             prog.loop
! CHECK:           prog.if
! CHECK:             prog.call "report_"
subroutine occasional_output(a, b, n, steps)
  real :: a(n), b(n)
  integer :: steps
  do it = 1, steps
    b(2:) = a(:n - 1)
    a = b
    if (mod(it, 50) == 0) call report(a)
  end do
end

! CHECK-LABEL: {{^ *}}prog.procedure "output_that_depends_on_data_"
! CHECK-NOT:     prog.while
subroutine output_that_depends_on_data(a, b, n, steps)
  real :: a(n), b(n)
  integer :: steps
  do it = 1, steps
    b(2:) = a(:n - 1)
    a = b
    if (a(n) > 1) call report(a)
  end do
end

! CHECK-LABEL: {{^ *}}prog.procedure "swapped_"
! CHECK:         prog.constant 2 : i32
! CHECK-NOT:     prog.point
! CHECK:           prog.if
! CHECK-NOT:     prog.point
! CHECK:         prog.loop(%it
! CHECK-NOT:     prog.loop
! CHECK:           prog.point
subroutine swapped(a, b, n, steps)
  real, pointer :: a(:), b(:), spare(:)
  integer :: steps
  do it = 1, steps
    do i = 2, n
      b(i) = a(i - 1)
    end do
    spare => a
    a => b
    b => spare
  end do
end

! CHECK-LABEL: {{^ *}}prog.procedure "not_a_cycle_"
! CHECK-NOT:     %step{{(_[0-9]+)?}} = prog.variable
subroutine not_a_cycle(a, b, c, n, steps)
  real, pointer :: a(:), b(:), c(:)
  integer :: steps
  do it = 1, steps
    do i = 2, n
      b(i) = a(i - 1)
    end do
    a => b
    b => c
  end do
end
