! Gas dynamics on module arrays, with a procedure for the flux through each face.
module vars
  implicit none
  integer :: nx, ny
  real(8) :: gam = 1.4d0, dt, dx
  real(8), allocatable, dimension(:, :, :) :: q, fl, w
end module
module hydro
  use vars
  implicit none
contains
  subroutine prim()
    integer :: i, j
    do j = 1, ny
      do i = 0, nx + 1
        w(1, i, j) = q(1, i, j)
        w(2:3, i, j) = q(2:3, i, j)/q(1, i, j)
        w(4, i, j) = (gam - 1)*(q(4, i, j) - 0.5d0*q(1, i, j)*sum(w(2:3, i, j)**2))
      end do
    end do
  end subroutine
  subroutine hll(wl, wr, f)
    real(8), intent(in) :: wl(4), wr(4)
    real(8), intent(out) :: f(4)
    real(8) :: ul(4), ur(4), fa(4), fb(4), sl, sr
    call cons(wl, ul, fa)
    call cons(wr, ur, fb)
    sl = min(wl(2) - sqrt(gam*wl(4)/wl(1)), wr(2) - sqrt(gam*wr(4)/wr(1)))
    sr = max(wl(2) + sqrt(gam*wl(4)/wl(1)), wr(2) + sqrt(gam*wr(4)/wr(1)))
    if (sl > 0) then
      f = fa
    else if (sr < 0) then
      f = fb
    else
      f = (sr*fa - sl*fb + sl*sr*(ur - ul))/(sr - sl)
    end if
  end subroutine
  subroutine cons(w, u, f)
    real(8), intent(in) :: w(4)
    real(8), intent(out) :: u(4), f(4)
    u = [w(1), w(1)*w(2), w(1)*w(3), w(4)/(gam - 1) + 0.5d0*w(1)*(w(2)**2 + w(3)**2)]
    f = w(2)*u
    f(2) = f(2) + w(4)
    f(4) = f(4) + w(4)*w(2)
  end subroutine
  subroutine step()
    integer :: i, j
    call prim()
    do j = 1, ny
      do i = 0, nx
        call hll(w(:, i, j), w(:, i + 1, j), fl(:, i, j))
      end do
    end do
    q(:, 1:nx, :) = q(:, 1:nx, :) - dt/dx*(fl(:, 1:nx, :) - fl(:, 0:nx - 1, :))
  end subroutine
end module
program riemann_fluxes
  use hydro
  nx = 200 + command_argument_count()
  ny = 100
  dx = 1d0/nx
  dt = 0.1d0*dx
  allocate (q(4, 0:nx + 1, ny), w(4, 0:nx + 1, ny), fl(4, 0:nx, ny))
  q = 0
  q(1, :, :) = 1
  q(4, :, :) = 2.5d0
  q(1, nx/2:, :) = .125d0
  q(4, nx/2:, :) = .25d0
  do it = 1, 600
    call step()
  end do
  print '(es16.8)', sum(q**2)
end program
