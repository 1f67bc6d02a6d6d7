! RUN: xopt %s -s openmp=true | filecheck %s

! CHECK-LABEL: prog.procedure "a_region_is_a_nested_procedure_"
! CHECK:       %[[TOTAL:.*]] = prog.variable "total" {{.*}}among_threads
! CHECK:       prog.call "lw_openmp_parallel"
! CHECK:       prog.procedure "a_region_is_a_nested_procedure_.team.{{.*}}" <flags = [private, team]>
! CHECK:       %[[COPY:.*]] = prog.variable "total"
! CHECK:       prog.call "lw_openmp_barrier"
! CHECK:       prog.call "GOMP_atomic_start"
! CHECK:       prog.load(%[[COPY]])
! CHECK:       prog.store({{.*}}, %[[TOTAL]])
subroutine a_region_is_a_nested_procedure(total)
  !$omp parallel reduction(+: total)
  total = 1
  !$omp barrier
  !$omp end parallel
end

! CHECK-LABEL: prog.procedure "an_update_computes_its_operand_once_"
! CHECK:       prog.call "next_"
! CHECK:       prog.atomic "load"
! CHECK:       prog.while
! CHECK-NOT:   prog.call
! CHECK:       prog.atomic "compare_exchange"
subroutine an_update_computes_its_operand_once(x)
  !$omp atomic
  x = next() - x
end
