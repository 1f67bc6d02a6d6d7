#ifdef COARSE
integer, parameter :: levels = 8
#else
integer, parameter :: levels = 64
#endif
