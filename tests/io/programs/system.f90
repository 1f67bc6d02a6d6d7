! The intrinsics that ask the system, and random numbers.
program system_intrinsics
  implicit none
  call command_line
  call clocks
  call random_numbers
  call pass_on
  call commands
  call exit(4)

contains

  subroutine command_line
    character(5) :: text
    character(400) :: whole, program
    integer :: i, length, status
    integer(8) :: long_length
    print *, command_argument_count(), iargc()
    do i = 1, 4
      call get_command_argument(i, text, length, status)
      print *, text, length, status
    end do
    call getarg(1, text)
    call get_command_argument(0, program)
    call get_command(whole, length)
    print *, text, length - len_trim(program), trim(whole(len_trim(program) + 1:))
    call get_environment_variable('GREETING  ', text, length, status)
    print *, text, length, status
    call get_environment_variable('GREETING ', value=text, status=status, trim_name=.false.)
    print *, text, status
    call get_environment_variable('GREET' // trim(text) // 'ING', length=length)
    call getenv('GREETING', whole)
    print *, length, trim(whole)
    call system_clock(count_max=long_length)
    print *, long_length
  end subroutine

  subroutine clocks
    integer :: count, rate, largest, values(8)
    integer(8) :: before, after, long_rate
    integer(2) :: short
    real :: seconds, real_rate
    character(10) :: date, time, zone
    call system_clock(count, rate, largest)
    call system_clock(before, long_rate)
    call system_clock(after)
    call system_clock(short)
    call system_clock(count_rate=real_rate)
    call cpu_time(seconds)
    print *, count >= 0, rate, largest, long_rate, after >= before, short, real_rate, seconds >= 0
    call date_and_time(date, time, zone, values)
    print *, zone, values(4), time(7:7), len_trim(date)
    write (zone, '(i4, 2i2.2)') values(1:3)
    print *, zone == date
    write (zone, '(3i2.2, ".", i3.3)') values(5:8)
    print *, zone == time
  end subroutine

  subroutine random_numbers
    integer :: n, i
    integer, allocatable :: seed(:)
    real :: x, table(3, 4)
    real(8) :: y(3)
    call random_seed(size=n)
    seed = [(i * 37, i=1, n)]
    call random_seed(put=seed)
    table = 0
    call random_number(x)
    call random_number(y)
    call random_number(table(1:3:2, :))
    call random_seed(get=seed)
    print *, n, x, y, table, seed
    call random_init(.true., .true.)
    call random_number(x)
    call random_init(.true., .true.)
    call random_number(table(1, 1))
    print *, x == table(1, 1)
    call random_seed()
    call random_number(y)
    print *, all(y >= 0 .and. y < 1)
    print *, irand()
    call srand(86456)
    print *, rand()
    print *, irand(1)
  end subroutine

  subroutine pass_on(put, wait)
    integer, optional :: put(:)
    logical, optional :: wait
    call random_seed(put=put)
    call execute_command_line('echo waited', wait=wait)
  end subroutine

  subroutine positions
    integer :: status
    real :: times(2), start
    character(3) :: word
    open (11, file='stream.dat', access='stream')
    write (11) 'abcdefgh'
    call fseek(11, -5, 2, status)
    read (11) word
    print *, status, word, ftell(11), ftell(12)
    call fseek(11, -5, 1)
    read (11) word
    print *, word, ftell(11), access('stream.dat', 'rw'), access('stream.dat', 'x'), access('absent', ' ')
    start = secnds(0.0)
    print *, dtime(times) >= 0, secnds(start) < 100, mclock() >= 0, len(fdate()), ctime(1000000000_8)
  end subroutine

  subroutine commands
    integer :: exit_status, status
    character(30) :: message
    open (10, file='note.txt')
    write (10, *) 'flushed before the command'
    call execute_command_line('cat note.txt; exit 3', exitstat=exit_status, cmdstat=status)
    print *, exit_status, status
    message = ''
    call execute_command_line('./absent 2>/dev/null', exitstat=exit_status, cmdstat=status, cmdmsg=message)
    print *, exit_status, status, message
    call positions
    call flush(10)
    call flush()
    close (10)
    call rename('note.txt', 'moved.txt', status)
    call system('ls *.txt')
    call unlink('note.txt', status)
    print *, status
  end subroutine
end program
