! RUN: xopt %s -p to-core,screen-branches | filecheck %s

! CHECK-LABEL: "nearest_"
! CHECK:       %[[HIT:.*]] = prog.variable "hit"
! CHECK:       prog.loop({{.*}}, %[[HIT]]) {{.*}}width
! CHECK:       prog.apply "lt"
! CHECK:       prog.store({{.*}}, %[[HIT]])
subroutine nearest(n, x, best, at)
  real :: x(n)
  integer :: at
  do i = 1, n
    distance = abs(x(i) - 1)
    if (distance < best) then
      best = distance
      at = i
    end if
  end do
end

! A lane after one that passes would read `x(i + offset)` with the old offset.
! CHECK-LABEL: "moving_target_"
! CHECK-NOT:   "hit"
subroutine moving_target(n, x, offset)
  real :: x(*)
  integer :: offset
  do i = 1, n
    if (x(i + offset) < 0) offset = offset - 1
  end do
end

! It might read past the end of `x`, where the loop no longer does.
! CHECK-LABEL: "guarded_by_the_result_"
! CHECK-NOT:   "hit"
subroutine guarded_by_the_result(n, x, at)
  real :: x(*)
  integer :: at
  do i = 1, n
    if (at == 0) then
      if (x(i) < 0) at = i
    end if
  end do
end

! CHECK-LABEL: "work_in_every_iteration_"
! CHECK-NOT:   "hit"
subroutine work_in_every_iteration(n, x, total, at)
  real :: x(n)
  integer :: at
  do i = 1, n
    total = total + x(i)
    if (x(i) < 0) at = i
  end do
end
