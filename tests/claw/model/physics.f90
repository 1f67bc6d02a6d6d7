module physics
  use kernel
  implicit none
contains
  subroutine step(klev, t, q, table)
    integer, intent(in) :: klev
    real, intent(inout) :: t(klev), q(klev)
    real, intent(in) :: table(klev)
    type(scheme), parameter :: cloud = scheme(0.5)
    t(1) = t(1) - 0.5
    !$claw sca forward
    call cloud%condense(klev, t, q, table)
  end subroutine step
end module physics
