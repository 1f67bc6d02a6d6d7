! Bindings of every kind, defined assignment, and submodules.
module shapes
  implicit none
  private
  public :: shape, square, holder, tally, make, report
  type, abstract :: shape
    integer :: id = 0
    procedure(labelling), pointer :: label => plain_label
  contains
    procedure(measure), deferred :: area
    procedure, pass(self) :: scaled
    procedure, nopass :: family
    procedure :: bigger
    generic :: operator(>) => bigger
  end type
  type, extends(shape) :: square
    real :: side = 1
  contains
    procedure :: area => square_area
    procedure, nopass :: family => square_family
  end type
  type :: tally
    integer :: copies = 0
  contains
    procedure, private :: copy
    generic, public :: assignment(=) => copy
  end type
  type :: holder
    type(tally) :: one, several(2)
    type(tally), allocatable :: spare
    integer, allocatable :: data(:)
  end type
  abstract interface
    elemental real function measure(self)
      import :: shape
      class(shape), intent(in) :: self
    end function
    function labelling(self) result(text)
      import :: shape
      class(shape), intent(in) :: self
      character(:), allocatable :: text
    end function
  end interface
  interface
    module function make(side) result(made)
      real, intent(in) :: side
      class(shape), allocatable :: made
    end function
    module subroutine report(anything)
      class(*), intent(in) :: anything(:)
    end subroutine
  end interface
  integer :: serial = 0
contains
  elemental real function square_area(self)
    class(square), intent(in) :: self
    square_area = self%side**2
  end function
  real function scaled(factor, self)
    real, intent(in) :: factor
    class(shape), intent(in) :: self
    scaled = factor*self%area()
  end function
  logical function bigger(self, other)
    class(shape), intent(in) :: self, other
    bigger = self%area() > other%area()
  end function
  character(6) function family()
    family = 'shape'
  end function
  character(6) function square_family()
    square_family = 'square'
  end function
  function plain_label(self) result(text)
    class(shape), intent(in) :: self
    character(:), allocatable :: text
    text = trim(self%family())//achar(iachar('0') + self%id)
  end function
  elemental subroutine copy(to, from)
    class(tally), intent(inout) :: to
    type(tally), intent(in) :: from
    to%copies = from%copies + 1
  end subroutine
end module shapes

submodule(shapes) making
  implicit none
  integer, parameter :: step = 2
contains
  module procedure make
    type(square) :: new
    serial = serial + step
    new%id = serial
    new%side = side
    made = new
  end procedure
end submodule making

submodule(shapes:making) reporting
  implicit none
contains
  module subroutine report(anything)
    class(*), intent(in) :: anything(:)
    select type (anything)
    class is (shape)
      print *, 'shapes', anything%area(), step
    type is (character(*))
      print *, 'text', len(anything), anything
    type is (real(10))
      print *, 'wide', anything
    type is (real(8))
      print *, 'double', anything
    type is (integer)
      print *, 'integers', anything
    class default
      print *, 'something else'
    end select
  end subroutine
end submodule reporting

program objects
  use shapes
  implicit none
  class(shape), allocatable :: a, b
  type(square) :: plain(2)
  type(holder) :: first, second
  a = make(2.0)
  allocate (b, source=make(3.0))
  print *, a > b, b > a, b%scaled(factor=0.5), a%family(), a%label(), plain(1)%label()
  plain%side = [4, 5]
  call report(plain)
  call report(['ab', 'cd'])
  call report([1, 2, 3])
  call report([1.0])
  call report([1d0])
  first%data = [1, 2]
  second = first
  print *, second%one, second%several, allocated(second%spare), second%data
  first = second
  print *, first%one, first%several
end program objects
