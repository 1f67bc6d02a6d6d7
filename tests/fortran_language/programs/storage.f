C     Common blocks, equivalence, data and the old jumps.
      PROGRAM OLD
      IMPLICIT INTEGER (S), CHARACTER*4 (C)
      DIMENSION IW(6), IM(2,2), CS(3)
      CHARACTER*12 LINE
      COMPLEX Z
      REAL PAIR(2)
      INTEGER*2 HALF
      DOUBLE PRECISION WIDE
      COMMON /MIXED/ HALF, WIDE, LAST
      COMMON IB(2)
      DIMENSION IEXT(4)
      EQUIVALENCE (IW(3), IM(1,1)), (Z, PAIR), (LINE(5:), CS(2))
      EQUIVALENCE (IB(2), IEXT(1)), (K1, K2), (K3, K4), (K2, K3)
      DATA IW /1, 2, 3*7, 9/, (CS(I), I = 1, 3, 2) /'FRST', 'L'/
      DATA CS(2)(1:2), CS(2)(3:4) /'AB', 'CDE'/
      EXTERNAL TWICE, SHOW
      INTRINSIC SQRT
      SQUARE(S) = S*S
      SUM2(S1, S2) = SQUARE(S1) + SQUARE(S2) + K1
      CPAD(CIN) = CIN(2:3)
      Z = (1.5, -2.5)
      K4 = 100
      PRINT *, IM, PAIR, LINE, SUM2(3, NEXT()), NEXT(), CPAD('wxyz')
      DO 10 I = 1, 4
   10 IEXT(I) = 11*I
      CALL SHOW
      PRINT *, APPLY(TWICE, 4.), APPLY(SQRT, 4.), HALF, WIDE, LAST
      DO 30 I = -1, 1
      DO 30 J = 1, 2
         IF (I*J) 21, 30, 23
   21    PRINT *, 'NEGATIVE', I, J
         GO TO (30, 23), J
   23    PRINT *, 'ON', I, J
   30 CONTINUE
      N = 0
   40 N = N + 1
      IF (N .LT. 3) THEN
         IF (N .EQ. 2) GO TO 50
         GO TO 40
   50 END IF
      PRINT *, I, J, N
      DO X = 1, 0.3, -0.25
         IF (X .GT. 0.9) CYCLE
         CALL ADD(X, PAIR, 2)
      END DO
      CALL RESET
      CALL AGAIN(SHOW)
      PRINT *, X, HALVE(3.), THIRD(6.), IWHOLE(2.5)
      GO TO 99
      PRINT *, 'NOT REACHED'
   99 END

      SUBROUTINE SHOW
      COMMON IALL(5)
      PRINT *, IALL(2:)
      END

      FUNCTION NEXT()
      SAVE
      DATA N /3/
      N = N + 1
      NEXT = N
      END

      FUNCTION APPLY(F, X)
      APPLY = F(F(X))
      END

      FUNCTION TWICE(X)
      TWICE = 2*X
      END

      SUBROUTINE ADD(X, A, N)
      DIMENSION A(N)
      DATA TOTAL /10/
      TOTAL = TOTAL + X*A(N)
      RETURN
      ENTRY RESET
      PRINT *, TOTAL
      TOTAL = 0
      RETURN
      ENTRY AGAIN(WORK)
      CALL WORK
      END

      REAL FUNCTION HALVE(X)
      PART(Y) = X/Y
      HALVE = PART(2.)
      RETURN
      ENTRY THIRD(X)
      HALVE = PART(3.)
      RETURN
      ENTRY IWHOLE(X)
      IWHOLE = X
      END

      BLOCK DATA
      INTEGER*2 HALF
      DOUBLE PRECISION WIDE
      COMMON /MIXED/ HALF, WIDE, LAST
      DATA HALF, WIDE, LAST /-3, 2.5D0, 8/
      END
