! What gfortran 12 lacks or gets wrong. The expected output is worked out from the standard.
module lengths
  implicit none
  type :: length
    real :: metres
  contains
    procedure, pass(self), non_overridable :: scaled
    generic :: operator(*) => scaled
  end type
contains
  real function scaled(factor, self)
    real, intent(in) :: factor
    class(length), intent(in) :: self
    scaled = factor*self%metres
  end function
  subroutine starred(text, list)
    character(3), value :: text
    integer, value :: list(2)
    text(1:1) = '*'
    list(1) = 0
    print *, text, list
  end subroutine
end module lengths

program beyond_gfortran
  use lengths
  implicit none
  integer :: i, total, largest, scratch, start(2), seen(8)
  character(4) :: text = 'abcd'
  total = 100
  largest = 0
  scratch = -1
  start = [10, 20]
  do concurrent(i=1:8) local(scratch) local_init(start) shared(seen) reduce(+:total) reduce(max:largest)
    scratch = i*i
    start(1) = start(1) + scratch
    seen(i) = sum(start)
    total = total + scratch
    largest = max(largest, mod(scratch, 10))
  end do
  print *, total, largest, scratch, start, seen
  do concurrent(integer(2) :: i=1:2)
    seen(i) = kind(i)
  end do
  call starred(text, start)
  call starred('xyz', [1, 2])
  print *, text, start, seen(2), 2.0*length(1.5)
end program beyond_gfortran
