! RUN: xopt %s -s output=source -p apply-loop-requests -t fortran | grep -v '^! ' | filecheck %s

! A temporary that passes from one loop to another gets an element for each iteration.
! CHECK-LABEL: subroutine expanded(
! CHECK: real :: t_1(0:19)
! CHECK: do i = 1, 20
! CHECK-NEXT: t_1(i - 1) = 2 * b(i)
! CHECK-NEXT: end do
! CHECK-NEXT: do i = 1, 20
! CHECK-NEXT: a(i) = t_1(i - 1)
! CHECK-NEXT: end do
subroutine expanded(a, b)
  real :: a(0:99), b(0:99)
  integer :: i
  real :: t
  !$loop fission split_at(1)
  do i = 1, 20
    t = 2 * b(i)
    a(i) = t
  end do
end subroutine

! Each iteration writes what it reads of the work array.
! CHECK-LABEL: subroutine work_array(
! CHECK: !$omp parallel do private(i, w)
! CHECK-NEXT: do j = 1, n
! CHECK-NEXT: do i = 1, 8
! CHECK-NEXT: w(i) = a(i, j)
! CHECK-NEXT: end do
! CHECK-NEXT: do i = 1, 8
! CHECK-NEXT: a(i, j) = w(9 - i)
! CHECK-NEXT: end do
! CHECK-NEXT: end do
subroutine work_array(n, a)
  real :: a(8, 99), w(8)
  integer :: n, i, j
  !$loop parallelize_thread
  do j = 1, n
    do i = 1, 8
      w(i) = a(i, j)
    end do
    do i = 1, 8
      a(i, j) = w(9 - i)
    end do
  end do
end subroutine

! What is read afterwards ends as it did before.
! CHECK-LABEL: subroutine last_value(
! CHECK: do i = 20, 1, -1
! CHECK-NEXT: t_1 = a(i)
! CHECK-NEXT: a(i) = t_1 * t_1
! CHECK-NEXT: if (i == 20) then
! CHECK-NEXT: t = t_1
! CHECK-NEXT: end if
! CHECK-NEXT: end do
! CHECK-NEXT: i = 21
subroutine last_value(a, t, i)
  real :: a(0:99), t
  integer :: i
  !$loop reverse
  do i = 1, 20
    t = a(i)
    a(i) = t * t
  end do
end subroutine

! An induction variable is worked out from the counters.
! CHECK-LABEL: subroutine packed_triangle(
! CHECK: k_start = k
! CHECK-NEXT: do i = 0, 4
! CHECK-NEXT: do j = i, 4
! CHECK-NEXT: k = {{.*}}k_start + {{.*}}*i + j + {{.*}}*j)/2
! CHECK-NEXT: p(k) = a(i, j)
! CHECK-NEXT: k = k + 1
! CHECK-NEXT: end do
! CHECK-NEXT: end do
! CHECK-NEXT: k = k_start + 15
subroutine packed_triangle(a, p, k)
  real :: a(0:4, 0:4), p(0:99)
  integer :: i, j, k
  !$loop interchange
  do j = 0, 4
    do i = 0, j
      p(k) = a(i, j)
      k = k + 1
    end do
  end do
end subroutine

! A linearised subscript is taken apart, if its rows do not run into each other.
! CHECK-LABEL: subroutine rows(
! CHECK: if (ld > m) then
! CHECK-NEXT: do i = 0, m
! CHECK-NEXT: do j = 0, n
! CHECK-NEXT: a(j * ld + i) = a(j * ld + i) * j
! CHECK-NEXT: end do
! CHECK-NEXT: end do
! CHECK-NEXT: else
! CHECK-NEXT: do j = 0, n
! CHECK-NEXT: do i = 0, m
! CHECK-NEXT: a(j * ld + i) = a(j * ld + i) * j
! CHECK-NEXT: end do
! CHECK-NEXT: end do
! CHECK-NEXT: end if
subroutine rows(n, m, ld, a)
  real :: a(0:*)
  integer :: n, m, ld, i, j
  !$loop interchange
  do j = 0, n
    do i = 0, m
      a(j * ld + i) = a(j * ld + i) * j
    end do
  end do
end subroutine

! The loops around show that the two rows differ.
! CHECK-LABEL: subroutine outer_bounds(
! CHECK: do k = 1, n
! CHECK-NEXT: do j = k + 1, n
! CHECK-NEXT: do i = 50, 2, -1
! CHECK-NEXT: a(i, j) = a(i - 1, k)
! CHECK-NEXT: end do
! CHECK-NEXT: end do
! CHECK-NEXT: end do
subroutine outer_bounds(n, a)
  real :: a(99, 99)
  integer :: n, i, j, k
  do k = 1, n
    do j = k + 1, n
      !$loop reverse
      do i = 2, 50
        a(i, j) = a(i - 1, k)
      end do
    end do
  end do
end subroutine

! The callee's body shows that it writes only its argument.
! CHECK-LABEL: subroutine visible_call(
! CHECK: do i = 20, 1, -1
! CHECK-NEXT: call clear(a(i))
! CHECK-NEXT: end do
subroutine visible_call(a)
  real :: a(99)
  integer :: i
  !$loop reverse
  do i = 1, 20
    call clear(a(i))
  end do
  contains
  subroutine clear(x)
    real :: x
    x = 0
  end subroutine
end subroutine

! The user vouches for the subscripts.
! CHECK-LABEL: subroutine asserted(
! CHECK: do i = 20, 1, -1
! CHECK-NEXT: a(slot(i)) = i
! CHECK-NEXT: end do
subroutine asserted(a, slot)
  real :: a(99)
  integer :: slot(99), i
  !$loop reverse assume_safety
  do i = 1, 20
    a(slot(i)) = i
  end do
end subroutine
