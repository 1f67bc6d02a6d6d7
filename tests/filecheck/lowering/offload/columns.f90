! RUN: xopt %s -s target=gpu -s directive=openacc -p to-source -t fortran | grep -v '^! ' | filecheck %s

! GCC would multiply two negative trip counts.
! CHECK:      if (1 <= ny) then
! CHECK-NEXT: parallel loop gang vector collapse(2)
module m
contains
  subroutine column(q)
    real, intent(inout) :: q(:)
    !$claw define dimension i(1:nx) define dimension j(1:ny) parallelize
    q(1) = 0
  end
end
