; TEST: error m4
; CHECK: error: {{.*}}difference.ll:6:{{[0-9]+}}: no relocation gives this difference of two addresses

@a = external global i32
@b = external global i32
@x = global i32 sub (i32 ptrtoint (ptr @a to i32), i32 ptrtoint (ptr @b to i32))
