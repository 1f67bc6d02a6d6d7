! Sequential, direct and stream files; positioning; and what `inquire` and `iostat` say about them.
program files
  implicit none
  type particle
    integer(1) :: flag
    real(8) :: place(2)
    character(3) :: name
    logical(2) :: alive
    complex :: phase
  end type
  integer :: status
  character(200) :: message

  call text_records
  call non_advancing
  call unformatted_records
  call direct_records
  call streams
  call failures
  call questions

contains

  subroutine report(label)
    character(*), intent(in) :: label
    print '(a, ": ", i0, 1x, a)', label, status, trim(message)
    message = '-'
  end subroutine

  subroutine text_records
    integer :: unit, i, k(6)
    character(8) :: word
    character(100000) :: long
    message = '-'
    open (newunit=unit, file='text.txt', status='replace')
    print *, unit
    do i = 1, 5
      write (unit, '(i3, 1x, a)') i, repeat('x', i)
    end do
    backspace unit
    backspace (unit)
    read (unit, *) i, word
    print *, i, word
    write (unit, '(a/a)') 'cut', repeat('long', 24000)
    rewind unit
    read (unit, '(///i3/a)') i, word
    read (unit, '(a)') long
    print *, i, word, len_trim(long)
    backspace unit
    backspace unit
    read (unit, *) word
    read (unit, *)
    read (unit, *, iostat=status, iomsg=message) i
    call report(word)
    read (unit, *, iostat=status, iomsg=message) i
    call report('past the end')
    backspace unit
    write (unit, *) 1, 2, 3
    close (unit)
    open (unit=20, file='text.txt', position='append')
    write (20, '(a)') '4,5,,6'
    endfile 20
    backspace 20
    backspace 20
    read (20, '(4i5)') k(1:4)
    print *, k(1:4)
    backspace 20
    backspace 20
    k = 0
    read (20, *, end=10) (k(i), i=1, 6), (k(i), i=1, 6)
10  print *, k
    close (20)
    write (21, *) 'implicit'
    write (22) 1, 2
    open (23, file='dos.txt', access='stream')
    write (23) '1 2' // achar(13) // achar(10) // 'ab' // achar(13) // achar(10) // '3'
    close (23)
    open (23, file='dos.txt', action='read')
    read (23, *) k(1:2)
    read (23, '(a80)') word
    read (23, *) k(3)
    print *, k(1:3), word, '|'
    read (23, '(a)', iostat=status) word
    call report('unterminated')
    close (23, status='delete')
    open (24, file='modes.txt', decimal='comma', delim='quote', sign='plus', round='down', recl=60)
    write (24, *) 1.5, 'a"b', 7
    write (24, *, decimal='point', delim='none', sign='suppress') (1.5, 2.0), 'a', 'b'
    write (24, '(f6.2, dp, ss, ru, f6.2)') 1.239, 1.231
    write (24, '(a)', iostat=status, iomsg=message) repeat('x', 61)
    call report('recl')
    close (24)
    open (24, file='wrapped.txt', recl=40)
    write (24, *, iostat=status) (i, i=1, 9), 1.5, 'some words', 2d0
    call report('wrapped')
    close (24)
  end subroutine

  subroutine non_advancing
    integer :: unit, count, i
    character(4) :: piece
    open (newunit=unit, file='pieces.txt')
    write (unit, '(a)', advance='no') 'abc'
    write (unit, '(2x, a, 3x)', advance='no') 'de'
    write (unit, '(i2, tl4, a)') 42, '<'
    write (unit, '(a, $)') '12345678'
    write (unit, '()')
    write (unit, '(a, t5, a)', advance='no') 'x', 'y'
    write (unit, '(t3, a)') 'z'
    write (unit, '(a)', advance='no') 'last'
    rewind unit
    do i = 1, 14
      piece = '????'
      read (unit, '(a)', advance='no', size=count, iostat=status) piece
      print *, status, count, piece
      if (is_iostat_end(status)) exit
    end do
    rewind unit
    read (unit, '(a2)', advance='no') piece
    read (unit, *) piece
    read (unit, '(2x, i3)', advance='no') i
    read (unit, '(i9)', advance='no', eor=20) count
    print *, 'not reached'
