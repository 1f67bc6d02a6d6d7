! The kinds and constants of OpenMP's routines, as libgomp has them.
module omp_lib_kinds
  implicit none
  integer, parameter :: omp_lock_kind = 4, omp_nest_lock_kind = 8, omp_sched_kind = 4, omp_proc_bind_kind = 4
  integer, parameter :: omp_sched_static = 1, omp_sched_dynamic = 2, omp_sched_guided = 3, omp_sched_auto = 4
  integer, parameter :: omp_proc_bind_false = 0, omp_proc_bind_true = 1, omp_proc_bind_master = 2
  integer, parameter :: omp_proc_bind_primary = 2, omp_proc_bind_close = 3, omp_proc_bind_spread = 4
end module
