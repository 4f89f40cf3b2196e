; A conditional branch over more than a megabyte, which only an unconditional one can span. In Thumb-1 it takes `bl`,
; so the leaf must save `lr`.
; TEST: run m0 m4 a32 O0 O2

declare i32 @llvm.arm.space(i32, i32)

define i32 @leaf(i32 %n) noinline nounwind {
  %skip = icmp eq i32 %n, 7
  br i1 %skip, label %end, label %padding, !prof !0
padding:
  %unused = call i32 @llvm.arm.space(i32 1048580, i32 poison)
  br label %end
end:
  %result = phi i32 [ 0, %0 ], [ 1, %padding ]
  ret i32 %result
}

define i32 @main() nounwind {
  %result = call i32 @leaf(i32 7)
  ret i32 %result
}

!0 = !{!"branch_weights", i32 1, i32 1000}
