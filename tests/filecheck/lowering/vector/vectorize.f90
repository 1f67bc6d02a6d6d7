! RUN: xopt %s -s openmp -p to-core,vectorize --split-input-file --verify-diagnostics | filecheck %s

! CHECK-LABEL: "whole_vectors_then_a_masked_remainder_"
! CHECK:       prog.loop(%lane)
! CHECK:       prog.load_lanes(%{{[0-9]+}}) : vector<4xf64>
! CHECK:       prog.store_lanes(%{{[0-9]+}}, %{{[0-9]+}}){{$}}
! CHECK:       prog.if
! CHECK:       prog.load_lanes({{.*}}) <options = [mask]>
! CHECK:       prog.store_lanes({{.*}}) <flags = [leading], options = [mask]>
subroutine whole_vectors_then_a_masked_remainder(n, a, b)
  real(8) :: a(n), b(n)
  !$omp simd simdlen(4)
  do i = 1, n
    a(i) = sqrt(b(i))/(a(i) + 1)/(a(i) + 2)
  end do
end

! CHECK-LABEL: "a_cheap_remainder_goes_one_by_one_"
! CHECK:       prog.store_lanes
! CHECK-NOT:   mask
! CHECK:       prog.loop(%i
subroutine a_cheap_remainder_goes_one_by_one(n, a, b)
  real(8) :: a(n), b(n)
  !$omp simd simdlen(4)
  do i = 1, n
    a(i) = 2*b(i)
  end do
end

! CHECK-LABEL: "one_whole_vector_needs_no_loop_"
! CHECK-NOT:   prog.loop
! CHECK-NOT:   mask
subroutine one_whole_vector_needs_no_loop(j, a)
  real :: a(*)
  !$omp simd simdlen(8)
  do i = j, j + 7
    a(i) = 0
  end do
end

! CHECK-LABEL: "unknown_strides_get_a_scalar_version_"
! CHECK:       prog.inquire "stride"
! CHECK:       prog.store_lanes
! CHECK:       prog.loop(%i{{.*}}) <{{.*}}width = 1
subroutine unknown_strides_get_a_scalar_version(a)
  real :: a(:)
  !$omp simd
  do i = 1, size(a)
    a(i) = 0
  end do
end

! CHECK-LABEL: "masked_lanes_do_not_divide_by_zero_"
! CHECK:       prog.constant 100 : i32
! CHECK:       %[[SAFE:.*]] = prog.apply "select"
! CHECK:       %[[REAL:.*]] = prog.apply "convert"(%[[SAFE]])
! CHECK-NEXT:  prog.apply "div"(%{{.*}}, %[[REAL]])
subroutine masked_lanes_do_not_divide_by_zero(k)
  integer :: k(8)
  !$omp simd simdlen(8)
  do i = 1, 8
    if (k(i) /= 0) k(i) = 100/k(i)
  end do
end

! CHECK-LABEL: "rows_are_gathered_and_backwards_is_shuffled_"
! CHECK:       prog.load_lanes({{.*}}) <options = [shift]>
! CHECK:       prog.lanes "shuffle"({{.*}}) <order = [3, 2, 1, 0]>
subroutine rows_are_gathered_and_backwards_is_shuffled(a, b)
  real :: a(4), b(9, 4)
  !$omp simd simdlen(4)
  do i = 1, 4
    a(5 - i) = b(2, i)
  end do
end

! CHECK-LABEL: "an_uneven_inner_loop_keeps_a_scalar_counter_"
! CHECK:       prog.lanes "reduce_max"
! CHECK-NOT:   offsets
! CHECK:       prog.store_lanes({{.*}}) <options = [mask]>
subroutine an_uneven_inner_loop_keeps_a_scalar_counter(a, top)
  real :: a(8, 50)
  integer :: top(8)
  !$omp simd simdlen(8)
  do i = 1, 8
    do k = 1, top(i)
      a(i, k) = k
    end do
  end do
end

! -----

! CHECK-LABEL: "a_call_keeps_the_loop_scalar_"
! CHECK-NOT:   vector<
subroutine a_call_keeps_the_loop_scalar(a)
  real :: a(8)
  !$omp simd
  do i = 1, 8  ! expected-decision {{stays scalar after all: it calls `other`}}
    call other(a(i))
  end do
end

! -----

! CHECK-LABEL: "neighbours_in_a_row_need_no_gather_"
! CHECK-NOT:   offsets
! CHECK:       prog.lanes "shuffle"({{.*}}) <order = [0, 2, 4, 6]>
! CHECK-NOT:   offsets
subroutine neighbours_in_a_row_need_no_gather(a, b)
  real :: a(4), b(9, 4)
  !$omp simd simdlen(4)
  do i = 1, 4
    a(i) = b(2, i) + b(3, i)
  end do
end

! CHECK-LABEL: "both_branches_store_without_a_mask_"
! CHECK:       prog.variable "blend"
! CHECK-NOT:   store_lanes({{.*}}) <options
! CHECK:       prog.store_lanes({{.*}}) <flags = [blend]>
subroutine both_branches_store_without_a_mask(a, b)
  real(8) :: a(4), b(4)
  !$omp simd simdlen(4)
  do i = 1, 4
    if (a(i) > 0) then
      b(i) = 1
    else
      b(i) = a(i)
    end if
  end do
end

! CHECK-LABEL: "the_last_vector_overlaps_the_one_before_"
! CHECK:       prog.variable "final"
! CHECK:       prog.while
! CHECK-NOT:   mask
! CHECK:       prog.apply "min"
subroutine the_last_vector_overlaps_the_one_before(n, a)
  real(8) :: a(n)
  !$loop vectorize width(4)
  do i = 1, n
    a(i) = i
  end do
end

! CHECK-LABEL: "a_known_remainder_is_a_narrower_vector_"
! CHECK-NOT:   mask
! CHECK:       <3xf64>
subroutine a_known_remainder_is_a_narrower_vector(a)
  real(8) :: a(7)
  !$loop vectorize width(4)
  do i = 1, 7
    a(i) = a(i) + i
  end do
end

! CHECK-LABEL: "stores_that_fill_a_row_are_woven_"
! CHECK:       prog.lanes "shuffle"{{.*}}0, 4, 1, 5, 2, 6, 3, 7
! CHECK-NOT:   offsets
subroutine stores_that_fill_a_row_are_woven(a, b, pairs)
  real(8) :: a(16), b(16), pairs(32)
  !$loop vectorize width(4)
  do i = 1, 16
    pairs(2*i - 1) = a(i)
    pairs(2*i) = b(i)
  end do
end

! CHECK-LABEL: "rows_of_three_are_read_in_whole_vectors_"
! CHECK:       prog.load_lanes({{.*}}<12xf64>
subroutine rows_of_three_are_read_in_whole_vectors(x, r)
  real(8) :: x(3, 16), r(16)
  !$loop vectorize width(4)
  do i = 1, 16
    r(i) = x(1, i) + x(2, i)*x(3, i)
  end do
end
