! Calls MPI beside its coarrays, and receives from any source with any tag while the images exchange their own messages.
program hybrid
  implicit none
  include 'mpif.h'
  integer :: token[*], rank, error, request, received, total, right, status(mpi_status_size)
  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  right = modulo(this_image(), num_images()) + 1
  call mpi_irecv(received, 1, mpi_integer, mpi_any_source, mpi_any_tag, mpi_comm_world, request, error)
  token[right] = rank
  sync all
  call mpi_send(rank, 1, mpi_integer, right - 1, 0, mpi_comm_world, error)
  call mpi_wait(request, status, error)
  call mpi_allreduce(token, total, 1, mpi_integer, mpi_sum, mpi_comm_world, error)
  if (rank /= this_image() - 1 .or. received /= token .or. 2*total /= num_images()*(num_images() - 1)) error stop 1
  call mpi_finalize(error)
  sync all
  if (this_image() == 1) print '(a, i0)', 'passed on ', num_images()
end program
