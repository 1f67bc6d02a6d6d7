// RUN: xopt %s -p standard -t llvm | filecheck %s

// CHECK: @hook = internal dso_local global ptr @begin, section ".init_array"
// CHECK: @llvm.compiler.used = appending global [1 x ptr] [ptr @hook]
prog.global "hook" <size = 8, targets = [begin], target_offsets = [0], flags = [startup, private]>
prog.procedure "begin"
