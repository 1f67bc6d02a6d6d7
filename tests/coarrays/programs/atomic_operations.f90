! All eleven atomic subroutines, on integer and logical atoms, scalars and array elements.
program atomic_operations
  use, intrinsic :: iso_fortran_env, only: atomic_int_kind, atomic_logical_kind
  implicit none
  integer(atomic_int_kind) :: word(-1:2)[*], old, now
  logical(atomic_logical_kind) :: claimed[*], was
  integer :: me, k, st, winners

  me = this_image()
  call atomic_define(word(-1), 0)
  call atomic_define(word(0), 0)
  call atomic_define(word(1), 255)
  call atomic_define(word(2), 5)
  call atomic_define(claimed, .false.)
  sync all
  do k = 1, 100
    call atomic_add(word(-1)[2], me)
  end do
  call atomic_or(word(0)[2], ishft(1, 2*me))
  call atomic_and(word(1)[2], not(ishft(1, me)))
  call atomic_xor(word(2)[2], 3*me, stat=st)
  call atomic_cas(claimed[3], was, .false._atomic_logical_kind, .true._atomic_logical_kind)
  winners = merge(0, 1, logical(was))
  call co_sum(winners)
  sync all
  if (me == 1) then
    do k = -1, 2
      call atomic_ref(now, word(k)[2])
      print '(a,2(1x,i0))', 'word', k, now
    end do
    call atomic_ref(was, claimed[3])
    print '(a,2(1x,i0),1x,l1)', 'stat and winners', st, winners, was
    call atomic_fetch_add(word(2)[4], -8, old); call show('fetch_add')
    call atomic_fetch_and(word(2)[4], 60, old); call show('fetch_and')
    call atomic_fetch_or(word(2)[4], 65, old); call show('fetch_or')
    call atomic_fetch_xor(word(2)[4], 15, old); call show('fetch_xor')
    call atomic_cas(word(2)[4], old, 1_atomic_int_kind, 2_atomic_int_kind); call show('cas miss')
    call atomic_cas(word(2)[4], old, 114_atomic_int_kind, -6_atomic_int_kind); call show('cas hit')
  end if
  sync all
contains
  subroutine show(what)
    character(len=*), intent(in) :: what
    call atomic_ref(now, word(2)[4])
    print '(a,2(1x,i0))', what, old, now
  end subroutine show
end program atomic_operations
