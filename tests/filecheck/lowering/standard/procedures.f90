! RUN: xopt %s -p to-core,convert-prog-to-standard -s shared | filecheck %s

! CHECK-LABEL: llvm.func @neighbours_share_an_offset_(
! CHECK:         affine.for
! CHECK:           %[[BYTES:.*]] = arith.muli %{{.*}}, %{{.*}} overflow<nsw> : i64
! CHECK-NEXT:      llvm.getelementptr inbounds %{{.*}}[%[[BYTES]]]
! CHECK-NEXT:      llvm.load
! CHECK-NEXT:      arith.addi %[[BYTES]],
! CHECK-NOT:     cf.cond_br
! CHECK:         llvm.return
subroutine neighbours_share_an_offset(a, n)
  real(8) :: a(n)
  do i = 1, n - 1
    a(i) = a(i + 1)
  end do
end

! CHECK-LABEL: llvm.func @a_loop_that_jumps_(
! CHECK-NOT:     affine.for
! CHECK:         cf.br ^[[HEAD:.*]](%{{.*}} : i64)
! CHECK:         cf.br ^[[HEAD]](%{{.*}} : i64) {loop}
subroutine a_loop_that_jumps(a, i)
  real(8) :: a(9)
  do i = 1, 9
    if (a(i) < 0) exit
  end do
end

! CHECK-LABEL: llvm.func @failure_releases_memory_(
! CHECK:         %[[WORK:.*]] = llvm.call @lw_memory_allocate
! CHECK:         llvm.call @neighbours_share_an_offset_(%[[WORK]]
! CHECK-NEXT:    llvm.call @unseen_(%[[WORK]])
! CHECK-NEXT:    llvm.load
! CHECK-NEXT:    %[[FAILED:.*]] = arith.cmpi ne
! CHECK-NEXT:    cf.cond_br %[[FAILED]], ^[[OUT:.*]], ^{{.*}} {unlikely}
! CHECK-NEXT:  ^[[OUT]]:
! CHECK-NEXT:    llvm.call @lw_memory_release(%[[WORK]])
subroutine failure_releases_memory(n)
  real(8) :: work(n)
  call neighbours_share_an_offset(work, n)
  call unseen(work)
end

! CHECK-LABEL: llvm.func @hidden_arguments_(%{{.*}}: !llvm.ptr {{.*}}, %[[CODE:[a-z0-9]*]]: !llvm.ptr, %{{.*}}: i64, %{{.*}}: !llvm.ptr)
subroutine hidden_arguments(text, action)
  character(*) :: text
  external action
  call action(text)
end
