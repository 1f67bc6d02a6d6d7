C     Functions whose callers choose their lengths.
      CHARACTER*(*) FUNCTION FILLED(WORD, N)
      CHARACTER*(*) WORD, BLANK
      FILLED = REPEAT(WORD, N)
      FILLED(LEN(FILLED):) = '|'
      RETURN
      ENTRY BLANK()
      BLANK = '.'
      END
      SUBROUTINE NARROW
      CHARACTER*3 FILLED
      PRINT *, FILLED('AB', 4)
      END
      PROGRAM LENGTH
      CHARACTER*12 FILLED, BLANK
      DO 10 I = 1, 3
   10 PRINT *, FILLED('ABC', I)//BLANK()//'END'
      CALL NARROW
      END
