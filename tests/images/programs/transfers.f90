! Each way to read or write another image's data that has its own path over a network. It checks itself.
module shapes
  implicit none
  type :: point
    real(8) :: x = 0
    integer(2) :: tag = 0
  end type
  type :: twig
    integer, allocatable :: count
    real, allocatable :: weights(:, :)
  end type
  type :: tree
    type(twig) :: twigs(2)
    type(tree), allocatable :: children(:)
    character(:), allocatable :: name
  end type
  type :: watched
    integer :: value = 0
  contains
    final :: note_ending
  end type
  integer :: me, n, right, left, endings = 0
contains
  subroutine note_ending(it)
    type(watched), intent(inout) :: it
    endings = endings + 1
  end subroutine
  subroutine double(values)
    integer :: values(:)
    values = 2 * values
  end subroutine
  integer function next(counter)
    integer :: counter
    counter = counter + 1
    next = counter
  end function
  integer function value_of(it)
    type(watched), intent(in) :: it
    value_of = it%value
  end function
end module

program transfers
  use shapes
  implicit none
  me = this_image()
  n = num_images()
  right = modulo(me, n) + 1
  left = modulo(me - 2, n) + 1
  call elements
  call sections
  call masks
  call strings
  call records
  call arguments
  call more_than_the_cache
  sync all
  if (me == 1) print '(a, i0)', 'passed on ', n

