! Defined input and output: bound and unbound procedures, arrays, components, and failures.
module quantities
  implicit none
  type length
    real :: metres = 0
  contains
    procedure :: show, take
    generic :: write(formatted) => show
    generic :: read(formatted) => take
  end type
  type, extends(length) :: height
  contains
    procedure :: show => show_height
  end type
  type series
    integer, allocatable :: values(:)
  end type
  type box
    integer :: label
    type(length) :: width, depth
  end type
  interface write(unformatted)
    module procedure save_series
  end interface
  interface read(unformatted)
    module procedure load_series
  end interface
contains
  subroutine show(self, unit, iotype, v_list, iostat, iomsg)
    class(length), intent(in) :: self
    integer, intent(in) :: unit, v_list(:)
    character(*), intent(in) :: iotype
    integer, intent(out) :: iostat
    character(*), intent(inout) :: iomsg
    write (unit, '(f5.1, "m ", a, *(1x, i0))', iostat=iostat, iomsg=iomsg) self%metres, iotype, v_list
    if (self%metres >= 0) return
    iostat = 77
    iomsg = 'negative length'
  end subroutine

  subroutine show_height(self, unit, iotype, v_list, iostat, iomsg)
    class(height), intent(in) :: self
    integer, intent(in) :: unit, v_list(:)
    character(*), intent(in) :: iotype
    integer, intent(out) :: iostat
    character(*), intent(inout) :: iomsg
    write (unit, '("up", dt"inner")', iostat=iostat, iomsg=iomsg) self%length
  end subroutine

  subroutine take(self, unit, iotype, v_list, iostat, iomsg)
    class(length), intent(inout) :: self
    integer, intent(in) :: unit, v_list(:)
    character(*), intent(in) :: iotype
    integer, intent(out) :: iostat
    character(*), intent(inout) :: iomsg
    character :: suffix
    read (unit, '(f4.0, a)', iostat=iostat, iomsg=iomsg) self%metres, suffix
    if (suffix == 'k') self%metres = self%metres * 1000
  end subroutine

  subroutine save_series(self, unit, iostat, iomsg)
    class(series), intent(in) :: self
    integer, intent(in) :: unit
    integer, intent(out) :: iostat
    character(*), intent(inout) :: iomsg
    write (unit, iostat=iostat) size(self%values)
    write (unit, iostat=iostat) self%values
  end subroutine

  subroutine load_series(self, unit, iostat, iomsg)
    class(series), intent(inout) :: self
    integer, intent(in) :: unit
    integer, intent(out) :: iostat
    character(*), intent(inout) :: iomsg
    integer :: count
    read (unit, iostat=iostat) count
    allocate (self%values(count))
    read (unit, iostat=iostat) self%values
  end subroutine
end module

program defined
  use quantities
  implicit none
  class(length), allocatable :: any
  type(length) :: pair(2)
  type(box) :: crate
  type(series) :: saved, loaded
  character(60) :: text, message
  integer :: status, before, after
  any = height(3)
  print *, 1, length(2), 'end'
  print '(dt, "|", dt"a""b"(3, 4), "|", i2)', any, length(5), 6
  crate = box(7, length(8), length(9))
  print '(i2, 2dt)', crate
  text = ' 4 1.5k 2.5m 5'
  read (text, '(i2, 2dt, i2)') before, pair, after
  write (text, '(2(dt, :, ";"))') pair(2:1:-1)
  print *, before, after, pair%metres, text
  write (text, '(dt)', iostat=status, iomsg=message) length(-1)
  print *, status, message
  saved%values = [1, 2, 3]
  open (10, file='series.bin', form='unformatted')
  write (10) 11, saved, 12
  rewind 10
  read (10) before, loaded, after
  print *, before, loaded%values, after
end program
