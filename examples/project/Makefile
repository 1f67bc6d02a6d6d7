VPATH = src app

pi: main.o series.o
	$(FC) -o $@ $^

main.o: series.o

%.o: %.f90
	$(FC) $(FFLAGS) -c $<
