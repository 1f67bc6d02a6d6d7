! All-pairs gravity between softened bodies, advanced by kicks and drifts.
module bodies
  implicit none
contains
  subroutine accelerate(n, x, y, z, mass, ax, ay, az)
    integer, intent(in) :: n
    real(8), intent(in) :: x(n), y(n), z(n), mass(n)
    real(8), intent(out) :: ax(n), ay(n), az(n)
    real(8) :: dx, dy, dz, squared, pull
    integer :: i, j
    do i = 1, n
      ax(i) = 0; ay(i) = 0; az(i) = 0
      do j = 1, n
        dx = x(j) - x(i); dy = y(j) - y(i); dz = z(j) - z(i)
        squared = dx*dx + dy*dy + dz*dz + 0.01d0
        pull = mass(j)/(squared*sqrt(squared))
        ax(i) = ax(i) + pull*dx; ay(i) = ay(i) + pull*dy; az(i) = az(i) + pull*dz
      end do
    end do
  end subroutine
end module

program gravity
  use bodies
  implicit none
  real(8), allocatable, dimension(:) :: x, y, z, vx, vy, vz, ax, ay, az, mass
  integer :: n, i, step
  n = 5003 + command_argument_count()
  x = [(sin(1.1d0*i), i=1, n)]; y = [(cos(2.3d0*i), i=1, n)]; z = [(sin(0.37d0*i), i=1, n)]
  mass = [((1 + mod(i, 3))/real(n, 8), i=1, n)]
  vx = -y/4; vy = x/4; vz = 0*z
  allocate (ax(n), ay(n), az(n))
  do step = 1, 12
    call accelerate(n, x, y, z, mass, ax, ay, az)
    vx = vx + 0.01d0*ax; vy = vy + 0.01d0*ay; vz = vz + 0.01d0*az
    x = x + 0.01d0*vx; y = y + 0.01d0*vy; z = z + 0.01d0*vz
  end do
  print '(2es18.10)', sum(mass*(vx**2 + vy**2 + vz**2)), sum(x**2 + y**2 + z**2)
end program
