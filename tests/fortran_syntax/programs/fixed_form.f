C     Blanks mean nothing, and neither do columns 73 to 80.
      PROGRAM FIXED                                                     FIX00010
      IMPLICIT REAL*8 (A-H, O-Z)
      REAL*8 D1, E2(4, 3)
      CHARACTER*70 TEXT
      INTEGERFUNCTIONS(2)
*     An assignment, and then a loop.
      DO 5 I = 1.5
      DO5I=1,4                                                          FIX00020
      DO 5 J = 1, 3
    5 E2(I, J) = DBLE(I) * 1 000 + J
      TEXT = 'A STRING THAT STOPS SHORT
     &AND GOES ON'
      D1 = 0
      DO 20 J = 1, 3
         DO 10 I = 1, 4
            IF (E2(I, J) .GT. 4002) GO TO 10
            D1 = D1 + E2(I, J) * SQ                                     FIX00030
C           A comment between the halves of a name.
     1UARE(E2(I, J)) + E2(I, J) / 3.0D0 + E2(I, J) / 7.0D0 + E2(I, J)
     !      / 11.0D0 ! A comment
   10    CONTINUE
   20 CONTINUE
	FUNCTIONS(1) = 7; FUNCTIONS(2) = 8
	IF (D1 .GT. 0) FUNCTIONS(1) = FUNCTIONS(1) +
	1 FUNCTIONS(2)
      IF (DO5I .LT. 1) THEN
         D1 = 0
      ELSE IF (DO5I .LT. 2) THEN
         D1 = D1 + 1
      END IF
      WRITE (6, 30) D1, DO5I, FUNCTIONS, TEXT
   30 FORMAT (5H A'B , F20.3, F5.1, 2I3, 1X, A, '|')
      END
      DOUBLE PRECISION FUNCTION SQUARE(X)
      DOUBLE PRECISION X
      SQUARE = X**2
      END
