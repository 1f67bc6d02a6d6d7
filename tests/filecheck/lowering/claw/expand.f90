! RUN: xopt %s -s output=source -s target=gpu -s directive=openacc -p claw -t fortran | grep -v '^ *! ' | filecheck %s

subroutine expand(n, a, b, c)
  integer, intent(in) :: n
  real :: a(0:n), b(n), c(n, n)

  ! CHECK:      do k = n, 1, -1
  ! CHECK-NEXT:   a(k) = 0.50*a(k - 1)
  !$claw expand induction(k)
  a(1:) = 0.50*a(:n-1)

  ! CHECK:      [[VALUE:claw_value.*]] = b(2)
  ! CHECK-NEXT: do k = 1, n
  ! CHECK-NEXT:   b(k) = b(k)/[[VALUE]]
  !$claw expand induction(k)
  b = b/b(2)

  ! CHECK:      allocate ([[VALUES:claw_values]](n - 1))
  ! CHECK:        [[VALUES]](k) = a(k - 1) + a(k + 1)
  ! CHECK:        a(k) = [[VALUES]](k)
  ! CHECK:      deallocate ([[VALUES]])
  !$claw expand induction(k)
  a(1:n-1) = a(0:n-2) + a(2:n)

  ! CHECK:      do k = 1, n
  ! CHECK-NEXT:   b(k) = 1
  ! CHECK-NEXT:   c(k, 1) = b(k)
  ! CHECK-NEXT: end do
  ! CHECK-NEXT: do k = 1, n
  ! CHECK-NEXT:   a(k) = b(n - k + 1)
  !$claw array-transform induction(k)
  b = 1
  c(:, 1) = b
  a(1:) = b(n:1:-1)
  !$claw end array-transform

  ! CHECK:      !$acc update device(c) if_present
  ! CHECK-NEXT: !$acc parallel
  ! CHECK-NEXT: !$acc loop gang
  ! CHECK-NEXT: do j = 1, n
  ! CHECK-NEXT:   do i = 1, n
  ! CHECK:      !$acc end parallel
  ! CHECK-NEXT: !$acc update host(c) if_present
  !$claw expand induction(i, j) parallel acc(loop gang) update
  c = 2*c
end subroutine expand
