! RUN: xopt %s -p to-core,expand-tables | filecheck %s

! CHECK-LABEL: "offsets_become_constants_"
! CHECK-NOT:   !prog.array<[2], f32>
! CHECK:       prog.loop(%i
! CHECK-NOT:   prog.loop
! CHECK:       prog.constant -7 : i32
! CHECK:       prog.constant 5 : i32
subroutine offsets_become_constants(n, a, b)
  integer, parameter :: offset(2) = [-7, 5]
  real :: a(-9:*), b(n), f(2)
  do i = 1, n
    do k = 1, 2
      f(k) = a(i + offset(k))
    end do
    b(i) = f(1)*f(2)
  end do
end

! CHECK-LABEL: "an_array_with_a_varying_subscript_stays_"
! CHECK:       prog.variable "f" {{.*}} !prog.ref<!prog.array<[2], f32>>
subroutine an_array_with_a_varying_subscript_stays(n, b)
  real :: b(n), f(2)
  do i = 1, n
    do k = 1, 2
      f(k) = k*b(i)
    end do
    b(i) = f(1 + mod(i, 2))
  end do
end

! CHECK-LABEL: "corners_of_a_cell_"
! CHECK:       prog.loop(%i
! CHECK-NOT:   prog.loop
! CHECK-LABEL: "a_start_that_moves_stays_"
! CHECK:       prog.loop(%k
subroutine corners_of_a_cell(n, j, a, b)
  real :: a(n + 1, *), b(n)
  do i = 1, n
    b(i) = 0
    do l = j, j + 1
      do k = i, i + 1
        b(i) = b(i) + a(k, l)
      end do
    end do
  end do
end

subroutine a_start_that_moves_stays(n, j, b)
  real :: b(n)
  do i = 1, n
    b(i) = 0
    do k = j, j + 1
      j = k
    end do
  end do
end

! CHECK-LABEL: "a_count_and_a_triangle_become_constants_"
! CHECK:       prog.loop(%i
! CHECK-NOT:   prog.loop
! CHECK-NOT:   prog.element %p
! CHECK:       prog.call "done_"
subroutine a_count_and_a_triangle_become_constants(n, a, b)
  real :: a(0:n + 1), b(n), p(3)
  do i = 1, n
    k = 0
    do l = -1, 1
      k = k + 1
      p(k) = a(i + l)
    end do
    do j = 1, 2
      do l = j + 1, 3
        t = min(p(j), p(l))
        p(l) = max(p(j), p(l))
        p(j) = t
      end do
    end do
    b(i) = p(2)
  end do
  call done
end
