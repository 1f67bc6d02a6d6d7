! RUN: xopt %s -s target=gpu -p to-scheduled,gpu-outline-kernels --decisions -o %t 2>&1 | filecheck %s
! RUN: xopt %t | filecheck %s --check-prefix=IR

! CHECK: kernel neighbours_go_along_x_line_{{[0-9]+}}: i along x, j along y, 4 iterations to a thread
! CHECK-NEXT: reads, {{.*}}: b
! CHECK-NEXT: writes, {{.*}}: a
! IR-LABEL: prog.procedure "neighbours_go_along_x_"
! IR:       offload.launch "neighbours_go_along_x_line_{{[0-9]+}}"{{.*}}shape = "points"
! IR:       prog.loop{{.*}}fallback, declined
subroutine neighbours_go_along_x(n, a, b)
  real :: a(n, n), b(n, n)
  do i = 1, n
    do j = 1, n
      a(i, j) = b(i, j)
    end do
  end do
end

! CHECK: kernel statements_are_fused_line_{{[0-9]+}}: i along x
! CHECK-NEXT: reads, {{.*}}: b
! CHECK-NEXT: writes, {{.*}}: a, c
subroutine statements_are_fused(n, a, b, c)
  real :: a(n), b(n), c(n), between(n)
  between = 2*b
  a = between + 1
  c = between*a
end

! CHECK: kernel levels_go_inside_line_{{[0-9]+}}: i along x{{$}}
subroutine levels_go_inside(n, m, a)
  real :: a(n, m)
  do k = 2, m
    do i = 1, n
      a(i, k) = a(i, k - 1) + a(i, k)
    end do
  end do
end

! CHECK: kernel work_arrays_stay_there_line_{{[0-9]+}}: i along x
! CHECK: work arrays, on the device only: w
subroutine work_arrays_stay_there(n, m, a)
  real :: a(n, m)
  do concurrent(i=1:n)
    block
      real :: w(m)
      w(1) = 0
      do k = 2, m
        w(k) = w(k - 1) + a(i, k)
      end do
      a(i, 1) = w(int(a(i, 2)))
    end block
  end do
end

! CHECK: kernel product_line_{{[0-9]+}}_2: {{.*}}tiles of a and b in shared memory
subroutine product(n, a, b, c)
  real :: a(n, n), b(n, n), c(n, n)
  c = matmul(a, b)
end

! CHECK: kernel rows_line_{{[0-9]+}}: a block for each j, whose threads share i
subroutine rows(n, a)
  real :: a(n, n)
  do j = 1, n
    s = sum(a(:, j))
    a(:, j) = a(:, j)/s
  end do
end

! CHECK: reduces, {{.*}}: total
! IR-LABEL: prog.procedure "reduction_line_
! IR:       flags = [shared]
! IR:       gpu.barrier
real function reduction(n, a)
  real :: a(n)
  reduction = sum(a)
end
