! RUN: xopt %s -p to-core,resolve-pointers,fold-associations | filecheck %s

! CHECK-LABEL: "set_once_"
! CHECK-NOT:   {{prog.point|prog.deref}}
! CHECK:       prog.element(%a
subroutine set_once(a)
  real, target :: a(9, 9)
  real, pointer :: row(:)
  do j = 1, 9
    row(0:) => a(j, :)
    row(0) = row(8)
  end do
end

! CHECK-LABEL: "used_in_the_next_iteration_"
! CHECK:       prog.point(
subroutine used_in_the_next_iteration(a)
  real, target :: a(9, 9)
  real, pointer :: last(:)
  do j = 1, 9
    if (j > 1) a(:, j) = last
    last => a(:, j)
  end do
end

! CHECK-LABEL: "asked_about_"
! CHECK:       prog.point(
subroutine asked_about(a)
  real, pointer :: a(:), p(:)
  p => a
  if (associated(p)) p = 0
end

! CHECK-LABEL: "its_target_moves_"
! CHECK:       prog.deref(%p
subroutine its_target_moves(a, b)
  real, allocatable, target :: a(:), b(:)
  real, pointer :: p(:)
  p => a
  call move_alloc(a, b)
  p(1) = b(1) + 1
end
