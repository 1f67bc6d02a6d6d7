! RUN: xopt %s -p lower-coarrays | filecheck %s
subroutine statements(e, l, a, text, n)
  use iso_fortran_env
  type(event_type) :: e[*]
  type(lock_type) :: l[*]
  integer :: a[*]
  character(len=4) :: text
  type(team_type) :: team
  sync images (n)
  event post (e[n])
  lock (l[1], stat=n)
  call co_max(text, result_image=1)
  call atomic_add(a[1], 1)
  call atomic_fetch_add(a[1], 1, n)
  form team (n, team)
  n = num_images(team)
end subroutine
! CHECK-LABEL: prog.procedure "statements_"
! CHECK:         prif.call "sync_images"{{.*}}image_set
! CHECK:         prif.call "event_post_indirect"{{.*}}event_var_ptr{{.*}}image_num
! CHECK:         prif.call "lock_indirect"{{.*}}lock_var_ptr{{.*}}stat
! CHECK:         prif.call "co_max_character"{{.*}}result_image
! CHECK:         {{^ *}}prif.call "atomic_add_indirect"
! CHECK:         = prif.call "atomic_fetch_add_indirect"
! CHECK:         %[[TEAM:.*]] = prif.call "form_team"
! CHECK-NEXT:    prog.store(%[[TEAM]],
! CHECK:         prif.call "num_images_with_team"
! CHECK-NOT:     coarray.
