! RUN: xopt %s -s output=source -p claw -t fortran | grep -v '^ *! ' | filecheck %s --check-prefix=CPU
! RUN: xopt %s -s output=source -s target=gpu -s directive=openacc -p claw -t fortran | grep -v '^ *! ' | filecheck %s --check-prefix=GPU
! RUN: xopt %s -p claw | grep -v prog.source | filecheck %s --check-prefix=NATIVE
module scheme
contains
  ! CPU:      subroutine absorb(levels, q, n)
  ! CPU:      real, intent(inout) :: q(:, :)
  ! CPU:      real :: depth(32)
  ! CPU:      !$omp parallel do private({{.*}}depth
  ! CPU-NEXT: do i_offset = 0, n - 1, 32
  ! CPU:        do k = 1, levels
  ! CPU-NEXT:     !$omp simd private(part)
  ! CPU-NEXT:     do i = i_offset + 1, min(i_offset + 32, n)
  ! CPU-NEXT:       part = 2*q(i, k)
  ! CPU-NEXT:       depth(i - i_offset) = depth(i - i_offset) + part
  ! CPU:            q_value(i - i_offset) = sqrt(depth(i - i_offset)*taken(i - i_offset) - (taken(i - i_offset) - 1.0))
  ! CPU:            if (q(i, k) > 0) q(i, k) = q_value(i - i_offset)

  ! GPU:      !$acc parallel loop gang vector private(k, depth, part)
  ! GPU-NEXT: do i = 1, n
  ! GPU:        !$acc loop seq
  ! GPU-NEXT:   do k = 1, levels

  ! NATIVE: prog.loop(%i_offset, {{.*}}flags = [parallel, independent]
  ! NATIVE: prog.loop(%k)
  ! NATIVE: prog.loop(%i, %part) <flags = [independent, columns], width = 16, sharing = [private]>
  ! NATIVE: prog.prefetch
  subroutine absorb(levels, q)
    integer, intent(in) :: levels
    real, intent(inout) :: q(:)
    real :: depth, part
    !$claw define dimension i(1:n) &
    !$claw parallelize
    depth = 0
    do k = 1, levels
      part = 2*q(k)
      depth = depth + part
      if (q(k) > 0) q(k) = sqrt(depth)
    end do
  end subroutine

  ! CPU: subroutine physics(q, n)
  ! CPU: call absorb(size(q, 2), q, n)
  subroutine physics(q)
    real, intent(inout) :: q(:)
    !$claw parallelize forward
    call absorb(size(q), q)
  end subroutine

  ! GPU: elemental real function point
  ! GPU: !$acc routine seq
  elemental real function point(x)
    real, intent(in) :: x
    !$claw define dimension i(1:n) sca
    point = x + 1
  end function
end module

! CPU:      call physics(field(2:m, :), m - 1)

! GPU:      !$acc data create(field)
! GPU-NEXT: !$acc update device(field) if_present
! GPU-NEXT: call physics(field(2:m, :), m - 1)
! GPU-NEXT: !$acc update host(field) if_present
! GPU-NEXT: !$acc end data
! GPU-NEXT: !$acc parallel loop
! GPU:      field(claw_i, claw_j) = point(field(claw_i, claw_j))
subroutine root(m, field)
  use scheme
  real :: field(m, 60)
  !$claw sca forward create update
  do j = 2, m
    call physics(field(j, :))
  end do
  !$claw sca forward
  field = point(field)
end subroutine
