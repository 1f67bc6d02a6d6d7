! RUN: xopt %s -p arrays,objects,lower-strings | filecheck %s

! CHECK-LABEL: "joined_in_place_"
! CHECK-NOT:     temporary
! CHECK:         prog.call "lw_strings_trimmed_length"
! CHECK:         prog.call "memmove"
! CHECK:         prog.call "memmove"
! CHECK:         prog.call "memset"
subroutine joined_in_place(line, word)
  character(*) :: line, word
  line = trim(line)//word
end

! CHECK-LABEL: "a_later_piece_overlaps_"
! CHECK:         %[[TEXT:.*]] = prog.variable "text" {{.*}}temporary
! CHECK:         prog.call "memmove"(%line{{.*}}, %[[TEXT]],
subroutine a_later_piece_overlaps(line, word)
  character(*) :: line, word
  line = word//line
end

! CHECK-LABEL: "single_characters_"
! CHECK-NOT:     prog.call
! CHECK:         prog.load({{.*}}) : ui8
! CHECK:         prog.apply "eq"
! CHECK-NOT:     prog.call
subroutine single_characters(line, i, found)
  character(*) :: line
  logical :: found
  found = line(i + 1:i + 1) == ','
end

! CHECK-LABEL: "only_the_length_"
! CHECK-NOT:     prog.call
! CHECK:         prog.apply "add"
! CHECK-NOT:     prog.call
subroutine only_the_length(a, b, n)
  character(*) :: a, b
  n = len(a//b)
end
