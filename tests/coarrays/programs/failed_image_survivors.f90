! After FAIL IMAGE the others see STAT_FAILED_IMAGE, still synchronise, and take over the lost share of the work.
program failed_image_survivors
  use, intrinsic :: iso_fortran_env, only: stat_failed_image
  implicit none
  integer :: share[*], me, st, i, total
  integer, allocatable :: spare[:]

  me = this_image()
  share = work(me)
  sync all
  if (me == 2) fail image
  sync all (stat=st)
  if (me == 1) then
    print '(a,1x,l1)', 'barrier reports it', st == stat_failed_image
    print '(a,*(1x,i0))', 'failed', failed_images()
    total = 0
    do i = 1, num_images()
      if (image_status(i) == stat_failed_image) then
        total = total + work(i)
        print '(a,1x,i0)', 'redone', i
      else
        total = total + share[i]
      end if
    end do
    print '(a,1x,i0)', 'total', total
  end if
  sync all (stat=st)
  if (me == 1) print '(a,1x,l1)', 'and again', st == stat_failed_image
  call atomic_add(share[2], 1, stat=st)
  if (me == 1) print '(a,1x,l1)', 'so does an atom', st == stat_failed_image
  allocate (spare[*], stat=st)
  if (me == 1) print '(a,2(1x,l1))', 'the others allocate', st == stat_failed_image, allocated(spare)
contains
  pure integer function work(part)
    integer, intent(in) :: part
    integer :: k
    work = sum([(k*k, k=10*part - 9, 10*part)])
  end function work
end program failed_image_survivors
