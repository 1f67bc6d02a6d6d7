! Collective subroutines, for what PRIF cannot be given as it is.

  impure elemental subroutine caf_broadcast_structure(value, source_image)
    class(*), intent(inout), target :: value
    integer, intent(in) :: source_image
    call prif_co_broadcast_cptr(caf_pointer(caf_location(value)), storage_size(value, c_size_t)/8, source_image)
  end subroutine

  ! gfortran loses a length that is not constant on the way to a type(*).
  subroutine caf_broadcast_text(a, source_image, stat, errmsg)
    character(len=*), intent(inout), target :: a(..)
    integer, intent(in) :: source_image
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    if (is_contiguous(a)) then
      call prif_co_broadcast_cptr(c_loc(a), len(a, c_size_t)*size(a, kind=c_size_t), source_image, stat, errmsg)
    else
      call prif_co_broadcast(a, source_image, stat, errmsg)
    end if
  end subroutine

  ! No type(*) may be given a type with bound procedures. For that, a holds the bits of so many elements.
  subroutine caf_co_reduce(a, wrapper, operation, result_image, stat, errmsg, bits, count)
    type(*), intent(inout), target :: a(..)
    procedure(prif_operation_wrapper_interface) :: wrapper
    type(c_funptr), value :: operation
    integer, intent(in), optional :: result_image, bits, count
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    procedure(prif_operation_wrapper_interface), pointer :: pointed
    pointed => wrapper
    if (present(count)) then
      call prif_co_reduce_cptr(caf_pointer(caf_location(a)), int(bits/8, c_size_t), int(count, c_size_t), pointed, &
                               transfer(operation, c_null_ptr), result_image, stat, errmsg)
    else
      call prif_co_reduce(a, pointed, transfer(operation, c_null_ptr), result_image, stat, errmsg)
    end if
  end subroutine
