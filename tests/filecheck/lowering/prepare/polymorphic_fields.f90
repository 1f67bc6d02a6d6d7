! RUN: xopt %s -p to-core,fold-associations,expose-fields | filecheck %s

module m
  type t
    real :: u(9)
  end type
contains
  ! CHECK-LABEL: prog.procedure "__m_MOD_a_scalar_needs_no_cast"
  ! CHECK-NOT:   prog.cast
  ! CHECK:       prog.component "u"(%self
  subroutine a_scalar_needs_no_cast(self)
    class(t) :: self
    self%u(1) = 0
  end

  ! CHECK-LABEL: prog.procedure "__m_MOD_an_element_keeps_its_cast"
  ! CHECK:       %[[RECORD:.*]] = prog.cast
  ! CHECK:       prog.component "u"(%[[RECORD]]
  subroutine an_element_keeps_its_cast(all)
    class(t) :: all(:)
    all(2)%u(1) = 0
  end
end
