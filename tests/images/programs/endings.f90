! The argument chooses what goes wrong, on three images.
program endings
  use iso_fortran_env
  use iso_c_binding
  implicit none
  interface
    type(c_ptr) function malloc(size) bind(c)
      import
      integer(c_size_t), value :: size
    end function
  end interface
  type window
    integer, pointer :: value => null()
  end type
  type, extends(window) :: labelled
    character(:), allocatable :: label
  end type
  type holder
    class(window), allocatable :: any
  end type
  type(holder) :: shapes[*], copy
  type(window) :: box[*]
  type(event_type) :: never[*]
  type(lock_type) :: gate[*]
  integer, allocatable :: uneven(:)[:]
  character(20) :: choice
  integer :: me, x[*], status, image

  me = this_image()
  call get_command_argument(1, choice)
  write (10 + me, '(a)') 'buffered'
  sync all
  select case (choice)
  case ('order')
    do image = num_images(), 1, -1
      if (me == image) print '(i0)', me
      sync all
    end do
  case ('input')
    read (*, *, iostat=status) x
    if (is_iostat_end(status)) x = 0
    call co_sum(x)
    if (me == 1) print '(i0)', x
  case ('error stop')
    if (me == 2) error stop 7
    if (me == 3) call sleep(100)
  case ('signal')
    if (me == 2) call abort
  case ('deadlock')
    if (me == 1) event wait (never)
  case ('mismatch')
    if (me == 1) call co_sum(x)
    if (me /= 1) call co_max(x)
  case ('uneven')
    allocate (uneven(1000 * me)[*])
  case ('no such image')
    if (me == 3) x[me + 1] = 1
  case ('stopped')
    if (me == 3) stop
  case ('private')
    call c_f_pointer(malloc(4_c_size_t), box%value)
    sync all
    if (me == 1) print *, box[2]%value
  case ('failed holder')
    if (me == 2) lock (gate[1])
    sync all
    if (me == 2) fail image
    if (me == 1) lock (gate[1], stat=status)
    if (me == 1) print '(l1)', status == 6002
    call co_sum(x, stat=status)
    if (me == 1) print '(l1)', status == stat_failed_image
    stop
  case ('busy')
    print '(i0, 1x, i0)', me, getpid()
    do
      lock (gate[1])
      x[1] = me
      unlock (gate[1])
      call co_max(image)
      allocate (uneven(100000)[*], source=me)
      deallocate (uneven)
    end do
  case ('extension')
    allocate (labelled :: shapes%any)
    sync all
    if (me == 1) copy = shapes[2]
  end select
  sync all
end program
