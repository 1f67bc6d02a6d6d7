! Finite elements: products of small matrices of assumed shape.
module fe
  implicit none
contains
  pure function inv3(a, det) result(b)
    real(8), intent(in) :: a(3, 3), det
    real(8) :: b(3, 3)
    integer :: i, j
    do j = 1, 3
      do i = 1, 3
        b(j, i) = (a(mod(i, 3) + 1, mod(j, 3) + 1)*a(mod(i + 1, 3) + 1, mod(j + 1, 3) + 1) &
                   - a(mod(i, 3) + 1, mod(j + 1, 3) + 1)*a(mod(i + 1, 3) + 1, mod(j, 3) + 1))/det
      end do
    end do
  end function
  subroutine element(x, dn, d, ke)
    real(8), intent(in) :: x(:, :), dn(:, :, :), d(:, :)
    real(8), intent(out) :: ke(:, :)
    real(8) :: jac(3, 3), det, g(3, size(x, 1)), b(6, 3*size(x, 1))
    integer :: q
    ke = 0
    do q = 1, size(dn, 3)
      jac = matmul(dn(:, :, q), x)
      det = jac(1, 1)*(jac(2, 2)*jac(3, 3) - jac(2, 3)*jac(3, 2)) &
            - jac(1, 2)*(jac(2, 1)*jac(3, 3) - jac(2, 3)*jac(3, 1)) &
            + jac(1, 3)*(jac(2, 1)*jac(3, 2) - jac(2, 2)*jac(3, 1))
      g = matmul(inv3(jac, det), dn(:, :, q))
      b = 0
      b(1, 1::3) = g(1, :)
      b(2, 2::3) = g(2, :)
      b(3, 3::3) = g(3, :)
      b(4, 1::3) = g(2, :)
      b(4, 2::3) = g(1, :)
      b(5, 2::3) = g(3, :)
      b(5, 3::3) = g(2, :)
      b(6, 1::3) = g(3, :)
      b(6, 3::3) = g(1, :)
      ke = ke + matmul(matmul(transpose(b), d), b)*det
    end do
  end subroutine
end module
program stiffness
  use fe
  real(8), allocatable :: x(:, :), dn(:, :, :), d(:, :), ke(:, :), c(:, :), f(:), u(:)
  integer, allocatable :: g(:)
  real(8) :: xi(3)
  nod = 8 + command_argument_count()
  allocate (x(nod, 3), dn(3, nod, 8), d(6, 6), ke(3*nod, 3*nod), c(nod, 3), f(9000), u(9000))
  do i = 1, 8
    c(i, :) = [(2*ibits(i - 1, k, 1) - 1, k=0, 2)]
  end do
  do iq = 1, 8
    xi = c(iq, :)*0.57735d0
    do i = 1, 8
      do k = 1, 3
        dn(k, i, iq) = c(i, k)*product(1 + c(i, :)*xi)/(1 + c(i, k)*xi(k))/8
      end do
    end do
  end do
  d = 0.3d0
  forall (i=1:6) d(i, i) = 1
  f = 0
  u = [(sin(1d0*i), i=1, 9000)]
  do ie = 1, 10000
    x = c*(1 + mod(ie, 5)*.1d0) + 0.01d0*c**2
    g = [(mod(ie*7 + 13*i, 9000) + 1, i=1, 3*nod)]
    call element(x, dn, d, ke)
    f(g) = f(g) + matmul(ke, u(g))
  end do
  print '(es16.8)', norm2(f)
end program
