; TEST: error
; CHECK: inline assembly overwrites `r7`
target triple = "thumbv7m-none-eabi"
define void @f(i32 %x) "frame-pointer"="all" {
  call void asm sideeffect "svc 0", "{r7}"(i32 %x)
  ret void
}
