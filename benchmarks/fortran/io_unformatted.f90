! Checkpoints: many small records, implied loops, whole and strided arrays, and direct access.
program io_unformatted
  implicit none
  integer, parameter :: n = 500
  integer :: unit, i, j, step, index
  real(8) :: field(n, n), value, total
  field = reshape([(real(i, 8), i=1, n * n)], [n, n])
  total = 0
  open (newunit=unit, status='scratch', form='unformatted')
  do i = 1, 1000000
    write (unit) i, real(i, 8)
  end do
  do step = 1, 10
    write (unit) field
    write (unit) field(::2, :)
    write (unit) ((field(i, j), i=1, n), j=1, n)
  end do
  rewind (unit)
  do i = 1, 1000000
    read (unit) index, value
    total = total + index + value
  end do
  do step = 1, 10
    read (unit) field
    read (unit) field(::2, :)
    read (unit) ((field(i, j), i=1, n), j=1, n)
    total = total + field(step, step)
  end do
  close (unit)
  open (newunit=unit, status='scratch', access='direct', recl=64)
  do i = 1, 100000
    write (unit, rec=i) field(1:8, mod(i, n) + 1)
  end do
  do i = 1, 100000
    read (unit, rec=mod(i * 7919, 100000) + 1) value
    total = total + value
  end do
  print *, total
end program
