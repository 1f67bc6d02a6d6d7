! Cases that gfortran 12 gets wrong or crashes on. The expected output follows from the standard.
program beyond_gfortran
  implicit none
  type :: base
    integer :: id
  end type
  type, extends(base) :: named
    character(:), allocatable :: name
  end type
  class(base), allocatable :: some(:), more(:)
  character(:), allocatable :: words(:)
  character(3) :: names(3) = ['ann', 'zed', 'bo ']
  integer :: t(2, 3) = reshape([4, 9, 9, -2, -2, 9], [2, 3]), width = 32

  print '(*(i3))', findloc(t(:, ::2), 9, back=.true.), maxloc(t, t < 10, back=.true.), minloc(t, 2, back=width > 0)
  print '(*(i3))', minloc(t, kind=8), minloc(names, 1), ibits(-1, 0, width)
  words = names
  print '(*(a4))', cshift(words, 1), pack(words, words > 'b')
  words = 'seven..'
  print '(2i3,*(a8))', len(words), size(words), words

  some = [named(1, 'one'), named(2, 'two'), named(3, 'three')]
  more = pack(some([3, 1, 2]), [.true., .false., .true.])
  more = cshift(more, 1)
  some = [base(7)]
  call move_alloc(more, some)
  select type (some)
  type is (named)
    print '(l2,2i3,2a6)', allocated(more), some%id, some(1)%name, some(2)%name
  end select
end program
