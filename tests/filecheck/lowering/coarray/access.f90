! RUN: xopt %s -p lower-coarrays | filecheck %s
subroutine packed(a, k, x)
  real :: a(8)[*], x
  x = a(2)[k]
end subroutine
! A packed array is seen whole at a distance, which is a load if the image exists.
! CHECK-LABEL: prog.procedure "packed_"
! CHECK:         %[[WINDOW:.*]] = prog.conditional
! CHECK:           prog.call "lw_images_teams_offset"
! CHECK:           prog.element(%offsets,
! CHECK:         %[[ADDRESS:.*]] = prog.apply "offset"(%{{.*}}, %[[WINDOW]])
! CHECK:         %[[VIEW:.*]] = prog.view(%[[ADDRESS]], {{.*}} : !prog.ref<!prog.array<[8], f32>>
! CHECK-NEXT:    prog.element(%[[VIEW]],

subroutine strided(a, b)
  real :: a(:)[*], b(:)
  b = a(:)[1]
end subroutine
! CHECK-LABEL: prog.procedure "strided_"
! CHECK:         prog.call "lw_coarrays_shift"
! CHECK:         %[[POINTER:.*]] = prog.call "lw_coarrays_rebase"
! CHECK-NEXT:    prog.deref(%[[POINTER]])

subroutine cobounds(n, x)
  real, allocatable :: same[:], varied[:]
  allocate (same[0:*], varied[n:*])
  x = same[1]
  x = varied[1]
end subroutine
! Only a cobound that is not always the same constant is read from the header.
! CHECK-LABEL: prog.procedure "cobounds_"
! CHECK:         prif.call "allocate_coarray"
! CHECK:         prog.call "lw_coarrays_share"
! CHECK:         prif.call "sync_all"
! CHECK-NOT:     prog.constant -256
! CHECK:         prog.store
! CHECK:         prog.constant -256
! CHECK:         prog.store
