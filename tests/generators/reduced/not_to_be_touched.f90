! Scalars that are absent, unallocated or constant, and that the loops never read or write.
module m
  implicit none
  integer, allocatable :: k
contains
  subroutine largest(a, e)
    real :: a(:)
    real, optional :: e
    integer :: i
    do i = 1, size(a)
      a(i) = a(i)*2
      if (present(e)) then
        if (abs(a(i)) > e) e = abs(a(i))
      end if
    end do
  end subroutine
  subroutine s(a, n, flag)
    integer :: n, i, j
    real :: a(n, n)
    logical :: flag(n)
    do i = 1, n
      do j = 1, n
        if (flag(j)) a(i, j) = a(i, k) + 1
      end do
    end do
    do i = 1, n
      do j = 1, n
        if (allocated(k)) a(j, i) = a(j + k, i) + 1
      end do
    end do
  end subroutine
  subroutine least(a, n, m)
    integer :: n, m, a(n, n, n), i, j, k
    do k = 1, n; do j = 1, n; do i = 1, n
      if (a(i, j, k) < m) m = a(i, j, k)
    end do; end do; end do
  end subroutine
  subroutine clip(a, n, m)
    integer :: n, i, j, k
    real :: a(n, n, n), m
    do k = 1, n; do j = 1, n; do i = 1, n
      if (a(i, j, k) < m) m = a(i, j, k)
    end do; end do; end do
  end subroutine
end module
program p
  use m
  real :: a(100, 100), c(20, 20, 20)
  integer :: b(20, 20, 20), n
  logical :: flag(100)
  procedure(largest), pointer :: q
  n = command_argument_count()
  a = 1; flag = n > 0; b = 5 + n; c = 5 + n
  call s(a, 100 + n, flag)
  q => largest
  if (n > 3) q => null()
  call q(a(:, 1))
  print *, sum(a)
  call least(b, 20 + n, 0)
  call clip(c, 20 + n, 0.0)
  print *, sum(b)
end program
