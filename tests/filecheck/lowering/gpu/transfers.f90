! RUN: xopt %s -s target=gpu -p to-scheduled,gpu-outline-kernels,gpu-place-transfers | filecheck %s
! RUN: xopt %s -s target=gpu -p to-scheduled,gpu-outline-kernels,gpu-guard-calls | filecheck %s --check-prefix=CALLS

! CHECK-LABEL: prog.procedure "a_loop_asks_once_"
! CHECK:       offload.host "write"(%a
! CHECK:       prog.loop
! CHECK-NOT:   offload.host
! CALLS-LABEL: prog.procedure "a_loop_asks_once_"
! CALLS-NOT:   lw_gpu
subroutine a_loop_asks_once(n, a)
  real :: a(n)
  do i = 2, n
    a(i) = a(i - 1)/2
  end do
end

! CHECK-LABEL: prog.procedure "an_element_asks_for_itself_"
! CHECK:       %[[ELEMENT:.*]] = prog.element
! CHECK-NEXT:  offload.host "read"(%[[ELEMENT]])
! CHECK-NEXT:  prog.load(%[[ELEMENT]])
real function an_element_asks_for_itself(a)
  real :: a(100), own(3)
  an_element_asks_for_itself = a(7)
end

! CHECK-LABEL: prog.procedure "a_local_array_comes_and_goes_"
! CHECK:       offload.host "fresh"(%work)
! CHECK:       prog.defer
! CHECK:       offload.host "free"(%work)
! CHECK-NOT:   offload.host
! CHECK:       prog.call "elsewhere_"
! CALLS-LABEL: prog.procedure "a_local_array_comes_and_goes_"
! CALLS:       prog.call "lw_gpu_calls_enter"
! CALLS:       prog.defer
! CALLS:       prog.call "lw_gpu_calls_leave"
! CALLS:       prog.call "lw_gpu_calls_announce"
! CALLS-NEXT:  prog.call "elsewhere_"
! CALLS:       prog.call "lw_gpu_calls_add"
subroutine a_local_array_comes_and_goes(n)
  real :: work(n)
  call elsewhere(work)
end
