! RUN: xopt %s -s target=gpu -s directive=openacc -s auto -p to-source -t fortran | grep -v '^! ' | filecheck %s
! RUN: xopt %s -s target=gpu -s auto -p to-source -t fortran | grep -v '^! ' | filecheck %s --check-prefix=OMP

! CHECK:      data copyin(f) copy(u, v)
! CHECK-NEXT: do next
! CHECK-NEXT: parallel loop gang vector collapse(2)
! CHECK:      parallel loop gang vector collapse(2)
! CHECK:      end data
! CHECK-NEXT: print
! OMP:        target data map(to: f) map(tofrom: u, v)
! OMP:        target teams distribute parallel do collapse(2)
subroutine one_region_around_time(n, u, v, f)
  real :: u(n, n), v(n, n), f(n, n)
  do next = 1, 10
    v(2:n - 1, :) = u(:n - 2, :) + u(3:, :) + f(2:n - 1, :)
    u = v
  end do
  print *, u(1, 1)
end

! CHECK-LABEL: subroutine a_block_for_each_row
! CHECK:       parallel loop gang private(
! CHECK:       loop vector reduction(+: s)
! OMP:         target teams distribute private(
! OMP:         parallel do reduction(+: s)
subroutine a_block_for_each_row(n, a, b)
  integer :: a(n, n), b(n), s
  do j = 1, n
    s = 0
    do i = 1, n
      s = s + a(i, j)
    end do
    b(j) = s
  end do
end

! CHECK-LABEL: subroutine no_size
! CHECK-NOT:   acc
! OMP-LABEL:   subroutine no_size
! OMP-NOT:     target
! OMP:         omp parallel do
subroutine no_size(n, a)
  real :: a(*)
  do i = 1, n
    a(i) = 0
  end do
end

! CHECK-LABEL: subroutine may_be_empty_both_ways
! CHECK:       if (2 <= n - 1) then
! CHECK-NEXT:  collapse(2)
subroutine may_be_empty_both_ways(n, a)
  real :: a(n, n)
  a(2:n - 1, 2:n - 1) = 0
end

! They may be one array, which only the clause that ends last would copy back.
! CHECK:     data copy(p, q)
! OMP:       data map(tofrom: p, q)
subroutine two_names(n, p, q)
  real, target :: p(:, :), q(:, :)
  do next = 1, 10
    do j = 1, n
      do i = 1, n
        q(i, j) = next*p(i, j)
      end do
    end do
    call sleep(0)
  end do
end
