! Lets a few species react in every cell. Only the run tells how few they are.
program tracers
  implicit none
  integer, parameter :: cells = 5000
  real(8), allocatable :: rates(:), old(:, :), new(:, :)
  integer :: species, step, cell, kind

  species = 2 + command_argument_count()
  allocate(rates(species), old(species, cells), new(species, cells))
  rates = 0.3d0
  old = 1.5d0
  new = 0
  do step = 1, 2000
    call react()
    old(1, step) = new(2, step)
  end do
  print '(a, f0.6)', 'in all ', sum(new)
contains
  subroutine react()
    do cell = 1, cells
      do kind = 1, species
        new(kind, cell) = 0.5d0 * new(kind, cell) + exp(-rates(kind) * old(kind, cell))
      end do
    end do
  end subroutine
end program
