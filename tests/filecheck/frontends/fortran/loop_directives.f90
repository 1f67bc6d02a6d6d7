! RUN: xopt %s -s openmp=true | filecheck %s

! CHECK-LABEL: prog.procedure "requests_"
! CHECK:       looptransform.tile <{{.*}}sizes = [4, 8]
! CHECK:       looptransform.pack(%a) <loops = [j]
! CHECK:       looptransform.fuse
! CHECK-NEXT:  prog.block
! CHECK:       looptransform.section "last"
subroutine requests(a, n)
  integer, parameter :: side = 4
  real :: a(n, n)
  !$OMP TILE SIZES(side, &
  !$OMP&           2*side)
  !$loop (j) pack array(A)
  do j = 1, n
    do i = 1, n
      a(i, j) = 0
    end do
  end do
  !$omp fuse
  do k = 1, n
  end do
  do k = 1, n
  end do
  !$omp end fuse
  !$loop section id(last)
  a(1, 1) = 1
end

! CHECK-LABEL: prog.procedure "shared_"
! CHECK:       prog.loop(%{{.*}}, %total) <flags = [reassociate, parallel, openmp], width = 4, sharing = [add]>
! CHECK:       %[[OWN:t_[0-9]+]] = prog.variable "t"
! CHECK:       prog.store(%{{.*}}, %[[OWN]])
subroutine shared(a, n, total)
  real :: a(n)
  !$omp parallel do simd private(t) reduction(+: total) simdlen(4)
  do i = 1, n
    t = a(i)
    total = total + t*t
  end do
end
