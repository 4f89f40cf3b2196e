; TEST: error m4
; CHECK: error: {{.*}}data-in-bss.ll:4:{{[0-9]+}}: the section `.bss.x` holds only zeros, but `@x` is not zero

@x = global i32 1, section ".bss.x"
