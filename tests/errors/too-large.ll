; TEST: error m4
; CHECK: error: {{.*}}too-large.ll:5:{{[0-9]+}}: the section `.bss` is too large for a 32-bit object

@a = global [3000000000 x i8] zeroinitializer
@b = global [3000000000 x i8] zeroinitializer
