real :: vapour, temperature
vapour(temperature) = base*exp(temperature)
