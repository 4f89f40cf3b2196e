; A shift goes into its only user. For three users it is made once, as each of them then takes two bytes and not four.
; TEST: asm m4

; CHECK-LABEL: one_user:
; CHECK-NOT:  lsls
; CHECK:      add.w r0, r1, r0, lsl #3
; CHECK-NEXT: bx lr
define i32 @one_user(i32 %x, i32 %a) nounwind minsize {
  %shifted = shl i32 %x, 3
  %sum = add i32 %a, %shifted
  ret i32 %sum
}

; CHECK-LABEL: three_users:
; CHECK:     lsls {{.*}}#3
; CHECK-NOT: lsl
; CHECK:     use
define void @three_users(i32 %a, i32 %b, i32 %c, i32 %x) nounwind minsize {
  %shifted = shl i32 %x, 3
  %first = add i32 %a, %shifted
  %second = add i32 %b, %shifted
  %third = sub i32 %c, %shifted
  tail call void @use(i32 %first, i32 %second, i32 %third)
  ret void
}

declare void @use(i32, i32, i32)
