; TEST: error
; CHECK: the 6 reserved bytes must be a multiple of 4
target triple = "armv7a-none-eabi"
define void @f(i32 %x) {
  call void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 1, i32 6, ptr null, i32 0)
  ret void
}
declare void @llvm.experimental.patchpoint.void(i64, i32, ptr, i32, ...)
