! Splitting, trimming, joining, comparing and searching lines of text.
module text
  implicit none
contains
  pure function lower(s) result(t)
    character(*), intent(in) :: s
    character(len(s)) :: t
    integer :: i
    t = s
    do i = 1, len(s)
      if (s(i:i) >= 'A' .and. s(i:i) <= 'Z') t(i:i) = achar(iachar(s(i:i)) + 32)
    end do
  end function
  function quoted(s) result(t)
    character(*), intent(in) :: s
    character(:), allocatable :: t
    t = '"'//trim(adjustl(s))//'"'
  end function
end module
program strings
  use text
  implicit none
  character(12), parameter :: names(5) = [character(12) :: 'Pressure', 'Wind Speed', 'humidity', 'TEMPERATURE', 'ice']
  character(132) :: line
  character(24) :: word
  character(:), allocatable :: rest, joined
  integer :: step, i, cut
  integer(8) :: tally(4)
  tally = 0
  do step = 1, 600000
    line = ''
    do i = 1, 6
      line = trim(line)//'  '//trim(names(mod(step + i*i, 5) + 1))//','
    end do
    rest = lower(trim(line))
    joined = ''
    do while (len(rest) > 0)
      cut = index(rest, ',')
      word = adjustl(rest(:cut - 1))
      rest = rest(cut + 1:)
      select case (word)
      case ('pressure', 'ice')
        tally(1) = tally(1) + 1
      case ('wind speed')
        tally(2) = tally(2) + verify(word, 'dinw')
      case default
        joined = joined//quoted(word)
      end select
    end do
    tally(3) = tally(3) + len(joined) + index(line, 'Speed', back=.true.)
    tally(4) = tally(4) + scan(line, 'yzE') + len_trim(line)
  end do
  print '(4i12)', tally
end program
