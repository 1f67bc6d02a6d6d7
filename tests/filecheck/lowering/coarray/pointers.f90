! RUN: xopt %s -p hoist-windows,hoist-remote-pointers | filecheck %s
module boxes
  type box
    real, pointer :: p(:)
  end type
end module

subroutine one_image(b, x, n, k)
  use boxes
  type(box) :: b[*]
  real :: x(n)
  do i = 1, n
    x(i) = b[k]%p(i)
  end do
end subroutine
! CHECK-LABEL: prog.procedure "one_image_"
! CHECK:         coarray.remote
! CHECK:         prog.point(%[[POINTER:pointer[_0-9]*]],
! CHECK:         prog.loop
! CHECK-NOT:     coarray.remote
! CHECK:         prog.deref(%[[POINTER]])

subroutine repoints(b, other, x, n, k)
  use boxes
  type(box) :: b[*], other(n)
  real :: x(n)
  do i = 1, n
    x(i) = b[k]%p(i)
    b = other(i)
  end do
end subroutine
! CHECK-LABEL: prog.procedure "repoints_"
! CHECK-NOT:     prog.point(
! CHECK:         prog.loop
! CHECK:         coarray.remote
