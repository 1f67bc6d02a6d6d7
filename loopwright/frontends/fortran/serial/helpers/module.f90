! What translated code needs beside PRIF. Each file gets its own copy of the declarations, and of the procedures that
! it uses. A coarray's handle is found from the address of any part of it, so no procedure gains arguments.
module caf_support
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  use prif
  implicit none
  character(len=*), parameter :: caf_file = ''
  integer, parameter :: caf_word = c_intptr_t, caf_bool = c_bool, caf_ended = -1
  enum, bind(c)
    enumerator :: caf_ask_image = 1, caf_ask_images, caf_ask_team_number, caf_ask_initial, caf_ask_cobound, caf_ask_live
  end enum
  type :: caf_coarray
    integer(caf_word) :: first, bytes, cobounds(29)
    type(prif_coarray_handle) :: handle
    integer(caf_word) :: home             ! The ordinary memory that it came from.
    class(*), pointer :: owner => null()  ! If that is kept, it is deallocated with this.
    integer :: depth                      ! Of the team that allocated it, or caf_ended.
  end type
  type :: caf_registry
    type(caf_coarray), allocatable :: coarrays(:)  ! By address.
    type(prif_coarray_handle) :: anchor            ! For image indices, and for critical constructs.
    integer :: image, images, depth = 0
    integer :: latest = 1                          ! Where the last search ended.
    integer(c_int64_t) :: seed
  end type
  ! Shared by all files: the registry, the position of the current statement, and this image's index in the initial
  ! team. The count of that team's images is zero while another team is current.
  integer(caf_word) :: caf_registry_address, caf_position(2), caf_me, caf_initial_count
  ! Loopwright's runtime fills these in if the images share memory. With any other they stay zero.
  integer(caf_word) :: caf_coarrays(2), caf_memory(2), caf_stride
  common /caf_common/ caf_registry_address, caf_position, caf_me, caf_initial_count, caf_coarrays, caf_memory, caf_stride
  ! The cobounds that all coarrays have had alike, which spares the search for one.
  integer(caf_word), parameter :: caf_unset = -huge(0_caf_word), caf_varied = huge(0_caf_word)
  integer(caf_word) :: caf_usual(29)
  common /caf_common/ caf_usual
  bind(c, name='loopwright_coarrays') :: /caf_common/
  ! Fortran lets pure procedures read from other images, but no procedure of PRIF is pure.
  interface
    pure subroutine caf_ask(question, subject, sibling, number, line, answer) bind(c, name='caf_support_ask')
      import
      integer(c_int), value :: question, number, line
      integer(c_intptr_t), value :: subject, sibling
      integer(c_intptr_t), intent(out) :: answer
    end subroutine
    pure subroutine caf_move(is_put, image, corners, extents, rank, bytes, buffer) bind(c, name='caf_support_move')
      import
      integer(c_int), value :: is_put, image, rank
      integer(c_intptr_t), intent(in) :: corners(0:rank), extents(rank)
      integer(c_intptr_t), value :: bytes, buffer
    end subroutine
  end interface
contains
  subroutine caf_start()
    type(caf_registry), pointer :: registry
    procedure(prif_coarray_cleanup_interface), pointer :: no_cleanup
    type(prif_critical_type), pointer :: critical
    type(prif_critical_type) :: unlocked
    type(c_ptr) :: memory
    integer(c_int) :: stat
    integer(c_int64_t) :: none(0)
    call prif_init(stat)
    if (stat /= 0 .and. stat /= prif_stat_already_init) error stop 'cannot start the images'
    allocate (registry)
    allocate (registry%coarrays(0))
    caf_registry_address = transfer(c_loc(registry), caf_registry_address)
    call prif_this_image_no_coarray(this_image=registry%image)
    call prif_num_images(registry%images)
    caf_usual = caf_unset
    caf_me = registry%image
    caf_initial_count = registry%images
    nullify (no_cleanup)
    call prif_allocate_coarray([1_c_int64_t], none, storage_size(unlocked, c_size_t)/8, no_cleanup, registry%anchor, memory)
    call c_f_pointer(memory, critical)
    critical = unlocked
    call system_clock(registry%seed)
    call prif_co_broadcast(registry%seed, 1)
    call prif_sync_all()
  end subroutine

  function caf_known() result(registry)
    type(caf_registry), pointer :: registry
    if (caf_registry_address == 0) &
      error stop 'the main program starts no images: translate or compile it with -fcoarray=lib'
    call c_f_pointer(caf_pointer(caf_registry_address), registry)
  end function

  ! Notes the position that errors name. It must be a literal.
  subroutine caf_at(position)
    character(len=*), intent(in), target :: position
    caf_position = [transfer(c_loc(position), caf_position(1)), len(position, caf_word)]
  end subroutine

  subroutine caf_fail(line, problem, stat, errmsg)
    integer, intent(in) :: line
    character(len=*), intent(in) :: problem
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(caf_registry), pointer :: registry
    if (present(stat)) then
      stat = 1
      if (present(errmsg)) errmsg = problem
      return
    end if
    registry => caf_known()
    write (error_unit, '(a)') caf_file//repeat(':'//caf_digits(line), min(line, 1))//': error: on image '// &
      caf_digits(registry%image)//': '//problem
    call prif_error_stop(.true._c_bool, 2)
  end subroutine

  ! Without an internal file, since another input or output statement may be under way.
  pure recursive function caf_digits(number) result(digits)
    integer, intent(in) :: number
    character(len=:), allocatable :: digits
    digits = achar(iachar('0') + abs(mod(number, 10)))
    if (number/10 /= 0) digits = caf_digits(abs(number/10))//digits
    if (number < 0) digits = '-'//digits
  end function

  pure type(c_ptr) function caf_pointer(address)
    integer(caf_word), intent(in) :: address
    caf_pointer = transfer(address, c_null_ptr)
  end function

  pure integer(caf_word) function caf_location(data)
    type(*), intent(in), target :: data(..)
    caf_location = transfer(c_loc(data), caf_location)
  end function

  ! Zero for a null pointer.
  pure integer(caf_word) function caf_address(data)
    class(*), intent(in), optional, target :: data(..)
    caf_address = 0
    if (present(data)) caf_address = caf_location(data)
  end function

  subroutine caf_copy(into, out_of, bytes)
    integer(caf_word), intent(in) :: into, out_of, bytes
    integer(c_int8_t), pointer, contiguous :: goal(:), origin(:)
    call c_f_pointer(caf_pointer(into), goal, [bytes])
    call c_f_pointer(caf_pointer(out_of), origin, [bytes])
    call copy(goal, origin)
  contains
    subroutine copy(goal, origin)
      integer(c_int8_t) :: goal(bytes), origin(bytes)
      goal = origin
    end subroutine
  end subroutine

  include 'images.f90'
  include 'cobounds.f90'
  include 'storage.f90'
  include 'transfers.f90'
  include 'collectives.f90'
end module
