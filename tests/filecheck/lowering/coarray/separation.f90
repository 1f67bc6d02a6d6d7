! RUN: xopt %s -p hoist-windows,separate-images | filecheck %s
subroutine one_image(u, v, n, k)
  real :: u(n)[*], v(n)[*]
  do i = 2, n
    u(i) = u(i - 1)[k] + v(i)[k]
  end do
end subroutine
! CHECK-LABEL: prog.procedure "one_image_"
! CHECK:         coarray.window
! CHECK-NOT:     coarray.
! CHECK:         prog.loop
! CHECK-NOT:     coarray.
! CHECK:         prog.loop
! CHECK:         coarray.remote{{.*}}elsewhere
! CHECK:         coarray.remote{{.*}}elsewhere

subroutine two_images(u, n, k, l)
  real :: u(n)[*]
  u(:) = u(:)[k] + u(:)[l]
end subroutine
! CHECK-LABEL: prog.procedure "two_images_"
! CHECK-NOT:     elsewhere

subroutine assumed_shape(u, k)
  real :: u(:)[*]
  u(2:) = u(:size(u) - 1)[k]
end subroutine
! CHECK-LABEL: prog.procedure "assumed_shape_"
! CHECK:         prog.assign
! CHECK:         prog.variable "far"{{.*}}elsewhere
! CHECK:         coarray.remote
! CHECK-NOT:     coarray.remote
! CHECK:         prog.assign
