! A sweep in place: successive over-relaxation of Poisson's equation.
module poisson
  implicit none
contains
  subroutine relax(u, source, omega, sweeps)
    real(8), intent(inout) :: u(0:, 0:)
    real(8), intent(in) :: source(:, :), omega
    integer, intent(in) :: sweeps
    integer :: i, j, sweep
    do sweep = 1, sweeps
      do j = 1, size(source, 2)
        do i = 1, size(source, 1)
          u(i, j) = (1 - omega)*u(i, j) + omega/4*(u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) + source(i, j))
        end do
      end do
    end do
  end subroutine
end module

program relaxation
  use poisson
  implicit none
  real(8), allocatable :: u(:, :), source(:, :)
  integer :: nx, ny, i, j
  nx = 1203 + command_argument_count()
  ny = 997
  allocate (u(0:nx + 1, 0:ny + 1), source(nx, ny))
  u = 1
  do concurrent(j=1:ny, i=1:nx)
    source(i, j) = mod(i*7 + j*3, 11)*1d-5
  end do
  call relax(u, source, 1.8d0, 250)
  print '(2es18.10)', sum(u), u(nx/3, ny/2)
end program