contains

  subroutine elements
    integer(1), save :: tiny(3)[*]
    logical(2), save :: flags(4)[*]
    real, save :: single(9)[*]
    complex(8), save :: z(9)[*]
    integer, save :: row(5000)[*]
    integer :: i, order(3) = [7, 2, 5]
    tiny(2)[right] = int(-me, 1)
    flags([4, 1])[right] = [.true., .false.]
    single(order)[right] = me + order
    z(order)[right] = cmplx(me, order, 8)
    row = 0
    sync all
    if (tiny(2)[right] /= -me .or. any(flags([1, 4])[right] .neqv. [.false., .true.])) error stop 'small'
    if (any(single(order)[right] /= me + order) .or. any(z(order)[right]%im /= order)) error stop 'vectors'
    ! Single elements and whole sections see each other within a segment.
    row(10)[right] = 1
    if (sum(row(:)[right]) /= 1) error stop 'element, then section'
    if (row(11)[right] /= 0) error stop 'neighbour of an element'
    row(:)[right] = [(i, i=1, 5000)]
    if (row(11)[right] /= 11) error stop 'section, then element'
    row(1:5000:2)[right] = -[(i, i=1, 2500)]
    row(3)[right] = 77
    do i = 100, 5000
      row(i)[right] = row(i)[right] + 1
    end do
    sync all
    if (any(row(1:4) /= [-1, 2, 77, 4]) .or. any(row(4999:) /= [-2499, 5001])) error stop 'order of puts'
  end subroutine

  subroutine sections
    real(8), allocatable :: cube(:, :, :)[:], wanted(:, :, :), face(:, :)
    integer :: i
    allocate (cube(0:199, 70, 60)[*], wanted(0:199, 70, 60), face(70, 60))
    wanted(:, :, :) = reshape([(i, i=1, size(wanted))], shape(wanted))
    cube(:, :, :)[right] = wanted
    sync all
    if (any(cube /= wanted)) error stop 'block'
    face(:, :) = cube(7, :, :)[left]
    if (any(face /= wanted(7, :, :))) error stop 'face'
    face(70:1:-1, 1:20) = cube(198:60:-2, 3, 60:1:-3)[left]
    if (any(face(70:1:-1, 1:20) /= wanted(198:60:-2, 3, 60:1:-3))) error stop 'backwards'
    if (any(cube(5:9, 2:2, 8)[left] /= wanted(5:9, 2:2, 8)) .or. size(cube(9:5, :, :)[left]) /= 0) error stop 'short'
    sync all
    cube(0, :, :)[right] = -cube(199, :, :)
    cube(3:150:7, 70:1:-5, 2)[right] = 0.5
    cube(1:2, 5, :)[right] = cube(196:197, 6, :)[left]
    wanted(0, :, :) = -wanted(199, :, :)
    wanted(3:150:7, 70:1:-5, 2) = 0.5
    wanted(1:2, 5, :) = wanted(196:197, 6, :)
    sync all
    if (any(cube /= wanted)) error stop 'scattered'
    sync all
    cube(1:, 1, 1)[me] = cube(:198, 1, 1)
    if (any(cube(1:, 1, 1) /= wanted(:198, 1, 1))) error stop 'overlap'
  end subroutine

  subroutine masks
    integer, save :: a(8)[*], b(8)[*], from(64)[*]
    integer :: i, seen(8)
    a = [(i, i=1, 8)]
    b = 0
    sync all
    where (mod(a(:)[right], 2) == 0)
      a(:)[right] = 10 * a(:)[right]
    elsewhere
      b(:)[right] = me
    end where
    forall (i=1:8)
      a(i)[right] = a(9 - i)[right]
      seen(i) = a(i)[right]
    end forall
    forall (i=1:n) from(me)[i] = me
    sync all
    if (any(a /= [80, 7, 60, 5, 40, 3, 20, 1]) .or. any(seen /= a)) error stop 'where and forall'
    if (any(b /= left * [1, 0, 1, 0, 1, 0, 1, 0]) .or. any(from(:n) /= [(i, i=1, n)])) error stop 'masked'
  end subroutine

  subroutine strings
    character(6), save :: words(3)[*]
    character(:), allocatable :: long[:]
    character(12) :: line
    allocate (character(5000) :: long[*])
    words(:)[right] = 'ab'
    words(2)[right] (2:4) = 'wxyz'
    long[right] = repeat('z', me)
    sync all
    if (words(1)[left] /= 'ab' .or. any(words(2:)[left] /= ['awxy', 'ab  '])) error stop 'words'
    if (len_trim(long[right]) /= me .or. any(words([3, 2])[left] (1:2) /= ['ab', 'aw'])) error stop 'long'
    write (line, '(2a)') words(1:2)[right]
    if (line /= 'ab    awxy') error stop 'written'
  end subroutine

  subroutine records
    type(point), save :: points(600)[*]
    type(tree), save :: root[*]
    type(watched), save :: seen[*]
    type(tree) :: copy
    real, allocatable :: weights(:, :)
    integer :: i
    points(:)[right] = [(point(i, int(me, 2)), i=1, 600)]
    points(2:)[right]%tag = 9_2
    allocate (root%twigs(2)%weights(-1:0, me), source=real(me))
    allocate (root%children(2))
    allocate (root%children(2)%twigs(1)%count, source=me)
    root%children(1)%name = repeat('c', me)
    seen%value = me
    sync all
    if (sum(points(:)[right]%x) /= 180300 .or. any(points(1:2)%tag /= [left, 9])) error stop 'points'
    copy = root[right]
    weights = root[right]%twigs(2)%weights
    if (value_of(seen[right]) /= right .or. endings /= 0) error stop 'finalised'
    sync all
    root[right]%children(2)%twigs(1)%count = -me
    sync all
    if (copy%children(2)%twigs(1)%count /= right .or. copy%children(1)%name /= repeat('c', right)) error stop 'deep'
    if (allocated(copy%name) .or. allocated(root[left]%children(1)%children)) error stop 'unallocated'
    if (any(lbound(weights) /= [-1, 1]) .or. sum(weights) /= 2 * right**2) error stop 'bounds'
    if (root%children(2)%twigs(1)%count /= -left) error stop 'component'
  end subroutine

  subroutine arguments
    integer, save :: values(6)[*], counter[*]
    character(5) :: line = '8 9'
    values = 1
    counter = 0
    sync all
    call double(values(1:3:2)[right])
    read (line, *) values([6, 5])[right]
    do while (next(counter[right]) < 3)
    end do
    if (next(counter[right]) == 4) sync memory
    sync all
    if (any(values /= [2, 1, 2, 1, 9, 8]) .or. counter /= 4) error stop 'arguments'
  end subroutine

  subroutine more_than_the_cache
    integer(8), allocatable :: wide(:, :)[:]
    integer :: j
    allocate (wide(33000, 200)[*])
    do j = 1, 200
      wide(j, j)[right] = j
    end do
    do j = 1, 200
      wide(j, j)[right] = wide(j, j)[right] + me
    end do
    sync all
    if (any([(wide(j, j) - j, j=1, 200)] /= left)) error stop 'evicted'
  end subroutine
end program
