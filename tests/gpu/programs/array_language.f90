! Array statements, masks, reductions and products, each of which becomes a kernel.
program array_language
  implicit none
  integer, parameter :: dp = kind(1d0), n = 131, m = 70
  real(dp), allocatable :: a(:, :), b(:, :), c(:, :), v(:), w(:), cube(:, :, :, :)
  real :: single(n*m)
  complex(dp) :: z(n, m), factor
  integer :: counts(n, m), order(n*m), i, j, k, l, last
  logical :: mask(n, m)
  real(dp) :: total, kept

  allocate (a(n, m), b(m, -3:n - 4), v(m), w(n), cube(5, 9, 7, 11))
  do concurrent(j=1:m, i=1:n)  ! kernel
    a(i, j) = mod(7*i + 13*j*j, 23) - 9.5_dp
  end do
  b = transpose(a)*0.25_dp
  c = matmul(a, b)  ! kernel
  print *, 'product', sum(c), c(1, 1), c(n, n), c(65, 64)

  a(2:, :) = a(:n - 1, :) + 1  ! kernel
  a(n:1:-1, ::2) = a(:, ::2)*0.5_dp  ! kernel
  print *, 'overlap', sum(a*a), a(1, 1), a(n, m)

  v = sum(a, dim=1)
  w = maxval(a, dim=2)
  print *, 'rows', v(1), v(m), sum(v), w(2), minval(w)
  do j = 1, m
    total = sum(a(:, j)**2)
    v(j) = total
    a(:, j) = a(:, j)/sqrt(total)
  end do
  print *, 'normalised', sum(a), v(3)

  mask = a > 0.02_dp
  where (mask)
    counts = nint(100*a)
  elsewhere
    counts = -1
  end where
  print *, 'masks', count(mask), any(counts > 12), all(counts > -2), sum(counts), iany(counts + 1), maxloc(counts)

  factor = (0.5_dp, -2.0_dp)
  z = cmplx(a, cshift(a, 3, dim=1), dp)*factor  ! kernel
  print *, 'complex', real(sum(z)), aimag(sum(conjg(z)*factor)), sum(abs(z))

  order = [(mod(37*i, n*m) + 1, i=1, n*m)]
  single = real(order)/64
  single(order) = single*2
  print *, 'indirect', nint(sum(real(single, dp)*order)/1000), single(5)

  do l = 1, 11  ! kernel
    do k = 1, 7
      do j = 1, 9
        do i = 1, 5
          cube(i, j, k, l) = exp(-0.01_dp*i*j) + sin(real(k, dp))**2 + real(l, dp)**0.3_dp
        end do
      end do
    end do
  end do
  print *, 'maths', sum(cube), cube(5, 9, 7, 11)

  do j = 1, n  ! kernel
    do i = j, n, 2
      kept = c(i, j) + i
      c(i, j) = kept*kept
    end do
  end do
  last = 0
  do concurrent(i=1:n*m)
    if (order(i) == 77) last = i
  end do
  print *, 'triangle', sum(c), kept, i, j, last
end program array_language
