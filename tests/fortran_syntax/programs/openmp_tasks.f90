! Tasks, and the constructs for devices. What is printed does not depend on which thread runs what, or when.
module work
  implicit none
  type link
    integer :: value = 0, square = 0
    type(link), pointer :: next => null()
  end type
  integer :: calls = 0
  !$omp declare target (calls)
contains
  recursive integer function fibonacci(n) result(f)
    integer, intent(in) :: n
    integer :: one, other
    f = n
    if (n < 2) return
    !$omp task shared(one) final(n < 8)
    one = fibonacci(n - 1)
    !$omp end task
    !$omp task shared(other) if(n > 5)
    other = fibonacci(n - 2)
    !$omp end task
    !$omp taskwait
    f = one + other
  end function

  recursive subroutine sort(a)
    integer, intent(inout) :: a(:)
    integer :: below, pivot
    if (size(a) < 2) return
    pivot = a(1)
    below = count(a(2:) < pivot)
    a = [pack(a(2:), a(2:) < pivot), pivot, pack(a(2:), a(2:) >= pivot)]
    !$omp task shared(a)
    call sort(a(:below))
    !$omp end task
    !$omp task shared(a)
    call sort(a(below + 2:))
    !$omp end task
    !$omp taskwait
  end subroutine

  subroutine leave_tasks_behind(first)
    type(link), pointer, intent(in) :: first
    type(link), pointer :: each
    each => first
    do while (associated(each))
      !$omp task
      each%square = each%value**2
      !$omp atomic
      calls = calls + 1
      !$omp end task
      each => each%next
    end do
  end subroutine
end module

program tasks
  use work
  implicit none
  integer, parameter :: n = 40
  integer :: a(n), grid(0:6, 0:6), i, j, total, last, kept, small(3)
  integer, allocatable :: held(:)
  character(5) :: word, words(3)
  type(link), target :: links(5)
  type(link), pointer :: first
  real :: x(n, 3), scale

  a = [(mod(37*i, 41), i=1, n)]
  links%value = [1, 2, 3, 4, 5]
  do i = 1, 4
    links(i)%next => links(i + 1)
  end do
  first => links(1)
  grid = 1
  total = 0
  !$omp parallel private(word, small, held)
  !$omp single
  print *, fibonacci(15)
  call sort(a)
  !$omp taskgroup
  call leave_tasks_behind(first)
  !$omp end taskgroup
  print *, a(::5), links%square, calls

  do j = 1, 6
    do i = 1, 6
      !$omp task depend(in: grid(i - 1, j), grid(i, j - 1)) depend(out: grid(i, j))
      grid(i, j) = grid(i - 1, j) + grid(i, j - 1)
      !$omp end task
    end do
  end do
  do i = 1, 3
    word = repeat(achar(96 + i), i)
    small = i*[1, 2, 3]
    held = [(j, j=1, i)]
    !$omp task
    words(i) = word
    !$omp task
    a(i) = sum(small)
    !$omp end task
    small = 0
    !$omp end task
    !$omp task
    held = 2*held
    a(i + 3) = sum(held)
    !$omp end task
    associate (slot => a(i + 6))
      !$omp task
      slot = -i
      !$omp end task
    end associate
  end do
  print *, small, held
  !$omp end single
  !$omp master
  print *, grid(6, 6), words, a(:9)
  !$omp taskloop grainsize(7) lastprivate(last) reduction(+: total)
  do i = n, 2, -3
    a(i) = i
    total = total + i
    last = -i
  end do
  !$omp taskloop simd num_tasks(3)
  do i = 1, 0
    a(i) = 0
  end do
  print *, total, last, sum(a)
  !$omp end master
  !$omp end parallel

  scale = 0.5
  kept = 1
  total = 0
  !$omp target data map(from: x)
  !$omp target teams distribute parallel do collapse(2) map(to: a(1:n)) reduction(+: total)
  do j = 1, 3
    do i = 1, n
      x(i, j) = scale*a(i) + j
      total = total + a(i)
    end do
  end do
  !$omp end target teams distribute parallel do
  !$omp target update from(x)
  !$omp target teams num_teams(2)
  !$omp distribute private(scale)
  do j = 1, 3
    scale = j
    !$omp parallel do
    do i = 1, n
      x(i, j) = x(i, j)*scale
    end do
  end do
  !$omp end target teams
  !$omp end target data
  !$omp target map(tofrom: last)
  kept = kept + 1
  last = kept
  !$omp end target
  print *, sum(x), total, scale, kept, last
end program
