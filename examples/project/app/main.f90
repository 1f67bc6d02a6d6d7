program main
  use series
  implicit none
  print '(a, f0.5)', 'pi is about ', sqrt(6*basel(1000000))
end program
