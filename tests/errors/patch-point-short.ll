; TEST: error
; CHECK: reserves 2 bytes, but its call takes 4
target triple = "thumbv7m-none-eabi"
define void @f(i32 %x) {
  call void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 1, i32 2, ptr @f, i32 0)
  ret void
}
declare void @llvm.experimental.patchpoint.void(i64, i32, ptr, i32, ...)
