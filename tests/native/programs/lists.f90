! gfortran miscopies a type with an allocatable component of its own type, so this program checks itself.
module lists
  implicit none
  type :: node
    integer :: value = 0
    type(node), allocatable :: next
  end type
contains
  function chain(n) result(first)
    integer, intent(in) :: n
    type(node) :: first
    integer :: i
    do i = 1, n
      first = node(i, first)
    end do
  end function
  recursive integer function digits_of(list) result(found)
    type(node), intent(in) :: list
    found = list%value
    if (allocated(list%next)) found = found + 10*digits_of(list%next)
  end function
end module
program recursive_types
  use lists
  implicit none
  type(node) :: a, b
  type(node), allocatable :: c
  class(*), allocatable, target :: held
  class(*), pointer :: alias
  a = chain(4)
  b = a
  b%next%next%value = 9
  if (digits_of(a) /= 1234 .or. digits_of(b) /= 1934) error stop 1
  a = a%next%next
  if (digits_of(a) /= 12) error stop 2
  b%next = b
  if (digits_of(b) /= 19344) error stop 3
  c = b%next%next
  call move_alloc(c, a%next)
  if (digits_of(a) /= 1932 .or. allocated(c)) error stop 4
  held = a
  alias => held
  held = b
  select type (alias)
  type is (node)
    print '(i0)', digits_of(alias)
  end select
end program
