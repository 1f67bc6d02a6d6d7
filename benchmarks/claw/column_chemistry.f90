! Stiff chemistry with a small LU solve at each level, in helpers: 3000 columns, 30 levels, 8 steps.
module chemistry
  implicit none
  integer, parameter :: ns = 5
contains
  subroutine lu_solve(a, b)
    real(8), intent(inout) :: a(ns,ns), b(ns)
    integer :: i, k
    do k = 1, ns - 1
      do i = k + 1, ns
        a(i,k) = a(i,k)/a(k,k)
        a(i,k+1:) = a(i,k+1:) - a(i,k)*a(k,k+1:)
        b(i) = b(i) - a(i,k)*b(k)
      end do
    end do
    do k = ns, 1, -1
      b(k) = (b(k) - dot_product(a(k,k+1:), b(k+1:)))/a(k,k)
    end do
  end subroutine
  subroutine react(nlev, dt, temp, sun, y)
    integer, intent(in) :: nlev
    real(8), intent(in) :: dt, temp(nlev), sun
    real(8), intent(inout) :: y(nlev, ns)
    real(8), allocatable :: light(:)
    real(8) :: jac(ns,ns), f(ns), c(ns), k1, k2, k3
    integer :: l, it
    !$claw define dimension col(1:ncol) &
    !$claw parallelize
    allocate(light(nlev))
    light(nlev) = sun
    do l = nlev - 1, 1, -1
      light(l) = light(l+1)*exp(-1d-3*y(l+1,3))
    end do
    do l = 1, nlev
      k1 = 8d-3*light(l); k2 = 0.07d0*exp(-1500/temp(l)); k3 = 1d-5*(300/temp(l))**2.6d0
      c = y(l,:)
      do it = 1, 3
        call tendencies()
        call lu_solve(jac, f)
        c = c + f
      end do
      y(l,:) = c
    end do
    deallocate(light)
  contains
    subroutine tendencies()
      integer :: i
      real(8) :: r1, r2, r3
      r1 = k1*c(2); r2 = k2*c(1)*c(3); r3 = k3*c(2)*c(4)
      f = y(l,:) - c + dt*[r1 - r2, r2 - r1 - r3, r1 - r2, -r3, r3]
      jac = 0
      jac(1,1:3) = [k2*c(3), -k1, k2*c(1)]; jac(3,:) = jac(1,:)
      jac(4,2) = k3*c(4); jac(4,4) = k3*c(2); jac(5,:) = -jac(4,:); jac(2,:) = jac(4,:) - jac(1,:)
      jac = dt*jac
      do i = 1, ns
        jac(i,i) = jac(i,i) + 1
      end do
    end subroutine
  end subroutine
end module

program main
  use chemistry
  implicit none
  integer, parameter :: n = 3000, nlev = 30
  real(8) :: t(n,nlev), sun(n), y(n,nlev,ns)
  integer :: i, l, step
  do l = 1, nlev; do i = 1, n
    t(i,l) = 290 - 2*l + mod(i, 9); y(i,l,:) = [1d0, 5d0 + mod(i, 4), 30d0 + l, 2d0, 0d0]; sun(i) = mod(i, 100)*0.01d0
  end do; end do
  do step = 1, 8
    !$claw parallelize forward
    do i = 1, n
      call react(nlev, 60d0, t(i,:), sun(i), y(i,:,:))
    end do
  end do
  print *, sum(y(:,:,1)), sum(y(:,:,5))
end program
