! RUN: xopt %s -p to-scheduled | filecheck %s

! CHECK:      prog.call "prepare_"
! CHECK:      prog.if
! CHECK:      prog.loop{{.*}}parallel
! CHECK:      prog.loop{{.*}}fallback
subroutine short_runs_of_a_scalar_loop_stay_in_line(n, m, a); real :: a(n, m)
  do j = 1, n
    call prepare(a, m)
    do k = 1, m
      a(j, k) = a(j, k) + 1
    end do
  end do
end

! CHECK-LABEL: "a_row_of_a_volume_is_too_short_"
! CHECK-NOT:   parallel
! CHECK:       prog.call "exchange_"
subroutine a_row_of_a_volume_is_too_short(n, j, k, a); real :: a(n, n, n)
  do i = 1, n
    a(i, j, k) = a(i, j, k)*a(i, j, k) + 1
  end do
  call exchange(a)
end
