; A value stays in a scratch register across a call only if the callee is certain to be this module's.
; TEST: asm m4 Oz -enable-machine-outliner=never

define internal i32 @local(i32 %x) #0 {
  %y = add i32 %x, 1
  ret i32 %y
}

define weak i32 @replaceable(i32 %x) #0 {
  %y = add i32 %x, 1
  ret i32 %y
}

; CHECK-LABEL: keeps:
; CHECK-NOT: mov
; CHECK: bl local
; CHECK-NEXT: add{{.*}} r1
define i32 @keeps(i32 %x, i32 %kept) #0 {
  %y = call i32 @local(i32 %x)
  %z = add i32 %y, %kept
  ret i32 %z
}

; CHECK-LABEL: saves:
; CHECK: mov r4, r1
; CHECK: bl replaceable
define i32 @saves(i32 %x, i32 %kept) #0 {
  %y = call i32 @replaceable(i32 %x)
  %z = add i32 %y, %kept
  ret i32 %z
}

attributes #0 = { minsize optsize nounwind noinline }
