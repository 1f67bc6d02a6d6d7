! Euler's equations in one dimension: a long chain of statements through work arrays.
module gas
  implicit none
contains
  subroutine advance(density, momentum, energy)
    real(8), intent(inout) :: density(:), momentum(:), energy(:)
    real(8), dimension(size(density)) :: speed, pressure, wave, push, carry
    real(8), dimension(size(density) - 1) :: fastest, flux1, flux2, flux3
    real(8) :: ratio
    integer :: n
    n = size(density)
    speed = momentum/density
    pressure = 0.4d0*(energy - momentum*speed/2)
    wave = abs(speed) + sqrt(1.4d0*pressure/density)
    push = momentum*speed + pressure
    carry = speed*(energy + pressure)
    ratio = 0.4d0/maxval(wave)
    fastest = max(wave(2:), wave(:n - 1))
    flux1 = momentum(2:) + momentum(:n - 1) - fastest*(density(2:) - density(:n - 1))
    flux2 = push(2:) + push(:n - 1) - fastest*(momentum(2:) - momentum(:n - 1))
    flux3 = carry(2:) + carry(:n - 1) - fastest*(energy(2:) - energy(:n - 1))
    density(2:n - 1) = density(2:n - 1) - ratio*(flux1(2:) - flux1(:n - 2))
    momentum(2:n - 1) = momentum(2:n - 1) - ratio*(flux2(2:) - flux2(:n - 2))
    energy(2:n - 1) = energy(2:n - 1) - ratio*(flux3(2:) - flux3(:n - 2))
  end subroutine
end module

program shock_tube
  use gas
  implicit none
  real(8), allocatable :: density(:), momentum(:), energy(:)
  integer :: n, i
  n = 200000 + command_argument_count()
  density = [(merge(1d0, 0.125d0, i < n/2), i=1, n)]
  energy = 2*density + 0.1d0
  momentum = 0.1d0*density
  do i = 1, 500
    call advance(density, momentum, energy)
  end do
  print '(2es18.10)', sum(density), sum(momentum**2)
end program
