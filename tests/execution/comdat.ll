; Of two copies of a group, the linker keeps the first, with the data that belongs to it.
; TEST: run m0 m4 a32 t32-pic with:comdat.llc.ll
; TEST: run t32-pic lld with:comdat.llc.ll
$next = comdat any
@counter = linkonce_odr hidden global i32 40, comdat($next)

define linkonce_odr i32 @next() noinline nounwind comdat {
  %old = load i32, ptr @counter
  %new = add i32 %old, 1
  store i32 %new, ptr @counter
  ret i32 %new
}

declare i32 @next_from_llc()

define i32 @main() nounwind {
  call i32 @next()
  %second = call i32 @next_from_llc()
  %status = sub i32 %second, 42
  ret i32 %status
}
