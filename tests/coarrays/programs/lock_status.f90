! LOCK and UNLOCK with ACQUIRED_LOCK= and every STAT= value that misuse produces.
program lock_status
  use, intrinsic :: iso_fortran_env, only: lock_type, stat_locked, stat_locked_other_image, stat_unlocked
  implicit none
  type(lock_type) :: door[*]
  integer :: visits[*], me, st, k
  logical :: got
  character(len=60) :: msg

  me = this_image()
  visits = 0
  if (me == 2) lock (door[3])
  sync all
  if (me == 1) then
    lock (door[3], acquired_lock=got)
    print '(a,1x,l1)', 'held elsewhere', got
    unlock (door[3], stat=st)
    print '(a,1x,l1)', 'unlock of a foreign lock', st == stat_locked_other_image
    lock (door[2], acquired_lock=got, stat=st)
    print '(a,1x,l1,1x,i0)', 'free lock', got, st
    msg = ''
    lock (door[2], stat=st, errmsg=msg)
    print '(a,2(1x,l1))', 'locked twice', st == stat_locked, len_trim(msg) > 0
    unlock (door[2])
    unlock (door[2], stat=st)
    print '(a,1x,l1)', 'unlocked twice', st == stat_unlocked
  end if
  sync all
  if (me == 2) unlock (door[3])
  do k = 1, 40
    lock (door[3])
    visits[3] = visits[3] + me
    unlock (door[3])
  end do
  sync all
  if (me == 1) print '(a,1x,i0)', 'visits', visits[3]
end program lock_status
