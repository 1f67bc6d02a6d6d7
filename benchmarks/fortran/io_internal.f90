! Numbers become names and text, and text becomes numbers, with constant and computed formats.
program io_internal
  implicit none
  integer :: i, number
  integer(8) :: total
  real(8) :: value
  character(40) :: text, form
  total = 0
  do i = 1, 300000
    write (text, '("output_", i6.6, ".dat")') i
    read (text(8:13), *) number
    write (form, '("(f0.", i0, ")")') mod(i, 5) + 1
    write (text, form) i / 8d0
    read (text, *) value
    total = total + number + len_trim(text) + nint(value)
  end do
  print *, total
end program
