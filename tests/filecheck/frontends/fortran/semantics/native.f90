! RUN: xopt %s | filecheck %s
module fields
  implicit none
  integer, parameter :: levels = 2*2
  integer(2) :: counts(0:2) = [1, 2, 3]
  type :: column
    integer(1) :: flag = 1
    real(8) :: t(levels)
  end type
contains
  pure subroutine warm(a, c, n, by)
    real, intent(inout) :: a(0:)
    type(column), intent(in) :: c
    integer, value :: n
    real, intent(in), optional :: by
    integer :: k
    do 10 k = 1, levels - 1
      if (k == n) go to 10
      a(k) = c%t(k)
10  continue
  end subroutine
  subroutine drive(a, c)
    real :: a(:)
    type(column) :: c
    call warm(n=counts(1) + 0, a=a, c=c)
  end subroutine
end module

! CHECK:       prog.record !prog.record<"__fields_MOD_column", 40, 8> <initial = "\01\00
! CHECK:         prog.field "t" <offset = 8, content = !prog.array<[4], f64>, lowers = [1]>
! CHECK:       prog.global "__fields_MOD_counts" <size = 6, initial = "\01\00\02\00\03">
! CHECK:       prog.summary "fields"
! CHECK-LABEL: prog.procedure "__fields_MOD_warm" <spelling = "warm", flags = [pure]>
! CHECK:         prog.variable "a" {{.*}} passing = "descriptor", flags = [intent_inout]>
! CHECK:         prog.variable "n" {{.*}} passing = "value">
! CHECK:         prog.variable "by" {{.*}} passing = "reference", flags = [optional, intent_in]>
! CHECK:         prog.loop(%k) <label = "[[LOOP:.*]]">
! CHECK-NEXT:      prog.constant 1 : i32
! CHECK-NEXT:      prog.constant 3 : i32
! CHECK:           prog.jump "cycle" <target = "[[LOOP]]">
! CHECK:           %[[VALUE:.*]] = prog.apply "convert"({{.*}}) : f32
! CHECK:           prog.store(%[[VALUE]],
! CHECK-NOT:     prog.label
! CHECK-LABEL: prog.procedure "__fields_MOD_drive"
! CHECK-NEXT:    prog.variable "counts" <storage = "global", symbol = "__fields_MOD_counts">
! CHECK:         %[[ABSENT:.*]] = prog.absent
! CHECK-NEXT:    prog.call "__fields_MOD_warm"(%a_1, %c_1, %{{.*}}, %[[ABSENT]])
! CHECK-SAME:      intents = [inout, in, in, in], flags = [pure]>
