! Calls the module prif as a compiler other than ours would, in the forms that translated code does not use.
module callbacks
  use, intrinsic :: iso_c_binding
  use prif
  implicit none
  integer :: cleaned = 0
contains
  subroutine clean(handle) bind(c)
    type(prif_coarray_handle), intent(in), value :: handle
    type(c_ptr) :: context
    integer, pointer :: weight
    call prif_get_context_data(handle, context)
    call c_f_pointer(context, weight)
    cleaned = cleaned + weight
  end subroutine

  subroutine farewell(is_error_stop, quiet, stop_code_int, stop_code_char)
    logical(c_bool), intent(in) :: is_error_stop, quiet
    integer(c_int), intent(in), optional :: stop_code_int
    character(len=*), intent(in), optional :: stop_code_char
    integer :: me, np
    call prif_this_image_no_coarray(this_image=me)
    call prif_num_images(np)
    if (me == 1 .and. quiet .and. .not. (is_error_stop .or. present(stop_code_int))) print *, stop_code_char, np
  end subroutine
end module

program prif_calls
  use callbacks
  implicit none
  procedure(prif_coarray_cleanup_interface), pointer :: cleanup
  procedure(prif_stop_callback_interface), pointer :: on_stop
  type(prif_coarray_handle) :: handle, alias
  type(prif_team_type) :: team
  type(c_ptr) :: memory, private_memory
  integer(c_int64_t), pointer :: words(:), far
  integer(c_int64_t), target :: own(4)
  integer(c_int64_t) :: upper(2), place(2)
  integer(c_size_t) :: sizes(2), bytes
  integer, target :: weight = 5
  integer :: stat, me, np, right, index
  real(8) :: table(4, 3)
  character(len=:), allocatable :: message

  call prif_init(stat)
  call check(stat == 0 .and. prif_version_major == 0 .and. prif_version_minor == 8)
  call prif_init(stat)
  call check(stat == prif_stat_already_init)
  call prif_this_image_no_coarray(this_image=me)
  call prif_num_images(np)
  right = modulo(me, np) + 1
  cleanup => clean
  call prif_allocate_coarray([1_8], [integer(8) ::], 64_c_size_t, cleanup, handle, memory)
  call prif_set_context_data(handle, c_loc(weight))
  call c_f_pointer(memory, words, [8])
  call prif_allocate(8_c_size_t, private_memory)
  call c_f_pointer(private_memory, far)
  far = -me
  words = [integer(8) :: 0, transfer(private_memory, 0_8), 0, 0, 0, 0, 0, 0]
  call prif_sync_all()

  own = [1, 2, 3, 4]*me
  call prif_put_strided_with_notify(right, handle, 56_c_size_t, [-16_8], c_loc(own), [8_8], 8_8, [3_8], handle, 0_8)
  call prif_notify_wait(memory)
  call check(all(words(8:4:-2) == [1, 2, 3]*(modulo(me - 2, np) + 1)))
  call prif_get(right, handle, 8_c_size_t, c_loc(own), 8_c_size_t)
  call prif_get_indirect(right, own(1), c_loc(own(2)), 8_c_size_t)
  call check(own(2) == -right)

  call prif_alias_create(handle, [0_8, 5_8], [1_8], 16_c_size_t, alias)
  call prif_ucobound_no_dim(alias, upper)
  call prif_coshape(alias, sizes)
  call prif_this_image_with_coarray(alias, cosubscripts=place)
  call prif_image_index(alias, place, index)
  call check(all(upper == [1, 5 + (np - 1)/2]) .and. all(sizes == [2, (np + 1)/2]) .and. index == me)
  call prif_initial_team_index(alias, [0_8, 99_8], index, stat)
  call check(stat /= 0)
  call prif_local_data_pointer(alias, memory)
  call prif_size_bytes(handle, bytes)
  call check(c_associated(memory, c_loc(words(3))) .and. bytes == 64)
  call prif_alias_destroy(alias)

  table = me
  call prif_co_sum(table(::2, 2:))
  call check(nint(sum(table)) == 8*me + 2*np*(np + 1))
  call prif_sync_images([np + 1], stat, errmsg_alloc=message)
  call check(stat /= 0 .and. len(message) > 0)

  call prif_deallocate_coarrays([handle])
  call prif_deallocate(private_memory)
  call prif_form_team(int(me, 8), team)
  call prif_change_team(team)
  call prif_allocate_coarray([1_8], [1_8], 0_c_size_t, cleanup, handle, memory)
  call prif_set_context_data(handle, c_loc(weight))
  call prif_initial_team_index_with_team_number(handle, [1_8], int(right, 8), index)
  call prif_end_team()
  call check(cleaned == 10 .and. index == right)

  on_stop => farewell
  call prif_register_stop_callback(on_stop)
  call prif_stop(.true._c_bool, stop_code_char='checked')
contains
  subroutine check(holds)
    logical, intent(in) :: holds
    integer, save :: checks = 0
    checks = checks + 1
    if (.not. holds) call prif_error_stop(.false._c_bool, checks)
  end subroutine
end program
