! RUN: xopt %s -s output=source -s auto=false | filecheck %s
module two
contains
  subroutine plain(a)
    real :: a(9)
    a = 'the system compiler judges this'
  end subroutine
  subroutine directed(a)
    real :: a(9)
    !$omp unroll full
    do i = 1, 9
      a(i) = 0
    end do
  end subroutine
end module

! CHECK:     prog.namespace "two"
! CHECK-NOT:   prog.procedure
! CHECK:       prog.text "unit"
! CHECK:       prog.procedure "__two_MOD_directed"
