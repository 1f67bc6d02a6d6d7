! Softened gravity between all pairs, with `spread` and sums along one dimension.
module pairs
  implicit none
contains
  subroutine accelerate(x, y, mass, ax, ay)
    real(8), intent(in) :: x(:), y(:), mass(:)
    real(8), intent(out) :: ax(:), ay(:)
    real(8), dimension(size(x), size(x)) :: dx, dy, pull
    integer :: n
    n = size(x)
    dx = spread(x, 2, n) - spread(x, 1, n)
    dy = spread(y, 2, n) - spread(y, 1, n)
    pull = dx**2 + dy**2 + 0.01d0
    pull = spread(mass, 2, n)/(pull*sqrt(pull))
    ax = sum(pull*dx, dim=1)
    ay = sum(pull*dy, dim=1)
  end subroutine
end module

program pair_forces
  use pairs
  implicit none
  real(8), allocatable, dimension(:) :: x, y, mass, ax, ay
  integer :: n, i
  n = 1000 + command_argument_count()
  x = [(sin(0.7d0*i)*i/n, i=1, n)]
  y = [(cos(0.7d0*i)*i/n, i=1, n)]
  mass = x*x + 0.1d0
  allocate (ax, ay, mold=x)
  do i = 1, 60
    call accelerate(x, y, mass, ax, ay)
    x = x + 1d-6*ax
    y = y + 1d-6*ay
  end do
  print '(2es18.10)', sum(x*x), sum(y*y)
end program
