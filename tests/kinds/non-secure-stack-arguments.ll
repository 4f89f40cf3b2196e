; TEST: error m55 -mattr=+8msecext
; TEST: error m4 check:OLD
; CHECK: non-secure-stack-arguments.ll:6:{{.*}}in registers
; OLD: security extension
define void @call(ptr %f) {
  call void %f(i64 1, i64 2, i32 3) "cmse_nonsecure_call"
  ret void
}
