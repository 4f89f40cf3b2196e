; TEST: error
; CHECK: `cbz r0, 1f`: an operand is out of range
target triple = "thumbv7m-none-eabi"
define void @f(i32 %x) {
  call void asm sideeffect "cbz r0, 1f\0A.space 200\0A1:", ""()
  ret void
}
