; TEST: error
; CHECK: nor is any other of MVE
target triple = "thumbv7m-none-eabi"
define void @f(i32 %x) {
  call i32 @llvm.arm.mve.sqshl(i32 %x, i32 1)
  ret void
}
declare i32 @llvm.arm.mve.sqshl(i32, i32)
