! CRITICAL makes a read-modify-write of several remote variables indivisible; two constructs guard two ledgers.
program critical_ledger
  implicit none
  integer :: entries[*], journal(200)[*], balance[*]
  integer :: me, np, k, slot

  me = this_image()
  np = num_images()
  entries = 0
  journal = 0
  balance = 1000
  sync all
  do k = 1, 50
    append: critical
      slot = entries[1] + 1
      journal(slot)[1] = me
      entries[1] = slot
    end critical append
    if (mod(k, me) == 0) call withdraw(me)
  end do
  sync all
  if (me == 1) then
    print '(a,1x,i0)', 'entries', entries
    print '(a,4(1x,i0))', 'per image', (count(journal == k), k=1, np)
    print '(a,1x,i0)', 'balance', balance[np]
  end if
contains
  subroutine withdraw(amount)
    integer, intent(in) :: amount
    critical
      balance[np] = balance[np] - amount
    end critical
  end subroutine withdraw
end program critical_ledger
