; Both spellings of the attribute push lr for the hook. Other hooks are ordinary calls. Each function starts
; with the push of its prologue.
; TEST: asm m0 m4 a32
; CHECK-LABEL: by_intrinsic_name:
; CHECK:      push
; CHECK:      {{push(.w)? \{lr\}|str(.w)? lr, \[sp, #-4\]!}}
; CHECK-NEXT: bl __gnu_mcount_nc
define void @by_intrinsic_name() nounwind "instrument-function-entry"="llvm.arm.gnu.eabi.mcount" {
  ret void
}

; CHECK-LABEL: by_symbol_name:
; CHECK:      push
; CHECK:      {{push(.w)? \{lr\}|str(.w)? lr, \[sp, #-4\]!}}
; CHECK-NEXT: bl __gnu_mcount_nc
define void @by_symbol_name() nounwind "instrument-function-entry-inlined"="\01__gnu_mcount_nc" {
  ret void
}

; CHECK-LABEL: ordinary:
; CHECK:      push
; CHECK-NOT:  {{push|str}}
; CHECK:      bl mcount
; CHECK:      {{bl?(.w)?}} __cyg_profile_func_exit
define void @ordinary() nounwind "instrument-function-entry"="mcount" "instrument-function-exit"="__cyg_profile_func_exit" {
  ret void
}
