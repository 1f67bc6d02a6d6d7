! Two-stream longwave radiation with scattering: 20021 columns, 60 levels, 8 bands, 8 steps.
module mo_twostream
  implicit none
  integer, parameter :: dp = kind(1.0d0), nband = 8
  real(dp), parameter :: stefan = 5.670374e-8_dp, asym = 0.85_dp
  real(dp), parameter :: kabs(nband) = [0.02_dp, 0.06_dp, 0.15_dp, 0.4_dp, 1.0_dp, 2.5_dp, 6.0_dp, 15.0_dp]
  real(dp), parameter :: share(nband) = [0.2_dp, 0.17_dp, 0.15_dp, 0.13_dp, 0.11_dp, 0.1_dp, 0.08_dp, 0.06_dp]
contains
  subroutine radiate_column(nlev, dt, gas, cloud, tskin, t, olr)
    integer, intent(in) :: nlev
    real(dp), intent(in) :: dt, gas(:), cloud(:), tskin
    real(dp), intent(inout) :: t(:)
    real(dp), intent(out) :: olr
    real(dp) :: refl(nlev), tran(nlev), emit(nlev), gain(nlev)
    real(dp) :: alb(nlev+1), src(nlev+1), net(nlev+1)
    real(dp) :: tau, ssa, g1, g2, root, e1, scale, down
    integer :: k, b

    !$claw define dimension col(1:ncol) &
    !$claw parallelize data(gas, cloud, tskin, t, olr)

    do k = 1, nlev + 1
      net(k) = 0.0_dp
    end do
    do b = 1, nband
      ! reflection, transmission and emission of each layer
      do k = 1, nlev
        tau = kabs(b)*gas(k) + cloud(k)
        ssa = 0.6_dp*cloud(k)/tau
        g1 = 1.66_dp*(1.0_dp - 0.5_dp*ssa*(1.0_dp + asym))
        g2 = 0.83_dp*ssa*(1.0_dp - asym)
        root = sqrt(g1*g1 - g2*g2)
        e1 = exp(-root*tau)
        scale = 1.0_dp/(root + g1 + (root - g1)*e1*e1)
        refl(k) = g2*(1.0_dp - e1*e1)*scale
        tran(k) = 2.0_dp*root*e1*scale
        emit(k) = (1.0_dp - refl(k) - tran(k))*share(b)*stefan*t(k)**4
      end do
      ! albedo and source of everything below each interface
      alb(nlev+1) = 0.03_dp
      src(nlev+1) = 0.97_dp*share(b)*stefan*tskin**4
      do k = nlev, 1, -1
        gain(k) = 1.0_dp/(1.0_dp - refl(k)*alb(k+1))
        alb(k) = refl(k) + tran(k)**2*alb(k+1)*gain(k)
        src(k) = emit(k) + tran(k)*(src(k+1) + alb(k+1)*emit(k))*gain(k)
      end do
      ! fluxes from the top down
      down = 0.0_dp
      net(1) = net(1) + src(1)
      do k = 1, nlev
        down = (tran(k)*down + refl(k)*src(k+1) + emit(k))*gain(k)
        net(k+1) = net(k+1) + src(k+1) + (alb(k+1) - 1.0_dp)*down
      end do
    end do
    do k = 1, nlev
      t(k) = t(k) + dt*5.9e-6_dp*(net(k+1) - net(k))
    end do
    olr = net(1)
  end subroutine radiate_column
end module mo_twostream

program column_radiation
  use mo_twostream
  implicit none
  integer, parameter :: nsteps = 8
  real(dp), allocatable :: gas(:,:), cloud(:,:), t(:,:), tskin(:), olr(:)
  real(dp) :: x, s
  integer :: ncol, nlev, p, k, step

  ncol = 20021
  nlev = 60
  allocate(gas(ncol,nlev), cloud(ncol,nlev), t(ncol,nlev), tskin(ncol), olr(ncol))
  do k = 1, nlev
    s = real(k, dp)/nlev
    do p = 1, ncol
      x = mod(53*p + 7*k, 97)/97.0_dp
      gas(p,k) = 0.002_dp + 0.15_dp*s**3*(0.6_dp + 0.4_dp*x)
      cloud(p,k) = max(0.0_dp, x - 0.85_dp)*8.0_dp*s
      t(p,k) = 212.0_dp + 74.0_dp*s + 3.0_dp*x
    end do
  end do
  tskin = t(:,nlev) + 1.5_dp

  do step = 1, nsteps
    !$claw parallelize forward
    do p = 1, ncol
      call radiate_column(nlev, 1800.0_dp, gas(p,:), cloud(p,:), tskin(p), t(p,:), olr(p))
    end do
  end do

  print '(a,2es20.11)', 'outgoing   ', sum(olr), olr(ncol)
  print '(a,3es20.11)', 'temperature', sum(t(:,1) - 200.0_dp), sum(t(:,nlev/2) - 240.0_dp), sum(t(:,nlev) - 280.0_dp)
end program column_radiation
