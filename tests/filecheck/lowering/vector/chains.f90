! RUN: xopt %s -s openmp -p to-core,fuse-multiply-add,shorten-chains | filecheck %s

! CHECK-LABEL: "a_scalar_sum_"
! CHECK-NOT:   "fma"
subroutine a_scalar_sum(n, a, total)
  real :: a(n)
  do i = 1, n
    total = total + a(i)*a(i)
  end do
end

! CHECK-LABEL: "no_chain_and_lanes_"
! CHECK-COUNT-2: "fma"
subroutine no_chain_and_lanes(n, a, total)
  real :: a(n)
  do i = 1, n
    a(i) = a(i) + total*total
  end do
  !$omp simd reduction(+:total)
  do i = 1, n
    total = total + a(i)*a(i)
  end do
end
