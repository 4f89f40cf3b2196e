; Each function's own attributes decide between `movt` and a literal, for constants, addresses and the stack guard.
; TEST: asm m3 a32 check:CHECK,PAIR,POOL
; TEST: asm m23 -mattr=-no-movt check:CHECK,PAIR,POOL
; TEST: asm m3 m23 -mattr=+execute-only check:CHECK,PAIR,PURE
; TEST: asm m3 a32 -mattr=+no-movt check:NONE
; TEST: asm m0 m23 check:NONE
; TEST: asm m3 -relocation-model=pic check:PIC
; TEST: asm m3 -relocation-model=ropi check:ROPI
; NONE-NOT: movt
@limit = external dso_local constant i32

; CHECK-LABEL: quick_address:
; PAIR:     movt {{.*}}limit
; PIC-NOT:  movt {{.*}}limit
; ROPI:     movt {{.*}}limit
define ptr @quick_address() nounwind {
  ret ptr @limit
}

; CHECK-LABEL: small_constant:
; POOL-NOT: movt
; PURE:     movt
define i32 @small_constant() nounwind minsize {
  ret i32 324478056
}

; CHECK-LABEL: small_guard:
; POOL-NOT: movt
; PURE:     movt {{.*}}__stack_chk_guard
define void @small_guard() nounwind minsize sspreq {
  ret void
}

; CHECK-LABEL: quick_constant:
; PAIR:     movt
define i32 @quick_constant() nounwind {
  ret i32 324478056
}
