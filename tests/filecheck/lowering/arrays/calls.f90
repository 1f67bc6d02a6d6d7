! RUN: xopt %s -p lower-arrays | filecheck %s

module results
contains
  ! CHECK-LABEL: spelling = "fixed"
  ! CHECK: <storage = "argument", position = 0, passing = "reference", flags = [result]> : !prog.ref<!prog.array<[3], f32>>
  function fixed()
    real :: fixed(3)
    fixed = 1
  end function

  ! CHECK-LABEL: spelling = "sized"
  ! CHECK: prog.variable "n" <storage = "argument", position = 1
  ! CHECK: %[[RESULT:.*]] = prog.variable "sized" <storage = "argument", position = 0{{.*}}!prog.allocatable
  ! CHECK: prog.allocate(%[[RESULT]],
  function sized(n)
    real :: sized(n)
    sized = 1
  end function

  ! The result's memory is handed over, not copied.
  ! CHECK-LABEL: spelling = "taken_over"
  ! CHECK:       prog.call
  ! CHECK-NOT:   prog.loop
  ! CHECK:       prog.point
  subroutine taken_over(a)
    real, allocatable :: a(:)
    a = sized(4)
  end subroutine

  ! CHECK-LABEL: spelling = "column"
  ! CHECK-NOT:   temporary
  subroutine column(a)
    real :: a(4, 4)
    call flat(a(2:, 3))
    call flat(a(:, 2:3))
  end subroutine

  ! CHECK-LABEL: spelling = "unknown_strides"
  ! CHECK:       prog.inquire "contiguous"
  ! CHECK:       prog.call "lw_packing_copy"
  ! CHECK:       prog.call "flat_"
  ! CHECK-NOT:   lw_packing_copy
  subroutine unknown_strides(a)
    real, intent(in) :: a(:)
    call flat(a)
  end subroutine

  ! CHECK-LABEL: spelling = "likely_gaps"
  ! CHECK:       prog.inquire "contiguous"
  ! CHECK:       prog.loop
  ! CHECK:       prog.call "flat_"
  subroutine likely_gaps(a)
    real, intent(in) :: a(:, :)
    call flat(a(2, :))
  end subroutine
end module
