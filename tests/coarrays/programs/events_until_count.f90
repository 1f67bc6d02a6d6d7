! EVENT POST, EVENT WAIT with UNTIL_COUNT= and EVENT_QUERY gather results and count what is left over.
program events_until_count
  use, intrinsic :: iso_fortran_env, only: event_type
  implicit none
  type(event_type) :: filled[*], drained[*], spare[*]
  integer :: inbox(2:4)[*], me, round, i, left, st

  me = this_image()
  do round = 1, 3
    if (me == 1) then
      event wait (filled, until_count=num_images() - 1)
      print '(a,4(1x,i0))', 'round', round, inbox
      do i = 2, num_images()
        event post (drained[i])
      end do
    else
      inbox(me)[1] = 10*round + me
      event post (filled[1])
      event wait (drained)
    end if
  end do
  do i = 1, me
    event post (spare[1], stat=st)
  end do
  sync all
  if (me == 1) then
    call event_query(spare, left)
    print '(a,2(1x,i0))', 'posted', left, st
    event wait (spare, until_count=4)
    call event_query(spare, left)
    print '(a,1x,i0)', 'after four', left
    event wait (spare, until_count=0)   ! a threshold below one counts as one
    call event_query(spare, left, stat=st)
    print '(a,2(1x,i0))', 'after zero', left, st
  end if
end program events_until_count
