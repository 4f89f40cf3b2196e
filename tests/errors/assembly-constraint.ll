; TEST: error
; CHECK: the constraint `I` cannot take the operand `i32 4097`
target triple = "thumbv7m-none-eabi"
define void @f(i32 %x) {
  call void asm sideeffect "mov r0, $0", "I"(i32 4097)
  ret void
}
