! Arrays with a few elements in some dimension: as allocatables, assumed shapes, arguments and factors.
module geometry
  implicit none
  type cloud
    real(8), allocatable :: x(:, :), weights(:)
  end type
  real(8), allocatable :: state(:, :), flux(:, :), varying(:, :)
  real(8) :: gain = 1.5d0
contains
  pure function cross(a, b) result(c)
    real(8), intent(in) :: a(3), b(0:2)
    real(8) :: c(3)
    c = [a(2) * b(2) - a(3) * b(1), a(3) * b(0) - a(1) * b(2), a(1) * b(1) - a(2) * b(0)]
  end function

  subroutine turn(v, by)
    real(8), intent(inout) :: v(3)
    real(8), intent(in) :: by(:, :)
    v = matmul(by, v) + matmul(v, by) / norm2(v)
  end subroutine

  subroutine upwind(left, right, f)
    real(8), intent(in) :: left(2), right(-1:0)
    real(8), intent(out) :: f(2)
    if (left(1) > right(-1)) then
      f = gain * left
    else
      f = gain * right
    end if
  end subroutine

  subroutine clipped(given, f)
    real(8), intent(in) :: given(2)
    real(8), intent(out) :: f(2)
    f = given
    if (given(1) > 0) return
    f(2) = -product(given)
  end subroutine

  subroutine move(x, v, rotation)
    real(8), intent(inout) :: x(:, :), v(:, :)
    real(8), intent(in) :: rotation(:, :)
    real(8) :: middle(size(x, 1))
    integer :: p
    do p = 1, size(x, 2)
      middle = x(:, p) + cross(v(:, p), x(:, p)) / 8
      call turn(v(:, p), rotation)
      x(:, p) = middle * dot_product(middle, v(:, p)) / (1 + sum(middle**2))
    end do
  end subroutine

  subroutine describe(a)
    real(8), intent(in) :: a(:, :)
    print *, shape(a), is_contiguous(a), sum(a(1, :)), sum(a)
  end subroutine
end module

program short_vectors
  use geometry
  implicit none
  type(cloud) :: c
  real(8), allocatable :: rows(:, :), tall(:, :)
  real(8) :: rotation(3, 3), huge_vector(3)
  logical :: edges(3, 3)
  integer :: n, i, step
  n = 41 + command_argument_count()
  allocate (c%x(3, n), rows(n, 5), state(2, 0:n), flux(2, n), varying(2, n))
  c%x = reshape([(sin(1d0 * i), i = 1, 3 * n)], [3, n])
  rows = reshape([(cos(2d0 * i), i = 1, 5 * n)], [n, 5])
  rotation = reshape([(0.1d0 * mod(i * i, 7), i = 1, 9)], [3, 3])
  tall = transpose(rows)
  do step = 1, 3
    call move(c%x, tall(1:5:2, :), rotation)
  end do
  do i = 1, n
    call turn(rows(i, :), transpose(rotation))
  end do
  call describe(c%x)
  call describe(tall(:3, :))
  call describe(rows)

  state(:, 0) = 0
  state(:, 1:) = c%x(2:, :)
  do i = 1, n
    call upwind(state(:, i - 1), state(:, i), flux(:, i))
    call clipped(flux(:, i), state(:, i))
  end do
  varying = flux
  call describe(varying)
  varying = matmul(transpose(c%x), rotation)
  call describe(varying)
  call describe(state)

  rotation = matmul(rotation, rotation)
  edges = rotation > 0.2d0
  huge_vector = [3d200, 0d0, 4d200]
  print *, rotation, matmul(edges, .not. edges), any(edges(:, 1)), all(edges(1, :)), count(edges(:2, :))
  print *, norm2(huge_vector), norm2(huge_vector * 0), sum(rotation(:0, :))
  print *, matmul(rotation(:2, :0), rotation(:0, :2))
end program
