! Times the column routines of ../claw, whose modules go before this, from fields on the host to results on the host.
program columns
  use mo_vdiff, only: dp, diffuse_column
  use mo_twostream, only: radiate_column
  implicit none
  real(dp), allocatable :: dz(:, :), u(:, :), theta(:, :), q(:, :), gas(:, :), cloud(:, :), t(:, :), tskin(:), olr(:)
  integer :: ncol, wanted, p, step, round
  integer(8) :: started
  character(20) :: argument

  call get_command_argument(1, argument)
  read (argument, *) wanted
  ! The first round, of a few columns, pays for starting the device and loading the kernels.
  do round = 1, 2
    ncol = merge(300, wanted, round == 1)
    dz = field(91, 30.0_dp, 350.0_dp, 4.0_dp)
    u = field(91, 4.0_dp, 30.0_dp, 1.5_dp)
    theta = field(91, 285.0_dp, 70.0_dp, 0.6_dp)
    q = field(91, 0.012_dp, -0.011_dp, 0.001_dp)
    call from_host(dz)
    call from_host(u)
    call from_host(theta)
    call from_host(q)
    call system_clock(started)
    do step = 1, 30
      !$claw parallelize forward
      do p = 1, ncol
        call diffuse_column(91, 20.0_dp, dz(p, :), u(p, :), theta(p, :), q(p, :))
      end do
    end do
    call from_host(u)
    call from_host(theta)
    call from_host(q)
    call report('diffusion', u(ncol, 1) + theta(1, 45) + q(ncol/2, 91))

    gas = field(60, 0.002_dp, 0.1_dp, 0.02_dp)
    cloud = field(60, 0.0_dp, 0.2_dp, 0.3_dp)
    t = field(60, 212.0_dp, 74.0_dp, 3.0_dp)
    tskin = t(:, 60) + 1.5_dp
    olr = tskin
    call from_host(gas)
    call from_host(cloud)
    call from_host(t)
    call system_clock(started)
    do step = 1, 8
      !$claw parallelize forward
      do p = 1, ncol
        call radiate_column(60, 1800.0_dp, gas(p, :), cloud(p, :), tskin(p), t(p, :), olr(p))
      end do
    end do
    call from_host(t)
    call report('radiation', t(ncol, 1) + t(1, 30) + olr(ncol/2))
  end do
contains
  function field(nlev, base, slope, spread)
    integer, intent(in) :: nlev
    real(dp), intent(in) :: base, slope, spread
    real(dp) :: field(ncol, nlev)
    integer :: p, k
    do concurrent(k=1:nlev, p=1:ncol)
      field(p, k) = base + slope*k/nlev + spread*mod(37*p + 11*k, 101)/101
    end do
  end function field

  ! An empty read that might have changed all of the array, so that the only good copy is then the host's.
  subroutine from_host(array)
    real(dp), intent(inout) :: array(:, :)
    character :: nothing = '/'
    read (nothing, *) array
  end subroutine from_host

  subroutine report(name, checksum)
    character(*), intent(in) :: name
    real(dp), intent(in) :: checksum
    integer(8) :: now, rate
    call system_clock(now, rate)
    if (round == 2) print *, name, real(now - started, dp)/rate, checksum
  end subroutine report
end program columns
