! Each case is three lines: a direction and a type, a format, and either the bits to write or the text to read.
program conversions
  implicit none
  character(400) :: head, form, text
  character(1200) :: record
  integer :: status
  integer(8) :: bits

  do
    read (*, '(a)', iostat=status) head, form, text
    if (status /= 0) exit
    if (head(1:1) == 'w') then
      read (text, '(z16)') bits
      call show(head(2:3))
    else
      call take(head(2:3), trim(text))
    end if
  end do

contains

  subroutine show(kind)
    character(2), intent(in) :: kind
    real(4) :: single
    real(8) :: double
    single = transfer(bits, single)
    double = transfer(bits, double)
    if (form == '*') then
      if (kind == 'r4') write (record, *, iostat=status) single, cmplx(single, -single), '|'
      if (kind == 'r8') write (record, *, iostat=status) double, cmplx(1, double, 8), '|'
      if (kind == 'i4') write (record, *, iostat=status) int(bits, 1), int(bits, 2), int(bits, 4), bits, '|'
    else
      if (kind == 'r4') write (record, form, iostat=status) single, '|'
      if (kind == 'r8') write (record, form, iostat=status) double, '|'
      if (kind == 'i1') write (record, form, iostat=status) int(bits, 1), '|'
      if (kind == 'i4') write (record, form, iostat=status) int(bits, 4), '|'
      if (kind == 'i8') write (record, form, iostat=status) bits, '|'
      if (kind == 'l4') write (record, form, iostat=status) btest(bits, 0), '|'
      if (kind == 'ch') write (record, form, iostat=status) text(1:mod(bits, 8_8)), '|'
    end if
    if (status /= 0) record = ''
    print '(i0, 1x, a)', status, trim(record)
  end subroutine

  subroutine take(kind, line)
    character(2), intent(in) :: kind
    character(*), intent(in) :: line
    character(len(line) + 1) :: padded
    real(4) :: singles(3)
    real(8) :: doubles(3)
    complex(4) :: pairs(3)
    integer(1) :: bytes(3)
    integer(8) :: longs(3)
    logical :: truths(3)
    character(4) :: words(3)
    padded = line
    singles = 7; doubles = 7; pairs = 7; bytes = 7; longs = 7; truths = .true.; words = '????'
    if (form == '*') then
      if (kind == 'r4') read (padded, *, iostat=status) singles
      if (kind == 'r8') read (padded, *, iostat=status) doubles
      if (kind == 'c4') read (padded, *, iostat=status) pairs
      if (kind == 'i1') read (padded, *, iostat=status) bytes
      if (kind == 'i8') read (padded, *, iostat=status) longs
      if (kind == 'l4') read (padded, *, iostat=status) truths
      if (kind == 'ch') read (padded, *, iostat=status) words
    else
      if (kind == 'r4') read (padded, form, iostat=status) singles(1)
      if (kind == 'r8') read (padded, form, iostat=status) doubles(1)
      if (kind == 'i1') read (padded, form, iostat=status) bytes(1:2)
      if (kind == 'i8') read (padded, form, iostat=status) longs(1:2)
      if (kind == 'l4') read (padded, form, iostat=status) truths(1)
      if (kind == 'ch') read (padded, form, iostat=status) words
    end if
    record = ''
    if (kind == 'r4') write (record, '(3z9)') transfer(singles, [0])
    if (kind == 'r8') write (record, '(3z17)') transfer(doubles, longs)
    if (kind == 'c4') write (record, *) pairs
    if (kind == 'i1') write (record, *) bytes
    if (kind == 'i8') write (record, *) longs
    if (kind == 'l4') write (record, *) truths
    if (kind == 'ch') write (record, '(3(a, "|"))') words
    if (status > 0) record = ''
    print '(i0, 1x, a)', status, trim(record)
  end subroutine
end program
