! RUN: xopt %s -p to-core,split-records | filecheck %s

module m
  type pair
    real :: x, y = 2
  end type
contains
  ! CHECK-LABEL: "__m_MOD_copies_and_defaults_go_by_fields"
  ! CHECK-DAG:   prog.variable "p%x"
  ! CHECK-DAG:   prog.variable "p%y"
  ! CHECK:       prog.constant 2.0
  ! CHECK-NOT:   prog.load({{.*}}) : !prog.record
  subroutine copies_and_defaults_go_by_fields(a)
    type(pair) :: a(9), p
    do i = 1, 9
      p%x = a(i)%y
      a(i) = p
    end do
  end

  ! CHECK-LABEL: "__m_MOD_one_that_is_passed_on_stays_whole"
  ! CHECK:       prog.variable "p" {{.*}}!prog.record
  subroutine one_that_is_passed_on_stays_whole(a)
    type(pair) :: a(9), p
    do i = 1, 9
      p = a(i)
      call use(p)
    end do
  end

  ! CHECK-LABEL: "__m_MOD_a_field_may_stand_for_those_after_it"
  ! CHECK:       prog.variable "p" {{.*}}!prog.record
  subroutine a_field_may_stand_for_those_after_it(a)
    type(pair) :: a(9), p
    do i = 1, 9
      p = a(i)
      call send(p%x, 2)
    end do
  end
end
