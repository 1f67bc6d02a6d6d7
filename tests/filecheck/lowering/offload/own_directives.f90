! RUN: xopt %s -s target=gpu -s auto -p to-source -t fortran | grep -v '^! ' | filecheck %s

! CHECK-NOT: {{target|parallel}}
subroutine no_threads_inside_lanes(n, a)
  real :: a(n, n)
  !$omp simd
  do j = 2, n
    call step(j)
    do i = 1, n
      a(i, j) = sin(a(i, j))
    end do
  end do
end
