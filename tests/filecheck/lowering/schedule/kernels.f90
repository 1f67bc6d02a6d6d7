! RUN: xopt %s -p to-scheduled --decisions -o /dev/null 2>&1 | filecheck %s

! CHECK:      decision: scheduled:
! CHECK-NEXT: loop(i,j) interchange
! CHECK-NEXT: loop(i) vectorize
! CHECK-NEXT: loop(j) parallelize_thread
subroutine wrong_way_round(n, a, b); real :: a(n, n), b(n, n)
  do i = 1, n
    do j = 1, n
      a(i, j) = 2*b(i, j)
    end do
  end do
end

! CHECK:      decision: scheduled:
! CHECK-NEXT: loop(i) vectorize
! CHECK-NEXT: loop(i) parallelize_thread
subroutine an_ordered_sum_takes_lanes_from_the_outer_loop(n, x, f); real :: x(n), f(n)
  do i = 1, n
    total = 0
    do j = 1, n
      total = total + 1/(1 + (x(i) - x(j))**2)
    end do
    f(i) = total
  end do
end

! CHECK:      decision: scheduled:
! CHECK-NEXT: loop(j) vectorize
! CHECK-NEXT: loop(i) unrolling factor(8)
subroutine recurrences_along_rows_are_transposed(n, a); real :: a(n, n)
  do j = 1, n
    do i = 2, n
      a(i, j) = 1/(2 + a(i - 1, j))
    end do
  end do
end

! CHECK:      decision: scheduled:
! CHECK-NEXT: loop(j,i) skew
subroutine a_sweep_in_place_is_staggered(n, a); real :: a(0:n + 1, 0:n + 1)
  do j = 1, n
    do i = 1, n
      a(i, j) = (a(i - 1, j) + a(i + 1, j - 1) + a(i, j + 1))/3
    end do
  end do
end

! CHECK:      decision: scheduled:
! CHECK-NEXT: loop(i) split
! CHECK-NEXT: loop(i_1) vectorize
! CHECK-NEXT: loop(i_3) vectorize
subroutine a_pivot_is_split_off(n, k, path, hop); integer :: path(n), hop(n)
  do i = 1, n
    path(i) = min(path(i), path(k) + hop(i))
  end do
end

! CHECK:      decision: scheduled:
! CHECK:      loop(i_2,k) interchange
! CHECK-NEXT: fuse
! CHECK-NEXT: loop(i_2) vectorize
subroutine substitution_goes_by_columns(n, l, b, x); real :: l(n, n), b(n), x(n)
  do i = 1, n
    x(i) = b(i)
    do k = 1, i - 1
      x(i) = x(i) - l(i, k)*x(k)
    end do
    x(i) = x(i)/l(i, i)
  end do
end

! CHECK: decision: not vectorised: the sum in `total` would be reordered
subroutine a_written_sum_keeps_its_order(n, a, total); real :: a(n)
  do i = 1, n
    total = total + a(i)
  end do
end

! CHECK:      decision: scheduled:
! CHECK-NEXT: vectorize
subroutine the_intrinsic_sum_need_not(n, a, total); real :: a(n)
  total = sum(a)
end

! CHECK: decision: not vectorised: an iteration may depend on an earlier one through `counts`
subroutine indirect_updates_stay(n, bin, counts); integer :: bin(n), counts(*)
  do i = 1, n
    counts(bin(i)) = 2*counts(bin(i)) + 1
  end do
end

! CHECK: decision: left as it is, because of the call to `other`
subroutine unknown_calls_stay(n, a); real :: a(n)
  do i = 1, n
    call other(a(i))
  end do
end

! CHECK:      decision: scheduled:
! CHECK-NEXT: loop(i) split
! CHECK-NEXT: loop(i_1) vectorize
subroutine an_offset_is_tested_when_the_program_runs(n, k, a); real :: a(*)
  do i = 1, n
    a(i + k) = 2*a(i)
  end do
end

! CHECK:      decision: scheduled:
! CHECK-NEXT: loop(length,i) interchange
! CHECK-NEXT: loop(i,length) skew
! CHECK-NEXT: loop(i) reverse
! CHECK:      vectorize
subroutine intervals_go_by_rows(n, cost); real :: cost(0:n, 0:n)
  do length = 2, n
    do i = 0, n - length
      cost(i + length, i) = 1e9
      do k = i + 1, i + length - 1
        cost(i + length, i) = min(cost(i + length, i), cost(k, i) + cost(i + length, k))
      end do
      cost(i + length, i) = cost(i + length, i) + 1
    end do
  end do
end

! CHECK:      decision: scheduled:
! CHECK-NEXT: loop(j,i) skew
! CHECK:      loop(j) vectorize
subroutine lanes_trail_the_row_before(n, a, b, d); real :: a(n), b(n), d(0:n, 0:n), paired, skipped
  do j = 1, n
    do i = 1, n
      paired = d(i - 1, j - 1) + abs(a(i) - b(j))
      skipped = min(d(i - 1, j), d(i, j - 1)) + 1
      d(i, j) = min(paired, skipped)
    end do
  end do
end

! CHECK:      decision: scheduled:
! CHECK-NEXT: loop(j) tile
! CHECK-NEXT: loop(j) distribute
! CHECK-NEXT: loop(j_1,i) skew
subroutine a_residual_follows_each_block_of_rows(n, a, total); real :: a(n, n)
  do j = 2, n
    do i = 2, n
      change = (a(i - 1, j) + a(i, j - 1))/2 - a(i, j)
      a(i, j) = a(i, j) + change
      total = total + change**2
    end do
  end do
end

! CHECK:      decision: scheduled:
! CHECK-NOT:  loop(j) vectorize
! CHECK:      loop(i) vectorize
subroutine rows_under_a_test_keep_their_own_lanes(n, a, b, c); real :: a(n, n), b(n, n), c(n, n)
  do j = 1, n
    do k = 1, n
      if (b(k, j) /= 0) c(:, j) = c(:, j) + b(k, j)*a(:, k)
    end do
  end do
end

! CHECK:      decision: left in its order
! CHECK:      loop(k{{.*}}) vectorize
subroutine a_loop_with_one_end_from_the_data_is_taken_alone(n, m, load, worth, best); integer :: load(n), worth(n), best(0:m)
  do i = 1, n
    do k = m, load(i), -1
      best(k) = max(best(k), best(k - load(i)) + worth(i))
    end do
  end do
end

! CHECK:      decision: scheduled:
! CHECK:      skew
! CHECK:      unrollingandjam
subroutine a_product_of_polynomials_adds_to_one_element(n, m, a, b, c); real(8) :: a(0:n), b(0:m), c(0:n + m)
  do i = 0, n
    do j = 0, m
      c(i + j) = c(i + j) + a(i)*b(j)
    end do
  end do
end
