! RUN: xopt %s | filecheck %s --check-prefix LIFTED
! RUN: xopt %s -p lower-io | filecheck %s

! LIFTED-LABEL: prog.procedure "rows_"
! LIFTED:         io.begin(%{{.*}}) <flags = [end]>
! LIFTED:         io.format(%{{.*}}) <edits = [0, 2, 5, -1, -1, 2,
! LIFTED-NEXT:    io.perform "formatted_read"
! LIFTED:         prog.loop
! LIFTED:           io.item "input"
! LIFTED:           io.status
! LIFTED:           prog.jump "exit"
! LIFTED:         io.end
! LIFTED:         prog.jump "goto"
! CHECK-LABEL: prog.procedure "rows_"
! CHECK:         prog.call "lw_io_statement_begin_on"
! CHECK:         prog.call "lw_io_editing_use"
! CHECK-NEXT:    prog.call "lw_io_formatted_read_start"
! CHECK:         prog.call "lw_io_transfer_scalar"{{.*}}intents = [in, inout, in]
! CHECK:         prog.call "lw_io_statement_end"
subroutine rows(k, n)
  integer :: k(n)
  read (5, '(2i5)', end=10) (k(i), i=1, n)
10 end subroutine

! CHECK-LABEL: prog.procedure "internal_"
! CHECK:         prog.call "lw_io_internal_use_scalar"
! CHECK:         prog.call "lw_io_parsing_use_scalar"
! CHECK:         prog.call "lw_io_transfer_array"{{.*}}passing = [value, descriptor]
! CHECK:         prog.call "lw_io_structures_scalar"
! CHECK:         prog.call "lw_io_specifiers_answer"
subroutine internal(text, form)
  type pair
    real :: x, y
  end type
  character(*) :: text, form
  write (text, form, iostat=i) [1, 2] + i, pair(1, 2)
end subroutine

! CHECK-LABEL: prog.procedure "bounds_"
! CHECK:         prog.call "lw_io_members_add_array"
! CHECK:         prog.inquire "lower"
! CHECK:         prog.call "lw_io_members_set_lower"
! CHECK:         prog.call "lw_io_namelist_write_start"
subroutine bounds
  real :: levels(0:3)
  namelist /group/ levels
  write (*, group)
end subroutine

! CHECK-LABEL: prog.procedure "asking_"
! CHECK:         prog.call "lw_random_random_array_intrinsic"{{.*}}descriptor
! CHECK:         %[[COUNT:.*]] = prog.call "lw_system_command_argument_count_intrinsic" : i64
! CHECK-NEXT:    prog.apply "convert"(%[[COUNT]]) : i32
! CHECK:         prog.call "lw_control_stop_with_number"
subroutine asking(x)
  real :: x(4)
  call random_number(x)
  error stop command_argument_count()
end subroutine
