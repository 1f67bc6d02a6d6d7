! RUN: xopt %s -s may_spread=true -p allow-spread-images | filecheck %s
! RUN: xopt %s -p allow-spread-images | filecheck %s --check-prefix ALONE
! ALONE-NOT: {{^ *%is_spread}}
subroutine one_test_for_a_nest(u, n, k, total)
  real :: u(n)[*]
  do i = 1, n
    total = total + u(i)[k]
  end do
end subroutine
! CHECK-LABEL: prog.procedure "one_test_for_a_nest_"
! CHECK:         prog.load(%is_spread
! CHECK:         prog.loop
! CHECK-NOT:       coarray.remote
! CHECK:           prog.call "lw_images_remote_word"
! CHECK:         prog.loop
! CHECK:           coarray.remote

subroutine sections_move_whole(u, v, k)
  real :: u(9, 9)[*], v(9)
  v = u(1, :)[k]
  u(:, 2)[k] = 2 * v
end subroutine
! CHECK-LABEL: prog.procedure "sections_move_whole_"
! CHECK:         prog.call "lw_images_transfers_get_strided"
! CHECK:         prog.call "lw_images_transfers_put_strided"

subroutine a_loop_that_synchronises(x, n)
  do i = 1, n
    block
      integer, save :: flag[*]
      if (flag[1] > 0) sync all
    end block
  end do
end subroutine
! CHECK-LABEL: prog.procedure "a_loop_that_synchronises_"
! CHECK-NOT:     is_spread
! CHECK:         prog.call "lw_images_remote_word"
! CHECK-NOT:     coarray.remote

subroutine forall_puts_afterwards(u, k)
  real :: u(9)[*]
  forall (i=1:9) u(i)[k] = u(10 - i)[k]
end subroutine
! CHECK-LABEL: prog.procedure "forall_puts_afterwards_"
! CHECK:         prog.call "lw_images_remote_assign_later"
! CHECK:         prog.call "lw_images_remote_catch_up"

subroutine atoms_need_no_second_version(k)
  integer, save :: count[*]
  call atomic_add(count[k], 1)
end subroutine
! CHECK-LABEL: prog.procedure "atoms_need_no_second_version_"
! CHECK-NOT:     is_spread
! CHECK:         coarray.atomic
