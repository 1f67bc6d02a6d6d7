! RUN: xopt %s -s openmp -p to-core,prefetch-rows | filecheck %s

! CHECK-LABEL: "only_the_leading_row_"
! CHECK:       %[[AHEAD:.*]] = prog.constant -4 : i64
! CHECK-NEXT:  prog.apply "add"(%{{.*}}, %[[AHEAD]])
! CHECK:       prog.prefetch
! CHECK-NOT:   prog.prefetch
subroutine only_the_leading_row(n, first, a)
  integer :: first
  real(8) :: a(n, n)
  do k = n - 1, 1, -1
    !$omp simd
    do i = first, min(first + 63, n)
      a(i, k) = a(i, k + 1)
    end do
  end do
end

! CHECK-LABEL: "long_rows_need_none_"
! CHECK-NOT:   prog.prefetch
subroutine long_rows_need_none(n, a)
  real(8) :: a(n, n)
  do k = 1, n
    !$omp simd
    do i = 1, n
      a(i, k) = 0
    end do
  end do
end
