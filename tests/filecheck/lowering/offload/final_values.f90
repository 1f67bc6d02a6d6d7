! RUN: xopt %s -s target=gpu -s directive=openacc -p to-source -t fortran | grep -v '^! ' | filecheck %s
! RUN: xopt %s -s target=gpu -p to-source -t fortran | grep -v '^! ' | filecheck %s --check-prefix=OMP

! A scalar is private to a kernel unless a clause says otherwise.
! CHECK: acc parallel loop {{.*}} copy(r)
! CHECK: acc parallel copy(r)
! OMP:   target teams {{.*}} map(tofrom: r)
subroutine s(n, a, r)
  real :: a(n, n)
  !$claw loop-interchange parallel
  do i = 1, n
    do j = 1, n
      r = a(i, j)
      a(i, j) = r*r
    end do
  end do
  a(1, 1) = r
  !$claw loop-interchange parallel acc(loop gang)
  do i = 1, n
    do j = 1, n
      r = a(i, j)
      a(i, j) = r*r
    end do
  end do
end
