; TEST: error m4
; CHECK: error: {{.*}}syntax.ll:5:{{[0-9]+}}: {{.*}}frobnicate

define i32 @f(i32 %x) {
  %y = frobnicate i32 %x
  ret i32 %y
}
