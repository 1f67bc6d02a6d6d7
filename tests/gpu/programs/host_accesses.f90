! The host reads and writes, in every way that it can, what kernels have just written and are about to read.
module helpers
  use iso_c_binding
  implicit none
  integer, parameter :: dp = kind(1d0), n = 10000
  type :: state
    real(dp), allocatable :: u(:)
    real(dp) :: fixed(400)
  end type state
  interface
    subroutine qsort(base, count, size, compare) bind(c)
      import
      real(c_double) :: base(*)
      integer(c_size_t), value :: count, size
      type(c_funptr), value :: compare
    end subroutine qsort
  end interface
contains
  integer(c_int) function descending(one, other) bind(c)
    real(c_double) :: one, other
    descending = merge(1, 0, one < other) - merge(1, 0, one > other)
  end function descending

  subroutine bump(x)
    real(dp), intent(inout) :: x
    x = x + 1000
  end subroutine bump

  subroutine fill_then_set(array, neighbour)
    real(dp), intent(inout) :: array(:), neighbour
    array = array + 1  ! kernel
    neighbour = -7
  end subroutine fill_then_set

  recursive real(dp) function nested(depth) result(total)
    integer, intent(in) :: depth
    real(dp) :: local(500)
    local = depth  ! kernel
    total = 0
    if (depth > 0) total = nested(depth - 1)
    local(3) = local(4) + total
    total = sum(local)
  end function nested

  function made(value) result(new)
    real(dp), intent(in) :: value
    type(state) :: new
    allocate (new%u(n))
    new%u = value  ! kernel
    new%fixed = value + 1
  end function made

  subroutine apply(action, array)
    interface
      subroutine action(array)
        import
        real(dp), intent(inout) :: array(:)
      end subroutine action
    end interface
    real(dp), intent(inout) :: array(:)
    call action(array)
  end subroutine apply
end module helpers

program host_accesses
  use helpers
  implicit none
  real(dp), allocatable, target :: a(:), b(:)
  real(dp), pointer :: one, view(:, :)
  real(dp) :: shared(600), alias, running
  equivalence (shared(300), alias)
  type(state) :: first, second
  character(60) :: text
  integer :: i, step, seed(64)
  namelist /group/ shared

  allocate (a(n), b(n))
  a = [(mod(31*i, 101), i=1, n)]
  do step = 1, 3
    b(2:n - 1) = (a(:n - 2) + a(3:))/2  ! kernel
    b(1) = b(2)
    b(n) = step
    a = b
  end do
  print *, 'edges', sum(a), a(1), a(n/2)

  a = a + 1
  call bump(a(5000))
  call fill_then_set(a(:4999), a(5000))
  one => a(9000)
  a = 2*a
  one = one + 0.5_dp
  print *, 'scalars', sum(a), a(5000)

  b = a*0.5_dp
  running = 0
  do i = 1, n
    running = 0.5_dp*running + b(i)
    b(i) = running
  end do
  print *, 'recurrence', sum(b)

  b = b - 1
  write (text, '(3f14.4)') b(4:6)
  a = a + 1
  read (text, *) a(7000:7002)
  open (10, status='scratch', form='unformatted')
  write (10) a
  rewind (10)
  b = 0
  read (10) b
  close (10)
  print *, 'files', sum(b)

  a = a - b/3
  call qsort(a, int(n, c_size_t), 8_c_size_t, c_funloc(descending))
  call c_f_pointer(c_loc(a), view, [100, 100])
  view(:, 2:50) = view(:, 2:50) + 1  ! kernel
  print *, 'foreign', a(1), a(101), sum(a*[(i, i=1, n)])

  shared = 3
  alias = alias + 1
  shared = shared*2
  text = '&group shared(2) = 9.5 /'
  read (text, nml=group)
  print *, 'aliases', alias, sum(shared), nested(3)

  first = made(2.0_dp)
  first%u = first%u + sum(first%fixed)
  first%fixed = first%fixed*2
  second = first
  first%u = 0
  call apply(halve, second%u)
  print *, 'copies', sum(second%u), sum(second%fixed), sum(first%u)

  do step = 1, 3
    deallocate (b)
    allocate (b(n))
    do i = 1, n
      if (i == 1) b(i) = step
      if (i > 1) b(i) = b(i - 1)
    end do
    b = b + a
  end do
  seed = 5
  call random_seed(put=seed)
  a = b
  call random_number(a(:10))
  print *, 'reuse', sum(b), sum(a)
contains
  subroutine halve(array)
    real(dp), intent(inout) :: array(:)
    array = array/2  ! kernel
  end subroutine halve
end program host_accesses
