; TEST: error
; CHECK: line 2 of the assembly, `clz r0, r0`: this `clz` needs `IsThumb2`
target triple = "thumbv6m-none-eabi"
module asm "nop"
module asm "clz r0, r0"
