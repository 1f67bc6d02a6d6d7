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

subroutine read_back(u, k, x)
  real :: u(9, 99)[*]
  u(9, :)[k] = u(2, :)
  x = u(9, 1)[k]
  sync all
end subroutine
! CHECK-LABEL: prog.procedure "read_back_"
! CHECK-NOT:     lw_halos

subroutine contiguous(u, k)
  real :: u(9, 99)[*]
  u(:, 1)[k] = u(:, 2)
  sync all
end subroutine
! CHECK-LABEL: prog.procedure "contiguous_"
! CHECK-NOT:     lw_halos
