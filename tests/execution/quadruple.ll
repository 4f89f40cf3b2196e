; `fp128` goes to the library in llc's registers and stack slots. No Arm library has the routines, so llc builds stand-ins.
; TEST: run all with:quadruple.llc.ll
@a = global fp128 0xL00000002000000010000000400000003
@b = global fp128 0xL00000020000000100000004000000030

define i32 @main() nounwind {
  %a = load volatile fp128, ptr @a
  %b = load volatile fp128, ptr @b
  %difference = fsub fp128 %b, %a
  %negative = fneg fp128 %difference
  %bits = bitcast fp128 %negative to i128
  %subtracts = icmp eq i128 %bits, u0x8000003c0000002d0000001e0000000f
  %less = fcmp olt fp128 %a, %b
  %not_less = fcmp uge fp128 %b, %a
  %narrow = fptrunc fp128 %a to double
  %low = bitcast double %narrow to i64
  %narrows = icmp eq i64 %low, u0x0000000200000001
  %compares = and i1 %less, %not_less
  %converts = and i1 %subtracts, %narrows
  %all = and i1 %compares, %converts
  %status = select i1 %all, i32 0, i32 1
  ret i32 %status
}
