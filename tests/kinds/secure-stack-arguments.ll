; TEST: error m55 -mattr=+8msecext
; CHECK: secure-stack-arguments.ll:3:{{.*}}cannot take arguments on the stack
define i32 @entry(i64 %a, i64 %b, i32 %c) "cmse_nonsecure_entry" { ret i32 %c }
