! RUN: xopt %s | filecheck %s

! CHECK-LABEL: prog.procedure "rows_are_one_item_"
! CHECK:       %[[ROWS:.*]] = prog.section
! CHECK-NEXT:  io.item "input"(%[[ROWS]])
subroutine rows_are_one_item(a, n)
  real :: a(n, n)
  read (1) ((a(i, j), i=1, n), j=2, n)
end

! CHECK-LABEL: prog.procedure "the_counter_tells_where_the_numbers_ended_"
! CHECK-NOT:   prog.section
! CHECK:       io.status
subroutine the_counter_tells_where_the_numbers_ended(a, n)
  real :: a(n)
  read (1, *, end=9) (a(i), i=1, n)
9 n = i - 1
end