20  print *, piece, i, count
    read (unit, '(a9)', pad='no', iostat=status, iomsg=message) piece
    call report('no padding')
    close (unit)
    write (*, '(a)', advance='no') 'one'
    print *, 'line'
  end subroutine

  subroutine unformatted_records
    type(particle) :: cloud(3), one
    real :: grid(300, 200), back(300, 200)
    integer :: i, n, k(4)
    cloud = [(particle(i, [i, -i], 'abc', i > 1, cmplx(i, 1)), i=1, 3)]
    grid = reshape([(real(i), i=1, 60000)], shape(grid))
    open (30, file='records.bin', form='unformatted')
    write (30) 3, cloud
    write (30)
    write (30) grid, grid(1:300:7, 200:1:-3)
    write (30) 'tail', [1, 2, 3] * 2, grid([5, 3], 2)
    rewind 30
    read (30) n, (cloud(i), i=n, 1, -1)
    print *, cloud
    read (30, iostat=status, iomsg=message) n
    call report('empty record')
    rewind 30
    read (30) n, one
    read (30)
    read (30) back
    read (30) one%name
    print *, all(back == grid), one
    backspace 30
    backspace 30
    read (30) back(1:2, 1)
    read (30) n, k([3, 1, 2])
    print *, back(1:2, 1), k(1:3)
    read (30, iostat=status, iomsg=message) n
    call report('end')
    close (30)
    open (30, file='swapped.bin', form='unformatted', convert='big_endian')
    write (30) cloud, grid(:, 1:9), 1_2
    write (30) 7_8
    backspace 30
    backspace 30
    read (30) one
    print *, one
    close (30)
    inquire (iolength=n) cloud, grid(1:4, :), 'abc'
    print *, n
  end subroutine

  subroutine direct_records
    integer :: i, k(3), next
    character(6) :: word
    open (40, file='direct.bin', access='direct', recl=12)
    write (40, rec=4) 4, 44
    write (40, rec=1) 1, 11, 111
    write (40, rec=20000) 2
    read (40, rec=4) k
    inquire (40, nextrec=next)
    print *, k, next
    read (40, rec=1, iostat=status, iomsg=message) k, k
    call report('too much')
    read (40, rec=30000, iostat=status, iomsg=message) k
    call report('missing')
    read (40, rec=0, iostat=status, iomsg=message) k
    call report('zero')
    close (40)
    open (40, status='scratch', access='direct', recl=12)
    write (40, rec=1, iostat=status, iomsg=message) k, k
    call report('too long')
    close (40)
    open (40, file='direct.txt', access='direct', form='formatted', recl=8)
    write (40, '(i4)', rec=1) (i, i=1, 3)
    write (40, '(a)', rec=2) 'second'
    read (40, '(a/i4)', rec=2) word, i
    inquire (40, nextrec=next)
    print *, word, i, next
    write (40, '(a)', rec=1, iostat=status, iomsg=message) 'far too long'
    call report('too long')
    read (40, '(a)', rec=9, iostat=status, iomsg=message) word
    call report('missing')
    close (40, status='delete')
  end subroutine

  subroutine streams
    integer :: place, i, size
    character(5) :: word
    open (50, file='stream.bin', access='stream')
    write (50) 'hello', 1, 2d0
    inquire (50, pos=place, size=size)
    write (50, pos=3) 'XY'
    write (50, pos=30) 9
    read (50, pos=1) word, i
    print *, place, size, word, i
    read (50, pos=32, iostat=status, iomsg=message) i
    call report('short')
    read (50, pos=30) i
    close (50)
    open (50, file='stream.txt', access='stream', form='formatted')
    write (50, '(a)') 'first'
    inquire (50, pos=place)
    write (50, '(a)') 'two' // new_line('a') // 'lines'
    write (50, '(i3)', advance='no') i
    read (50, '(a)', pos=place) word
    print *, place, word
    read (50, '(a2)', advance='no') word
    inquire (50, pos=place)
    print *, place, word
    write (50, '(a)', pos=7) 'cut'
    write (50, '(a)', advance='no') 'open'
    close (50)
  end subroutine

  subroutine failures
    integer :: unit, i
    real :: x
    character(4) :: small, lines(2)
    character(20) :: choice
    open (newunit=unit, file='absent.txt', status='old', iostat=status, iomsg=message)
    call report('old')
    open (newunit=unit, file='text.txt', status='new', iostat=status, iomsg=message)
    call report('new')
    open (newunit=unit, file='.', iostat=status, iomsg=message)
    call report('folder')
    open (60, file='text.txt', action='read')
    write (60, *, iostat=status, iomsg=message) 1
    call report('read only')
    read (60, iostat=status, iomsg=message) i
    call report('no format')
    read (60, '(a)', rec=1, iostat=status, iomsg=message) small
    call report('rec')
    open (61, file='./text.txt', iostat=status, iomsg=message)
    call report('twice')
    open (60, access='direct', recl=4, iostat=status, iomsg=message)
    call report('change')
    open (60, file='other.txt', action='write')
    read (60, *, iostat=status, iomsg=message) i
    call report('write only')
    choice = 'sideways'
    open (62, file='x.txt', access=choice, iostat=status, iomsg=message)
    call report('choice')
    i = -77
    write (i, *, iostat=status, iomsg=message) 1
    call report('negative')
    backspace (63, iostat=status, iomsg=message)
    call report('backspace')
    rewind (63, iostat=status, iomsg=message)
    call report('rewind')
    flush (63, iostat=status, iomsg=message)
    call report('flush')
    close (63, iostat=status, iomsg=message)
    call report('close')
    write (small, '(i5)', iostat=status, iomsg=message) 1
    call report('internal record')
    write (lines, '(i2)', iostat=status, iomsg=message) 1, 2, 3
    call report('internal file')
    small = '1.x'
    read (small, *, iostat=status, iomsg=message) x
    call report('real')
    read (small, *, iostat=status, iomsg=message) i
    call report('integer')
    read (small, '(f4.0)', iostat=status, iomsg=message) x
    call report('field')
    read (small, '(i4)', err=30) i
    print *, 'not reached'
