! RUN: xopt %s -s output=source -p apply-loop-requests -t fortran | grep -v '^! ' | filecheck %s

! Tiles start where the loop does, and the last is cut short.
! CHECK-LABEL: subroutine partial_tiles(
! CHECK: do j_tile = 2, 50, 16
! CHECK-NEXT: do i_tile = 1, 17, 8
! CHECK-NEXT: do j = j_tile, min(50, j_tile + 15)
! CHECK-NEXT: do i = i_tile, min(20, i_tile + 7)
! CHECK-NEXT: a(i, j) = b(j, i)
! CHECK-NEXT: end do
! CHECK-NEXT: end do
! CHECK-NEXT: end do
! CHECK-NEXT: end do
subroutine partial_tiles(a, b)
  real :: a(0:99, 0:99), b(0:99, 0:99)
  integer :: i, j
  !$loop tile sizes(16, 8)
  do j = 2, 50
    do i = 1, 20
      a(i, j) = b(j, i)
    end do
  end do
end subroutine

! A triangle gets new bounds, and the statement beside the inner loop a loop of its own.
! CHECK-LABEL: subroutine triangle(
! CHECK: do j = 1, n
! CHECK-NEXT: b(0, j) = 0
! CHECK-NEXT: end do
! CHECK-NEXT: do i = 1, n
! CHECK-NEXT: do j = i, n
! CHECK-NEXT: a(i, j) = b(i, j)
! CHECK-NEXT: end do
! CHECK-NEXT: end do
subroutine triangle(n, a, b)
  real :: a(0:99, 0:99), b(0:99, 0:99)
  integer :: n, i, j
  !$loop interchange
  do j = 1, n
    b(0, j) = 0
    do i = 1, j
      a(i, j) = b(i, j)
    end do
  end do
end subroutine

! The reversed loop starts at the last value that the original reaches.
! CHECK-LABEL: subroutine backwards(
! CHECK: do i = 19, 1, -3
! CHECK-NEXT: a(i) = b(i)
! CHECK-NEXT: end do
subroutine backwards(a, b)
  real :: a(0:99), b(0:99)
  integer :: i
  !$loop reverse
  do i = 1, 20, 3
    a(i) = b(i)
  end do
end subroutine

! Only the final order must be legal.
! CHECK-LABEL: subroutine wavefront(
! CHECK: do wave = 1, 17
! CHECK-NEXT: !$omp parallel do
! CHECK-NEXT: do j = max(1, wave - 8), min(9, wave)
! CHECK-NEXT: a(wave + 1 - j, j) = a(wave + 1 - j - 1, j) + a(wave + 1 - j, j - 1)
! CHECK-NEXT: end do
! CHECK-NEXT: end do
subroutine wavefront(a)
  real :: a(0:99, 0:99)
  integer :: i, j
  do j = 1, 9
    do i = 1, 9
      a(i, j) = a(i - 1, j) + a(i, j - 1)
    end do
  end do
  !$loop(j, i) skew skewed_id(wave)
  !$loop(j, wave) interchange permutation(wave, j)
  !$loop(j) parallelize_thread
end subroutine

! The copies go inside the inner loop, and the remainder follows.
! CHECK-LABEL: subroutine jammed(
! CHECK: do j_block = 1, 5, 2
! CHECK-NEXT: do i = 1, 50
! CHECK-NEXT: a(i, j_block) = b(i, j_block)
! CHECK-NEXT: a(i, j_block + 1) = b(i, j_block + 1)
! CHECK-NEXT: end do
! CHECK-NEXT: end do
! CHECK-NEXT: do i = 1, 50
! CHECK-NEXT: a(i, 7) = b(i, 7)
! CHECK-NEXT: end do
subroutine jammed(a, b)
  real :: a(0:99, 0:99), b(0:99, 0:99)
  integer :: i, j
  !$loop unrollingandjam factor(2)
  do j = 1, 7
    do i = 1, 50
      a(i, j) = b(i, j)
    end do
  end do
end subroutine

! Iterations are paired by number, and the longer loop goes on alone.
! CHECK-LABEL: subroutine fused(
! CHECK: do i = 1, 15
! CHECK-NEXT: if (i <= 10) then
! CHECK-NEXT: a(i) = 1
! CHECK-NEXT: end if
! CHECK-NEXT: b(2*i - 2) = a((2*i - 2) / 2 + 1)
! CHECK-NEXT: end do
subroutine fused(a, b)
  real :: a(0:99), b(0:99)
  integer :: i, j
  !$loop(i, j) fuse
  do i = 1, 10
    a(i) = 1
  end do
  do j = 0, 28, 2
    b(j) = a(j / 2 + 1)
  end do
end subroutine

! A condition that the cut settles is gone.
! CHECK-LABEL: subroutine pieces(
! CHECK: do i = 1, 4
! CHECK-NEXT: a(i) = 0
! CHECK-NEXT: end do
! CHECK-NEXT: do i = 5, 20
! CHECK-NEXT: a(i) = b(i)
! CHECK-NEXT: end do
subroutine pieces(a, b)
  real :: a(0:99), b(0:99)
  integer :: i
  !$loop split at(5)
  do i = 1, 20
    if (i < 5) then
      a(i) = 0
    else
      a(i) = b(i)
    end if
  end do
end subroutine

! One loop over offsets, and one with the stride.
! CHECK-LABEL: subroutine striped(
! CHECK: do i_offset = 0, 3
! CHECK-NEXT: do i = i_offset + 1, 20, 4
! CHECK-NEXT: a(i) = b(i)
! CHECK-NEXT: end do
! CHECK-NEXT: end do
subroutine striped(a, b)
  real :: a(0:99), b(0:99)
  integer :: i
  !$omp stripe sizes(4)
  do i = 1, 20
    a(i) = b(i)
  end do
end subroutine

! The buffer is laid out in the order of the loops.
! CHECK-LABEL: subroutine transposed_copy(
! CHECK: real :: b_packed(0:19, 0:7)
! CHECK: do b_2 = 1, 8
! CHECK-NEXT: do b_1 = 1, 20
! CHECK-NEXT: b_packed(b_1 - 1, b_2 - 1) = b(b_2, b_1)
! CHECK-NEXT: end do
! CHECK-NEXT: end do
! CHECK-NEXT: do j = 1, 8
! CHECK-NEXT: do i = 1, 20
! CHECK-NEXT: a(i, j) = b_packed(i - 1, j - 1)
! CHECK-NEXT: end do
! CHECK-NEXT: end do
subroutine transposed_copy(a, b)
  real :: a(0:99, 0:99), b(0:99, 0:99)
  integer :: i, j
  !$loop(j) pack array(b)
  do j = 1, 8
    do i = 1, 20
      a(i, j) = b(j, i)
    end do
  end do
end subroutine

! Temporaries are private, and a sum of integers is a reduction.
! CHECK-LABEL: subroutine lanes(
! CHECK: !$omp simd private(twice) reduction(+: total)
! CHECK-NEXT: do i = 1, n
! CHECK-NEXT: twice = 2 * b(i)
! CHECK-NEXT: a(i) = twice
! CHECK-NEXT: total = total + twice
! CHECK-NEXT: end do
subroutine lanes(n, a, b, total)
  integer :: a(99), b(99), n, i, total, twice
  !$loop vectorize width(8)
  do i = 1, n
    twice = 2 * b(i)
    a(i) = twice
    total = total + twice
  end do
end subroutine
