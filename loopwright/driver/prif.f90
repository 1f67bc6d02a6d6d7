! The Parallel Runtime Interface for Fortran, over Loopwright's runtime.
module prif
  use, intrinsic :: iso_c_binding
  implicit none
  private
  $public
  public :: prif_stop_callback_interface, prif_coarray_cleanup_interface, prif_operation_wrapper_interface
  $constants
  integer(c_int), parameter, public :: prif_initial_team = -1, prif_parent_team = -2, prif_current_team = -3
  integer, parameter, public :: prif_atomic_int_kind = c_int32_t, prif_atomic_logical_kind = kind(.true.)
  integer, parameter :: longest_message = 200

  type, public :: prif_event_type
    integer(c_int64_t), private :: word = 0
  end type
  type, public :: prif_notify_type
    integer(c_int64_t), private :: word = 0
  end type
  type, public :: prif_lock_type
    integer(c_int64_t), private :: word = 0
  end type
  type, public :: prif_critical_type
    integer(c_int64_t), private :: word = 0
  end type
  type, public :: prif_team_type
    integer(c_intptr_t), private :: address = 0
  end type
  type, public, bind(c) :: prif_coarray_handle
    type(c_ptr), private :: address
  end type

  abstract interface
    subroutine prif_stop_callback_interface(is_error_stop, quiet, stop_code_int, stop_code_char)
      import
      logical(c_bool), intent(in) :: is_error_stop, quiet
      integer(c_int), intent(in), optional :: stop_code_int
      character(len=*), intent(in), optional :: stop_code_char
    end subroutine
    subroutine prif_coarray_cleanup_interface(handle) bind(c)
      import
      type(prif_coarray_handle), intent(in), value :: handle
    end subroutine
    subroutine prif_operation_wrapper_interface(arg1, arg2_and_out, count, cdata) bind(c)
      import
      type(c_ptr), intent(in), value :: arg1, arg2_and_out, cdata
      integer(c_size_t), intent(in), value :: count
    end subroutine
  end interface

  type :: callback_entry
    procedure(prif_stop_callback_interface), pointer, nopass :: callback
  end type
  type(callback_entry), allocatable :: callbacks(:)

  ! What translated code and the runtime tell each other.
  integer(c_intptr_t) :: shared(39)
  common /caf_common/ shared
  bind(c, name='loopwright_coarrays') :: /caf_common/

  interface
  $interfaces
    type(c_ptr) function lw_prif_allocator_malloc(bytes) bind(c)
      import
      integer(c_size_t), value :: bytes
    end function
    type(c_ptr) function lw_prif_allocator_calloc(count, bytes) bind(c)
      import
      integer(c_size_t), value :: count, bytes
    end function
    type(c_ptr) function lw_prif_allocator_realloc(memory, bytes) bind(c)
      import
      type(c_ptr), value :: memory
      integer(c_size_t), value :: bytes
    end function
    subroutine lw_prif_allocator_free(memory) bind(c)
      import
      type(c_ptr), value :: memory
    end subroutine
  end interface
contains
  subroutine prif_init(stat)
    integer(c_int), intent(out) :: stat
    call lw_prif_images_init(stat)
    if (stat /= 0) return
    call learn($integer, 0_c_int8_t)
    call learn($integer, 0_c_int16_t)
    call learn($integer, 0_c_int32_t)
    call learn($integer, 0_c_int64_t)
    call learn($real, 0.0_c_float)
    call learn($real, 0.0_c_double)
    call learn($complex, (0.0_c_float, 0.0_c_float))
    call learn($complex, (0.0_c_double, 0.0_c_double))
  end subroutine

  ! The sample takes the same way as a collective's argument.
  subroutine learn(category, sample)
    integer, intent(in) :: category
    type(*), intent(in), target :: sample(..)
    call lw_prif_collectives_learn(int(category, c_int64_t), sample)
  end subroutine

  subroutine prif_register_stop_callback(callback)
    procedure(prif_stop_callback_interface), pointer, intent(in) :: callback
    type(callback_entry) :: added
    added%callback => callback
    if (.not. allocated(callbacks)) allocate (callbacks(0))
    callbacks = [added, callbacks]
  end subroutine

  subroutine run_callbacks(is_error_stop, quiet, stop_code_int, stop_code_char)
    logical(c_bool), intent(in) :: is_error_stop, quiet
    integer(c_int), intent(in), optional :: stop_code_int
    character(len=*), intent(in), optional :: stop_code_char
    integer :: k
    if (.not. allocated(callbacks)) return
    do k = 1, size(callbacks)
      call callbacks(k)%callback(is_error_stop, quiet, stop_code_int, stop_code_char)
    end do
  end subroutine

  subroutine prif_failed_images(team, failed_images)
    type(prif_team_type), intent(in), optional :: team
    integer(c_int), allocatable, intent(out) :: failed_images(:)
    failed_images = images_with(prif_stat_failed_image, team)
  end subroutine

  subroutine prif_stopped_images(team, stopped_images)
    type(prif_team_type), intent(in), optional :: team
    integer(c_int), allocatable, intent(out) :: stopped_images(:)
    stopped_images = images_with(prif_stat_stopped_image, team)
  end subroutine

  function images_with(wanted, team) result(images)
    integer(c_int), intent(in) :: wanted
    type(prif_team_type), intent(in), optional :: team
    integer(c_int), allocatable :: images(:), statuses(:)
    integer(c_int) :: count, k
    call lw_prif_images_num_images(team=team, num_images=count)
    images = [(k, k=1, count)]
    allocate (statuses(count))
    do k = 1, count
      call prif_image_status(k, team, statuses(k))
    end do
    images = pack(images, statuses == wanted)
  end function
  $procedures

  ! These take the place of C's, so that other images can reach allocatable components and the targets of pointers.
  type(c_ptr) function shared_malloc(bytes) bind(c, name='malloc')
    integer(c_size_t), value :: bytes
    shared_malloc = lw_prif_allocator_malloc(bytes)
  end function

  type(c_ptr) function shared_calloc(count, bytes) bind(c, name='calloc')
    integer(c_size_t), value :: count, bytes
    shared_calloc = lw_prif_allocator_calloc(count, bytes)
  end function

  type(c_ptr) function shared_realloc(memory, bytes) bind(c, name='realloc')
    type(c_ptr), value :: memory
    integer(c_size_t), value :: bytes
    shared_realloc = lw_prif_allocator_realloc(memory, bytes)
  end function

  subroutine shared_free(memory) bind(c, name='free')
    type(c_ptr), value :: memory
    call lw_prif_allocator_free(memory)
  end subroutine
end module
