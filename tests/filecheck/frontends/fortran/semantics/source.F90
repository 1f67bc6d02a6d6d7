! RUN: xopt %s -s output=source -s auto=true | filecheck %s
subroutine physics(t, n, state)
  use missing, only: wp, gravity, top, state_type
  implicit none
  integer :: n, k
  real(wp) :: t(n), half, x
  type(state_type) :: state
  half(x) = x/2
#include "functions.h"
  do k = top, n
    t(k) = half(t(k))
    t(k) = gravity*t(k)
    t(k) = saturation(t(k))
    associate (p => state%p)
      read (*, *, end=10) t(k)
    end associate
  end do
10 end subroutine

! A kind that is not known does not stop the lifting, and keeps its spelling.
! CHECK:     prog.procedure "physics_"
! CHECK:       %t = prog.variable "t" {{.*}} type_spelling = "real(wp)">
! CHECK:       prog.text "preprocessor"
! CHECK:       prog.loop(%k)
! CHECK:         prog.access "read"
! CHECK:         prog.unknown
! CHECK:       } {
! A statement function is expanded.
! CHECK-NEXT:    prog.statement attributes
! CHECK:           prog.apply "div"
! CHECK:           prog.store
! An unknown name leaves the text as it is, with its accesses.
! CHECK:         prog.statement <flags = [opaque]>
! CHECK-NEXT:      %[[GRAVITY:.*]] = prog.name(%gravity)
! CHECK-NEXT:      prog.access "read"(%[[GRAVITY]])
! CHECK-NOT:       prog.effect
! CHECK:           prog.access "write"
! CHECK:         prog.statement <flags = [opaque]>
! CHECK:           prog.effect "unknown" <reason = "'saturation' may be a function
! CHECK:         prog.construct "associate"
! CHECK:           prog.associate "p"
! CHECK:             prog.access "may_write"
! CHECK-NEXT:        prog.effect "input"
! CHECK-NEXT:        prog.effect "jump"
! CHECK:       prog.label "10"
