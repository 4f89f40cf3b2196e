; Each instruction here matches only a node that algebra has added to the e-graph: the input has no shift, and does not
; subtract the product from the total.
; TEST: asm m4 a32

; CHECK-LABEL: scaled:
; CHECK-NOT:  mul
; CHECK:      ldr{{(.w)?}} r0, [r0, r1, lsl #2]
; CHECK-NEXT: bx lr
define i32 @scaled(i32 %base, i32 %index) nounwind {
  %distance = mul i32 %index, 4
  %sum = add i32 %base, %distance
  %address = inttoptr i32 %sum to ptr
  %word = load i32, ptr %address
  ret i32 %word
}

; CHECK-LABEL: negated_product:
; CHECK-NOT:  rsb
; CHECK:      mls r0, {{r1, r2|r2, r1}}, r0
; CHECK-NEXT: bx lr
define i32 @negated_product(i32 %total, i32 %a, i32 %b) nounwind {
  %product = mul i32 %a, %b
  %negated = sub i32 0, %product
  %sum = add i32 %total, %negated
  ret i32 %sum
}
