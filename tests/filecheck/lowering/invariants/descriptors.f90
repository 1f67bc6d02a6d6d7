! RUN: xopt %s -s openmp -p to-core,hoist-descriptors | filecheck %s

! CHECK-LABEL: "read_once_"
! CHECK:       %array = prog.associate
! CHECK:       prog.deref(%a)
! CHECK:       prog.loop
! CHECK-NOT:   prog.deref
subroutine read_once(a)
  real, pointer :: a(:)
  !$omp simd
  do i = 1, 9
    a(i) = a(i) + 1
  end do
end

! CHECK-LABEL: "may_be_absent_"
! CHECK-NOT:   prog.associate
! CHECK:       prog.deref
subroutine may_be_absent(a)
  real, pointer, optional :: a(:)
  !$omp simd
  do i = 1, 9
    if (present(a)) a(i) = 1
  end do
end
