module shapes
  implicit none
  type point
    real(8) :: x
    integer :: tags(3)
  end type
  integer :: calls = 5
contains
  subroutine smooth(a, weight)
    real(8), intent(inout) :: a(0:, :)
    real(8), intent(in), optional :: weight
    integer :: i, j
    calls = calls + 1
    rows: do j = size(a, 2), 1, -1
      do i = 1, ubound(a, 1)
        if (i == j) cycle
        if (a(i, j) > 500) exit rows
        a(i, j) = max(a(i - 1, j), sqrt(abs(a(i, j)))) + modulo(i - j, 3)
        if (present(weight)) a(i, j) = a(i, j) * weight
      end do
    end do rows
  end subroutine

  pure function total(n, v) result(s)
    integer, intent(in) :: n
    real(8), intent(in) :: v(n)
    real(8) :: s
    s = sum(v * v) + v(n)**2
  end function
end module

program arrays
  use shapes
  implicit none
  real(8), allocatable :: grid(:, :)
  real(8), target :: line(-2:9)
  real(8), pointer :: odd(:)
  type(point) :: points(4)
  integer :: i
  allocate(grid(7, 5))
  grid = reshape([(1.5d0 * i, i = 1, 35)], [7, 5])
  call smooth(grid)
  call smooth(grid(2:6:2, :), 0.5d0)
  line = [(i, i = 1, 12)]
  odd => line(-1::2)
  odd = -odd
  do i = 1, 4
    points(i)%x = line(i)
    points(i)%tags = [i, 2 * i, ishft(i, 3)]
  end do
  i = 0
  do while (i < 3)
    i = i + 1
  end do
  print *, total(7, grid(:, 3)), total(12, line), sum(points(i)%tags), calls
  deallocate(grid)
  print *, allocated(grid)
end program
