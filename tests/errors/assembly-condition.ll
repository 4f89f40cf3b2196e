; TEST: error
; CHECK: `addeq` must be in an IT block
target triple = "thumbv7m-none-eabi"
define void @f(i32 %x) {
  call void asm sideeffect "addeq r0, r1", ""()
  ret void
}
