module ieee_arithmetic
  use, intrinsic :: ieee_exceptions
  implicit none
  type :: ieee_class_type
    integer, private :: code
  end type
  type :: ieee_round_type
    integer, private :: code
  end type
  type(ieee_class_type), parameter :: ieee_other_value = ieee_class_type(0)
  type(ieee_class_type), parameter :: ieee_signaling_nan = ieee_class_type(1), ieee_quiet_nan = ieee_class_type(2)
  type(ieee_class_type), parameter :: ieee_negative_inf = ieee_class_type(3), ieee_negative_normal = ieee_class_type(4)
  type(ieee_class_type), parameter :: ieee_negative_denormal = ieee_class_type(5), ieee_negative_zero = ieee_class_type(6)
  type(ieee_class_type), parameter :: ieee_positive_zero = ieee_class_type(7), ieee_positive_denormal = ieee_class_type(8)
  type(ieee_class_type), parameter :: ieee_positive_normal = ieee_class_type(9), ieee_positive_inf = ieee_class_type(10)
  type(ieee_class_type), parameter :: ieee_negative_subnormal = ieee_negative_denormal
  type(ieee_class_type), parameter :: ieee_positive_subnormal = ieee_positive_denormal
  type(ieee_round_type), parameter :: ieee_other = ieee_round_type(0), ieee_down = ieee_round_type(1)
  type(ieee_round_type), parameter :: ieee_nearest = ieee_round_type(2), ieee_to_zero = ieee_round_type(3)
  type(ieee_round_type), parameter :: ieee_up = ieee_round_type(4)
  intrinsic :: ieee_class, ieee_copy_sign, ieee_fma, ieee_is_finite, ieee_is_nan, ieee_is_negative, ieee_is_normal
  intrinsic :: ieee_logb, ieee_max_num, ieee_min_num, ieee_next_after, ieee_rem, ieee_rint, ieee_scalb, ieee_signbit
  intrinsic :: ieee_selected_real_kind, ieee_unordered, ieee_value
  intrinsic :: ieee_get_rounding_mode, ieee_set_rounding_mode, ieee_get_underflow_mode, ieee_set_underflow_mode
  intrinsic :: ieee_support_datatype, ieee_support_denormal, ieee_support_divide, ieee_support_inf, ieee_support_io
  intrinsic :: ieee_support_nan, ieee_support_rounding, ieee_support_sqrt, ieee_support_standard
  intrinsic :: ieee_support_subnormal, ieee_support_underflow_control
end module
