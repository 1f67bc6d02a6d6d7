! A cosubscript may name this image, and then the two sides of an assignment overlap.
program own_image
  implicit none
  integer, parameter :: n = 300
  type :: row
    integer, allocatable :: v(:)
  end type
  type(row) :: held[*]
  integer, target :: a(0:n)[*]
  integer :: table(2, 0:n)[*], k
  integer, allocatable :: b(:, :)[:], c(:, :)

  allocate (b(0:n, 3)[*], c(0:n, 3))
  do k = 0, num_images() - 1
    call shifts(a, modulo(this_image() + k - 1, num_images()) + 1)
    call shifts(table(2, n:0:-1), modulo(this_image() + k - 1, num_images()) + 1)
    call columns(modulo(this_image() + k - 1, num_images()) + 1)
  end do
  call aliases(this_image(), this_image(), num_images() + 1)
  if (this_image() == 1) print *, 'checked', num_images()
contains
  subroutine shifts(u, image)
    integer :: u(0:)[*], image, i
    u = [(1000*this_image() + i, i=0, n)]
    sync all
    do i = 1, n/2
      u(i + n/2) = u(i + n/2 - 1)[this_image()] + u(i)[image] - 1000*image
    end do
    if (u(n) /= 1000*this_image() + n/2 + n/2*(n/2 + 1)/2) error stop 1
    sync all
    u = [(i, i=0, n)]
    u(1:) = u(:n - 1)[this_image()]
    if (any(u(1:) /= [(i, i=0, n - 1)])) error stop 2
    do i = 1, n
      u(i)[this_image()] = u(i - 1) + 2
    end do
    if (u(n) /= 2*n) error stop 3
    sync all
    u(n/2 + 1:)[image] = u(1:n/2) + this_image()
    sync all
    if (u(n) - u(n/2 + 1) /= n - 2 .or. u(n)[image] /= n + this_image()) error stop 4
    sync all
  end subroutine

  subroutine aliases(one, other, nobody)
    integer :: one, other, nobody, i
    integer, pointer :: p(:)
    p => a
    a = 1
    do i = 1, n
      a(i)[one] = a(i - 1)[other] + 1
    end do
    do i = 1, n
      p(i) = a(i - 1)[one] + a(i)[other]
      if (nobody <= num_images()) p(i) = a(i)[nobody]
    end do
    if (a(n) /= (n + 1)*(n + 2)/2) error stop 6
    allocate (held%v(0:n), source=1)
    do i = 1, ubound(held[one]%v, 1)
      if (one > 0) held%v(i) = held[one]%v(i - 1) + held[other]%v(i)
    end do
    held[other]%v(n:1:-1) = held[one]%v(1:)
    if (held%v(1) /= n + 1 .or. held%v(n) /= 2) error stop 7
  end subroutine

  subroutine columns(image)
    integer :: image, i, j
    b = this_image()
    sync all
    do j = 2, 3
      do i = 1, n
        b(i, j) = b(i - 1, j) + b(i, 1)[image]
      end do
    end do
    sync all
    c = b(:, :)[image] - b
    if (any(b(n, 2:) /= this_image() + n*image) .or. any(c(:, 1) /= image - this_image())) error stop 5
    sync all
  end subroutine
end program
