! RUN: xopt %s -s openmp -p to-native -t llvm | filecheck %s
! RUN: xopt %s -s openmp -s vector_bytes=64 -p to-native -t llvm | filecheck %s --check-prefix=CHEAP

! AVX has no masks for bytes, so they are read whole unless they cross a page. A store tests its mask first.
! CHECK-LABEL: @narrow_(
! CHECK:       and i64 {{.*}}, 4095
! CHECK:       load volatile <16 x i8>
! CHECK:       llvm.vector.reduce.and
! CHECK:       store <16 x i8>
! CHEAP-LABEL: @narrow_(
! CHEAP-NOT:   {{volatile|reduce}}
subroutine narrow(wanted, a, b)
  integer(1) :: wanted(64), a(64), b(64)
  !$omp simd simdlen(16)
  do i = 1, 64
    if (wanted(i) > 0) b(i) = a(i)
  end do
end

! CHECK-LABEL: @remainder_(
! CHECK-NOT:   masked.store
! CHECK:       store <2 x double>
! CHECK:       store <1 x double>
! CHEAP-LABEL: @remainder_(
! CHEAP:       masked.store
subroutine remainder(n, a)
  real(8) :: a(n)
  !$omp simd simdlen(4)
  do i = 1, n
    a(i) = sqrt(a(i))/(a(i) + 1)/(a(i) + 2)
  end do
end
