; TEST: error
; CHECK: assembly-line.ll:5:44: line 3 of the assembly, `frob r0`: unknown instruction `frob`
target triple = "thumbv7m-none-eabi"
define void @f(i32 %x) {
  call void asm sideeffect "nop\0A\09nop\0Afrob $0", "{r0}"(i32 %x)
  ret void
}
