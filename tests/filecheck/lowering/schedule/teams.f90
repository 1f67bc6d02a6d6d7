! RUN: xopt %s -s auto -p to-source -t fortran | grep -v '^! ' | filecheck %s

! OpenMP would wake all threads for a small array.
! CHECK:      if (m >= [[LEAST:[0-9]+]] .or. n >= [[LEAST]]) then
! CHECK-NEXT: omp parallel do
! CHECK:      else
! CHECK-NOT:  omp
subroutine scale(n, m, a)
  real :: a(n, m)
  do j = 1, m
    do i = 1, n
      a(i, j) = 2*a(i, j)
    end do
  end do
end
