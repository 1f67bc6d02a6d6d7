! RUN: xopt %s -p to-core,inline-calls,fold-associations -s whole-program | filecheck %s

module m
contains
  real function clipped(x)
    clipped = 0
    if (x < 0) return
    clipped = x
  end
  subroutine column(q)
    real :: q(0:)
    q(0) = q(ubound(q, 1))
  end
  integer function next(i)
    i = i + 1
    next = i
  end

  ! CHECK-LABEL: "__m_MOD_an_early_return_leaves_a_block"
  ! CHECK:       prog.block <label = "[[LABEL:.*]]">
  ! CHECK:       prog.element(%a
  ! CHECK:       prog.jump "exit" <target = "[[LABEL]]">
  ! CHECK-NOT:   prog.call
  subroutine an_early_return_leaves_a_block(a)
    real :: a(9)
    do i = 1, 9
      a(i) = clipped(a(i))
    end do
  end

  ! CHECK-LABEL: "__m_MOD_a_row_becomes_subscripts"
  ! CHECK-NOT:   {{prog.call|prog.section|prog.associate}}
  ! CHECK:       prog.element(%a
  subroutine a_row_becomes_subscripts(a)
    real :: a(9, 5)
    do i = 1, 9
      call column(a(i, :))
    end do
  end

  ! CHECK-LABEL: "__m_MOD_the_callee_changes_its_subscript"
  ! CHECK:       prog.call "__m_MOD_next"
  subroutine the_callee_changes_its_subscript(k)
    integer :: k(9)
    do i = 1, 9
      j = next(k(k(1)))
    end do
  end

  function steps(x)
    real, intent(in) :: x(:)
    real :: steps(size(x) - 1)
    steps = x(2:) - x(:size(x) - 1)
  end

  ! CHECK-LABEL: "__m_MOD_a_result_becomes_a_work_array"
  ! CHECK-NOT:   {{prog.call|prog.allocat}}
  ! CHECK:       prog.variable "result" <storage = "local"> : !prog.ref<!prog.array<[?], f32>>
  ! CHECK-NOT:   {{prog.call|prog.allocat}}
  subroutine a_result_becomes_a_work_array(a, b)
    real :: a(:), b(:)
    b = b + 2*steps(a)
  end

  ! CHECK-LABEL: spelling = "times"
  function times(matrix, x)
    real, intent(in) :: matrix(:, :), x(:)
    real :: times(size(matrix, 1))
    integer :: j
    times = 0
    do j = 1, size(x)
      times = times + matrix(:, j)*x(j)
    end do
  end

  ! CHECK:       "__m_MOD_deeper_loops_stay_a_call"
  ! CHECK:       prog.call "__m_MOD_times"
  subroutine deeper_loops_stay_a_call(matrix, a, b)
    real :: matrix(:, :), a(:), b(:)
    b = b + 2*times(matrix, a)
  end

  ! CHECK-LABEL: "__m_MOD_a_small_section_is_copied"
  ! CHECK:       prog.variable "tensor" <storage = "local"> : !prog.ref<!prog.array<[2, 2], f32>>
  ! CHECK-NOT:   prog.call
  subroutine a_small_section_is_copied(a, m)
    real :: a(m, m, 99)
    do i = 1, 99
      call symmetrise(a(:, :, i))
    end do
  end
  subroutine symmetrise(tensor)
    real, intent(inout) :: tensor(2, 2)
    tensor(1, 2) = tensor(2, 1)
  end

  ! CHECK-LABEL: "__m_MOD_an_association_outlives_its_subscript"
  ! CHECK:       prog.associate "t"
  subroutine an_association_outlives_its_subscript(a, j)
    real :: a(9)
    associate (t => a(j))
      j = j + 1
      t = 0
    end associate
  end
end

! CHECK-LABEL: "explicit_shape_"
! CHECK-NOT:   prog.call
! CHECK:       prog.procedure
subroutine explicit_shape(a)
  real :: a(9, 9), work(9)
  do i = 1, 9
    work = a(i, :)
    call accumulate(9, work)
    a(i, :) = work
  end do
contains
  subroutine accumulate(n, x)
    real :: x(0:n - 1)
    do k = 1, n - 1
      x(k) = x(k) + x(k - 1)
    end do
  end subroutine
end
