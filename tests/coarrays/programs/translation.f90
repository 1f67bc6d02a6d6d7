! The corners of translating coarrays to calls: statements that need others around them, and scopes that end.
module shapes
  use, intrinsic :: iso_fortran_env, only: int64, event_type, team_type, stat_failed_image
  implicit none
  private
  public :: point, bag, grid, ledger, finals, tally, neighbour, event_type, team_type, stat_failed_image, scratch_in_team
  public :: has_scratch, corner, shadowed
  type :: point
    integer :: id = -1
    real(8) :: at(2) = 0
  contains
    procedure :: norm
  end type
  type :: bag
    character(len=:), allocatable :: name
    type(point), allocatable :: points(:)
    integer, allocatable :: table(:, :)
  end type
  type :: grid
    private
    real, allocatable :: cells(:)[:]
  contains
    procedure :: fill
  end type
  type :: ledger
    integer :: total = 7
  contains
    final :: close_ledger
  end type
  integer :: finals = 0
  integer, allocatable :: scratch[:]
contains
  integer function norm(self)
    class(point), intent(in) :: self
    norm = nint(sum(self%at))
  end function

  integer function fill(self)
    class(grid), intent(inout) :: self
    allocate (self%cells(3)[*], source=real(this_image()))
    fill = nint(self%cells(2)[num_images()])
  end function

  subroutine close_ledger(self)
    type(ledger), intent(inout) :: self
    finals = finals + self%total
  end subroutine

  ! Its saved coarray has its value on an image that never calls it.
  integer function tally(image)
    integer, intent(in) :: image
    integer, parameter :: wide = int64, n = 3
    type :: pair
      integer(wide) :: a = 4, b = 5
    end type
    integer(wide), save :: counts(0:n)[*] = [1, 2, 3, 4]
    type(pair), save :: both[*]
    integer :: copy(size(counts))
    copy = int(counts(:)[image])
    tally = sum(copy) + int(both[image]%b) + lbound(counts, 1)
  end function

  pure integer function neighbour(values, width)
    integer, intent(in) :: width, values(:)[width, 0:*]
    integer :: spare(num_images())
    spare = values(size(values))[1, 0]
    neighbour = sum(spare)
  end function

  pure integer function corner(bags, image)
    type(bag), intent(in) :: bags(:)[*]
    integer, intent(in) :: image
    corner = bags(2)[image]%table(1, 0)
  end function

  ! Its names hide intrinsics that the translation uses.
  integer function shadowed(size)
    integer, intent(in) :: size
    integer :: shape(2), int
    real, allocatable :: work(:, :)[:]
    shape = [size, 2]
    int = 1
    allocate (work(shape(1), 0:shape(2))[*])
    if (this_image() == 1) work(:, :)[num_images()] = size
    sync all
    shadowed = nint(sum(work(:size, int)[num_images()]))
  end function

  subroutine scratch_in_team()
    allocate (scratch[*])
  end subroutine

  logical function has_scratch()
    has_scratch = allocated(scratch)
  end function
end module

