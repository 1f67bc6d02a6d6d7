! RUN: xopt %s -s output=source -s auto=false -p to-source -t fortran | grep -v '^ *! [A-Z]' | filecheck %s --strict-whitespace --match-full-lines

! CHECK-LABEL:subroutine unrolled(a)
! CHECK-NEXT:    real :: a(8)   ! kept
! CHECK-NEXT:    integer :: i
! CHECK-NEXT:    if (a(1) > 0) a(1) = 0; a(1 + 4) = 2*1   ! both
! CHECK-NEXT:    if (a(2) > 0) a(2) = 0; a(2 + 4) = 2*2   ! both
! CHECK-NEXT:    a(8) = 1
! CHECK-NEXT:end
subroutine unrolled(a)
    real :: a(8)   ! kept
    integer :: i
    !$omp unroll full
    do i = 1, 2
        if (a(i) > 0) a(i) = 0; a(i + 4) = 2*i   ! both
    end do
    a(8) = 1
end

! CHECK-LABEL:subroutine labelled(a, n)
! CHECK:  !$omp parallel do private(t)
! CHECK-NEXT:  do i = 1, n
! CHECK-NEXT:     t = a(i)
! CHECK-NEXT:10   a(i) = t*t
! CHECK-NEXT:  end do
subroutine labelled(a, n)
  real :: a(n)
  !$loop parallelize_thread
  do 10 i = 1, n
     t = a(i)
10   a(i) = t*t
end
