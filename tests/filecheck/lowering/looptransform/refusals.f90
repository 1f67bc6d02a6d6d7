! RUN: xopt %s -s output=source -p apply-loop-requests --split-input-file --verify-diagnostics > /dev/null

subroutine swapped(n, a)
  real :: a(0:99, 0:99)
  ! expected-error@+1 {{cannot interchange: that would break a dependence on `a` [broken-dependence]}}
  !$loop interchange assume_safety
  do j = 1, n
    do i = 0, n
      ! expected-note@+2 {{`a` is written here when j = 1, i = 1}}
      ! expected-note@+1 {{read here when j = 2, i = 0, which would now run first (with n = 2)}}
      a(i, j) = a(i + 1, j - 1)
    end do
  end do
end subroutine
! -----
subroutine blamed_on_the_request_that_broke_it(a)
  real :: a(0:99)
  !$loop unrolling factor(2)
  ! expected-error@+1 {{cannot reverse}}
  !$loop reverse
  !$loop tile sizes(4)
  do i = 1, 50
    a(i) = a(i - 1)
  end do
end subroutine
! -----
subroutine closer_than_a_vector(a)
  real :: a(0:99)
  !$loop vectorize width(4)
  do i = 4, 50
    a(i) = a(i - 4)
  end do
  ! expected-error@+1 {{cannot vectorize}}
  !$loop vectorize width(8)
  do j = 4, 50
    ! expected-note@+1 {{when j = 8, which would now run at the same time}}
    a(j) = a(j - 4)
  end do
end subroutine
! -----
subroutine real_sum(a, s)
  real :: a(99)
  ! expected-error@+1 {{cannot parallelize: that would break a dependence on `s`}}
  !$loop parallelize_thread
  do i = 1, 50
    s = s + a(i)
  end do
end subroutine
! -----
subroutine indirect(a, k)
  real :: a(99)
  integer :: k(99)
  ! expected-error@+1 {{cannot tell whether it is safe to reverse here [cannot-tell]}}
  !$loop reverse
  do i = 1, 50
    ! expected-note@+1 {{which part of `a` is written here is not known}}
    a(k(i)) = i
  end do
end subroutine
! -----
subroutine unseen_call
  ! expected-error@+1 {{[cannot-tell]}}
  !$loop reverse
  do i = 1, 50
    ! expected-note@+1 {{the call to `elsewhere`}}
    call elsewhere
  end do
end subroutine
! -----
subroutine output_is_only_noted
  ! expected-note@+1 {{this changes the order of the output}}
  !$loop reverse
  do i = 1, 50
    print *, i
  end do
end subroutine
! -----
subroutine early_exit(a)
  real :: a(99)
  ! expected-error@+2 {{cannot reverse this loop [not-affine]}}
  ! expected-note@+2 {{a jump may leave it early}}
  !$loop reverse
  do i = 1, 50
    if (a(i) > 0) exit
  end do
end subroutine
! -----
subroutine too_shallow(a)
  real :: a(99)
  ! expected-error@+1 {{it needs 2 nested loops, but loop `i` holds no loop}}
  !$loop tile sizes(4, 4)
  do i = 1, 50
    a(i) = 0
  end do
end subroutine
! -----
subroutine not_side_by_side(a)
  real :: a(99)
  ! expected-error@+1 {{other statements stand between the loops [loop-shape]}}
  !$loop(i, j) fuse
  do i = 1, 50
    a(i) = 0
  end do
  a(60) = 1
  do j = 1, 50
    a(j) = 2
  end do
end subroutine
! -----
subroutine cut_past_the_body(a)
  real :: a(99)
  ! expected-error@+1 {{the body has 1 statement; each cut must fall between two, in order [malformed-request]}}
  !$loop fission split_at(1)
  do i = 1, 50
    a(i) = 0
  end do
end subroutine
! -----
subroutine two_copies(a)
  real :: a(99)
  do i = 1, 50
    a(i) = 0
  end do
  !$loop(i) split at(9)
  ! expected-error@+1 {{more than one loop is named `i` [ambiguous-loop]}}
  !$loop(i) reverse
end subroutine
! -----
subroutine nameless(a)
  real :: a(99)
  ! expected-error@+1 {{[unknown-loop]}}
  !$loop(k) reverse
  do i = 1, 50
    a(i) = 0
  end do
end subroutine
! -----
subroutine nothing_follows(x)
  ! expected-error@+1 {{[no-loop]}}
  !$loop reverse
  x = 0
end subroutine
! -----
subroutine unknown_length(n, a)
  real :: a(n)
  ! expected-error@+1 {{[unknown-trip-count]}}
  !$loop unrolling full
  do i = 1, n
    a(i) = 0
  end do
end subroutine
! -----
subroutine too_many_copies(a)
  real :: a(9999)
  ! expected-error@+1 {{more than 1024 copies of a statement [limit]}}
  !$loop unrolling full
  do i = 1, 9999
    a(i) = 0
  end do
end subroutine
! -----
subroutine packed_under_a_condition(a, b)
  real :: a(99), b(99)
  ! expected-error@+1 {{cannot pack `b` [cannot-tell]}}
  !$loop pack array(b)
  do i = 1, 200
    if (a(1) > i) a(2) = b(i)
  end do
end subroutine
! -----
subroutine lanes_with_different_remainders(m, b)
  integer :: b(m, m)
  do j = 1, m
    do k = 1, j - 1
      b(j, 1) = b(j, 1) * 3 + b(k, 1)
    end do
  end do
  !$loop(j) vectorize width(8)
  ! expected-error@+1 {{cannot unroll}}
  !$loop(k) unrolling factor(4)
end subroutine