program translation
  use shapes, renamed_event => event_type
  implicit none
  interface
    integer function external_count(x)
      integer :: x[*]
    end function
  end interface
  type(point) :: points(3)[*], own(2), one
  type(bag) :: bags(2)[*], copy, spread(2)
  type(renamed_event) :: ready[*]
  type(team_type) :: everyone
  class(point), allocatable :: any_point[:]
  character(len=:), allocatable :: text[:]
  integer, allocatable :: list(:), later[:]
  integer :: x, a, me, np, i, k
  integer(2) :: short
  codimension :: x[*]
  dimension a(5)[*]
  character(len=4) :: digits

  me = this_image(); np = num_images(); x = me; a = [(10*me + i, i=1, 5)]
  points = [(point(100*me + i, [me, i]), i=1, 3)]
  bags(2)%name = repeat('n', me)
  bags(2)%points = points(:me)
  allocate (bags(2)%table(0:1, -me:0), source=me)
  sync all (stat=short)
  call check(short == 0 .and. stat_failed_image /= 0)
  call check(external_count(x) == 1 + np)
  if (me == 1) call check(tally(np) == 15)
  call check(neighbour(a, 2) == 15*np)

  own = points(3:1:-2)[np]
  one = points(2)[1]
  call check(all(own%id == 100*np + [3, 1]) .and. one%id == 102 .and. points(3)[np]%norm() == np + 3)
  call check(all(nint(points(:)[np]%at(2)) == [1, 2, 3]))
  copy = bags(2)[np]
  call check(copy%name == repeat('n', np) .and. size(copy%points) == np .and. lbound(copy%table, 2) == -np)
  call check(all([(len(bags(2)[i]%name) + bags(2)[i]%points(i)%id, i=1, np)] == [(102*i, i=1, np)]))
  allocate (copy%table(1, 1), stat=k)
  deallocate (copy%table)
  copy%table = bags(2)[np]%table
  call check(all(lbound(copy%table) == [0, -np]))
  if (me == np) spread(2) = bags(2)
  call co_broadcast(spread, np)
  call check(.not. allocated(spread(1)%name) .and. spread(2)%name == copy%name .and. spread(2)%points(1)%id == 100*np + 1)

  do concurrent (i=1:2)
    own(i)%id = size(bags(2)[np]%points) + i
  end do
  call check(all(own%id == np + [1, 2]) .and. corner(bags, np) == np)
  call check(shadowed(3) == 9)

  k = 0
  choice: if (allocated(bags(1)[1]%name)) then
    k = -1
  else if (size(bags(2)[np]%points) == 0) then choice
    k = -2
  else if (bags(2)[np]%table(1, 0) == np) then
    do while (k < size(bags(2)[np]%points))
      k = k + 1
    end do
  else choice
    k = -3
  end if choice
  i = 1
  if (x[np, stat=i] == np) k = k + i
  select case (bags(2)[1]%table(0, 0))
  case (1)
    call check(k == np)
  case default
    call check(.false.)
  end select
  sync all

  ! Arguments and input items on another image are put back.
  k = modulo(me, np) + 1
  i = 1
  call double(a(i:next():2)[k], i)
  digits = '42'
  read (digits, *) a(2)[k]
  points(1:2)[k] = point(me, [0, 0])
  do 10 i = 4, 5
10 a(i)[k] = -i
  sync all
  call check(all(a == [20*me + 2, 42, 20*me + 6, -4, -5]) .and. points(2)%id == modulo(me - 2, np) + 1)

  do i = 1, 3
    block
      type(ledger), allocatable :: book[:]
      type(grid) :: mesh
      allocate (book[*])
      call check(book[np]%total == 7 .and. mesh%fill() == np)
      if (i == 1) cycle
      if (i == 2) go to 20
    end block
20  continue
  end do
  call check(finals == 21)

  allocate (any_point[*], source=point(me, [1, 1]))
  allocate (character(len=np + 1) :: text[*])
  text(:) = repeat(achar(48 + me), np + 1)
  sync all
  call check(any_point[np]%id == np .and. text[1] == repeat('1', np + 1))

  form team (1, everyone)
  named: change team (everyone, b[np:*] => a)
    call scratch_in_team()
    call check(has_scratch() .and. b(2)[np] == 42 .and. lcobound(b, 1) == np)
    if (me > 0) exit named
    call check(.false.)
  end team named
  allocate (later[*])
  call check(.not. has_scratch())

  call random_init(repeatable=.false., image_distinct=.false.)
  call check(spread_of_random() == 0)
  call random_init(repeatable=.true., image_distinct=.true.)
  call check(spread_of_random() > 0 .or. np == 1)

  event post (ready[1])
  if (me /= 1) go to 99
  event wait (ready, until_count=np)
  list = a(:)[1]
  print '(a, 1x, i0)', 'checked', np + size(list) - 5
  go to 99
contains
  subroutine check(holds)
    logical, intent(in) :: holds
    integer, save :: checks = 0
    checks = checks + 1
    if (.not. holds) error stop checks
  end subroutine

  subroutine double(values, first)
    integer :: values(:), first
    values = 2*values
    first = 2
  end subroutine

  integer function next()
    integer, save :: last = 0
    last = last + 3
    next = last
  end function

  real function spread_of_random() result(highest)
    real :: lowest
    call random_number(highest)
    lowest = highest
    call co_max(highest)
    call co_min(lowest)
    highest = highest - lowest
  end function
99 end program

integer function external_count(x)
  integer :: x[*]
  integer, save :: first[*] = 1
  external_count = first[1] + x[num_images()]
end function
