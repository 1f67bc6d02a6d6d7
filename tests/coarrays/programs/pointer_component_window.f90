! An object with a coarray component exposes an ordinary array through a pointer component and fills its ghost cells.
module exchange
  implicit none
  type :: window
    integer, pointer :: values(:) => null()
  end type window
  type :: ghost_map
    integer :: owned
    type(window), allocatable :: box[:]
  contains
    procedure :: gather
  end type ghost_map
contains
  subroutine gather(self, local)
    class(ghost_map), intent(inout) :: self
    integer, intent(inout), target :: local(:)
    integer :: right
    right = modulo(this_image(), num_images()) + 1
    self%box%values => local
    sync all
    local(self%owned + 1:) = self%box[right]%values(2:1:-1)
    sync all
    self%box[right]%values(3) = -this_image()
    sync all
    nullify (self%box%values)
  end subroutine gather
end module exchange

program pointer_component_window
  use exchange
  implicit none
  type(ghost_map), save :: map
  integer, allocatable, target :: field(:)
  integer :: i, total

  map%owned = 3 + this_image()
  allocate (map%box[*])
  field = [(10*this_image() + i, i=1, map%owned), 0, 0]
  call map%gather(field)
  total = sum(field)
  call co_sum(total)
  if (this_image() == 1) then
    print '(a,*(1x,i0))', 'field', field
    print '(a,1x,i0)', 'total', total
  end if
end program pointer_component_window
