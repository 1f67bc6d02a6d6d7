! The common inquiries and settings of the OpenMP runtime, which native code shares with the program.
module omp_lib
  implicit none
  integer, parameter :: openmp_version = 201511
  abstract interface
    integer function counted() bind(c)
    end function
    logical function tested() bind(c)
    end function
    double precision function timed() bind(c)
    end function
  end interface
  private :: counted, tested, timed
  procedure(counted) :: omp_get_max_threads, omp_get_num_procs, omp_get_num_threads, omp_get_thread_num
  procedure(tested) :: omp_in_parallel, omp_get_dynamic
  procedure(timed) :: omp_get_wtime, omp_get_wtick
  interface
    subroutine omp_set_num_threads(num_threads) bind(c)
      integer, value :: num_threads
    end subroutine
    subroutine omp_set_dynamic(dynamic_threads) bind(c)
      logical, value :: dynamic_threads
    end subroutine
  end interface
end module
