; TEST: error m4
; CHECK: error: {{.*}}unknown-core.ll:4:{{[0-9]+}}: unknown core `arm7tdmi`

define void @f() "target-cpu"="arm7tdmi" { ret void }
