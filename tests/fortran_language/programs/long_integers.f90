! Integers of 16 bytes: arithmetic, bits, arrays, and their digits.
program long_integers
  implicit none
  integer, parameter :: long = selected_int_kind(38), n = 40
  integer(long), parameter :: table(3) = [2_long**100, -3_long**70, huge(1_long)]
  type account
    character :: tag = 'a'
    integer(long) :: balance = 10_long**30
  end type
  integer(long) :: state, factorials(0:33), a(n), b(n), got(3), limit
  type(account) :: accounts(2)
  character(200) :: text
  integer :: i, status, hits(n)
  namelist /group/ got

  factorials(0) = 1
  do i = 1, 33
    factorials(i) = factorials(i - 1)*i
  end do
  print *, factorials(33), -factorials(33)/factorials(20), mod(factorials(33), 1000000007_long), -huge(state) - 1
  print *, table, storage_size(accounts), accounts(2), digits(state), range(state), bit_size(state)
  print *, modulo(-factorials(30), 10_long**20 + 39), 7_long**i, sign(factorials(25), -1_long), dim(table(1), 5_long)
  print *, real(factorials(33), 8), int(1d30, long), nint(2.5d25, long), int(factorials(20), 8), 2**factorials(3)

  state = 88172645463325252_long
  do i = 1, n
    state = modulo(state*6364136223846793005_long + i, 2_long**64)
    a(i) = ishft(state, 40) - 2_long**103
  end do
  b = a/3 + [(table(2), i=1, n)]
  where (a < 0) b = abs(b)
  limit = a(7)
  do i = 1, n
    hits(i) = 0
    if (limit + i > 2_long**64*i) hits(i) = i
  end do
  print *, sum(b), maxval(a), minloc(a), count(a > b), dot_product(a(:3)/2_long**60, b(:3)/2_long**60), sum(hits)
  got = table/[2_long**70, 3_long, 1_long]
  print *, got, max(a(1), b(1), 0_long), merge(a(2), b(2), a(2) > 0), findloc(a, limit), iparity(a), hits(factorials(3))
  print *, iand(a(1), b(1)), ieor(a(1), not(b(2))), ishftc(a(3), 77), shifta(a(4), 90), ibits(a(5), 60, 50)
  print *, btest(a(6), 100), ibset(0_long, 127 - n), popcnt(a(7)), leadz(abs(a(8))), trailz(a(9)), transfer(a(1), [1_8])
  select case (factorials(25))
  case (:2_long**64)
    print *, 'small'
  case default
    print *, 'large'
  end select

  write (text, '(i0, 1x, i45.42, 1x, sp, i33, i5)') table(2), table(1), table(1), table(1)
  print '(a)', trim(text)
  read (text, *, iostat=status) got
  print *, got, status
  write (text, '(z32, o45)') table(2), table(1)
  read (text, '(z32, o45)') got(:2)
  write (*, group)
  text = '-170141183460469231731687303715884105728 170141183460469231731687303715884105728'
  read (text, *, iostat=status) got(1), got(2)
  print *, got(1), status
end program
