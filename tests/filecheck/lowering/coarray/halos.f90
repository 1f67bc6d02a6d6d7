! RUN: xopt %s -p offer-halos | filecheck %s
subroutine offered(u, k)
  real :: u(9, 99)[*]
  if (k > 1) u(9, :)[k - 1] = u(2, :)
  sync all
end subroutine
! CHECK-LABEL: prog.procedure "offered_"
! CHECK:         prog.call "lw_halos_offer"
! CHECK:         prog.assign
! CHECK:         prog.call "lw_halos_settle"
! CHECK:         coarray.control "sync_all"

subroutine elements(u, k, n)
  real :: u(9, 99)[*]
  sync all
  do j = 1, n
    u(1, j) = u(8, j)[k]
  end do
end subroutine
! CHECK-LABEL: prog.procedure "elements_"
! CHECK:         prog.section
! CHECK:         prog.call "lw_halos_offer"
! CHECK:         prog.loop(%[[COUNTER:.*]]) {
! CHECK:         prog.store({{.*}}, %[[COUNTER]])
! CHECK:         prog.call "lw_halos_settle"

subroutine of_an_object(self)
  type field
    real, allocatable :: u(:, :)[:]
    integer :: left
  end type
  class(field) :: self
  sync all
  self%u(1, :) = self%u(8, :)[self%left]
end subroutine
! CHECK-LABEL: prog.procedure "of_an_object_"
! CHECK:         prog.call "lw_halos_offer"

subroutine both_sides(u, k, n)
  real :: u(9, 99)[*]
  sync all
  do j = 1, n
    u(1, j) = u(8, j)[k]
    u(9, j) = u(2, j)[k + 1]
  end do
end subroutine
! CHECK-LABEL:   prog.procedure "both_sides_"
! CHECK-COUNT-2:   prog.call "lw_halos_offer"

subroutine crossing(u, k, n)
  real :: u(9, 9, 9)[*]
  sync all
  do j = 1, n
    u(1, j, 2) = u(8, j, 2)[k]
    u(9, 2, j) = u(1, 2, j)[k]
  end do
end subroutine
! CHECK-LABEL: prog.procedure "crossing_"
! CHECK-NOT:     lw_halos

subroutine image_by_image(u, n)
  real :: u(9, 99)[*]
  sync all
  do j = 1, n
    u(1, j) = u(8, j)[j]
  end do
end subroutine
! CHECK-LABEL: prog.procedure "image_by_image_"
! CHECK-NOT:     lw_halos

subroutine dependent(u, k)
  integer :: u(9, 99)[*]
  u(1, :) = u(8, :)[k]
  u(9, :) = u(u(1, 1), :)[k]
  sync all
end subroutine
! CHECK-LABEL: prog.procedure "dependent_"
! CHECK-NOT:     lw_halos

subroutine perhaps_in_a_thread(u, k)
  real :: u(9, 99)[*]
  u(9, :)[k] = u(2, :)
end subroutine
! CHECK-LABEL: prog.procedure "perhaps_in_a_thread_"
! CHECK-NOT:     lw_halos

subroutine contiguous(u, k)
  real :: u(9, 99)[*]
  u(:, 1)[k] = u(:, 2)
  sync all
end subroutine
! CHECK-LABEL: prog.procedure "contiguous_"
! CHECK-NOT:     lw_halos
