; TEST: error
; CHECK: no instruction for the intrinsic `llvm.arm.ssat` with these arguments
target triple = "thumbv7m-none-eabi"
define void @f(i32 %x) {
  call i32 @llvm.arm.ssat(i32 %x, i32 40)
  ret void
}
declare i32 @llvm.arm.ssat(i32, i32)
