! Strided puts and gets beside a synchronisation, whether the neighbour is there to take them, late, or not sending at all.
program halos
  implicit none
  integer, parameter :: n = 100
  integer :: fixed(0:21, n)[*], me, np, left, right, step, j
  real(8), allocatable :: moving(:, :)[:]
  real(8), volatile :: busy
  me = this_image()
  np = num_images()
  right = modulo(me, np) + 1
  left = modulo(me - 2, np) + 1
  allocate (moving(0:21, n)[*])
  do step = 1, 300
    fixed(1, :) = [(mark(me, j), j=1, n)]
    fixed(20, :) = -fixed(1, :)
    moving(1, :) = fixed(1, :)
    moving(0, :) = 0
    sync all
    do j = 1, merge(20000, 0, mod(step, 50) > 40 .and. me == 1)
      busy = j
    end do
    fixed(0, :)[right] = fixed(1, :)
    fixed(0, :)[right] = fixed(20, :)
    fixed(21, n:1:-1)[left] = fixed(1, :)
    if (me == 1 .or. step < 200) moving(0, :)[right] = moving(1, :)
    sync all
    if (any(fixed(0, :) /= [(-mark(left, j), j=1, n)])) error stop 1
    if (any(fixed(21, :) /= [(mark(right, j), j=n, 1, -1)])) error stop 2
    if (any(moving(0, :) /= [(merge(mark(left, j), 0, left == 1 .or. step < 200), j=1, n)])) error stop 3
    do j = 1, n
      moving(21, j) = moving(1, j)[left]
      moving(2, j) = moving(1, j)[right]
    end do
    if (any(moving(21, :) /= [(mark(left, j), j=1, n)]) .or. moving(2, n) /= mark(right, n)) error stop 8
    ! A third image may read the halo as soon as the images have met.
    if (fixed(0, n)[left] /= -mark(modulo(left - 2, np) + 1, n)) error stop 4
    call faces
  end do
  sync all
  if (me == 1) print *, 'checked', np
contains
  subroutine faces
    integer, save :: cube(24, 6, 5)[*]
    integer :: i, j, k
    cube = reshape([(mark(me, 0)*10 + i, i=1, size(cube))], shape(cube))
    sync all
    ! The second get overwrites a part of the first, and the put forwards both.
    cube(1:2, :, :) = cube(11:12, :, :)[left]
    cube(2, :, 2:) = cube(13, :, 2:)[right]
    do i = 1, 2
      cube(22 + i, :, :)[right] = cube(i, :, :)
    end do
    do k = 1, 5
      do j = 1, 6
        cube(3, j, k) = cube(14, j, k)[right]
      end do
    end do
    sync all
    if (j /= 7 .or. k /= 6) error stop 5
    if (any(cube(1:3, 6, 5) /= 10*[mark(left, 0), mark(right, 0), mark(right, 0)] + 696 + [11, 13, 14])) error stop 6
    if (any(cube(24, 1, :2) /= 10*[mark(modulo(left - 2, np) + 1, 0), mark(me, 0)] + [12, 157])) error stop 7
  end subroutine

  pure integer function mark(image, j)
    integer, intent(in) :: image, j
    mark = 100000*image + 100*step + j
  end function
end program halos
