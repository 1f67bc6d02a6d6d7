! Whole-array work on strings and derived types, their reallocation, and `transfer`.
program strings_and_records
  use, intrinsic :: iso_c_binding
  implicit none
  type :: base
    integer :: id = 0
    real :: at(0:1) = 0
  end type
  type, extends(base) :: named
    character(:), allocatable :: name
    integer, allocatable :: scores(:)
  end type
  character(4) :: short(3) = ['a   ', ' bb ', 'ccc ']
  character(8) :: title
  character(:), allocatable :: words(:)
  type(base) :: points(3)
  type(named), allocatable :: people(:)
  class(base), allocatable :: some(:), more(:)
  complex :: z(2) = [(1, 2), (3, 4)]
  integer, target :: grid(6) = [1, 2, 3, 4, 5, 6]
  integer, pointer :: sheet(:, :), line(:)
  integer, allocatable, target :: kept(:)
  integer, allocatable :: copy(:), other(:)
  real, allocatable :: reals(:)
  logical, allocatable :: truths(:)
  integer :: i, n = 2

  words = short//'!'
  words = [words, repeat('x', len(words))]
  print '(i2,*(1x,a))', len(words), words, adjustl(words(:2)), adjustr(short), words(:)(2:n + 1), eoshift(short, 1)
  words = [character(n) :: 'long', words(2:3)]
  short(3:1:-1) = short
  short(:)(1:1) = words(n)(2:)
  print '(i2,*(1x,a))', len(words), words, short, cshift(short, 1), pack(short, short > 'bc'), merge(short, 'none', short > 'bc')
  print *, len(words), size(words), len_trim(short), index(short, 'b', back=.true.), scan(short, 'c'), verify(short, 'b')
  words = [(achar(96 + i)//repeat('-', n), i=1, 20)]
  print *, words(20), iachar(words(:2)(1:1)), len(words//short(1)), lge(words(:2), 'b'), size([(words(:i), i=1, 6)])

  forall (i=1:4) short(1)(i:i) = short(1)(5 - i:5 - i)
  title = 'reversed'
  forall (i=1:8) title(i:i) = title(9 - i:9 - i)
  print *, short(1), title, eoshift(short, -n, 'none')

  points%id = [1, 2, 3]
  points%at(1) = points(3:1:-1)%id
  points = cshift(points, 1)
  points(1)%at = points(2)%at(1:0:-1) + points(1)%at(1)
  z%im = z(2:1:-1)%re
  print *, points%id, nint(points%at(0)), nint(points%at(1)), nint(z%im), lbound(points(1)%at), lbound(points%id)

  allocate (people(0))
  do i = 1, 4
    people = [people, named(i, [1., 2.]*i, repeat('n', i), grid(:i)**2)]
  end do
  people(2:) = people(:3)
  people = pack(people, people%id /= 2)
  people(1)%scores = [people(1)%scores, people(3)%scores]
  print *, people%id, (people(i)%name, people(i)%scores, i=1, size(people))

  allocate (more, source=people(2:))
  allocate (some, source=points(:2))
  print *, some%id, more%id, same_type_as(some, more), extends_type_of(more, some)

  allocate (copy, other, source=grid(2:4)*2)
  deallocate (other)
  allocate (other(0:2), source=copy(3:1:-1), stat=i)
  truths = copy > 4
  kept = [0]
  call move_alloc(other, kept)
  other = kept
  reals = other
  print *, lbound(reals)
  deallocate (reals)
  reals = real(other)
  where (copy > 99) copy = 1/(n - 2)
  print *, lbound(reals)
  kept = grid
  line => kept
  kept = kept(6:1:-1) + line
  print *, copy, other, lbound(other), truths, line, associated(line, kept), associated(line, kept(2:)), is_contiguous(grid(::2))
  associate (twice => 2*grid(:n), picked => grid([5, 1]), part => grid(2::2))
    part = part(3:1:-1) + twice(2)
    print *, twice, picked, grid
  end associate

  call c_f_pointer(c_loc(grid), sheet, [n, 3])
  grid(2:4) = sheet(1, :)
  print *, grid, shape(sheet), c_associated(c_loc(grid), c_loc(grid(1))), c_associated(c_null_ptr), c_sizeof(grid)
  print *, transfer(z(1)%re, 0), transfer(1.0, 0), transfer(short(:2), 0_2, 3), transfer(grid(:2), 0_8), size(transfer(grid, z))
  print *, transfer(words(:2), repeat(' ', 2*n)), transfer(words(3), ['a']), transfer([int(z'64636261')], 'abcd')
  points(:2) = transfer(transfer(points(2:), [0_1]), points)
  print *, points%id, transfer(n > 1, 0)
end program
