; The no-ops of a patch point come first and its call ends the reserved bytes. A null target leaves only the no-ops.
; TEST: asm m4 O0 O2

; CHECK:         .llvm_stackmaps
; CHECK:         __LLVM_StackMaps:

; CHECK-LABEL:   called:
; CHECK-COUNT-3: nop{{$}}
; CHECK-NEXT:    bl hook
define void @called() nounwind {
  call void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 7, i32 10, ptr @hook, i32 0)
  ret void
}

; CHECK-LABEL:   reserved:
; CHECK-COUNT-2: nop{{$}}
; CHECK-NOT:     {{nop|bl}}
; CHECK:         pop
define void @reserved() nounwind {
  call void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 8, i32 4, ptr null, i32 0)
  ret void
}

declare void @hook()
declare void @llvm.experimental.patchpoint.void(i64, i32, ptr, i32, ...)
