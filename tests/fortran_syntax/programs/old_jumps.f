      PROGRAM JUMPS
      ASSIGN 20 TO NEXT
   10 GO TO NEXT, (20, 30)
   20 PRINT *, 'FIRST'
      ASSIGN 30 TO NEXT
      GO TO 10
   30 ASSIGN 40 TO LATER
      IF (.TRUE.) GO TO LATER
      PRINT *, 'SKIPPED'
   40 DO 70 I = -1, 3
         IF (I .NE. 3) CALL SIGNOF(*50, I, *60)
         PRINT *, I, 'NEITHER'
         GO TO 70
   50    PRINT *, I, 'NEGATIVE'
         GO TO 70
   60    PRINT *, I, 'ONE'
   70 CONTINUE
      END
      SUBROUTINE SIGNOF(*, N, *)
      IF (N .LT. 0) RETURN 1
      IF (N .GT. 0) RETURN N + 1
      END
