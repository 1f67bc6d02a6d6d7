! RUN: xopt %s -p lower-arrays,lower-objects | filecheck %s

module m
  type law
  contains
    procedure :: rate
  end type
contains
  elemental real function rate(self, t)
    class(law), intent(in) :: self
    real, intent(in) :: t
    rate = 2*t
  end

  ! CHECK-LABEL: "__m_MOD_one_object"
  ! CHECK:       prog.procedure_value "__m_MOD_rate"
  ! CHECK:       prog.loop
  ! CHECK:       prog.loop
  ! CHECK:       prog.call "__m_MOD_rate"
  ! CHECK:       prog.loop
  ! CHECK:       prog.call ""{{.*}}indirect
  subroutine one_object(chosen, t)
    class(law) :: chosen
    real :: t(:, :)
    t = chosen%rate(t)
  end

  ! CHECK-LABEL: "__m_MOD_the_object_changes"
  ! CHECK-NOT:   prog.call "__m_MOD_rate"
  subroutine the_object_changes(chosen, other, t)
    class(law), allocatable :: chosen, other
    real :: t(9)
    do i = 1, 9
      t(i) = chosen%rate(t(i))
      if (i == 5) call move_alloc(other, chosen)
    end do
  end
end
