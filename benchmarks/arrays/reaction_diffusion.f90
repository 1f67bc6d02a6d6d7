! Gray and Scott's patterns on a torus: shifts, and allocatable work arrays in the time loop.
program reaction_diffusion
  implicit none
  real(8), allocatable, dimension(:, :) :: u, v, spread_u, spread_v, reaction
  integer :: n, step
  n = 400 + command_argument_count()
  allocate (u(n, n), source=1d0)
  allocate (v(n, n), source=1d-3)
  v(n/2 - 20:n/2 + 9, n/3:n/3 + 30) = 0.3d0
  do step = 1, 900
    spread_u = cshift(u, 1, 1) + cshift(u, -1, 1) + cshift(u, 1, 2) + cshift(u, -1, 2) - 4*u
    spread_v = cshift(v, 1, 1) + cshift(v, -1, 1) + cshift(v, 1, 2) + cshift(v, -1, 2) - 4*v
    reaction = u*v*v
    u = u + 0.16d0*spread_u - reaction + 0.035d0*(1 - u)
    v = v + 0.08d0*spread_v + reaction - 0.095d0*v
  end do
  print '(2es16.7)', sum(u), sum(v)
end program
