module kernel
  implicit none
  type scheme
    real :: rate = 0.25
  contains
    procedure :: condense
  end type scheme
contains
  subroutine condense(this, klev, t, q, table)
    class(scheme), intent(in) :: this
    integer, intent(in) :: klev
    !$claw model-data
    real, intent(inout) :: t(klev)   ! temperature
    !$claw end model-data
    !$claw model-data layout(levels_first)
    real, intent(inout) :: q(klev)
    !$claw end model-data
    real, intent(in) :: table(klev)
    real :: excess
    integer :: k
#include "saturation.h"

    !$claw sca
    associate (rate => this%rate)
!DIR$ NOFUSION
      do k = 1, klev
        excess = max(0.0, q(k) - saturation(t(k)))
#ifdef STRONG
        excess = 2.0*excess
#endif
        t(k) = t(k) + rate*excess*table(k)
        q(k) = q(k) - rate*excess
      end do
    end associate
  end subroutine condense
end module kernel
