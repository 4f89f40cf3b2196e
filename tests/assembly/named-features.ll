; The module's assembly is for the features that it names, which its functions may lack.
; TEST: asm m3 O2
; CHECK: qadd r0, r0, r1
; CHECK-NEXT: bx lr

module asm(target_features: "+dsp,+thumb-mode", target_cpu: "cortex-m3")
    ".thumb_func"
    "saturating_sum:"
    "qadd r0, r0, r1"
    "bx lr"
