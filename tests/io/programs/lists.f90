! Namelists, list-directed input over several records, format control, and statements inside statements.
program lists
  implicit none
  type point
    real :: x = 0
    integer :: tags(0:1) = 0
  end type
  type shape
    character(4) :: name = ''
    type(point) :: corners(2)
  end type
  integer :: status
  character(200) :: message

  call namelists
  call values_over_records
  call format_control
  call rare_forms
  call runs
  print '(a, 1x, a)', spelled(3), spelled(12)

contains

  recursive function spelled(n) result(text)
    integer, intent(in) :: n
    character(:), allocatable :: text
    character(60) :: buffer
    buffer = '.'
    if (n > 0) write (buffer, '(i0, "<", a)') n, spelled(n - 1)
    text = trim(buffer)
  end function

  subroutine runs(absent)
    integer, optional :: absent(:)
    integer :: a(0:3, 3), links(4), i, j, n
    character(40) :: text
    a = reshape([(i, i=1, 12)], [4, 3])
    print *, ((a(i, j), i=3, 0, -2), j=1, 3), i, j
    print *, ((a(i, j), j=1, 2), i=0, 1), ((a(i, j), i=0, j), j=1, 2), (a(i, i), i=1, 3), i
    print *, ((a(i, j), i=1, 2), j=2, 1), i, j, (absent(i), i=1, 0), i
    links = 1
    text = '2 3 4 5 6 7'
    read (text, *) n, (links(i), i=1, n), (a(links(1) - 1, j), j=1, size(a, 2))
    read (text, *) (a(a(0, 1), j), j=1, 2)
    print *, links, a, i, j
  end subroutine

  subroutine rare_forms
    real :: x(4), infinity
    logical :: flags(3)
    complex :: z(2)
    character(3) :: names(7)
    character(30) :: lines(4)
    integer :: n
    namelist /late/ x, infinity, flags
    namelist /bare/ names
    lines = [character(30) :: '&late x = 1, inf, infinity', '', '= 2 flags = t', 'true /']
    x = 0; flags = .false.
    read (lines, late)
    lines(1) = '(NaN(0x12), 2) (1, -nan(7))'
    read (lines(1), *) z
    print *, x, infinity, flags, z
    names = ['a', 'b', 'c', 'd', 'e', 'f', 'g']
    write (*, bare, delim='none')
    n = 7
    read (lines(2)(:len_trim(lines(2))), '(t3, i5, a)') n, names(1)
    print *, n, names(1)
    read (lines(2)(:0), '(i5)', pad='no', iostat=n) status
    print *, n
    print '(e0.10e3, 1x, e0.9e3, 1x, g0.14, 1x, g0.15, 1x, g0.23, 1x, g0.24)', [0.00314, 0.00314, 0.5, 0.5], 0.5d0, 0.5d0
    print '(2e12.3, e14.3e4)', 1e998_16, 1e999_16, 1e999_16
  end subroutine

  subroutine namelists
    integer :: n, grid(-1:1, 2), many(20), i
    integer(8) :: big
    real :: t, row(9)
    real(8), allocatable :: levels(:)
    complex :: z(3)
    logical :: f, flags(3)
    character(6) :: title, names(3)
    type(shape) :: figure
    type(point) :: points(2)
    character(40) :: lines(6)
    character(100) :: line
    namelist /setup/ n, grid, big, t, row, levels, z, f, flags, title, names, figure, points, many
    namelist /small/ n, title
    allocate (levels(0:2))
    n = 1; grid = 0; big = -5; t = 1e-9; row = 0; levels = 1; z = (1, 2); f = .false.; flags = .false.
    title = 'it''s'; names = 'a'; many = [(i, i=1, 20)]
    write (*, nml=setup)
    open (10, status='scratch')
    write (10, '(a)') 'Anything may come first. ! &setup n=99 /', '&setups n = 98 /', '&other n = 97 /', &
      ' &SetUp  ! a comment', '  N = 3, grid(0,1) = 4 5 , grid(:,2) = 2*7,', 'flags = f t f t=2.5 f=.true.', &
      'row(9:1:-4) = 1, 2, 3 row(2:4) = , 1*, inf', 'levels(1)', '= 1d100, z(2) = (3,', ' 4)', &
      'title = "ab', 'cd" names(2:3)(2:3) = ''xy'', ''/!'' names(1)(3:) = "end"', &
      'figure%name = ''tri'' figure%corners(2)%tags(0) = 6, figure%corners(1)%x = 1.5', &
      'points = 1, 2, 3, 4 big = 12345678901234', '/ ignored', '$small n = 8 $end', '&small n = 9', '&end'
    rewind 10
    read (10, nml=setup)
    write (*, setup)
    read (10, small)
    print small
    read (10, small)
    write (*, nml=small, delim='apostrophe', decimal='comma')
    write (*, nml=small, delim='none')
    read (10, small, iostat=status)
    print *, status
    rewind 10
    write (10, setup)
    rewind 10
    grid = 0; row = 0; names = ''; points = point(); z = 0
    read (10, setup)
    print *, grid, row, names, points, z
    write (line, small)
    lines = '-'
    write (lines, small)
    print '(a, "|")', line, lines
    n = 0
    read (lines, small)
    print *, n
    lines = [character(40) :: '&setup m = 1 /', '&setup n = 1 2 /', '&setup grid(2,1) = 1 /', '&setup n = 2*1 /', &
      '&setup n 1 /', '&setup n = 1']
    do i = 1, size(lines)
      message = ''
      read (lines(i), setup, iostat=status, iomsg=message)
      print *, status, trim(message)
    end do
  end subroutine

  subroutine values_over_records
    integer :: k(8), n, i
    character(12) :: word, rows(4)
    complex(8) :: z
    type(point) :: p
    open (11, status='scratch')
    write (11, '(a)') '1 2,', '', ',4', ', 2*5 2* 9', "'split", " text' (1.5", ',2) 3', '3 1 2 3 unread', '1,5;2;3'
    rewind 11
    k = -1
    read (11, *) k
    print *, k
    read (11, *) word, z
    read (11, *) n, k(1:n)
    read (11, *, decimal='comma') p
    print *, word, z, k, p
    rows = [character(12) :: '1', '', '2 3', '4']
    read (rows, *) k(1:4)
    read (rows(4:1:-3), '(i1)') (k(i), i=5, 6)
    print *, k(:6)
    write (rows(::2), '(a)') 'a', 'b'
    print *, rows
    print *
    print *, '', 1, '', '', .true., 'a', k(1:0), 'b', 2_1, 3_2, 4_8
  end subroutine

  subroutine format_control
    character(*), parameter :: named = '(2(a, :, ", "))'
    character(5) :: pieces(3) = ['(2i3,', '"|", ', 'f5.1)']
    character(20) :: built
    integer :: i
    print 10, (i, i=1, 9)
10  format ('head', 2 (i2, 2 (1x, i1)), 5hit's , 'x''y')
    print '(i2, 2(i3), " end")', (i, i=1, 6)
    print '(*(i0, :, ","))', (i, i=1, 30)
    print '(a, 2/, a/)', 'a', 'b'
    print named, 'a', 'b', 'c'
    print pieces, 1, 2, 3.0
    write (built, '("(", i0, "f6.2)")') 3
    print built, (1.0, 2.0), (3.0, 4.0)
    print '(1p2e12.3, f8.2, 0p, f8.2, sp, i3, s, i3)', 1.5, 2.5, 3.5, 4.5, 1, 2
    print '(t10, a, t2, a, tl9, a, 20x)', 'far', 'near', '<'
    print '(z8, 1x, a4, 1x, b0, 1x, l1, 1x, 3g9.2)', 1.0, 1684234849, 'a', .true., 5, .false., 'text'
    print '(a, 3x, a)', 'blank', ''
    print '(a, 2x, "")', 'blank'
  end subroutine
end program
