! MPI's module, by way of its header: sentinels, buffers that outlive their call, and names that pass through a module.
module ring
  use mpi
  implicit none(type, external)
contains
  subroutine neighbours(left, right)
    integer, intent(out) :: left, right
    integer :: rank, ranks, error
    call mpi_comm_rank(mpi_comm_world, rank, error)
    call mpi_comm_size(mpi_comm_world, ranks, error)
    left = modulo(rank - 1, ranks)
    right = modulo(rank + 1, ranks)
  end subroutine
end module

program message_passing
  use mpi, only: mpi_init, finish => mpi_finalize
  use ring
  implicit none
  integer :: left, right, requests(2), error, step, i, rank
  real(8) :: sent(4), got(4), total(4), field(4, 3)
  call mpi_init(error)
  call neighbours(left, right)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  call mpi_send_init(sent, 4, mpi_double_precision, right, 0, mpi_comm_world, requests(1), error)
  call mpi_recv_init(got, 4, mpi_double_precision, left, 0, mpi_comm_world, requests(2), error)
  total = 0
  do step = 1, 3
    do i = 1, 4
      sent(i) = 100*rank + 10*step + i
    end do
    call mpi_startall(2, requests, error)
    call mpi_waitall(2, requests, mpi_statuses_ignore, error)
    total = total + got
  end do
  field = rank + 1
  call mpi_allreduce(mpi_in_place, field(2, :), 3, mpi_double_precision, mpi_sum, mpi_comm_world, error)
  if (rank == 0) print '(*(1x, i0))', nint(total), nint(field(:, 3)), merge(1, 0, mpi_wtime() >= 0)
  call finish(error)
end program
