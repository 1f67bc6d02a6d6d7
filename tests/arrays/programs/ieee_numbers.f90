! Classes of numbers, and the arithmetic of `ieee_arithmetic`.
program ieee_numbers
  use, intrinsic :: ieee_arithmetic
  implicit none
  type(ieee_class_type) :: classes(9)
  type(ieee_round_type) :: mode
  real(8) :: x(9)
  logical :: halts
  integer :: i

  classes = [ieee_quiet_nan, ieee_negative_inf, ieee_negative_normal, ieee_negative_denormal, ieee_negative_zero, &
             ieee_positive_zero, ieee_positive_denormal, ieee_positive_normal, ieee_positive_inf]
  x = 0
  x = ieee_value(x, classes)
  print '(9l2)', (ieee_class(x(i)) == classes(i), i=1, 9), ieee_is_nan(x), ieee_is_finite(x), ieee_is_negative(x)
  print '(9l2)', ieee_is_normal(x), ieee_unordered(x, 1.0)
  print '(*(1x,es13.5e3))', ieee_copy_sign(3d0, x(2:)), ieee_logb(x(8)), ieee_rem(x(8), 5d0), ieee_rint(x(8)/12), &
    ieee_scalb(x(3), 2), ieee_next_after(x(8), x(9)) - x(8)
  call ieee_set_flag(ieee_all, .false.)
  call ieee_set_halting_mode(ieee_overflow, .false.)
  call ieee_get_halting_mode(ieee_invalid, halts)
  call ieee_get_rounding_mode(mode)
  print *, halts, mode == ieee_nearest, ieee_support_nan(x), ieee_selected_real_kind(10)
end program
