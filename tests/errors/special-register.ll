; TEST: error
; CHECK: the core cannot write a register `basepri`
target triple = "thumbv6m-none-eabi"
define void @f(i32 %x) {
  call void @llvm.write_register.i32(metadata !0, i32 %x)
  ret void
}
declare void @llvm.write_register.i32(metadata, i32)
!0 = !{!"basepri"}
