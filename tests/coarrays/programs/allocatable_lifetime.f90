! Allocatable coarrays: odd bounds, SOURCE=, zero size, release out of order and on return, STAT= on misuse.
program allocatable_lifetime
  implicit none
  integer, allocatable :: a(:)[:], b(:, :)[:], none(:)[:], s[:]
  integer :: me, st, round, total

  me = this_image()
  allocate (a(-2:2)[*], source=me)
  allocate (b(3, 0:1)[0:*], none(5:4)[*], s[*], stat=st)
  b = 10*me
  s = -me
  sync all
  if (me == 1) then
    print '(a,4(1x,i0))', 'stat and bounds', st, lbound(a), ubound(a), size(none)
    print '(a,3(1x,i0))', 'values', a(-2)[3], b(3, 1)[1], s[2]
  end if
  allocate (a(9)[*], stat=st)
  if (me == 1) print '(a,1x,l1,1x,i0)', 'second allocate fails', st /= 0, size(a)
  deallocate (a)
  allocate (a(1000)[*])
  a = 7*me
  total = 0
  do round = 1, 20
    call with_scratch(round, total)
  end do
  if (me == 1) print '(a,3(1x,i0))', 'after reuse', total, sum(a(:)[2]), sum(b(:, :)[2])
  deallocate (b, none)
  deallocate (b, stat=st)
  if (me == 1) print '(a,3(1x,l1))', 'state', allocated(a), allocated(b), st /= 0
contains
  subroutine with_scratch(n, acc)
    integer, intent(in) :: n
    integer, intent(inout) :: acc
    integer, allocatable :: scratch(:)[:]
    allocate (scratch(37*n)[*])
    scratch = n*this_image()
    sync all
    acc = acc + scratch(37*n)[num_images()]
  end subroutine with_scratch
end program allocatable_lifetime
