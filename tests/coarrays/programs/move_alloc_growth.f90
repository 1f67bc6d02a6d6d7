! MOVE_ALLOC grows a coarray in a subroutine and carries bounds, cobounds and remote access with it.
program move_alloc_growth
  implicit none
  integer, allocatable :: history(:)[:]
  integer :: me, step, right

  me = this_image()
  right = modulo(me, num_images())   ! cosubscripts start at zero
  allocate (history(0:0)[0:*])
  history = me
  do step = 1, 6
    if (step > ubound(history, 1)) call grow(history)
    sync all
    history(step)[right] = history(step - 1) + 10
    sync all
  end do
  if (me == 1) then
    print '(a,3(1x,i0))', 'bounds', lbound(history), ubound(history), lcobound(history)
    do step = 0, 2
      print '(*(i0,:,1x))', history(:)[step]
    end do
  end if
  sync all
contains
  subroutine grow(list)
    integer, allocatable, intent(inout) :: list(:)[:]
    integer, allocatable :: bigger(:)[:]
    allocate (bigger(0:2*size(list) - 1)[0:*])
    bigger = -1
    bigger(0:ubound(list, 1)) = list
    call move_alloc(from=bigger, to=list)
    if (allocated(bigger)) error stop 'source is still allocated'
  end subroutine grow
end program move_alloc_growth
