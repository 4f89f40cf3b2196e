; TEST: error m55
; CHECK: error: {{.*}}signed-returns.ll: `sign-return-address` asks for a protection that is not supported

!llvm.module.flags = !{!0}
!0 = !{i32 8, !"sign-return-address", i32 1}
