! RUN: xopt %s -p lower-arrays | filecheck %s

! CHECK-LABEL: "shift_right_"
! CHECK-NOT:   temporary
! CHECK:       prog.loop
! CHECK:         %[[STEP:.*]] = prog.constant -1
! CHECK-NEXT:    prog.yield(%{{.*}}, %{{.*}}, %[[STEP]])
subroutine shift_right(a, n)
  real :: a(n)
  a(2:) = a(:n - 1)
end

! CHECK-LABEL: "both_neighbours_"
! CHECK:       prog.block
! CHECK:         prog.variable "values" <storage = "local", flags = [temporary]>
! CHECK:         prog.loop
! CHECK:         prog.loop
subroutine both_neighbours(a, n)
  real :: a(n)
  a(2:n - 1) = a(:n - 2) + a(3:)
end

! CHECK-LABEL: "apart_"
! CHECK-NOT:   temporary
subroutine apart(a, n, k, j)
  real :: a(n, n)
  a(k + 1:, k + 1:) = a(k + 1:, k + 1:) - spread(a(k + 1:, k), 2, n - k)*spread(a(k, k + 1:), 1, n - k)
  a(:, j) = a(:, k)
  a(::2, 1) = a(n:2:-1, 2)
  a(1:k:2, 1) = a(2:k + 1:2, 1)
  a(:k, 1) = a(2*k:k + 1:-1, 1)
  forall (j=k + 1:n) a(j, k + 1:) = a(j, k + 1:) - a(k, k)
end

! CHECK-LABEL: "own_element_"
! CHECK:       %[[FIRST:.*]] = prog.variable "invariant"
! CHECK:       prog.store(%{{.*}}, %[[FIRST]])
! CHECK-NOT:   temporary
! CHECK:       prog.loop
! CHECK:         prog.load(%[[FIRST]])
subroutine own_element(a)
  real :: a(:)
  a = a/a(1)
end

! CHECK-LABEL: "through_pointer_"
! CHECK:       flags = [temporary]
subroutine through_pointer(a, p)
  real, target :: a(:)
  real, pointer :: p(:)
  a = p
end

! CHECK-LABEL: "same_allocation_"
! CHECK-NOT:   prog.allocate
subroutine same_allocation(a, b)
  real, allocatable :: a(:)
  real :: b(:)
  a = b + 2*a
end
