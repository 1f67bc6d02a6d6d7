module words
  implicit none
  type :: entry
    character(6) :: key = 'none'
    character(:), allocatable :: text
  end type
contains
  function twice(s) result(t)
    character(*), intent(in) :: s
    character(2*len(s)) :: t
    t = s//s
  end function
  subroutine scribble(given, target)
    character(*), intent(in) :: given
    character(*), intent(inout) :: target
    target = repeat('#', len(target))
    print '(3a,i3)', '[', given, ']', len(given)
  end subroutine
  subroutine optional_text(first, second)
    character(*), intent(in), optional :: first, second
    if (present(first)) print '(2a)', 'first ', first
    if (present(second)) print '(2a)', 'second ', second
  end subroutine
  subroutine searches(s, t)
    character(*), intent(in) :: s, t
    print '(8i5,6l2)', index(s, t), index(s, t, .true.), scan(s, t), scan(s, t, .true.), verify(s, t), &
      verify(s, t, .true.), len_trim(s), len_trim(adjustl(s)), s == t, s /= t, s < t, s <= t, s > t, s >= t
  end subroutine
end module
program strings
  use words
  implicit none
  character(12) :: a, b
  character(3) :: short
  character(400) :: long
  character(:), allocatable :: grown, empty
  character(5), allocatable :: fixed
  character :: c
  type(entry) :: e, f
  integer :: i, j, n
  a = 'abc'
  b = '  padded'
  a = b(3:)//a
  print '(3a)', '[', a, ']'
  a = 'x'//a
  a = a(3:5)//a(1:2)//a(6:)
  a = trim(a(:4))//'-'//trim(b)
  short = b//a
  print '(5a)', '[', a, '][', short, ']'
  a(2:) = a
  b(:5) = b(3:)
  print '(5a)', '[', a, '][', b, ']'
  b = '  mid  '
  print '(7a)', '[', adjustl(b), '][', adjustr(b), '][', trim(adjustl(b))//trim(''), ']'
  b = adjustr(b)
  print '(3a)', '[', b, ']'
  b = adjustl(b)
  print '(3a)', '[', b, ']'
  grown = ''
  do i = 1, 300
    grown = grown//achar(iachar('a') + mod(i, 26))
    if (mod(i, 100) == 0) grown = '<'//grown(2:)//'>'
  end do
  print '(i4,1x,a)', len(grown), grown(280:)
  grown = grown(len(grown) - 3:)
  grown = twice(twice(grown))
  empty = grown(5:2)
  fixed = grown
  print '(2i3,2(1x,a))', len(grown), len(empty), grown, fixed
  n = 3
  print '(a)', repeat('ab', n)//repeat(c_of(65), n)//repeat(grown, 0)//'|'
  a = 'kept'
  call scribble(trim(a), a)
  a = 'kept'
  call optional_text(second='b')
  call optional_text(a(1:2)//'c')
  print '(4a)', max(a, b), min('zz', 'z!', short), merge('yes', 'no ', n > 2), merge(a, b, n < 2)
  c = achar(200)
  print '(i4,4l2)', ichar(c), c > 'z', 'a'//achar(9) < 'a', lgt(a, b), c == a
  e = entry('toolong!', trim(b)//'?')
  f = e
  e%text(1:1) = '*'
  print '(4(a,1x))', e%key, e%text, f%key, f%text
  long = repeat('ab ', 100)//'abc  x'
  do j = 0, 4
    call searches(long, 'abc  x'(:j))
    call searches(long(:9*j), ' ba')
    call searches(long(:20*j), long(:20*j + j - 2))
    call searches(long(301:), 'xyz cb'(j + 1:))
    call searches(long(330:330 + 7*j), '')
  end do
  do i = 1, 4
    select case (long(i:i + 1))
    case ('ab')
      print '(a)', 'ab'
    case ('b':'c')
      print '(a)', 'b'
    case default
      print '(a)', 'other'
    end select
  end do
contains
  character function c_of(code)
    integer, intent(in) :: code
    c_of = char(code)
  end function
end program
