! Trees of pointers, growing arrays, automatic arrays and deep copies.
module containers
  implicit none
  type :: tree
    type(tree), pointer :: left => null(), right => null()
  end type
  type :: profile
    character(:), allocatable :: name
    real(8), allocatable :: levels(:)
  end type
contains
  recursive function grown(depth) result(root)
    integer, intent(in) :: depth
    type(tree), pointer :: root
    allocate (root)
    if (depth == 0) return
    root%left => grown(depth - 1)
    root%right => grown(depth - 1)
  end function
  recursive integer function felled(root) result(nodes)
    type(tree), pointer, intent(inout) :: root
    nodes = 1
    if (associated(root%left)) nodes = 1 + felled(root%left) + felled(root%right)
    deallocate (root)
  end function
  function smoothed(given) result(made)
    type(profile), intent(in) :: given
    type(profile) :: made
    real(8) :: padded(0:size(given%levels) + 1)
    integer :: n
    n = size(given%levels)
    padded = [given%levels(1), given%levels, given%levels(n)]
    made%name = given%name
    made%levels = (padded(:n - 1) + padded(2:))/2
  end function
end module
program allocation
  use containers
  implicit none
  type(tree), pointer :: root
  type(profile) :: current, history(8)
  integer, allocatable :: list(:)
  integer :: step, i, nodes
  nodes = 0
  do step = 1, 200
    root => grown(14)
    nodes = nodes + felled(root)
  end do
  do step = 1, 20000
    list = [integer ::]
    do i = 1, 100
      list = [list, i + step]
    end do
    nodes = nodes + list(50)/100
  end do
  current = profile('temperature', [(280d0 - i*i, i=1, 24)])
  do step = 1, 1500000
    current = smoothed(current)
    history(mod(step, 8) + 1) = current
  end do
  print '(i0,es16.8)', nodes, sum(history(3)%levels)
end program
