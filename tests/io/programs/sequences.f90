! Each line of input names a statement and gives its operand; `o` starts on a new file.
program sequences
  implicit none
  character :: action
  character(40) :: text, got
  integer :: status, number, size, k(3), i

  do
    read (*, '(a, i6, a)', iostat=status) action, number, text
    if (status /= 0) exit
    got = ''
    k = -1
    size = -1
    select case (action)
    case ('o')
      close (10)
      open (10, status='scratch', form=text(:12), access=text(13:))
    case ('w')
      write (10, '(a)', iostat=status) text(:number)
    case ('n')
      write (10, '(a)', advance='no', iostat=status) text(:number)
    case ('r')
      read (10, '(a)', iostat=status) got
    case ('p')
      read (10, '(a)', advance='no', size=size, iostat=status) got(:number)
    case ('l')
      read (10, *, iostat=status) k(:number)
    case ('f')
      read (10, '(2i2)', iostat=status) k(:number)
    case ('W')
      write (10, iostat=status) (i + number, i=1, number)
    case ('R')
      read (10, iostat=status) k(:number)
    case ('b')
      backspace (10, iostat=status)
    case ('<')
      rewind (10, iostat=status)
    case ('e')
      endfile (10, iostat=status)
    case ('s')
      flush (10)
      inquire (10, size=size)
    end select
    if (status /= 0 .and. .not. is_iostat_eor(status)) then
      print '(a, 1x, i0)', action, status
    else
      print '(a, 5(1x, i0), 1x, a)', action, status, size, k, trim(got)
    end if
  end do
end program
