! RUN: xopt %s -p lower-coarrays,lower-prif | filecheck %s
subroutine calls(scalar, array, n)
  real :: scalar, array(:, :)
  n = this_image()
  call co_sum(scalar)
  call co_broadcast(array, n)
  sync images ([1, n])
  sync images (*)
end subroutine
! The image's own index is a load, and one procedure of PRIF takes each rank in its own way.
! CHECK-LABEL: prog.procedure "calls_"
! CHECK:         %index = prog.variable{{.*}}lw_images_state_index
! CHECK:         prog.load(%index)
! CHECK:         prog.call "lw_images_collectives_combine_scalar"
! CHECK:         prog.call "lw_images_collectives_broadcast_array"
! CHECK:         prog.call "lw_images_sync_images"
! CHECK:         prog.call "lw_images_sync_everyone"
! CHECK-NOT:     prif.call
