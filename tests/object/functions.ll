; A32 and Thumb functions share a module, each with its mapping symbol and its section.
; TEST: object a32
; TEST: reassemble a32
; TEST: reassemble a32 -function-sections

; CHECK: .text PROGBITS {{.*}} AX
; CHECK: .text.unlikely. PROGBITS {{.*}} AX
; CHECK: .text PROGBITS {{.*}} AXy
; CHECK: 00000000 0 NOTYPE LOCAL DEFAULT [[TEXT:[0-9]+]] $t
; CHECK-NEXT: 00000010 0 NOTYPE LOCAL DEFAULT [[TEXT]] $a
; CHECK: 00000001 2 FUNC GLOBAL DEFAULT [[TEXT]] thumb
; CHECK: 00000010 4 FUNC GLOBAL DEFAULT [[TEXT]] arm
; CHECK: 00000001 2 FUNC WEAK DEFAULT [[TEXT]] handler

define void @thumb() "target-features"="+thumb-mode" { ret void }
define void @arm() align 16 { ret void }
define void @"rarely; \22called\22"() cold { ret void }
define i32 @unreadable() "target-features"="+execute-only" {
  call void @"rarely; \22called\22"()
  ret i32 ptrtoint (ptr @handler to i32)
}

@handler = weak alias void (), ptr @thumb
