! Using one of these names asks for a feature, and all are there.
module ieee_features
  implicit none
  type :: ieee_features_type
    integer, private :: code = 0
  end type
  type(ieee_features_type), parameter :: ieee_datatype = ieee_features_type()
  type(ieee_features_type), parameter :: ieee_denormal = ieee_datatype, ieee_subnormal = ieee_datatype
  type(ieee_features_type), parameter :: ieee_divide = ieee_datatype, ieee_sqrt = ieee_datatype
  type(ieee_features_type), parameter :: ieee_inf = ieee_datatype, ieee_nan = ieee_datatype
end module
