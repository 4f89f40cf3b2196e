; TEST: error
; CHECK: macros and repetitions make more than 8 MiB
target triple = "thumbv7m-none-eabi"
module asm ".macro again; again; .endm; again"
