! RUN: xopt %s -p drop-settled-branches | filecheck %s

module flags
  logical, parameter :: debug = .false.
  integer, parameter :: order = 2
  logical, external :: ask
end

! CHECK-LABEL: {{^ *}}prog.procedure "chain_"
! CHECK-NOT:   prog.{{if|call}}
! CHECK:       prog.block <label = "choice"
! CHECK-NOT:   "first_"
! CHECK:       prog.call "middle_"
! CHECK-NOT:   "third_"
subroutine chain(n)
  use flags
  if (debug .and. n > 0) call trace()
  if (debug .and. ask()) call trace()
  choice: if (order == 1) then
    call first()
  else if (.not. debug .or. n > 0) then
    call middle()
    if (n > 0) exit choice
  else
    call third()
  end if choice
end

! CHECK-LABEL: {{^ *}}prog.procedure "test_has_an_effect_"
! CHECK:       prog.call "ask_"
subroutine test_has_an_effect()
  use flags
  if (ask() .and. debug) call trace()
end

! CHECK-LABEL: {{^ *}}prog.procedure "test_is_open_"
! CHECK:       prog.call "trace_"
subroutine test_is_open(n)
  use flags
  if (debug .or. n > 0) call trace()
end
