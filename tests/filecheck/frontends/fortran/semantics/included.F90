! RUN: xopt %s -s output=source -s auto=true -I %S/Inputs | filecheck %s
! RUN: xopt %s -s output=source -s auto=true -I %S/Inputs -t fortran | cmp - %s
subroutine saturate(t)
  use missing, only: base
  implicit none
  real :: t(9)
#include "thermodynamics.h"
  t(1) = vapour(t(2))
end subroutine
subroutine clear(t)
  real :: t(*)
#include "levels.h"
  t(levels) = 0
end subroutine

! The header's statement function is seen through, though a name in it is not known.
! CHECK:   prog.procedure "saturate_"
! CHECK:     prog.statement <flags = [opaque]>
! CHECK-NOT:   prog.effect
! CHECK:       prog.access "read"(%base)
! CHECK-NOT:   prog.effect
! CHECK:       prog.access "write"
! A constant that depends on a macro is not taken for known.
! CHECK:   prog.procedure "clear_"
! CHECK:     prog.unknown
