; A COMDAT group holds its members' sections, their unwind entries, their relocations and the constructors that they own.
; TEST: object m4
; TEST: reassemble m4 a32

; CHECK: .text.shared PROGBITS {{.*}} AXG
; CHECK: .init_array.200 INIT_ARRAY {{.*}} WAG
; CHECK: R_ARM_TARGET1 {{.*}} shared
; CHECK: COMDAT group section {{.*}} [shared] contains 7 sections
; CHECK: .text.shared
; CHECK-NEXT: .ARM.exidx.text.shared
; CHECK-NEXT: .rel.ARM.exidx.text.shared
; CHECK-NEXT: .data.state
; CHECK-NEXT: .rel.data.state
; CHECK-NEXT: .init_array.200
; CHECK-NEXT: .rel.init_array.200
; CHECK: (unknown) group section {{.*}} [nameless] contains 1 sections

$shared = comdat any
$nameless = comdat nodeduplicate

@state = linkonce_odr global ptr @shared, comdat($shared)
@other = global i32 1, comdat($nameless)
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 200, ptr @shared, ptr @state }]

define linkonce_odr void @shared() comdat {
  ret void
}
