! Storage that is reached by a pointer, a callback or an equivalence, beside its own name.
module m
  implicit none
  integer, parameter :: n = 200
  real :: gt
  real, allocatable, target :: ga(:)
  integer :: gk
contains
  subroutine via_pointer(a, i)
    real, target :: a(:)
    integer :: i
    real, pointer :: p(:)
    p => a
    if (i < 0) print *, associated(p)
    p(i) = p(i) + 1
  end subroutine
  subroutine target_dummy()
    real :: x(n), y(n)
    integer :: i
    x = 1; y = 0
    do i = 2, n
      y(i) = x(i - 1)*2
      call via_pointer(x, i)
    end do
    print *, 'target_dummy', sum(y), sum(x)
  end subroutine
  subroutine choose(a, b, i)
    real, target :: a(:), b(:)
    integer :: i
    real, pointer :: p(:)
    if (mod(i, 3) == 0) then
      p => b
    else
      p => a
    end if
    p(i) = p(i) + 1
  end subroutine
  subroutine target_inlined()
    real :: x(n), y(n), z(n)
    integer :: i
    x = 1; y = 0; z = 2
    do i = 2, n
      y(i) = x(i - 1)*2 + z(i - 1)
      call choose(x, z, i)
    end do
    print *, 'target_inlined', sum(y), sum(x)
  end subroutine
  subroutine apply(f)
    interface
      subroutine f()
      end subroutine
    end interface
    call f()
  end subroutine
  subroutine bump(a, i)
    real :: a(:)
    integer :: i
    call apply(inner)
  contains
    subroutine inner()
      a(i) = a(i) + 1
    end subroutine
  end subroutine
  subroutine callback_dummy()
    real :: x(n), y(n)
    integer :: i, k
    x = 1; y = 0
    do i = 2, n
      y(i) = x(i - 1)*2
      k = i
      call bump(x, k)
    end do
    print *, 'callback_dummy', sum(y), sum(x)
  end subroutine
  subroutine bumpk(k)
    integer, target :: k
    integer, pointer :: p
    p => k
    if (associated(p)) p = p + 1
  end subroutine
  subroutine target_subscript()
    real :: x(n)
    integer :: k, i
    x = [(i, i=1, n)]
    k = 3
    associate (t => x(k))
      call bumpk(k)
      t = -1
    end associate
    print *, 'target_subscript', x(1:5)
  end subroutine
  subroutine common_extension()
    real :: a(n), c(n), w(2*n)
    integer :: i, j
    common /blk/ a, c
    equivalence (a(1), w(1))
    a = 1; c = 2
    do j = 1, 3
      do i = 2, n
        c(1) = c(1) + 1
        w(i + gk) = w(i + gk) + c(1)*0.5 + a(i)
        w(n + 1 + gk) = w(n + 1 + gk) - 0.5
        a(i) = c(1) + sqrt(abs(a(i - 1))) + c(i)
      end do
    end do
    print *, 'common_extension', sum(a), sum(c)
  end subroutine
  subroutine private_seen(a, b, c)
    real :: a(n), b(n), c(n)
    integer :: i
    do i = 2, n
      gt = a(i)*2
      b(i) = b(i - 1)*0.5 + peek()
      c(i) = sqrt(gt) + exp(gt/1000)
    end do
  end subroutine
  recursive real function peek()
    peek = gt
    if (gk > 0) peek = 0
10  if (gk < 0) goto 10
  end function
  subroutine private_pointer(a, b, c, at)
    real :: a(n), b(n), c(n)
    real, target :: t
    type box
      real, pointer :: p
    end type
    type(box) :: q(n)
    integer :: i, at(n)
    do i = 1, n
      q(i)%p => t
    end do
    do i = 2, n
      t = a(i)*2
      b(i) = b(i - 1)*0.5 + q(at(i))%p
      c(i) = sqrt(t) + 1/(t + 3)
    end do
  end subroutine
  subroutine reallocated()
    real, pointer :: p(:)
    integer :: i, j
    allocate (ga(n)); ga = 1; p => ga
    do j = 1, 3
      do i = 2, n
        ga(i) = p(i - 1) + 1
      end do
      if (gk > 0) deallocate (ga)
    end do
    print *, 'reallocated', sum(ga)
  end subroutine
  subroutine allocated_scalar()
    integer, allocatable, target :: t
    integer, pointer :: p
    integer :: i, b(n), c(n)
    allocate (t); p => t; b = 1; c = 0
    if (gk > 0) nullify (p)
    do i = 2, n
      t = mod(b(i - 1)*7 + i, 23)
      b(i) = t
      c(i) = modulo(p*p + i, 19)/(1 + i) + p
    end do
    print *, 'allocated_scalar', sum(c)
  end subroutine
end module
program p
  use m
  real :: a(n), b(n), c(n)
  integer :: i
  gk = command_argument_count()
  call target_dummy(); call target_inlined(); call callback_dummy(); call target_subscript(); call common_extension()
  a = [(i, i=1, n)]; b = 0; c = 0
  call private_seen(a, b, c); print *, 'private_seen', sum(b), nint(sum(c)), gt
  call private_pointer(a, b, c, [(i, i=1, n)]); print *, 'private_pointer', sum(b), nint(sum(c))
  call reallocated(); call allocated_scalar()
end program
