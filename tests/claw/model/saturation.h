real :: saturation, x
saturation(x) = 0.5*x + 1.0
