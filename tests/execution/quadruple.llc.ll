; Each routine takes its operands as integers.
define fp128 @__subtf3(fp128 %a, fp128 %b) nounwind {
  %x = bitcast fp128 %a to i128
  %y = bitcast fp128 %b to i128
  %difference = sub i128 %x, %y
  %result = bitcast i128 %difference to fp128
  ret fp128 %result
}

define i32 @__lttf2(fp128 %a, fp128 %b) nounwind {
  %x = bitcast fp128 %a to i128
  %y = bitcast fp128 %b to i128
  %order = call i32 @llvm.scmp(i128 %x, i128 %y)
  ret i32 %order
}

define double @__trunctfdf2(fp128 %a) nounwind {
  %x = bitcast fp128 %a to i128
  %low = trunc i128 %x to i64
  %result = bitcast i64 %low to double
  ret double %result
}
