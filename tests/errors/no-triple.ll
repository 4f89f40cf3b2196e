; TEST: error
; CHECK: error: {{.*}}no-triple.ll: the module has no target triple; give one with -mtriple

@x = global i32 0
