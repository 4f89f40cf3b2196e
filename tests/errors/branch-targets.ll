; TEST: error m55
; CHECK: error: {{.*}}branch-targets.ll:4:{{[0-9]+}}: `branch-target-enforcement` asks for a protection that is not supported

define void @f() "branch-target-enforcement" { ret void }
