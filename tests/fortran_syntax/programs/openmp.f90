program openmp
  implicit none
  integer, parameter :: n = 20000
  real(8) :: a(n), b(n), total, top, t, work(0:3)
  real(8), allocatable :: grid(:, :), scratch(:)
  integer :: i, j, last, offset, histogram(0:3)
  logical :: any_large
  t = -1
  offset = 3
  !$ offset = 5
  !$omp parallel do private(t) firstprivate(offset) lastprivate(last) schedule(dynamic, 4)
  do i = 1, n
    t = real(mod(i, 17), 8)
    a(i) = t*t + offset
    last = 2*i
  end do
  !$omp end parallel do
  print *, t, last, a(n)

  total = 0; top = 0; any_large = .false.
  !$OMP PARALLEL DO SIMD REDUCTION(+: total) &
  !$OMP& REDUCTION(max: top), REDUCTION(.or.: any_large) IF(n > 100)
  do i = 1, n
    total = total + a(i)
    top = max(top, a(i))
    any_large = any_large .or. a(i) > 200
  end do
  print *, total, top, any_large

  allocate (grid(300, 200), scratch(-1:298))
  scratch = 7
  !$omp parallel default(shared) private(work, scratch)
  !$omp do collapse(1)
  do j = 1, 200
    scratch = [(i + j, i = 1, 300)]
    work = j
    do i = 1, 300
      grid(i, j) = scratch(i - 2) + work(mod(i, 4))
    end do
  end do
  !$omp end do
  !$omp do
  do i = 1, n
    b(i) = a(n + 1 - i) + grid(1 + mod(i, 300), 1 + mod(i, 200))
  end do
  !$omp end do nowait
  !$omp end parallel
  print *, sum(grid), sum(b), scratch(0)

  histogram = 0
  !$omp parallel do reduction(+: histogram)
  do i = 1, n
    histogram(mod(i*i, 4)) = histogram(mod(i*i, 4)) + 1
  end do
  !$omp simd safelen(4)
  do i = 5, n
    b(i) = b(i - 4) + 1
  end do
  print *, histogram, b(n)
end program
