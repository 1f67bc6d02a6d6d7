! RUN: xopt %s -s openmp -p to-core,outline-parallel | filecheck %s

! CHECK-LABEL: prog.procedure "scalars_are_copied_and_privates_made_anew_"
! CHECK:       prog.store(%{{.*}}, %captured)
! CHECK:       prog.procedure "[[BODY:.*parallel.*]]" <flags = [private]>
! CHECK:       %[[SCALE:.*]] = prog.variable "scale"
! CHECK:       %[[I:.*]] = prog.variable "i"
! CHECK:       prog.loop(%[[I]])
! CHECK:       prog.load(%[[SCALE]])
! CHECK:       prog.procedure_value "[[BODY]]"
! CHECK:       prog.call "lw_threads_run"
subroutine scalars_are_copied_and_privates_made_anew(n, scale, a)
  real :: a(n)
  !$omp parallel do private(t)
  do i = 1, n
    t = scale*a(i)
    a(i) = t*t
  end do
end

! CHECK-LABEL: prog.procedure "partial_sums_meet_in_order_"
! CHECK:       %partial = prog.variable {{.*}}[256], f32
! CHECK:       prog.call "lw_threads_run"
! CHECK:       prog.loop
! CHECK:       prog.element(%partial
! CHECK:       prog.store(%{{.*}}, %total)
subroutine partial_sums_meet_in_order(n, a, total)
  real :: a(n)
  !$omp parallel do reduction(+:total)
  do i = 1, n
    total = total + a(i)
  end do
end
