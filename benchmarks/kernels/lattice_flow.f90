! A lattice Boltzmann channel with nine directions: short inner loops, a table of offsets, and walls.
module lattice
  implicit none
  integer, parameter :: ex(9) = [0, 1, 0, -1, 0, 1, -1, -1, 1], ey(9) = [0, 0, 1, 0, -1, 1, 1, -1, -1]
  integer, parameter :: opposite(9) = [1, 4, 5, 2, 3, 8, 9, 6, 7]
  real(8), parameter :: weight(9) = [16, 4, 4, 4, 4, 1, 1, 1, 1]/36d0
contains
  subroutine advance(nx, ny, solid, from, to)
    integer, intent(in) :: nx, ny
    logical, intent(in) :: solid(nx, ny)
    real(8), intent(in) :: from(0:nx + 1, 0:ny + 1, 9)
    real(8), intent(inout) :: to(0:nx + 1, 0:ny + 1, 9)
    real(8) :: f(9), density, u, v, along
    integer :: i, j, d
    do j = 1, ny
      do i = 1, nx
        do d = 1, 9
          f(d) = from(i - ex(d), j - ey(d), d)
        end do
        if (solid(i, j)) then
          do d = 1, 9
            to(i, j, d) = f(opposite(d))
          end do
        else
          density = sum(f)
          u = sum(f*ex)/density + 1d-5
          v = sum(f*ey)/density
          do d = 1, 9
            along = 3*(ex(d)*u + ey(d)*v)
            to(i, j, d) = f(d) + 1.2d0*(weight(d)*density*(1 + along + along**2/2 - 1.5d0*(u*u + v*v)) - f(d))
          end do
        end if
      end do
    end do
    to(0, :, :) = to(nx, :, :)
    to(nx + 1, :, :) = to(1, :, :)
  end subroutine
end module

program lattice_flow
  use lattice
  implicit none
  real(8), allocatable :: even(:, :, :), odd(:, :, :)
  logical, allocatable :: solid(:, :)
  integer :: nx, ny, i, j, step
  nx = 403 + command_argument_count()
  ny = 151
  allocate (even(0:nx + 1, 0:ny + 1, 9), solid(nx, ny))
  do i = 1, 9
    even(:, :, i) = weight(i)
  end do
  odd = even
  do concurrent(j=1:ny, i=1:nx)
    solid(i, j) = j == 1 .or. j == ny .or. (i - 90)**2 + (j - 70)**2 < 400
  end do
  do step = 1, 800
    call advance(nx, ny, solid, even, odd)
    call advance(nx, ny, solid, odd, even)
  end do
  print '(2es18.10)', sum(even(:, :, 2) - even(:, :, 4)), even(150, 40, 6)
end program
