! Checks itself on any number of images, and prints one line.
program sharing
  use iso_fortran_env
  implicit none
  type window
    integer, pointer :: values(:) => null()
    real(8), allocatable :: own(:)
  end type
  type(window) :: box[*]
  integer, target :: saved(3) = 0
  integer :: me, n, right, left

  me = this_image()
  n = num_images()
  right = modulo(me, n) + 1
  left = modulo(me - 2, n) + 1
  call pointers
  call growing_heaps
  call neighbouring_bytes
  call collectives
  call exclusion
  call teams
  call seeds
  sync all
  if (me == 1) print '(a, i0)', 'passed on ', n

contains

  recursive subroutine pointers
    integer, target :: local(3)
    local = me
    box%values => local
    sync all
    if (box[right]%values(2) /= right) error stop 'stack'
    box[right]%values(3) = -me
    sync all
    if (local(3) /= -left) error stop 'stack, stored'
    saved = 10 * me
    box%values => saved
    sync all
    if (any(box[right]%values /= 10 * right)) error stop 'static'
    sync all
  end subroutine

  subroutine growing_heaps
    integer(1), allocatable :: vast(:)[:], small(:)[:]
    real(8) :: back(20000)
    integer :: round, status, unit
    do round = 1, 3
      allocate (small(round * 1000)[*], vast(round * 300000000_8)[*])
      allocate (box%own(round * 50000 + me), source=real(me, 8))
      vast(size(vast, kind=8))[right] = int(me, 1)
      sync all
      if (vast(size(vast, kind=8)) /= left) error stop 'vast'
      if (sum(box[right]%own) /= right * (round * 50000 + right)) error stop 'component'
      open (newunit=unit, status='scratch', access='stream')
      write (unit) box[left]%own
      read (unit, pos=1) back
      close (unit)
      if (any(back /= left)) error stop 'written'
      deallocate (small, vast)
      deallocate (box%own)
    end do
    allocate (vast(2_8**46)[*], stat=status)
    if (status == 0 .or. allocated(vast)) error stop 'too vast'
  end subroutine

  subroutine neighbouring_bytes
    integer(1), allocatable :: bytes(:, :)[:]
    integer :: image
    allocate (bytes(n, 5000)[*], source=0_1)
    bytes(me, :)[1] = int(me, 1)
    sync all
    do image = 1, n
      if (any(bytes(image, :)[1] /= image)) error stop 'bytes'
    end do
  end subroutine

  subroutine collectives
    real(8) :: table(3, 5000)
    integer(2) :: short(3)
    complex :: z(3)
    character(9000) :: words(2)
    integer :: i
    table = me
    call co_sum(table(2, :))
    if (any(table(2, :) /= n * (n + 1) / 2) .or. any(table(1::2, :) /= me)) error stop 'strided sum'
    table(1, :) = [(modulo(i + me, n), i=1, 5000)]
    call co_max(table, result_image=n)
    if (me == n .and. any(table(1, :) /= n - 1)) error stop 'maximum'
    call co_broadcast(table, n)
    if (any(table(3, :) /= n)) error stop 'broadcast'
    short = int([me, -me, 5], 2)
    call co_min(short)
    z = cmplx(me, 1)
    call co_sum(z)
    if (any(short /= [1, -n, 5]) .or. any(z /= cmplx(n * (n + 1) / 2, n))) error stop 'small'
    words = repeat(achar(64 + me), 9000)
    call co_max(words)
    if (any(words /= repeat(achar(64 + n), 9000))) error stop 'words'
    call co_sum(table(:, 1:0))
  end subroutine

  subroutine exclusion
    integer, save :: guarded[*] = 0, serial[*] = 0
    integer(atomic_int_kind), save :: tally[*] = 0
    type(lock_type), save :: gate[*]
    type(event_type), save :: done[*]
    integer :: round
    do round = 1, 5
      lock (gate[n])
      guarded[1] = guarded[1] + 1
      unlock (gate[n])
      critical
        serial[1] = serial[1] + 1
      end critical
      call atomic_add(tally[1], 1)
      sync images (*)
    end do
    event post (done[1])
    if (me /= 1) return
    event wait (done, until_count=n)
    if (any([guarded, serial, tally] /= 5 * n)) error stop 'exclusion'
  end subroutine

  subroutine teams
    type(team_type) :: parity
    integer, allocatable :: inner(:)[:], after[:]
    integer :: total
    form team (1 + mod(me, 2), parity)
    change team (parity)
      allocate (inner(1000 * team_number())[*], source=me)
      total = 1
      call co_sum(total)
      if (total /= num_images() .or. inner(1)[1] /= 2 - mod(me, 2)) error stop 'team'
    end team
    allocate (after[*], source=me)
    if (allocated(inner) .or. after[right] /= right) error stop 'after the team'
  end subroutine

  subroutine seeds
    real(8), save :: drawn(2)[*]
    call random_init(.false., .false.)
    call random_number(drawn(1))
    call random_init(.true., .true.)
    call random_number(drawn(2))
    sync all
    if (drawn(1)[right] /= drawn(1) .or. (drawn(2)[right] == drawn(2) .neqv. n == 1)) error stop 'seeds'
  end subroutine
end program
