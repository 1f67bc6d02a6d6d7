! RUN: xopt %s -p hoist-windows | filecheck %s
subroutine whole_nest(u, v, n, k)
  real :: u(n, n)[*], v(n, n)
  do j = 1, n
    do i = 1, n
      v(i, j) = u(i, j)[k]
    end do
  end do
end subroutine
! CHECK-LABEL: prog.procedure "whole_nest_"
! CHECK:         prog.apply "le"
! CHECK:         prog.apply "le"
! CHECK:         coarray.window
! CHECK:         prog.loop
! CHECK-NOT:     coarray.window

subroutine image_by_image(u, v, n)
  real :: u(n)[*], v(n, n)
  do j = 1, n
    do i = 1, n
      v(i, j) = u(i)[j]
    end do
  end do
end subroutine
! CHECK-LABEL: prog.procedure "image_by_image_"
! CHECK-NOT:     coarray.window
! CHECK:         prog.loop
! CHECK:         coarray.window
! CHECK:         prog.loop

subroutine guarded(u, n, k)
  real :: u(n)[*]
  do i = 1, n
    if (k > 0) u(i)[k] = 0
  end do
end subroutine
! CHECK-LABEL: prog.procedure "guarded_"
! CHECK:         prog.apply "le"
! CHECK:         prog.apply "gt"
! CHECK:         coarray.window
! CHECK:         prog.loop
! CHECK-NOT:     coarray.window

subroutine guarded_by_data(u, n, k)
  real :: u(n)[*]
  do i = 1, n
    if (u(i) > 0) u(i)[k] = 0
  end do
end subroutine
! CHECK-LABEL: prog.procedure "guarded_by_data_"
! CHECK-NOT:     coarray.window
! CHECK:         prog.loop

subroutine may_leave(u, n, k)
  real :: u(n)[*]
  do i = 1, n
    if (k < 1) exit
    u(i)[k] = 0
  end do
end subroutine
! CHECK-LABEL: prog.procedure "may_leave_"
! CHECK-NOT:     coarray.window
! CHECK:         prog.loop

subroutine chases(next, n)
  integer :: next(n)[*]
  do i = 1, n
    next(i)[next(1)] = i
  end do
end subroutine
! CHECK-LABEL: prog.procedure "chases_"
! CHECK-NOT:     coarray.window
! CHECK:         prog.loop
