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
  pure type(length) function longer(one, other)
    type(length), intent(in) :: one, other
    longer = merge(one, other, one%metres > other%metres)
  end function
  pure integer function appended(number, digit)
    integer, value :: number, digit
    appended = 10*number + digit
  end function
  pure function crossed(one, other)
    character(2), intent(in) :: one, other
    character(2) :: crossed
    crossed = one(1:1)//other(2:2)
  end function
  subroutine reductions(dim)
    integer, intent(in) :: dim
    integer :: table(2, 3)
    table = reshape([1, 2, 3, 4, 5, 6], [2, 3])
    print *, reduce(table, appended), reduce(table, appended, dim), reduce(table, appended, table > 2)
    print *, reduce(table, appended, 1, table > 3, identity=-1), reduce(table, appended, .false., 7, ordered=.true.)
    print *, reduce([length(1), length(3), length(2)], longer), reduce(['ab', 'cd', 'ef'], crossed)
  end subroutine
  subroutine ranges(x, i)
    real(8), intent(in) :: x(:)
    integer, intent(in) :: i(:)
    print *, out_of_range(x, 0_1), out_of_range(x, 0_1, .true.), out_of_range(x, 0.0), out_of_range(i, 0_1)
    print *, out_of_range([127.5, -128.5], 0_1, .true.), out_of_range(-128.5, 0_1), out_of_range(i, 0.0)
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
  call reductions(2)
  call ranges([127.5d0, -128.9d0, 1d39], [127, 128, -128])
end program beyond_gfortran
