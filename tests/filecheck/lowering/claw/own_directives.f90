! RUN: xopt %s -s output=source -p claw -t fortran --split-input-file --verify-diagnostics | grep -v "^ *! " | filecheck %s

subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  !$omp parallel do
  !$claw loop-fusion
  do i = 2, n
    a(i) = 1
  end do
  ! expected-error@+1 {{depend on each other through `a`}}
  !$claw loop-fusion
  do i = 2, n
    b(i) = a(i - 1)
  end do
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  !$acc parallel loop
  ! expected-error@+1 {{depend on each other through `c`}}
  !$claw loop-interchange
  do i = 1, n
    do j = 2, n; c(i, j) = c(i, j - 1); end do
  end do
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  !$omp parallel do
  !$claw loop-fusion
  do i = 1, n
    a(i) = 1
  end do
  !$omp parallel do reduction(+: x)
  ! expected-error@+1 {{through `x`}}
  !$claw loop-fusion
  do i = 1, n
    x = x + a(i)
  end do
  b = x
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! CHECK: !$omp parallel do reduction(+: y) private(x)
  !$omp parallel do reduction(+: y)
  !$claw loop-fusion
  do i = 1, n
    y = y + a(i)
  end do
  !$omp parallel do private(x)
  !$claw loop-fusion
  do i = 1, n
    x = a(i); b(i) = x*x
  end do
  c = y
end