30  choice = '(i4)'
    write (small, choice, iostat=status, iomsg=message) 1.5
    message = message(:index(message, new_line('a')) - 1)
    call report('mismatch')
    choice = '("a")'
    write (lines, choice, iostat=status, iomsg=message) 1
    call report('no data')
    choice = '(i4'
    write (small, choice, iostat=status) 1
    call report('format')
  end subroutine

  subroutine questions
    integer :: unit
    open (70, file='asked.txt', blank='zero', encoding='utf-8')
    call ask(70)
    write (70, *) 1
    write (70, *) 2
    call ask(70)
    backspace 70
    call ask(70)
    open (71, status='scratch', access='stream', action='readwrite')
    call ask(71)
    open (72, file='direct.bin', access='direct', recl=12, action='read')
    call ask(72)
    open (newunit=unit, file='text.txt', position='append', action='write', delim='apostrophe')
    call ask(unit)
    call ask(99)
    call ask(-99)
    call ask_file('asked.txt')
    call ask_file('records.bin')
    call ask_file('absent.txt')
  end subroutine

  subroutine ask(unit)
    integer, intent(in) :: unit
    character(20) :: w(22)
    logical :: exist, opened, named
    integer :: number, recl, size, i
    w = '?'
    inquire (unit, exist=exist, opened=opened, named=named, number=number, recl=recl, size=size, name=w(1), &
      access=w(2), action=w(3), blank=w(4), decimal=w(5), delim=w(6), direct=w(7), encoding=w(8), form=w(9), &
      formatted=w(9), pad=w(11), position=w(12), read=w(13), readwrite=w(14), round=w(15), sequential=w(16), &
      sign=w(17), stream=w(18), unformatted=w(19), write=w(20), asynchronous=w(21))
    print '(3l2, 3(1x, i0), *(1x, a))', exist, opened, named, number, recl, size, (trim(w(i)), i=1, 21)
  end subroutine

  subroutine ask_file(file)
    character(*), intent(in) :: file
    character(20) :: w(9)
    logical :: exist, opened, named
    integer :: number, size, i
    w = '?'
    inquire (file=file, exist=exist, opened=opened, named=named, number=number, size=size, name=w(1), access=w(2), &
      read=w(3), write=w(4), readwrite=w(5), sequential=w(6), formatted=w(7), form=w(8), position=w(9))
    print '(3l2, 2(1x, i0), *(1x, a))', exist, opened, named, number, size, (trim(w(i)), i=1, 9)
  end subroutine
end program
