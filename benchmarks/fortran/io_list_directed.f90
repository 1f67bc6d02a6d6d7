! Rows of numbers are written without a format, and read back.
program io_list_directed
  implicit none
  integer, parameter :: rows = 100000
  integer :: unit, i, j, counts(4)
  real(8) :: doubles(6), total
  real :: singles(4)
  open (newunit=unit, status='scratch')
  do i = 1, rows
    write (unit, *) (i * j, j=1, 4), (1d3 / (i + j), j=1, 6), (real(i) / j, j=1, 4)
  end do
  rewind (unit)
  total = 0
  do i = 1, rows
    read (unit, *) counts, doubles, singles
    total = total + counts(4) + doubles(6) + singles(3)
  end do
  print *, total
end program
