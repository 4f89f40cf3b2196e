; TEST: error m4
; CHECK: error: {{.*}}defined-twice.ll:5:{{[0-9]+}}: the symbol `x` is defined twice

@x = global i32 1
@"\01x" = global i32 2
