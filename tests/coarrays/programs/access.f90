! Every way to reach another image's data. Each image checks what it sees, for any number of images.
module holders
  implicit none
  type :: node
    integer :: id = -1
    real, allocatable :: w(:)
    character(:), allocatable :: name
    integer, pointer :: p(:) => null()
  end type
  type, extends(node) :: leaf
    integer :: extra = 5
  end type
  type :: owner
    integer, allocatable :: part(:)[:]
  end type
  integer, target :: fixed(6)
  type(node) :: table(2)[*]
  integer :: me, np, right, left
contains
  subroutine check(holds, number)
    logical, intent(in) :: holds
    integer, intent(in) :: number
    if (.not. holds) error stop number
  end subroutine
  subroutine strided(v, base)
    integer, intent(in) :: base
    integer :: v(0:, :)[base:base, 2:*]
    integer :: i
    if (any(v(:, 2)[base, right + 1] /= 100*right + [12, 9, 6] + 24)) error stop 10
    call check(v(1, 1)[base, left + 1] == 100*left + 9, 11)
    call check(all([(sum(v(:, i)[base, right + 1]), i=1, 2)] == 300*right + [27, 99]), 12)
    call check(all(v(0:1, 1)[base, left + 1] == 100*left + [12, 9]) .and. all(v([2], 1)[base, left + 1] == 100*left + 6), 16)
    call check(all(lcobound(v) == [base, 2]) .and. all(this_image(v) == [base, me + 1]), 13)
    call check(image_index(v, [base, np + 1]) == np .and. image_index(v, [base + 1, 2]) == 0, 14)
    sync all
    v(:, 1)[base, right + 1] = -me
    sync all
    call check(all(v(:, 1) == -left), 15)
  end subroutine
  subroutine sequence(v, text)
    integer :: v(2, *)[*]
    character(*) :: text(:)[*]
    call check(all(v(:, 2)[right] == 100*right + [3, 4]) .and. text(2)[left] (2:) == 'b'//achar(48 + left), 20)
  end subroutine
  subroutine scoped(n)
    integer, intent(in) :: n
    type(owner) :: o, twin
    integer :: status
    type(node), allocatable :: many(:)[:]
    allocate (o%part(n)[n:*], source=me)
    allocate (twin%part(n)[*], many(2)[*])
    twin = o
    sync all
    me = twin%part(1)[me, stat=status]
    call check(status == 0 .and. twin%part(n)[left] == left, 32)
    call check(o%part(n)[n + right - 1] == right .and. many(2)[left]%id == -1, 30)
    many(1)%w = [1.0, 2.0]*me
    sync all
    call check(all(many(1)[right]%w == [1, 2]*right), 31)
  end subroutine
end module holders

program access
  use holders
  implicit none
  integer :: grid(12, 4)[*], chain(1000)[*], counts[*], i, k
  integer, target :: stacked(6)
  integer, allocatable :: wide(:)[:], copy(:)
  character(3) :: words(2)[*]
  class(node), allocatable :: any_kind[:]
  type(node) :: local
  me = this_image()
  np = num_images()
  right = modulo(me, np) + 1
  left = modulo(me - 2, np) + 1

  grid = reshape([(100*me + i, i=1, 48)], shape(grid))
  words = ['aa', 'bb']//achar(48 + me)
  sync all
  call sequence(grid, words)
  sync all
  call strided(grid(12:5:-3, 1:3:2), -me)
  do i = 1, 3
    call scoped(i)
  end do

  ! An image's own coindex names the same memory.
  chain = 0
  do i = 1, 999
    chain(i + 1)[me] = chain(i) + 1
  end do
  chain(2:)[me] = chain(:999)
  call check(chain(1000) == 998 .and. chain(2) == 0, 1)
  counts = 0
  do i = 1, 1000
    counts[me] = counts[me] + 1
    counts = counts + 1
  end do
  call check(counts == 2000, 2)

  ! The image changes from one iteration to the next.
  allocate (wide(0:4095)[*], copy(0:4095))
  wide = [(i + 10000*me, i=0, 4095)]
  sync all
  do i = 0, 4095
    copy(i) = wide(i)[mod(i, np) + 1]
  end do
  call check(all(copy == [(i + 10000*(mod(i, np) + 1), i=0, 4095)]), 3)
  k = 0
  do i = 1, np
    k = k + counts[i]
  end do
  call check(k == 2000*np, 4)

  fixed = 10*me + [1, 2, 3, 4, 5, 6]
  stacked = -fixed
  table(1)%p(-1:) => fixed(6:1:-2)
  table(2)%p => stacked
  table(1)%name = repeat('n', me)
  table(1)%w = [(real(i), i=1, me)]
  allocate (leaf :: any_kind[*])
  any_kind%id = me
  sync all
  call check(all(table(1)[right]%p == 10*right + [6, 4, 2]) .and. table(2)[left]%p(2) == -10*left - 2, 5)
  call check(table(1)[left]%p(0) == 10*left + 4 .and. all(table(1)[left]%p(0:) == 10*left + [4, 2]), 9)
  local = table(1)[right]
  call check(len(local%name) == right .and. size(local%w) == right .and. table(1)[left]%name == repeat('n', left), 6)
  call check(any_kind[right]%id == right .and. .not. allocated(table(2)[right]%w), 7)
  sync all
  local%id = me
  call co_broadcast(local, np)
  call check(local%id == np .and. local%name == 'n' .and. all(local%w == [1]), 8)
  sync all
  if (me == 1) print *, 'checked', np
end program access
