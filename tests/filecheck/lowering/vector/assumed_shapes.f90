! RUN: xopt %s -p to-scheduled,vectorize | filecheck %s

! Once a test has shown the strides, squares can be transposed.
! CHECK-LABEL: MOD_turned"
! CHECK:       prog.inquire "stride"(%b
! CHECK:       prog.variable "column"
module m
contains
  subroutine turned(a, b)
    real :: a(:, :), b(:, :)
    b = transpose(a)
  end

  ! LLVM cannot vectorise along an unknown stride, so the inner loop is not left to it.
  ! CHECK-LABEL: MOD_ragged"
  ! CHECK:       prog.loop(%j{{.*}}parallel
  ! CHECK:       prog.store_lanes
  subroutine ragged(n, first, a, b)
    real :: a(:, :), b(:, :)
    integer :: first(:)
    do j = 1, n
      do i = first(j), n
        b(i, j) = 2*a(i, j)
      end do
    end do
  end
end
