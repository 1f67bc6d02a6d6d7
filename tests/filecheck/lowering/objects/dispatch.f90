! RUN: xopt %s -s whole_program=true -p to-core | filecheck %s
! RUN: xopt %s -p to-core | filecheck %s --check-prefix OPEN

module m
  type base
  contains
    procedure :: kept, replaced
  end type
  type, extends(base) :: child
  contains
    procedure :: replaced => replacement
  end type
contains
  ! CHECK-LABEL: prog.procedure "__m_MOD_only_an_overridden_binding_is_looked_up"
  ! CHECK:       prog.call "__m_MOD_kept"(%x)
  ! CHECK:       prog.call ""(%x, {{.*}}indirect
  ! OPEN-LABEL:  prog.procedure "__m_MOD_only_an_overridden_binding_is_looked_up"
  ! OPEN:        prog.call ""(%x, {{.*}}indirect
  ! OPEN:        prog.call ""(%x, {{.*}}indirect
  subroutine only_an_overridden_binding_is_looked_up(x)
    class(base) :: x
    call x%kept()
    call x%replaced()
  end
  subroutine kept(self)
    class(base) :: self
  end
  subroutine replaced(self)
    class(base) :: self
  end
  subroutine replacement(self)
    class(child) :: self
  end
end
