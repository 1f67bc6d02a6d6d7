! What `include 'omp_lib.h'` declares. It reads alike in both source forms.
      integer, parameter :: openmp_version = 201511
      integer, parameter :: omp_lock_kind = 4
      integer, parameter :: omp_nest_lock_kind = 8
      integer, parameter :: omp_sched_kind = 4
      integer, parameter :: omp_sched_static = 1
      integer, parameter :: omp_sched_dynamic = 2
      integer, parameter :: omp_sched_guided = 3
      integer, parameter :: omp_sched_auto = 4
      integer, external :: omp_get_max_threads, omp_get_num_procs
      integer, external :: omp_get_num_threads, omp_get_thread_num
      integer, external :: omp_get_thread_limit, omp_get_level
      integer, external :: omp_get_active_level
      integer, external :: omp_get_max_active_levels, omp_get_proc_bind
      integer, external :: omp_get_num_places, omp_get_place_num
      integer, external :: omp_get_num_devices, omp_get_team_size
      integer, external :: omp_get_ancestor_thread_num
      integer, external :: omp_test_nest_lock
      logical, external :: omp_in_parallel, omp_get_dynamic
      logical, external :: omp_get_nested, omp_in_final
      logical, external :: omp_is_initial_device, omp_test_lock
      double precision, external :: omp_get_wtime, omp_get_wtick
