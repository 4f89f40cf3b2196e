; Thumb-1 adds more than 7 only in place, also under a condition and where the old value lives on.
; TEST: run m0 O0 O2
define i32 @both(i32 %x, i32 %y) noinline nounwind {
  %c = icmp eq i32 %y, 1
  %more = add i32 %x, 32
  %chosen = select i1 %c, i32 %more, i32 %x
  %product = mul i32 %chosen, %x
  ret i32 %product
}

define i32 @main() nounwind {
  %a = call i32 @both(i32 2, i32 1)
  %b = call i32 @both(i32 %a, i32 0)
  %status = sub i32 %b, 4624
  %failed = icmp ne i32 %status, 0
  %result = zext i1 %failed to i32
  ret i32 %result
}
