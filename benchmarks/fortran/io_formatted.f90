! A table of results is written with a format, and read back.
program io_formatted
  implicit none
  integer, parameter :: rows = 300000
  integer :: unit, i, step
  real(8) :: values(4), total
  character(8) :: label
  open (newunit=unit, status='scratch')
  do i = 1, rows
    write (unit, '(i8, 1x, a8, 2f12.5, 2es24.15)') i, 'station', sin(real(i, 8)), i * 0.37d0, 1d0 / i, i * 1.1d7
  end do
  rewind (unit)
  total = 0
  do i = 1, rows
    read (unit, '(i8, 1x, a8, 2f12.5, 2es24.15)') step, label, values
    total = total + step + values(1) + values(2) + values(3) + values(4) * 1d-7
  end do
  print *, label, total
end program
