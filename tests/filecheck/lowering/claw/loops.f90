! RUN: xopt %s -s output=source -p claw -t fortran | grep -v '^ *! ' | filecheck %s
module loops
contains
  ! CHECK-LABEL: subroutine fusion_and_interchange
  ! CHECK:      !$acc loop gang
  ! CHECK-NEXT: do j = 1, n
  ! CHECK-NEXT:   do i = 1, n
  ! CHECK-NEXT:     a(i, j) = 0
  ! CHECK-NEXT:     b(i, j) = a(i, j)
  ! CHECK-NOT:  !$acc
  subroutine fusion_and_interchange(n, a, b)
    real :: a(n, n), b(n, n)
    !$acc loop gang
    !$claw loop-fusion collapse(2)
    !$claw loop-interchange
    do i = 1, n
      do j = 1, n
        a(i, j) = 0
      end do
    end do
    !$acc loop seq
    !$claw loop-fusion collapse(2)
    do i = 1, n
      do j = 1, n
        b(i, j) = a(i, j)
      end do
    end do
  end subroutine

  ! CHECK-LABEL: subroutine hoist
  ! CHECK:      real :: work{{$}}
  ! CHECK:      do i = 1, n
  ! CHECK-NEXT:   half = 0.5
  ! CHECK-NEXT:   work = half*a(i)
  ! CHECK-NEXT:   if (i >= 2) then
  ! CHECK-NEXT:     a(i) = work
  subroutine hoist(n, a)
    real :: a(n), work(n)
    !$claw loop-hoist(i) reshape(work(0)) cleanup
    half = 0.5
    !$omp simd
    do i = 1, n
      work(i) = half*a(i)
    end do
    do i = 2, n
      a(i) = work(i)
    end do
    !$claw end loop-hoist
  end subroutine

  ! CHECK-LABEL: subroutine extract
  ! CHECK:      do i = 1, 9
  ! CHECK-NEXT:   call double_extracted(9, a(i - 1))
  ! CHECK:      subroutine double_extracted(n, x)
  ! CHECK-NEXT:   real :: x
  ! CHECK-NEXT:   x = 2*x
  subroutine extract(a)
    real :: a(0:8)
    !$claw loop-extract range(i=1,n) map(a/x : i)
    call double(9, a)
  end subroutine
  subroutine double(n, x)
    real :: x(n)
    do i = 1, n
      x(i) = 2*x(i)
    end do
  end subroutine

  ! CHECK-LABEL: subroutine if_extract
  ! CHECK:      if (n > 2) then
  ! CHECK-NEXT:   !$omp simd
  ! CHECK-NEXT:   do i = 1, n
  ! CHECK:      else
  ! CHECK-NEXT:   !$omp simd
  ! CHECK-NEXT:   do i = 1, n
  subroutine if_extract(n, a)
    real :: a(n)
    !$omp simd
    !$claw if-extract
    do i = 1, n
      if (n > 2) then
        a(i) = 1
      else
        a(i) = 2
      end if
    end do
  end subroutine

  ! CHECK-LABEL: subroutine on_the_fly
  ! CHECK:      b(1) = a(n)
  ! CHECK-NEXT: b(2) = 2*real(n)
  subroutine on_the_fly(n, a, b)
    real :: a(n), b(n)
    b(1) = a(n)
    !$claw call a=real(n)
    b(2) = 2*a(n)
  end subroutine

  ! CHECK-LABEL: subroutine cache
  ! CHECK:      !$acc parallel loop private(a_k_m1) private(a_k)
  ! CHECK:      if (k == 2) then
  ! CHECK-NEXT:   a_k_m1 = a(i, k - 1)
  ! CHECK-NEXT: end if
  ! CHECK-NEXT: a_k = a_k_m1 + 1
  ! CHECK-NEXT: a(i, k) = a_k
  ! CHECK-NEXT: a_k_m1 = a_k
  subroutine cache(n, a)
    real :: a(n, n)
    !$acc parallel loop
    do i = 1, n
      do k = 2, n
        !$claw kcache data(a) offset(0, -1) init private
        a(i, k) = a(i, k - 1) + 1
      end do
    end do
  end subroutine
end module
