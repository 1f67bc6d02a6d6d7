! The routines of the OpenMP library, which native code shares with the program.
module omp_lib
  use omp_lib_kinds
  implicit none
  integer, parameter :: openmp_version = 201511
  abstract interface
    integer function counted()
    end function
    integer function counted_at(level)
      integer, intent(in) :: level
    end function
    logical function tested()
    end function
    double precision function timed()
    end function
    subroutine on_lock(svar)
      integer(4) :: svar
    end subroutine
    subroutine on_nest_lock(nvar)
      integer(8) :: nvar
    end subroutine
  end interface
  private :: counted, counted_at, tested, timed, on_lock, on_nest_lock, omp_set_num_threads_8
  procedure(counted) :: omp_get_max_threads, omp_get_num_procs, omp_get_num_threads, omp_get_thread_num
  procedure(counted) :: omp_get_thread_limit, omp_get_level, omp_get_active_level, omp_get_max_active_levels
  procedure(counted) :: omp_get_proc_bind, omp_get_num_places, omp_get_place_num, omp_get_num_devices
  procedure(counted_at) :: omp_get_team_size, omp_get_ancestor_thread_num
  procedure(tested) :: omp_in_parallel, omp_get_dynamic, omp_get_nested, omp_in_final, omp_is_initial_device
  procedure(timed) :: omp_get_wtime, omp_get_wtick
  procedure(on_lock) :: omp_init_lock, omp_destroy_lock, omp_set_lock, omp_unset_lock
  procedure(on_nest_lock) :: omp_init_nest_lock, omp_destroy_nest_lock, omp_set_nest_lock, omp_unset_nest_lock
  interface omp_set_num_threads
    subroutine omp_set_num_threads(num_threads)
      integer(4), intent(in) :: num_threads
    end subroutine
    subroutine omp_set_num_threads_8(num_threads)
      integer(8), intent(in) :: num_threads
    end subroutine
  end interface
  interface
    subroutine omp_set_dynamic(dynamic_threads)
      logical, intent(in) :: dynamic_threads
    end subroutine
    subroutine omp_set_nested(nested)
      logical, intent(in) :: nested
    end subroutine
    subroutine omp_set_max_active_levels(max_levels)
      integer, intent(in) :: max_levels
    end subroutine
    subroutine omp_set_schedule(kind, chunk_size)
      integer, intent(in) :: kind, chunk_size
    end subroutine
    subroutine omp_get_schedule(kind, chunk_size)
      integer, intent(out) :: kind, chunk_size
    end subroutine
    logical function omp_test_lock(svar)
      integer(4), intent(inout) :: svar
    end function
    integer function omp_test_nest_lock(nvar)
      integer(8), intent(inout) :: nvar
    end function
  end interface
end module
