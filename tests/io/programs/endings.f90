! The argument chooses how the program ends.
program endings
  implicit none
  character(20) :: choice, text
  integer :: i, unit, status
  real :: x
  real(8) :: y(3)
  logical :: flags(2) = .false., tidy = .false.
  namelist /late/ flags, tidy
  call get_command_argument(1, choice)
  print '(a)', 'before'
  select case (choice)
  case ('stop')
    stop
  case ('stop number')
    stop 3
  case ('stop text')
    stop 'so ' // trim(choice)
  case ('error stop')
    error stop
  case ('error stop number')
    error stop 7_8
  case ('quiet')
    error stop 'unseen', quiet=len_trim(choice) == 5
  case ('stop in a list')
    print *, 1, stopping()
  case ('missing file')
    open (10, file='absent.txt', status='old')
  case ('bad number')
    read (*, *, end=10) i, x
  case ('end of file')
    read (*, *, err=10) (x, i=1, huge(i) - 1)
  case ('bad format')
    text = '(i3, q)'
    print text, 1
  case ('recursion')
    print *, printing()
  case ('full at exit')
    open (10, file='full')
    write (10, *) 'lost'
    stop
  case ('full at close')
    open (10, file='full')
    write (10, *) 'lost'
    close (10, iostat=status, iomsg=text)
    print '(i0, 1x, a)', status, trim(text)
    stop
  case ('full at write')
    open (10, file='/dev/full')
    write (10, *) 'lost'
  case ('threads')
    !$omp parallel do private(text, unit, x)
    do i = 1, 2000
      write (text, '(i0)') i
      open (newunit=unit, status='scratch')
      write (unit, *) text
      rewind (unit)
      read (unit, *) x
      close (unit)
      print '(a, 1x, i0)', trim(text), nint(x)
    end do
    stop
  case ('hexadecimal')
    write (*, '(ex14.3, ex0.0, 1x, ex12.1e3, ex5.3)') 1.5d0, -0.15625, 1024d0, 1d0
    text = '0x1.8p1 -0X.4P0 1'
    read (text, *) y
    print '(3f6.2)', y
    stop
  case ('pause')
    pause 'look'
    pause 12
  case ('late name')
    open (10, status='scratch')
    write (10, '(a)') '&late flags = t, tidy ! soon', '', '= t /'
    rewind 10
    read (10, late)
    print *, flags, tidy
    stop
  case ('exact')
    print '(ru, f5.2, rd, f6.2, rn, en12.4, g10.1)', 1d-200, -1d-200, 999.99994, 0.095
    stop
  end select
10 print '(a)', 'after'

contains

  integer function stopping()
    stopping = 0
    stop 5
  end function

  integer function printing()
    print *, 'inner'
    printing = 0
  end function
end program
