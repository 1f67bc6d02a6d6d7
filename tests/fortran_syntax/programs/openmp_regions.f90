module tallies
  implicit none
  integer :: own = -1
  real(8), allocatable :: history(:)
  !$omp threadprivate(own, history)
contains
  pure integer function shifted(i)
    integer, intent(in) :: i
    shifted = i + own
  end function

  ! Its directives bind to the caller's team.
  subroutine smooth(a, b, n, total)
    integer, intent(in) :: n
    real(8) :: a(n), b(n), total
    integer :: i
    !$omp single
    total = 0
    !$omp end single
    !$omp do schedule(guided) reduction(+: total)
    do i = 2, n - 1
      b(i) = a(i - 1) + a(i + 1)
      total = total + b(i)
    end do
    !$omp do
    do i = n - 1, 2, -1
      a(i) = b(n + 1 - i)/total
    end do
  end subroutine
end module

subroutine count_old_way(seen)
  include 'omp_lib.h'
  integer seen, calls
  common /counts/ calls
  !$omp threadprivate(/counts/)
  calls = calls + 1
  !$omp atomic
  seen = seen + calls*omp_get_num_threads()
end subroutine

program regions
  use omp_lib
  use tallies
  implicit none
  integer, parameter :: n = 1000
  type point
    real(8) :: weight(2) = 1
  end type
  integer :: i, j, k, me, team, seen, ticket, tickets(0:2), bins(0:4), order(20), bits, calls
  integer(omp_lock_kind) :: lock
  real(8) :: a(n), b(n), total, low, x
  real(8), allocatable :: big(:), sums(:)
  complex(8) :: z
  logical :: agrees
  character(5) :: word
  type(point) :: p
  common /counts/ calls
  !$omp threadprivate(/counts/)

  team = 0; seen = 0; ticket = 0; x = 0; z = 0; k = 7; word = 'start'; calls = 2; me = -5
  history = [1d0, 2d0]
  call omp_init_lock(lock)
  !$omp parallel num_threads(3) private(me, j) firstprivate(k, word, p) copyin(history, /counts/) reduction(+: team)
  me = omp_get_thread_num()
  own = 10*me
  k = k + me
  word(1:1) = achar(48 + me)
  p%weight(2) = me
  team = team + k + nint(sum(history) + sum(p%weight)) + index(word, 'tart')
  !$omp atomic capture
  j = ticket
  ticket = ticket + 1
  !$omp end atomic
  tickets(j) = 1
  do i = 1, 2000
    !$omp atomic update
    x = 0.5d0*i + x
  end do
  !$omp atomic
  z = z + (1, 2)
  call count_old_way(seen)
  !$omp barrier
  !$omp master
  print *, ticket, sum(tickets), x, z, seen
  !$omp end master
  !$omp end parallel
  print *, team, k, word, me

  ! A loop that would otherwise get threads must see the first thread's value.
  own = 3
  allocate (big(2000000))
  do i = 1, size(big)
    big(i) = sqrt(real(shifted(i), 8)) + own
  end do
  big = sqrt(big)
  seen = 0
  !$omp parallel num_threads(3)
  !$omp critical (tally)
  seen = seen + min(own, 3)
  !$omp end critical (tally)
  call omp_set_lock(lock)
  k = k + 1
  call omp_unset_lock(lock)
  !$omp end parallel
  print *, big(size(big)), big(size(big)/2 + 9), k, seen

  a = [(mod(i, 7), i = 1, n)]
  !$omp parallel default(private) shared(a, b, total)
  do k = 1, 3
    call smooth(a, b, n, total)
  end do
  !$omp end parallel
  print *, total, a(2), a(n - 1)

  bins = 0; low = 5; bits = -1; agrees = .true.; z = 1; j = 100
  sums = [1, 2, 3]
  !$omp parallel do reduction(+: bins, sums) reduction(min: low) reduction(iand: bits) reduction(.eqv.: agrees) &
  !$omp& reduction(*: z) firstprivate(j) lastprivate(j, i) schedule(static, 3)
  do i = 40, 3, -2
    bins(mod(i, 5)) = bins(mod(i, 5)) + 1
    sums = sums + i
    low = min(low, i - 2d0)
    bits = iand(bits, ior(i, 64))
    agrees = agrees .eqv. i > 8
    z = z*(0, 1)
    j = i
  end do
  print *, bins, sums, low, bits, agrees, nint(aimag(z)), i, j

  k = 0
  !$omp parallel do ordered schedule(dynamic)
  do i = 1, 20
    !$omp ordered
    k = k + 1
    order(k) = i*i
    !$omp end ordered
  end do
  print *, order

  !$omp parallel sections lastprivate(k) if(n > 5)
  i = 1
  k = 1
  !$omp section
  j = 2
  k = 2
  !$omp end parallel sections
  !$omp parallel
  !$omp single
  history = [5, 6, 7]
  word = 'told'
  own = 4
  !$omp end single copyprivate(history, own)
  !$omp critical
  low = min(low, -sum(history)*own)
  agrees = agrees .or. size(history) /= 3
  !$omp end critical
  !$omp workshare
  b = 2
  a = b + 1
  !$omp end workshare
  !$omp end parallel
  print *, i, j, k, sum(a), low, agrees

  associate (half => a(::2))
    block
      integer :: hits(-1:1)
      hits = 0
      !$omp parallel do num_threads(2)
      do i = 1, size(half)
        half(i) = i
        !$omp atomic
        hits(mod(i, 3) - 1) = hits(mod(i, 3) - 1) + 1
      end do
      print *, hits, sum(a)
    end block
  end associate
end program
