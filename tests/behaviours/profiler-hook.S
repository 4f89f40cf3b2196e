@ Pops the word on top of the stack into `seen` and lr, and keeps r0-r3.
  .syntax unified
  .thumb
  .global __gnu_mcount_nc
  .type __gnu_mcount_nc, %function
__gnu_mcount_nc:
  mov r12, lr
  push {r2, r3}
  ldr r2, 1f
0:
  add r2, pc
  ldr r3, [sp, #8]
  str r3, [r2]
  mov lr, r3
  pop {r2, r3}
  add sp, sp, #4
  bx r12
  .balign 4
1:
  .word seen - (0b + 4)
  .section .note.GNU-stack, "", %progbits
