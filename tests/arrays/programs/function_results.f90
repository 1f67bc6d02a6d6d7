! Functions with array results, and procedures of small sections, which are inlined into what uses them.
! The output is gfortran's without its bounds checks, which take an empty array's extent for a negative one.
module operators
  implicit none
  real(8) :: spacing = 0.5d0
  integer :: calls = 0
contains
  pure function slope(f) result(d)
    real(8), intent(in) :: f(:, :)
    real(8) :: d(size(f, 1), size(f, 2))
    d = (cshift(f, 1) - cshift(f, -1)) / spacing
  end function

  pure function shifted(f) result(d)
    real(8), intent(in) :: f(-1:)
    real(8), allocatable :: d(:)
    integer :: i
    allocate (d(0:size(f) - 2))
    do i = 0, size(d) - 1
      d(i) = f(i - 1) + i * f(i)
    end do
  end function

  function counted(n) result(v)
    integer, intent(in) :: n
    real(8) :: v(n)
    calls = calls + 1
    v = calls
  end function

  pure function grown(f) result(d)
    real(8), intent(in) :: f(:)
    real(8), allocatable :: d(:)
    d = f
    if (size(f) > 3) d(3) = 0
  end function

  subroutine some_of(count, f)
    integer, intent(in) :: count
    real(8), intent(inout) :: f(3)
    f(1) = f(1) + 2 * f(2)
    if (count == 3) f(3) = 0
  end subroutine

  subroutine in_another_shape(s, t)
    real(8), intent(inout) :: s(2, 3)
    real(8), intent(in) :: t(0:5)
    s(1, :) = s(2, :) + t(::2) / 2
    if (t(1) > 0) return
    s(2, 3) = -1
  end subroutine

  subroutine columns(n, count, pairs, blocks)
    integer, intent(in) :: n, count
    real(8), intent(inout) :: pairs(count, n), blocks(count + 1, count, n)
    integer :: i
    do i = 1, n
      call some_of(count, pairs(:, i))
    end do
    do i = 2, n
      call in_another_shape(blocks(:, :, i), blocks(:, :, i - 1))
    end do
  end subroutine
end module

program function_results
  use operators
  implicit none
  real(8), allocatable :: u(:, :), line(:)
  integer :: n, i
  n = 36 + command_argument_count()
  u = reshape([(sin(0.3d0 * i * i), i = 1, n * n)], [n, n])
  u = u + slope(u) * slope(transpose(u)) - slope(slope(u))
  u(2:, 1) = shifted(u(:, 1)) + shifted(u(n:1:-1, 2)) * counted(n - 1)
  line = 2 * grown(u(3, :)) + counted(n)
  line(:0) = shifted(line(:1)) + counted(-1)
  print *, sum(u**2), sum(line**2), lbound(shifted(line)), maxloc(shifted(line)), calls
  call columns(n, n / 18, u(:, :2), u(:, 3:))
  print *, sum(u(:, :2)**2), sum(u(:, 3:)**2)
end program
