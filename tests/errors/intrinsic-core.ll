; TEST: error
; CHECK: the core has no instruction for the intrinsic `llvm.arm.uadd8`
target triple = "thumbv7m-none-eabi"
define void @f(i32 %x) {
  call i32 @llvm.arm.uadd8(i32 %x, i32 %x)
  ret void
}
declare i32 @llvm.arm.uadd8(i32, i32)
