module things
  implicit none
  type :: node
    integer :: value = -1
    integer, allocatable :: rest(:)
  end type
  type :: bag
    real :: weights(0:2) = [1, 2, 3]
    integer, allocatable :: items(:, :)
    character(:), allocatable :: names(:)
    type(node) :: heads(2)
    integer, pointer :: seen => null()
  end type
  type :: shape
    integer :: id = 7
  contains
    procedure :: area => no_area
  end type
  type, extends(shape) :: polygon
    real, allocatable :: sides(:)
  contains
    procedure :: area => perimeter
  end type
  type, extends(polygon) :: named
    character(:), allocatable :: name
    integer :: colour = 3
  end type
  type :: holder
    class(shape), allocatable :: one, many(:)
  end type
contains
  real function no_area(self)
    class(shape), intent(in) :: self
    no_area = -self%id
  end function
  real function perimeter(self)
    class(polygon), intent(in) :: self
    perimeter = 0
    if (allocated(self%sides)) perimeter = sum(self%sides)
  end function
  function chain(n) result(first)
    integer, intent(in) :: n
    type(node) :: first
    integer :: i
    first = node(n, [(i, i=1, n)])
  end function
  integer function total(list)
    type(node), intent(in) :: list
    total = list%value + sum(list%rest)
  end function
  function made(n) result(s)
    integer, intent(in) :: n
    class(shape), allocatable :: s
    if (n == 0) then
      allocate (s)
    else
      allocate (s, source=named(n, [real :: n, 2*n], 'made'))
    end if
  end function
  subroutine reset(s, b)
    class(shape), intent(out) :: s
    type(bag), intent(out), optional :: b(:)
  end subroutine
  subroutine describe(x)
    class(*), intent(in) :: x
    select type (x)
    type is (integer)
      print '(a,i4)', 'integer', x
    type is (real(8))
      print '(a,f6.2)', 'double', x
    type is (character(*))
      print '(2a)', 'text ', x
    type is (named)
      print '(2a,i3)', 'named ', x%name, x%colour
    class is (shape)
      print '(a,f7.1)', 'shape', x%area()
    class default
      print '(a)', 'something else'
    end select
  end subroutine
  subroutine leave_early(n)
    integer, intent(in) :: n
    integer :: i
    type(bag) :: outer
    allocate (outer%items(n, n))
    rows: do i = 1, 5
      block
        real :: work(1000*n)
        type(node) :: inner
        inner = chain(i)
        work = i
        if (i == 1) cycle rows
        if (i == n) exit rows
        if (i == n - 2) goto 10
        if (work(n) > 4) return
      end block
    end do rows
10  print '(a,i2)', 'left at', i
  end subroutine
  subroutine copies
    type(bag) :: a, b(3)
    type(node) :: list
    integer, target :: counter = 5
    integer :: status
    character(60) :: message
    list = chain(4)
    list = list
    a = bag(items=reshape([1, 2, 3, 4], [2, 2]), heads=[list, chain(2)], seen=counter)
    a%names = ['ab', 'cd']
    b = a
    a%items = 0
    a%heads(1)%rest(2) = 100
    b(2)%names(1) = 'zz'
    b(1:2) = b(2:3)
    print '(*(i4))', b(1)%items, total(a%heads(1)), total(b(3)%heads(1)), b(2)%seen, lbound(b(1)%weights)
    print '(*(a3))', b(1)%names, b(2)%names, a%names
    allocate (a%items(1, 1), stat=status)
    print '(l2)', status /= 0
    deallocate (a%items)
    message = 'untouched'
    deallocate (a%items, stat=status, errmsg=message)
    print '(i2,1x,a)', status, trim(message)
    allocate (a%items(2_8**40, 2_8**40), stat=status)
    print '(2l2)', status /= 0, allocated(a%items)
  end subroutine
  subroutine classes
    type(holder) :: h, g
    type(bag) :: b(2)
    class(shape), allocatable :: s, row(:)
    class(shape), pointer :: p
    class(*), allocatable :: anything
    integer :: i
    s = made(2)
    call describe(s)
    allocate (row(0:2), source=s)
    allocate (h%one, mold=s)
    allocate (h%many, source=row(0:2:2))
    g = h
    print '(*(f7.1))', (row(i)%area(), i=0, 2), g%one%area(), g%many(2)%area()
    call reset(row(1))
    allocate (b(2)%items(3, 3))
    call reset(s, b)
    print '(2f7.1,i3,l2)', row(1)%area(), row(2)%area(), s%id, allocated(b(2)%items)
    s = made(0)
    print '(4l2)', same_type_as(s, g%one), extends_type_of(g%one, s), extends_type_of(s, row), same_type_as(row, g%many)
    allocate (polygon :: p)
    call describe(p)
    deallocate (p)
    anything = 3
    call describe(anything)
    anything = 2.5d0
    call describe(anything)
    deallocate (anything)
    allocate (anything, source='some'//' words')
    call describe(anything)
    anything = row(0)
    call describe(anything)
    call describe(1.0)
    call describe(shape(4))
  end subroutine
end module
module endings
  implicit none
  type :: base
    integer :: id = 0
  contains
    final :: end_base, end_bases
  end type
  type :: part
    integer :: id = 0
  contains
    final :: end_part
  end type
  type, extends(base) :: whole
    type(part) :: piece
  contains
    final :: end_whole
  end type
contains
  subroutine end_base(x)
    type(base), intent(inout) :: x
    print '(a,i3)', 'base', x%id
  end subroutine
  subroutine end_bases(x)
    type(base), intent(inout) :: x(:)
    print '(a,*(i3))', 'bases', x%id
  end subroutine
  impure elemental subroutine end_part(x)
    type(part), intent(inout) :: x
    print '(a,i3)', 'part', x%id
  end subroutine
  subroutine end_whole(x)
    type(whole), intent(inout) :: x
    print '(a,i3)', 'whole', x%id
  end subroutine
  subroutine renew(x)
    type(whole), intent(out) :: x
    print '(a,i3)', 'renewed', x%id
  end subroutine
  subroutine finals
    class(base), allocatable :: one, many(:)
    type(part), allocatable :: parts(:)
    type(whole) :: w
    allocate (whole :: one)
    allocate (many(2), parts(2))
    one%id = 1
    many%id = [2, 3]
    parts%id = [4, 5]
    w%id = 6
    deallocate (one, many, parts)
    call renew(w)
    w%id = 8
  end subroutine
end module
program objects
  use things
  use endings
  implicit none
  type(node) :: kept
  integer :: n
  kept = chain(3)
  print '(i3)', total(kept)
  do n = 2, 8, 2
    call leave_early(n)
  end do
  call copies
  call classes
  call finals
end program
